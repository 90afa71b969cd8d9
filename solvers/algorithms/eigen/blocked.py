"""eigh on a GPU by our blocked kernels, between the fused sizes and the huge."""

from __future__ import annotations

import functools

from solvers.kernels.gpu.eigen import blocked
from solvers.layout import View
from solvers.planning.engine import Engine
from solvers.planning.job import Job
from solvers.planning.steps import blocked_steps
from solvers.problems import Evd, Plan
from solvers.runtime import GpuRuntime


def evd(engine: Engine, problem: Evd) -> Plan | None:
    limits = engine.gpu.limits
    if not blocked.suits(limits, problem.a):
        return None
    scratch = sum(part.rows * part.cols for part in blocked.scratch(limits, problem) if part)
    return blocked_steps(engine, problem, _evd, "divide and conquer", scratch)


@functools.lru_cache(256)
def _prepared(runtime: GpuRuntime, problem: Evd) -> tuple[blocked.Scratch, list[blocked.Step]]:
    """Launches depend on the size of the chunk, so they are made on first use."""
    return blocked.scratch(runtime.limits, problem), blocked.steps(runtime, problem)


def _evd(job: Job, a: View, w: View, v: View | None, info: View, *, conjugate: bool) -> None:
    problem = Evd(a.layout, w.layout, v.layout if v else None, info.layout, conjugate)
    run_steps(job, *_prepared(job.engine.gpu, problem), a, w, v, info)


def run_steps(
    job: Job,
    scratch: blocked.Scratch,
    steps: list[blocked.Step],
    a: View,
    w: View,
    v: View | None,
    info: View,
) -> None:
    pointers = {
        name: job.scratch(layout.dtype, *layout.shape).ptr if layout else 0
        for name, layout in scratch._asdict().items()
    }
    pointers.update(a=a.ptr, w=w.ptr, v=v.ptr if v else 0, info=info.ptr, error_flag=job.error_flag)
    for launch, operands in steps:
        launch(job.queue, [pointers[name] for name in operands])
