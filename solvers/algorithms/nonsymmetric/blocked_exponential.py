"""The exponential on a GPU past the fused sizes. Every choice is made on the device."""

from __future__ import annotations

import functools

from solvers.kernels.gpu.exponential import plans
from solvers.kernels.gpu.launch import Launch
from solvers.layout import View
from solvers.planning.engine import Engine
from solvers.planning.job import Job
from solvers.planning.steps import Steps
from solvers.problems import Expm, Plan
from solvers.runtime import GpuRuntime

#: No vendor's workspace is needed, so this may be nearly all that a call can use beyond its input.
_SCRATCH_BYTES = 240_000_000
#: The share of the device that clusters must fill, or else each product gets all of it.
_BUSY = 0.6
#: A cluster's matrix has at most this many parts. Larger ones would not stay in the cache.
_MOST_PARTS = 16
#: The steps before the squarings, at the highest degree.
_FIXED_STEPS = 11
#: For each this many rows a squaring has its own launch, up to a most. One block does the rest.
_ROWS_A_SQUARING, _MOST_SQUARINGS = 16, 40


def expm(engine: Engine, problem: Expm) -> Plan:
    a, limits = problem.a, engine.gpu.limits
    room = _SCRATCH_BYTES // a.dtype.itemsize + (0 if a.is_shared else a.size)
    each, resident = plans.scratch(a, 1)[0].size, plans.resident(limits, a)
    slots = min(a.batch, resident, room // each)
    parts, is_busy = plans.parts_of(a), slots >= resident * _BUSY
    if slots and parts <= (_MOST_PARTS if is_busy else plans.cluster_for(limits, a)):
        algorithm, path = functools.partial(_expm, slots, 0), "a cluster per matrix"
        return Steps(engine, problem, algorithm, 0, path=f"scaling and squaring, {path}")
    shared = _FIXED_STEPS + min(a.rows // _ROWS_A_SQUARING, _MOST_SQUARINGS)
    algorithm, path = functools.partial(_expm, None, shared), "a launch per product"
    return Steps(engine, problem, algorithm, each, path=f"scaling and squaring, {path}")


@functools.lru_cache(256)
def _launches(runtime: GpuRuntime, problem: Expm, slots: int, shared: int) -> list[Launch]:
    steps = range(shared + 1)
    return [plans.steps(runtime, problem, slots, i, is_alone=i == shared) for i in steps]


def _expm(
    slots: int | None, shared: int, job: Job, a: View, x: View, info: View, *, halvings: int
) -> None:
    """Many blocks take each of the first `shared` steps. Without `slots`, each matrix has one."""
    slots, problem = slots or a.shape[0], Expm(a.layout, x.layout, info.layout, halvings)
    places, notes = (
        job.scratch(each.dtype, *each.shape) for each in plans.scratch(a.layout, slots)
    )
    if shared:
        job.passes.fill(notes, 0)
    for launch in _launches(job.engine.gpu, problem, slots, shared):
        launch(job.queue, [a.ptr, x.ptr, info.ptr, job.error_flag, places.ptr, notes.ptr])
