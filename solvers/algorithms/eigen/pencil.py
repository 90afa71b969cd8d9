"""The generalised eigenproblem at any size. With b = L L^H, it is that of L^-1 a L^-H."""

from __future__ import annotations

from solvers.algorithms import staging
from solvers.algorithms.cholesky.general import factor_of, factoring_of
from solvers.kernels.passes import LOWER
from solvers.layout import INT32, Layout, View
from solvers.planning.engine import Engine, general
from solvers.planning.job import Job
from solvers.planning.steps import Steps, scratch_of
from solvers.problems import Evd, Gvd, Plan, Trsm


def _gvd(
    job: Job, a: View, b: View, w: View, v: View | None, info: View, *, conjugate: bool
) -> None:
    def substitute(triangle: View, x: View, *, lower: bool, conjugate: bool) -> None:
        conjugate &= a.dtype.kind == "c"
        job.run(Trsm, triangle, x, x, None, lower=lower, conjugate=conjugate, unit=False)

    c, work = factor_of(job, b, info, 0), v or job.scratch_like(a).transposed
    staging.copy_hermitian(job, a, work)
    substitute(c, work, lower=True, conjugate=False)
    substitute(c, work.transposed, lower=True, conjugate=True)
    job.passes.fill(work, 0, where=info)  # The code of b comes first.
    job.passes.scan(work, LOWER, None, info)
    job.run(Evd, work, w, v, codes := job.scratch(INT32, a.shape[0]), conjugate=conjugate)
    job.passes.finish_info(info, job.error_flag, unconverged=codes)
    if v:
        substitute(c.transposed, v, lower=False, conjugate=not conjugate)
    job.fill_nan(info, w, v)


@general(Gvd)
def _plan(engine: Engine, problem: Gvd) -> Plan:
    a, b, w, v, _, conjugate = problem
    work, codes = Layout.row_major(a.dtype, *a.shape), Layout.column_major(INT32, a.batch)
    distinct = b._replace(shape=(1, *b.shape[1:])) if b.is_shared else b
    parts = factoring_of(engine, distinct), Evd(v or work, w, v, codes, conjugate)
    square = a.rows * (a.rows + 3)
    nested = max(square, scratch_of(engine, parts[1]))
    return Steps(engine, problem, _gvd, (1 if v else 2) * square + nested, parts=parts)
