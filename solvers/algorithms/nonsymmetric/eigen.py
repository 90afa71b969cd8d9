"""The eigenproblem at any size: by LAPACK on the host, and by our own kernel on a GPU."""

from __future__ import annotations

from typing import Any, cast

from solvers.kernels.gpu.nonsymmetric import plans
from solvers.layout import INT32, View
from solvers.planning.engine import Engine, general
from solvers.planning.job import Job
from solvers.planning.steps import Steps
from solvers.problems import Eig, Plan
from solvers.runtime import HOST

#: One wave works through a matrix in global memory, so a larger one would hold a GPU for minutes.
LARGEST_ON_A_GPU = 512


def _by_lapack(job: Job, a: View, w: View, v: View | None, info: View) -> None:
    work, values, vectors = job.scratch_like(a), job.scratch_like(w), v and job.scratch_like(v)
    job.passes.fill(info, 0)
    job.passes.copy(a, work)
    job.exponents(work, info, by_column=False)
    job.passes.fill(work, 0, where=info)  # LAPACK would end the process on a NaN.
    cast("Any", job.vendor).geev(work, values, vectors, codes := job.scratch(INT32, a.shape[0]))
    job.passes.finish_info(info, job.error_flag, unconverged=codes)
    job.passes.copy(values, w)
    if v and vectors:
        job.passes.copy(vectors, v)
    job.fill_nan(info, w, v)


def _through_scratch(job: Job, a: View, w: View, v: View | None, info: View) -> None:
    problem = Eig(a.layout, w.layout, v.layout if v else None, info.layout)
    scratch = job.scratch(a.dtype, a.shape[0], plans.workspace_size(problem))
    launch = plans.eig(job.engine.gpu, problem, scratch.layout)
    assert launch
    launch(job.queue, [a.ptr, w.ptr, v.ptr if v else 0, info.ptr, job.error_flag, scratch.ptr])


@general(Eig)
def _plan(engine: Engine, problem: Eig) -> Plan:
    n = problem.a.rows
    if engine.runtime.device == HOST:
        engine.vendor.check_size(n, n)
        return Steps(
            engine, problem, _by_lapack, 5 * n * (n + 1), path=f"{engine.vendor.name} geev"
        )
    if n > LARGEST_ON_A_GPU:
        raise ValueError(
            f"on a GPU, eig takes matrices up to {LARGEST_ON_A_GPU} x {LARGEST_ON_A_GPU}, and "
            f"this is {n} x {n}: move it to the CPU"
        )
    path = "Francis's QR, a wave a matrix, through global memory"
    return plans.eig(engine.gpu, problem) or Steps(
        engine, problem, _through_scratch, plans.workspace_size(problem), path=path
    )
