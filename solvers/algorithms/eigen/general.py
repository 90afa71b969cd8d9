"""eigh by the vendor's routine."""

from __future__ import annotations

from solvers.kernels.passes import LOWER, WHOLE
from solvers.layout import INT32, View
from solvers.planning.job import Job
from solvers.planning.steps import by_vendor
from solvers.problems import Evd


@by_vendor(Evd, copies=2)  # This leaves more for the eigensolver's own workspace.
def evd(job: Job, a: View, w: View, v: View | None, info: View, *, conjugate: bool) -> None:
    job.passes.fill(info, 0)
    if a.shape[1] == 0:
        return
    work, values = job.scratch_like(a), job.scratch_like(w)
    job.passes.copy(a, work, LOWER, clear=True, conjugate=conjugate)
    if a.dtype.kind == "c":
        job.passes.fill(work.diagonal.imag, 0)
    exponents = job.exponents(work, info, by_column=False)
    job.passes.copy(work, work, down=exponents)
    # An eigensolver may hang on NaN, or report success.
    job.passes.fill(work, 0, where=info)
    unconverged = job.scratch(INT32, a.shape[0])
    job.vendor.syevd(job.queue, work, values, unconverged, vectors=v is not None)
    for result in (values, work) if v else (values,):
        job.passes.scan(result, WHOLE, None, unconverged)
    job.passes.finish_info(info, job.error_flag, unconverged=unconverged)
    job.passes.copy(values, w, up=exponents)
    if v:
        job.passes.copy(work, v)
    job.fill_nan(info, w, v)
