"""The eigenproblem at any size: by the vendor where it has a routine, or else by our own kernel."""

from __future__ import annotations

import numpy as np

from solvers.kernels.gpu.nonsymmetric import plans
from solvers.layout import INT32, Layout, View
from solvers.planning import crossovers
from solvers.planning.engine import Engine, general
from solvers.planning.job import Job
from solvers.planning.steps import Steps
from solvers.problems import Eig, Plan
from solvers.runtime import HOST

#: One block works through a matrix in global memory, so a larger one would hold a GPU for seconds.
_LARGEST = 512


def _by_vendor(job: Job, a: View, w: View, v: View | None, info: View) -> None:
    work, values, vectors = job.scratch_like(a), job.scratch_like(w), v and job.scratch_like(a)
    job.passes.fill(info, 0)
    job.passes.copy(a, work)
    job.exponents(work, info, by_column=False)
    job.passes.fill(work, 0, where=info)  # LAPACK would end the process on a NaN.
    assert job.vendor.geev
    job.vendor.geev(job.queue, work, values, vectors, codes := job.scratch(INT32, a.shape[0]))
    job.passes.finish_info(info, job.error_flag, unconverged=codes)
    job.passes.copy(values, w)
    if v and vectors:
        job.passes.copy(vectors if v.dtype == a.dtype else _unpacked(job, values, vectors), v)
    job.fill_nan(info, w, v)


def _unpacked(job: Job, values: View, vectors: View) -> View:
    """A real matrix's vectors as complex ones."""
    rows = job.download(vectors).reshape(vectors.shape).astype(values.dtype)
    matrix, j = np.nonzero(job.download(values).imag[:, :-1] > 0)
    rows[matrix, j] += 1j * rows[matrix, j + 1]
    rows[matrix, j + 1] = rows[matrix, j].conj()
    return View(job.upload(rows).ptr, Layout.column_major(values.dtype, *vectors.shape))


def _through_scratch(job: Job, a: View, w: View, v: View | None, info: View) -> None:
    problem = Eig(a.layout, w.layout, v.layout if v else None, info.layout)
    scratch = job.scratch(a.dtype, a.shape[0], plans.workspace_size(problem))
    launch = plans.eig(job.engine.gpu, problem, scratch.layout)
    assert launch
    launch(job.queue, [a.ptr, w.ptr, v.ptr if v else 0, info.ptr, job.error_flag, scratch.ptr])


@general(Eig)
def _plan(engine: Engine, problem: Eig) -> Plan:
    """No vendor has a batched routine, so our kernel serves `kernels=False` too."""
    n, vendor = problem.a.rows, engine.vendor
    is_ours = engine.runtime.device != HOST and crossovers.is_ours(engine.gpu.limits, problem)
    if not is_ours and vendor.geev:
        vendor.check_size(n, n)
        path = f"{vendor.name} geev"
        return Steps(engine, problem, _by_vendor, 5 * n * (n + 1), path=path, reads_back=True)
    if n > _LARGEST:
        raise ValueError(
            f"{vendor.name} has no eig here, and ours takes matrices up to {_LARGEST} x {_LARGEST}"
            f", but this is {n} x {n}: move it to the CPU"
        )
    path = "Francis's QR, a block per matrix, through global memory"
    return plans.eig(engine.gpu, problem) or Steps(
        engine, problem, _through_scratch, plans.workspace_size(problem), path=path
    )
