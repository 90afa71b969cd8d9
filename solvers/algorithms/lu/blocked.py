"""LU and what is made of it, by our blocked GPU kernels, between the fused sizes and the huge."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable

import numpy as np

from solvers.algorithms import products, staging
from solvers.algorithms.lu.general import check_triangle
from solvers.algorithms.staging import CACHE_LINE
from solvers.kernels.gpu import held_strips
from solvers.kernels.gpu import lu as fused
from solvers.kernels.gpu.lu import blocked
from solvers.kernels.gpu.lu.blocked import by_strips
from solvers.kernels.gpu.passes import GpuPasses
from solvers.kernels.gpu.sizing import round_up
from solvers.kernels.passes import WHOLE
from solvers.layout import INT32, Layout, View
from solvers.planning.engine import Engine
from solvers.planning.job import Job
from solvers.planning.replay import VECTOR
from solvers.planning.steps import Steps, blocked_steps, matrices_at_once
from solvers.problems import Det, Getrf, Getrs, Inv, Plan, Problem, Solve, Trsm

#: Our kernel solves for so many rows of a large inverse at once. The vendor's faster products then
#: subtract them from the rows above.
_BAND, _LEAST_BANDED = 128, 384

# A plan's launches depend on the size of the chunk, so they are made on first use.
_elimination = functools.lru_cache(256)(blocked.elimination)
_back_substitution = functools.lru_cache(256)(blocked.back_substitution)
_inversion = functools.lru_cache(256)(blocked.inversion)
_reordering = functools.lru_cache(256)(blocked.reordering)
_getrs_launch = functools.lru_cache(256)(blocked.getrs)
_trsm_launch = functools.lru_cache(256)(blocked.trsm)


def solve(engine: Engine, problem: Solve) -> Plan | None:
    a, b = problem.a, problem.b
    if a.is_shared or b.cols > a.cols or _is_fused(engine, a):
        return None
    scratch = _scratch(a, round_up(a.cols, held_strips.width(a.dtype)) + b.cols)
    return _plan(engine, problem, _solve, "LU of [a b]", scratch)


def getrf(engine: Engine, problem: Getrf) -> Plan | None:
    return _plan(engine, problem, _getrf, "LU", _scratch(problem.a, problem.a.cols))


def inv(engine: Engine, problem: Inv) -> Plan | None:
    copies = 1 if staging.has_aligned_rows(View(0, problem.x)) else 2
    scratch = copies * _scratch(problem.a, problem.a.cols)
    return _plan(engine, problem, _inv, "substitution after LU", scratch)


def det(engine: Engine, problem: Det) -> Plan | None:
    return _plan(engine, problem, _det, "LU", _scratch(problem.a, problem.a.cols))


def getrs(engine: Engine, problem: Getrs) -> Plan | None:
    b = problem.b
    return blocked_steps(engine, problem, _getrs, "substitution", b.rows * (b.cols + 3))


def trsm(engine: Engine, problem: Trsm) -> Plan | None:
    b = problem.b
    return blocked_steps(engine, problem, _trsm, "substitution", b.rows * (b.cols + 3))


def _is_fused(engine: Engine, a: Layout) -> bool:
    """Whether one launch factors it, which with one of getrs beats any blocked solve."""
    vector = Layout.row_major(INT32, a.batch, a.rows)
    return fused.getrf(engine.gpu, Getrf(a, a, vector, vector)) is not None


def _plan(
    engine: Engine, problem: Problem, algorithm: Callable[..., None], method: str, scratch: int
) -> Plan | None:
    """The algorithm's first argument says whether it eliminates by Hopper's strips."""
    a, limits = problem[0], engine.gpu.limits
    if by_strips.suits(limits, a) and matrices_at_once(a, scratch):
        path = f"blocked kernels: {method}, by strips in registers"
        return Steps(engine, problem, functools.partial(algorithm, True), scratch, path=path)
    if blocked.panel_depth(limits, a.dtype, a.rows) is None:
        return None
    return blocked_steps(engine, problem, functools.partial(algorithm, False), method, scratch)


def _scratch(a: Layout, cols: int) -> int:
    """A copy with so many columns in padded rows, the orders of its rows, and a few vectors."""
    orders = by_strips.orders_layout(a).rows * a.rows * INT32.itemsize // a.dtype.itemsize
    return a.rows * (round_up(cols, CACHE_LINE // a.dtype.itemsize) + 2) + orders + cols + 64


def _eliminate(
    is_by_strips: bool,
    job: Job,
    a: View,
    work: View,
    pivots: View | None,
    *,
    keeps_l: bool,
    shifts: View | None = None,
) -> None:
    """Factor a into the first columns of `work`, and take any others along.

    With `shifts`, the columns that are near underflow are scaled up first.
    """
    runtime, n = job.engine.gpu, a.shape[2]
    if not (is_by_strips and staging.has_aligned_rows(a)):
        job.passes.copy(a, work[:, :, :n])
        a = work[:, :, :n]
    if is_by_strips:
        if shifts:
            GpuPasses(job.queue).find_shifts(a, shifts[:, :, :n])
            GpuPasses(job.queue).find_shifts(work[:, :, n:], shifts[:, :, n:])
        layouts = a.layout, shifts and shifts.layout, work.layout, pivots and pivots.layout
        launches = by_strips.elimination(runtime, *layouts, keeps_l)
        views = [
            a,
            shifts,
            work,
            job.scratch(INT32, *by_strips.orders_layout(a.layout).shape),
            pivots,
        ]
    else:
        if shifts:
            job.passes.scale_up(work, work, shifts)
        launches = _elimination(runtime, work.layout, pivots and pivots.layout, keeps_l)
        views = [work, pivots, job.scratch(INT32, *blocked.moves_layout(a.shape[0]).shape)]
    for launch in launches:
        launch(job.queue, [view.ptr if view else 0 for view in views])


def _solve(is_by_strips: bool, job: Job, a: View, b: View, x: View, info: View) -> None:
    n = a.shape[1]
    # Whatever these columns hold affects no others.
    gap = -n % (held_strips.width(a.dtype) if is_by_strips else VECTOR // a.dtype.itemsize)
    work = staging.in_rows(job, a, n + gap + b.shape[2])
    sides, shifts = work[:, :, n + gap :], staging.shifts_for(job, work)
    job.passes.copy(b, sides)
    _eliminate(is_by_strips, job, a, work, None, keeps_l=False, shifts=shifts)
    finish = _back_substitution(job.engine.gpu, work.layout, x.layout, shifts.layout, info.layout)
    operands = (work, sides, x, shifts, shifts[:, :, n + gap :], info)
    finish(job.queue, (*(each.ptr for each in operands), job.error_flag))


def _getrf(
    is_by_strips: bool, job: Job, a: View, lu: View, pivots: View, info: View, **_: bool
) -> None:
    work = lu if staging.has_aligned_rows(lu) else staging.in_rows(job, a, a.shape[2])
    _eliminate(is_by_strips, job, a, work, pivots, keeps_l=True)
    # A NaN or Inf stays one under every update, so the factors tell whether the matrix was finite.
    job.passes.fill(info, 0)
    job.passes.scan(work, WHOLE, None, info)
    job.passes.fill(work, np.nan, where=info)
    job.passes.finish_info(info, job.error_flag, diagonal=work.diagonal)
    job.passes.copy(work, lu)


def _inv(is_by_strips: bool, job: Job, a: View, x: View, info: View) -> None:
    count, n, _ = a.shape
    lu, work = (
        x if staging.has_aligned_rows(x) else staging.in_rows(job, a, n),
        staging.in_rows(job, a, n),
    )
    pivots, places = job.scratch(INT32, count, n), job.scratch(INT32, count, n)
    _eliminate(is_by_strips, job, a, lu, pivots, keeps_l=True)
    views = (lu, pivots, work, places, x, info)
    layouts = tuple(each.layout for each in views)
    pointers = (*(each.ptr for each in views), job.error_flag)
    edges = [0, *range(_BAND, n - _BAND + 1, _BAND), n] if n >= _LEAST_BANDED else [0, n]
    for bottom, top in itertools.pairwise(reversed(edges)):
        if bottom < n:
            operands = lu[:, top:bottom, bottom:], work[:, bottom:], work[:, top:bottom]
            products.gemm(job, *operands, "NN", -1, 1, by_rows=True)
        _inversion(job.engine.gpu, layouts, top, bottom)(job.queue, pointers)
    _reordering(job.engine.gpu, layouts)(job.queue, pointers)


def _det(is_by_strips: bool, job: Job, a: View, det: View, logabsdet: View | None) -> None:
    work, pivots = staging.in_rows(job, a, a.shape[2]), job.scratch(INT32, *a.shape[:2])
    shifts = staging.shifts_for(job, a)
    job.passes.moderate(a, work, shifts)
    _eliminate(is_by_strips, job, work, work, pivots, keeps_l=False)
    job.passes.determinant(work, pivots, shifts, det, logabsdet)


def _getrs(job: Job, lu: View, pivots: View, b: View, x: View, *, trans: str) -> None:
    work = staging.in_rows(job, b, b.shape[2], VECTOR)
    problem = Getrs(lu.layout, pivots.layout, b.layout, x.layout, trans)
    launch = _getrs_launch(job.engine.gpu, problem, work.layout)
    launch(job.queue, (lu.ptr, pivots.ptr, b.ptr, x.ptr, work.ptr))


def _trsm(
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
    work = staging.in_rows(job, b, b.shape[2], VECTOR)
    problem = Trsm(
        a.layout, b.layout, x.layout, info.layout if info else None, lower, conjugate, unit
    )
    launch = _trsm_launch(job.engine.gpu, problem, work.layout)
    launch(job.queue, (a.ptr, b.ptr, x.ptr, info.ptr if info else 0, work.ptr))
