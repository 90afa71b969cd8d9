"""Inverses, determinants and adjugates, out of LU's steps, which each take their own best path."""

from __future__ import annotations

from solvers.layout import INT32, Layout, View
from solvers.planning.engine import Engine, general
from solvers.planning.job import Job
from solvers.planning.steps import Steps
from solvers.problems import Adjugate, Det, Getrf, Inv, Plan, Trsm


def _factoring(a: Layout, keep_singular: bool = False) -> Getrf:
    lu, pivots = Layout.column_major(a.dtype, *a.shape), Layout.row_major(INT32, a.batch, a.rows)
    return Getrf(a, lu, pivots, Layout.row_major(INT32, a.batch), keep_singular)


def _substitutions(lu: Layout, x: Layout) -> list[Trsm]:
    """A vendor's getrs would first interchange n columns, which is as slow as one of these."""
    return [Trsm(lu, lu, lu, None, True, False, True), Trsm(lu, lu, x, None, False, False, False)]


def _invert(job: Job, a: View, x: View, info: View, *, keep_singular: bool) -> tuple[View, View]:
    lu, pivots = job.scratch_like(a), job.scratch(INT32, *a.shape[:2])
    job.run(Getrf, a, lu, pivots, info, error_flag=job.error_flag, keep_singular=keep_singular)
    job.passes.set_permutation(work := job.scratch_like(x), pivots)
    first, second = _substitutions(lu.layout, x.layout)
    job.run(Trsm, lu, work, work, None, **first.options)
    job.run(Trsm, lu, work, x, None, **second.options)
    return lu, pivots


def invert(job: Job, a: View, x: View, info: View) -> None:
    _invert(job, a, x, info, keep_singular=False)
    job.fill_nan(info, x)


def adjugate(job: Job, a: View, x: View) -> None:
    lu, pivots = _invert(job, a, x, job.scratch(INT32, a.shape[0]), keep_singular=True)
    job.passes.adjugate(lu, pivots, x)


@general(Inv)
@general(Adjugate)
def _plan_inverse(engine: Engine, problem: Inv | Adjugate) -> Plan:
    is_adjugate, a = isinstance(problem, Adjugate), problem.a
    factoring = _factoring(a, is_adjugate)
    steps = (factoring, _substitutions(factoring.lu, problem.x)[1])
    algorithm = adjugate if is_adjugate else invert
    return Steps(engine, problem, algorithm, a.rows * (3 * a.rows + 4), parts=steps)


def determinant(job: Job, a: View, det: View, logabsdet: View | None) -> None:
    count, n, _ = a.shape
    work, lu = job.scratch_like(a).transposed, job.scratch_like(a)
    pivots, shifts = job.scratch(INT32, count, n), job.scratch(INT32, count, 1, n)
    if n:
        job.passes.moderate(a, work, shifts)
        job.run(Getrf, work, lu, pivots, job.scratch(INT32, count), keep_singular=False)
    job.passes.determinant(lu, pivots, shifts, det, logabsdet)


@general(Det)
def _plan_determinant(engine: Engine, problem: Det) -> Plan:
    a = problem.a
    return Steps(engine, problem, determinant, a.rows * (3 * a.rows + 4), parts=[_factoring(a)])
