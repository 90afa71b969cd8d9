"""eigh on a GPU by our blocked kernels, between the fused sizes and the huge."""

from __future__ import annotations

import functools
from collections.abc import Iterable

from solvers.algorithms.householder import strips
from solvers.kernels.gpu.eigen import blocked
from solvers.layout import Layout, View
from solvers.planning.engine import Engine
from solvers.planning.job import Job
from solvers.planning.steps import blocked_steps
from solvers.problems import Evd, Plan
from solvers.runtime import GpuRuntime, Limits

_OF_REDUCTION = ("tiles", "terms", "reflectors")


def evd(engine: Engine, problem: Evd) -> Plan | None:
    limits = engine.gpu.limits
    if not blocked.suits(limits, problem.a):
        return None
    scratch = scratch_elements(limits, blocked.scratch(limits, problem), problem.v)
    return blocked_steps(engine, problem, _evd, "divide and conquer", scratch)


@functools.lru_cache(256)
def _prepared(runtime: GpuRuntime, problem: Evd) -> tuple[blocked.Scratch, blocked.Launches]:
    """Launches depend on the size of the chunk, so they are made on first use."""
    return blocked.scratch(runtime.limits, problem), blocked.steps(runtime, problem)


def _evd(job: Job, a: View, w: View, v: View | None, info: View, *, conjugate: bool) -> None:
    problem = Evd(a.layout, w.layout, v.layout if v else None, info.layout, conjugate)
    run_steps(job, *_prepared(job.engine.gpu, problem), a, w, v, info)


def scratch_elements(limits: Limits, scratch: blocked.Scratch, v: Layout | None) -> int:
    """The elements that `run_steps` takes for each matrix."""
    sizes = [part.rows * part.cols if part else 0 for part in scratch]
    of_reduction = sum(sizes[: len(_OF_REDUCTION)])
    packed = strips.scratch_for(v, v.cols) if v and blocked.reflects_by_strips(limits, v) else 0
    return sum(sizes) + max(packed - of_reduction, 0)


def run_steps(
    job: Job,
    scratch: blocked.Scratch,
    steps: blocked.Launches,
    a: View,
    w: View,
    v: View | None,
    info: View,
) -> None:
    pointers = {"a": a.ptr, "w": w.ptr, "v": v.ptr if v else 0, "info": info.ptr}
    pointers["error_flag"] = job.error_flag

    def take(names: Iterable[str]) -> None:
        for name, layout in ((name, getattr(scratch, name)) for name in names):
            pointers[name] = job.scratch(layout.dtype, *layout.shape).ptr if layout else 0

    def run(some: list[blocked.Step]) -> None:
        for launch, operands in some:
            launch(job.queue, [pointers[name] for name in operands])

    n = w.shape[1]
    take(name for name in scratch._fields if name not in _OF_REDUCTION)
    with job.scope():
        take(_OF_REDUCTION)
        pointers["reflectors"] = pointers["reflectors"] or pointers["v"]
        run(steps.reduction)
        if not (v and blocked.reflects_by_strips(job.engine.gpu.limits, v.layout)):
            run(steps.solution)
            return
        if scratch.reflectors:  # Their scratch makes way for the packed ones.
            job.passes.copy(View(pointers["reflectors"], scratch.reflectors)[:, :n, :n], v)
    packed = strips.pack(job, *_as_in_qr(v))
    run(steps.solution)
    strips.multiply(job, packed, n - 1, v[:, :-1].flipped, v[:, :-1].flipped)


def _as_in_qr(reflectors: View) -> tuple[View, View]:
    """Row s has a reflector that ends in column s - 1, and the first row has tau.

    With all the indices reversed, they are h and tau of a QR of one order less.
    """
    backwards = reflectors[:, :, :-1].transposed.flipped
    return backwards[:, :, 1:].transposed.flipped.transposed, backwards[:, :, :1]
