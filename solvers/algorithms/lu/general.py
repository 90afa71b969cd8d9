"""LU's steps by the vendor's routines, and solve out of steps that take their own best paths."""

from __future__ import annotations

import numpy as np

from solvers.algorithms import staging
from solvers.kernels.passes import ABOVE_DIAGONAL, BELOW_DIAGONAL, LOWER, UPPER, WHOLE
from solvers.layout import INT32, Layout, View
from solvers.planning.engine import Engine, general
from solvers.planning.job import Job
from solvers.planning.steps import Steps, by_vendor
from solvers.problems import Getrf, Getrs, Laswp, Plan, Solve, SolveBackward, SolveGradients, Trsm
from solvers.vendors.protocol import is_column_major


@by_vendor(Getrf)
def getrf(
    job: Job,
    a: View,
    lu: View,
    pivots: View,
    info: View,
    *,
    keep_singular: bool,
    shifts: View | None = None,
) -> None:
    """With `shifts`, the columns of a that are near underflow are first scaled up."""
    job.passes.fill(info, 0)
    if pivots.shape[1] == 0:
        return
    work, swaps = staging.apart_from(job, a, lu), staging.packed(job, pivots)
    job.passes.scan(a, WHOLE, None, info)
    if shifts:
        job.passes.scale_up(a, work, shifts)
    else:
        job.passes.copy(a, work)
    job.passes.fill(work, 0, where=info)
    job.vendor.getrf(job.queue, work, swaps, keep_singular=keep_singular)
    job.passes.getrf_safe_division(a, work, swaps, shifts)
    # An overflow spreads along its row and down its column, so in a square it meets the diagonal.
    job.passes.scan(work.diagonal if a.shape[1] == a.shape[2] else work, WHOLE, None, info)
    job.passes.fill(work, np.nan, where=info)
    job.passes.finish_info(info, job.error_flag, diagonal=work.diagonal)
    job.passes.copy(work, lu)
    job.passes.copy(swaps, pivots)


@by_vendor(Getrs)
def getrs(job: Job, lu: View, pivots: View, b: View, x: View, *, trans: str) -> None:
    if x.layout.size == 0:
        return
    swaps, stray = job.scratch_like(pivots), job.scratch(INT32, x.shape[0])
    job.passes.fill(stray, 0)
    job.passes.check_pivots(pivots, swaps, stray)
    work, shifts = staging.apart_from(job, b, x), staging.shifts_for(job, b)
    job.passes.scale_up(b, work, shifts)
    job.vendor.getrs(job.queue, staging.readable(job, lu), swaps, work, trans=trans)
    job.passes.getrs_safe_division(lu, swaps, b, work, shifts, trans=trans)
    job.passes.copy(work, x)
    job.passes.unscale(x, shifts, stray)


def laswp(job: Job, swaps: View, b: View, x: View, *, undo: bool) -> None:
    job.passes.copy(b, x)
    job.passes.interchange(x, swaps, undo=undo)


@general(Laswp)
def _plan_laswp(engine: Engine, problem: Laswp) -> Plan:
    return Steps(engine, problem, laswp, 0, path="row interchanges")


def check_triangle(job: Job, a: View, info: View | None, *, lower: bool, unit: bool) -> None:
    if info is None:
        return
    bands = (BELOW_DIAGONAL, ABOVE_DIAGONAL) if unit else (LOWER, UPPER)
    job.passes.fill(info, 0)
    job.passes.scan(a, bands[not lower], None, info)
    job.passes.finish_info(info, job.error_flag, diagonal=None if unit else a.diagonal)


@by_vendor(Trsm)
def trsm(
    job: Job,
    a: View,
    b: View,
    x: View,
    info: View | None,
    *,
    lower: bool,
    conjugate: bool,
    unit: bool,
) -> None:
    check_triangle(job, a, info, lower=lower, unit=unit)
    if x.layout.size == 0:
        return
    triangle, trans = _stored(job, a)
    work = staging.writable(job, x) if unit else staging.apart_from(job, b, x)
    shifts = staging.shifts_for(job, b)
    job.passes.copy(b, work, conjugate=conjugate)
    job.passes.scale_up(work, work, shifts)
    job.vendor.trsm(
        job.queue, triangle, work, lower=lower == (trans == "N"), trans=trans, unit=unit
    )
    if not unit:
        job.passes.trsm_safe_division(a, b, work, shifts, lower=lower, conjugate_b=conjugate)
    job.passes.copy(work, x, conjugate=conjugate)
    job.passes.unscale(x, shifts, info)


def _stored(job: Job, a: View) -> tuple[View, str]:
    """A column-major matrix, and the operation that makes `a` of it."""
    if is_column_major(a.layout.transposed):
        return a.transposed, "T"
    return staging.readable(job, a), "N"


def solve(job: Job, a: View, b: View, x: View, info: View) -> None:
    distinct = a[:1] if a.layout.is_shared else a
    count, n, _ = distinct.shape
    lu, pivots = job.scratch_like(distinct), job.scratch(INT32, count, n)
    codes = info if distinct is a else job.scratch(INT32, 1)
    shifts = staging.shifts_for(job, lu)
    step = Getrf(distinct.layout, lu.layout, pivots.layout, codes.layout, keep_singular=False)
    if job.engine.is_general(step):
        # It needs its input to last, so scaling a copy here would take twice the scratch.
        getrf(job, distinct, lu, pivots, codes, keep_singular=False, shifts=shifts)
    else:
        job.passes.scale_up(distinct, lu, shifts)
        job.run(Getrf, lu, lu, pivots, codes, error_flag=job.error_flag, keep_singular=False)
    job.run(Getrs, lu.spread(a.shape), pivots.spread((a.shape[0], n, 1)), b, x, trans="N")
    if distinct is not a:
        job.passes.copy(codes.spread(info.shape), info)
    job.passes.unscale(x, shifts, info, of_matrix=True)


@general(Solve)
def _plan_solve(engine: Engine, problem: Solve) -> Plan:
    a, b, x, info = problem
    count, n, _ = a.shape
    lu, pivots = Layout.column_major(a.dtype, *a.shape), Layout.column_major(INT32, count, n)
    steps = (Getrf(a, lu, pivots, info, False), Getrs(lu, pivots, b, x, "N"))
    scratch = (0 if a.is_shared else n * n) + n * b.cols + 3 * n
    return Steps(engine, problem, solve, scratch, parts=steps)


def _backward(job: Job, a: View, x: View, dx: View, da: View, db: View) -> None:
    job.run(Solve, a, dx, db, View(0, Layout.row_major(INT32, a.shape[0])))
    job.run(SolveGradients, db, x, dx, da, db)


@general(SolveBackward)
def _plan_backward(engine: Engine, problem: SolveBackward) -> Plan:
    return Steps(engine, problem, _backward, 0, path="solve, then its two gradients")
