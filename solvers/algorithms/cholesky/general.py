"""potrf by the vendor's routine, and the rest out of steps that each take their own best path."""

from __future__ import annotations

from solvers.algorithms import staging
from solvers.kernels.passes import BELOW_DIAGONAL, LOWER
from solvers.layout import INT32, Layout, View
from solvers.planning.engine import Engine, general
from solvers.planning.job import Job
from solvers.planning.steps import Steps, by_vendor
from solvers.problems import DefiniteDet, DefiniteInv, Plan, Posv, Potrf, Potrs, Trsm


@by_vendor(Potrf)
def potrf(job: Job, a: View, c: View, info: View, *, clear: bool) -> None:
    work = staging.apart_from(job, a, c) if clear else job.scratch_like(c)
    codes = staging.packed(job, info)
    start(job, a, work)
    job.vendor.potrf(job.queue, work, codes)
    job.passes.copy(codes, info)
    if work is c:  # The vendor may have used the upper triangle.
        job.passes.copy(c, c, LOWER, clear=True)
    finish(job, a, work, c, info, clear=clear)


def start(job: Job, a: View, work: View, first: int = 0) -> None:
    """Copy what is read, from column `first` on. A product would spread NaN from the rest."""
    job.passes.copy(a[:, :, first:], work[:, :, first:], LOWER._replace(last=-first), clear=True)
    if a.dtype.kind == "c":
        job.passes.fill(work[:, first:, first:].diagonal.imag, 0)


def finish(job: Job, a: View, work: View, c: View, info: View, *, clear: bool) -> None:
    """Find the codes from the diagonal of the factor in `work`, and move that factor to c."""
    job.passes.finish_info(info, job.error_flag, diagonal=work.diagonal, definite=True)
    # NaN or Inf anywhere in the triangle reaches a pivot, so only a failed matrix can have one.
    job.passes.scan(a.real, LOWER, None, info, only_failed=True)
    if a.dtype.kind == "c":
        job.passes.scan(a.imag, BELOW_DIAGONAL, None, info, only_failed=True)
    if clear and work is not c:
        job.passes.copy(work, c, LOWER, clear=True)
    job.fill_nan(info, c if clear else work)
    if not clear:
        job.passes.copy(work, c, LOWER)


def _substitutions(c: Layout, b: Layout, x: Layout, conjugate: bool) -> list[Trsm]:
    second = c.dtype.kind == "c" and not conjugate
    return [
        Trsm(c, b, x, None, True, conjugate, False),
        Trsm(c.transposed, x, x, None, False, second, False),
    ]


def potrs(job: Job, c: View, b: View, x: View, *, conjugate: bool) -> None:
    first, second = _substitutions(c.layout, b.layout, x.layout, conjugate)
    job.run(Trsm, c, b, x, None, **first.options)
    job.run(Trsm, c.transposed, x, x, None, **second.options)


@general(Potrs)
def _plan_potrs(engine: Engine, problem: Potrs) -> Plan:
    return Steps(engine, problem, potrs, 0, parts=_substitutions(*problem))


def factor_of(job: Job, a: View, info: View, error_flag: int, c: View | None = None) -> View:
    """A shared matrix is factored once. The factor goes to c, or else to scratch."""
    distinct = a[:1] if a.layout.is_shared else a
    c = c or View(job.scratch_like(distinct).ptr, factoring_of(job.engine, distinct.layout).c)
    job.run(Potrf, distinct, c, info[: distinct.shape[0]], error_flag=error_flag, clear=True)
    if distinct is not a:
        job.passes.copy(info[:1].spread(info[1:].shape), info[1:])
    return c.spread(a.shape)


def factoring_of(engine: Engine, a: Layout) -> Potrf:
    """The factor lies in the order that its path works in."""
    step = Potrf(a, Layout.row_major(a.dtype, *a.shape), Layout.row_major(INT32, a.batch), True)
    return step._replace(c=step.c.transposed) if engine.is_general(step) else step


def posv(job: Job, a: View, b: View, x: View, info: View, *, conjugate: bool) -> None:
    """The NaN factor of a failed matrix makes its solution NaN."""
    job.run(Potrs, factor_of(job, a, info, job.error_flag), b, x, conjugate=conjugate)


@general(Posv)
def _plan_posv(engine: Engine, problem: Posv) -> Plan:
    a, b, x, _, conjugate = problem
    factoring = factoring_of(engine, a)
    scratch = (0 if a.is_shared else a.rows**2) + a.rows * (b.cols + 3)
    return Steps(
        engine, problem, posv, scratch, parts=(factoring, Potrs(factoring.c, b, x, conjugate))
    )


def invert(job: Job, a: View, x: View, info: View) -> None:
    """x = M M^H for M = c^-H. Unlike two substitutions, this stays accurate when made Hermitian."""
    m, is_complex = job.scratch_like(x), a.dtype.kind == "c"
    with job.scope():
        c = factor_of(job, a, info, job.error_flag)
        job.set_identity(x)
        job.run(Trsm, c.transposed, x, m, None, lower=False, conjugate=is_complex, unit=False)
    job.vendor.gemm(job.queue, m, m, whole := job.scratch_like(x), trans="NC", alpha=1, beta=0)
    staging.copy_hermitian(job, whole, x)
    job.fill_nan(info, x)


@general(DefiniteInv)
def _plan_inverse(engine: Engine, problem: DefiniteInv) -> Plan:
    a, path = problem.a, "{}, then a triangular inverse and a product"
    return Steps(engine, problem, invert, 3 * a.rows**2, parts=[factoring_of(engine, a)], path=path)


def log_determinant(job: Job, a: View, det: View, logabsdet: View) -> None:
    c = factor_of(job, a, job.scratch(INT32, a.shape[0]), 0)
    job.passes.determinant(c, None, None, det, logabsdet)


@general(DefiniteDet)
def _plan_determinant(engine: Engine, problem: DefiniteDet) -> Plan:
    a = problem.a
    return Steps(engine, problem, log_determinant, a.rows**2, parts=[factoring_of(engine, a)])
