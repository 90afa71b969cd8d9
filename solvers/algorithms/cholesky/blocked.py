"""potrf on a GPU, a panel of columns at a time for the whole batch.

For a small batch on Hopper, one launch for each panel does it all. Otherwise one batched product
brings a panel up to date, a fused kernel factors its top square, and another solves for the rest.
"""

from __future__ import annotations

import functools

from solvers.algorithms import products, staging
from solvers.algorithms.cholesky import general
from solvers.kernels.gpu import cholesky as kernels
from solvers.kernels.gpu import held_strips
from solvers.kernels.gpu.cholesky import by_strips
from solvers.kernels.passes import LOWER
from solvers.layout import View
from solvers.planning import crossovers
from solvers.planning.engine import Engine
from solvers.planning.job import Job
from solvers.planning.steps import Steps, blocked_steps
from solvers.problems import Plan, Potrf
from solvers.vendors.protocol import is_column_major


def potrf(engine: Engine, problem: Potrf) -> Plan | None:
    a, limits = problem.a, engine.gpu.limits
    # The products can work in place where the strips would take a copy, which callers do not count.
    needs_copy = products.suits(problem.c) and not staging.has_aligned_rows(View(0, problem.c))
    is_won = crossovers.STRIP_CHOLESKY.is_reached(limits, a)
    is_won &= a.size <= crossovers.STRIP_CHOLESKY_ELEMENTS[a.dtype.char]
    if held_strips.suits(limits, a) and is_won and not needs_copy:
        scratch = a.rows * (a.cols + staging.CACHE_LINE // a.dtype.itemsize)
        path = f"blocked kernels: strips {crossovers.STRIP_CHOLESKY.describe(limits, a)}"
        return Steps(engine, problem, _by_strips, scratch, path=path)
    if a.rows * a.cols >= 2**31:  # The products count in 32 bits.
        return None
    width = kernels.panel_width(engine.gpu.limits, a)
    algorithm, method = functools.partial(_potrf, width), f"Cholesky in panels of {width} columns"
    return blocked_steps(engine, problem, algorithm, method, a.rows * a.cols)


def _by_strips(job: Job, a: View, c: View, info: View, *, clear: bool) -> None:
    is_in_place = clear and a.ptr != c.ptr and staging.has_aligned_rows(c)
    work = c if is_in_place else staging.in_rows(job, c, c.shape[2])
    source = a if staging.has_aligned_rows(a) else work
    job.passes.copy(a, source, LOWER)
    for launch in by_strips.potrf(job.engine.gpu, source.layout, work.layout):
        launch(job.queue, (source.ptr, work.ptr))
    job.passes.fill(info, 0)
    general.finish(job, a, work, c, info, clear=clear)


def _potrf(width: int, job: Job, a: View, c: View, info: View, *, clear: bool) -> None:
    is_in_place = clear and a.ptr != c.ptr and products.suits(c.layout)
    work = c if is_in_place else job.scratch_like(c).transposed
    _factor_panel(job, a[:, :, :width], work[:, :, :width])
    general.start(job, a, work, width)
    for start in range(width, a.shape[1], width):
        done, panel = work[:, start:, :start], work[:, start:, start : start + width]
        by_rows = not is_column_major(done.layout)
        products.gemm(job, done, done[:, :width], panel, "NC", -1, 1, by_rows=by_rows)
        _factor_panel(job, panel, panel)
    job.passes.fill(info, 0)
    general.finish(job, a, work, c, info, clear=clear)


def _factor_panel(job: Job, source: View, target: View) -> None:
    runtime, width = job.engine.gpu, source.shape[2]
    a, c = source[:, :width], target[:, :width]
    kernels.factor_square(runtime, a.layout, c.layout)(job.queue, (a.ptr, c.ptr, 0, 0))
    b, x = source[:, width:].transposed, target[:, width:].transposed
    if b.layout.size:
        kernels.solve_below(runtime, c.layout, b.layout, x.layout)(job.queue, (c.ptr, b.ptr, x.ptr))
