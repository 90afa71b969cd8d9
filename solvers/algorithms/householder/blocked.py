"""qr, geqrf, orgqr and ormqr on a GPU, a panel of columns at a time for the whole batch.

A panel is factored by a fused kernel, or by tall.py. Its reflectors reach the other columns by the
fused ormqr, or by the vendor's batched products. The work is done in the result's own memory.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from solvers.algorithms import products, staging
from solvers.algorithms.householder import general, inner_products, wide
from solvers.algorithms.householder.reduction import Reduction
from solvers.kernels.gpu import blocked_qr as kernels
from solvers.kernels.gpu import householder
from solvers.kernels.passes import BELOW_DIAGONAL, UPPER
from solvers.layout import Layout, View
from solvers.planning import crossovers
from solvers.planning.engine import Engine
from solvers.planning.job import Job
from solvers.planning.steps import blocked_steps
from solvers.problems import Geqrf, Orgqr, Ormqr, Plan, Qr
from solvers.runtime import GpuRuntime
from solvers.vendors.protocol import is_column_major

#: The widest that the device has room for. On an H100, 64 is up to twice as fast as 32.
_WIDTHS = (64, 32, 16)
#: The fused ormqr is one launch, where the products are five calls, but its arithmetic is slower.
#: It takes a few columns, or short ones until the batch has this many bytes of a row of them for
#: each multiprocessor.
_MOST_FUSED_COLS = 16
_MOST_FUSED_ROWS = 256
_MOST_FUSED_BYTES = 1536
#: One block looks through a column that has a zero on the diagonal, which past this would show.
_MOST_SCALED_ROWS = 8192

_FUSED: dict[type, Callable[[GpuRuntime, Any], Plan | None]] = {
    Geqrf: householder.geqrf,
    Orgqr: householder.orgqr,
    Ormqr: householder.ormqr,
}


def qr(engine: Engine, problem: Qr) -> Plan | None:
    _, q, _, positive = problem
    if wide.suits(problem):
        return None  # Its square comes back here.
    if positive or q is None:
        return _plan(engine, problem, None, None)
    return _plan(engine, problem, _qr, q)


def geqrf(engine: Engine, problem: Geqrf) -> Plan | None:
    return _plan(engine, problem, _geqrf, problem.h)


def orgqr(engine: Engine, problem: Orgqr) -> Plan | None:
    return _plan(engine, problem, _orgqr, problem.q)


def ormqr(engine: Engine, problem: Ormqr) -> Plan | None:
    return _plan(engine, problem, _ormqr, problem.out)


def reduction(engine: Engine, h: Layout, nrhs: int) -> Reduction | None:
    """Each panel's reflectors reach the right-hand sides together with the later columns."""
    width, limits = _width(engine, h, h.cols + nrhs), engine.gpu.limits
    problem = Geqrf(h, h, Layout.column_major(h.dtype, h.batch, h.cols))
    if width is None or h.cols <= width or not crossovers.is_ours(limits, problem):
        return None
    path = f"blocked kernels: panels of {width} columns {crossovers.describe(limits, problem)}"
    scratch = _panel_scratch(width, h, h.cols + nrhs)
    return Reduction(functools.partial(_reduce, width), f"{path}, then ", scratch)


def _width(engine: Engine, a: Layout, cols: int) -> int | None:
    if a.rows * cols >= 2**31:  # The products count in 32 bits.
        return None
    return next((w for w in _WIDTHS if kernels.leaf_tiling(engine.gpu.limits, a.dtype, w)), None)


def _panel_scratch(width: int, a: Layout, cols: int) -> int:
    """A panel's reflectors, weights and Gram matrix, and as much again for the nested steps."""
    steps = min(width, a.cols)
    runs = inner_products.scratch_for(a.rows, steps, max(cols, steps))
    return 2 * steps * (a.rows + cols + width) + 3 * a.cols + runs


def _plan(
    engine: Engine,
    problem: Qr | Geqrf | Orgqr | Ormqr,
    algorithm: Callable[..., None] | None,
    result: Layout | None,
) -> Plan | None:
    a, cols = problem[0], max(each.cols for each in problem if isinstance(each, Layout))
    if (width := _width(engine, a, cols)) is None:
        return None
    if algorithm is _geqrf and a.cols <= min(width, a.rows):
        return None  # It is one panel, and the paths for panels have declined it.
    scratch = _panel_scratch(width, a, cols)
    if result is None or not products.suits(result):
        scratch += a.rows * cols
    run = functools.partial(algorithm, width) if algorithm else general.qr
    return blocked_steps(engine, problem, run, f"panels of {width} columns", scratch)


@functools.lru_cache(4096, typed=True)
def _fused_plan(runtime: GpuRuntime, problem: Geqrf | Orgqr | Ormqr) -> Plan | None:
    return _FUSED[type(problem)](runtime, problem)


def _fused(job: Job, kind: type, *views: View, **options: bool) -> Plan | None:
    return _fused_plan(job.engine.gpu, kind(*(view.layout for view in views), **options))


class _Panels:
    """Applies panels of the reflectors `h` to parts of `target`."""

    def __init__(self, job: Job, width: int, h: View, target: View) -> None:
        self._job, self._width, self._target = job, width, target
        self._steps = min(width, *h.shape[1:])
        # A single column is in either order, so it takes that of the reflectors.
        is_either = is_column_major(target.layout) and is_column_major(target.layout.transposed)
        self._is_row_major = not is_column_major((h if is_either else target).layout)

    def apply(self, h: View, tau: View, c: View, *, adjoint: bool, conjugate: bool = False) -> None:
        if not self._by_fused_kernel(h, tau, c, adjoint, conjugate):
            self._by_products(h, tau, c, adjoint, conjugate)

    def form_q(self, q: View, tau: View) -> None:
        """The first columns of q are a panel, and the others are what later panels have made."""
        h, later = q[:, :, : tau.shape[1]], q[:, :, tau.shape[1] :]
        if later.shape[2] and self._by_fused_kernel(h, tau, later, False, False):
            self._job.run(Orgqr, h, tau, h)
        else:
            self._by_products(h, tau, q, False, False, identity=h.ptr)

    def _by_fused_kernel(self, h: View, tau: View, c: View, adjoint: bool, conjugate: bool) -> bool:
        (count, rows, cols), limits = c.shape, self._job.engine.gpu.limits
        is_small = count * cols * c.dtype.itemsize <= _MOST_FUSED_BYTES * limits.multiprocessors
        if cols > _MOST_FUSED_COLS and not (is_small and rows <= _MOST_FUSED_ROWS):
            return False
        plan = _fused(self._job, Ormqr, h, tau, c, c, adjoint=adjoint, conjugate=conjugate)
        if plan:
            plan(self._job.queue, (h.ptr, tau.ptr, c.ptr, c.ptr))
            return True
        # For a few columns, even two launches of half a panel each cost less than the products.
        half = self._width // 2
        if cols > _MOST_FUSED_COLS or h.shape[2] <= half:
            return False
        halves = [
            (h[:, :, :half], tau[:, :half], c),
            (h[:, half:, half:], tau[:, half:], c[:, half:]),
        ]
        plans = [
            _fused(self._job, Ormqr, *views, views[2], adjoint=adjoint, conjugate=conjugate)
            for views in halves
        ]
        ready = [(plan, views) for plan, views in zip(plans, halves, strict=True) if plan]
        if len(ready) < 2:
            return False
        for plan, views in ready if adjoint else reversed(ready):
            plan(self._job.queue, [view.ptr for view in (*views, views[2])])
        return True

    def _by_products(
        self, h: View, tau: View, c: View, adjoint: bool, conjugate: bool, identity: int = 0
    ) -> None:
        runtime, queue = self._job.engine.gpu, self._job.queue
        (_, rows, steps), cols = h.shape, c.shape[2]
        v, gram, w = self._scratch
        v, gram, w = v[:, :rows, :steps], gram[:, :steps, :steps], w[:, :steps, :cols]
        kernels.unpack(runtime, h.layout, v.layout, conjugate)(queue, (h.ptr, v.ptr, identity))
        for right, result in ((v, gram), (c, w)):
            inner_products.compute(self._job, v, right, result, self._is_row_major)
        layouts = gram.layout, tau.layout, w.layout
        weigh = kernels.weigh(runtime, self._width, *layouts, adjoint=adjoint, conjugate=conjugate)
        weigh(queue, (gram.ptr, tau.ptr, w.ptr))
        products.gemm(self._job, v, w, c, "NN", -1, 1, by_rows=self._is_row_major)

    @functools.cached_property
    def _scratch(self) -> list[View]:
        """For the reflectors, their Gram matrix and their weights, all in the target's order."""
        dtype, (count, rows, cols), steps = self._target.dtype, self._target.shape, self._steps
        shapes = (rows, steps), (steps, steps), (steps, cols)
        if self._is_row_major:
            return [self._job.scratch(dtype, count, n, m).transposed for m, n in shapes]
        return [self._job.scratch(dtype, count, m, n) for m, n in shapes]


def _factor(
    job: Job, panels: _Panels, width: int, h: View, tau: View, *, carries: bool = False
) -> None:
    """If it `carries` columns past those of `tau`, they are reflected but not eliminated."""
    steps, cols = tau.shape[1], h.shape[2]
    for start in range(0, steps, width):
        corner, end = h[:, start:, start:], min(start + width, steps)
        if end == cols or (not carries and _fused(job, Geqrf, corner, corner, tau[:, start:])):
            job.run(Geqrf, corner, corner, tau[:, start:])
            return
        panel, scalars = h[:, start:, start:end], tau[:, start:end]
        job.run(Geqrf, panel, panel, scalars)
        panels.apply(panel, scalars, h[:, start:, end:], adjoint=True)


def _factor_scaled(job: Job, panels: _Panels, width: int, h: View, tau: View) -> None:
    """Between the panels, a column near underflow would be rounded to a subnormal's few digits."""
    if h.shape[1] > _MOST_SCALED_ROWS:
        _factor(job, panels, width, h, tau)
        return
    shifts = staging.shifts_for(job, h)
    job.passes.scale_up(h, h, shifts)
    _factor(job, panels, width, h, tau)
    job.passes.unscale(h, shifts, None, UPPER)


def _reduce(width: int, job: Job, work: View, tau: View) -> None:
    steps = tau.shape[1]
    panels = _Panels(job, width, work[:, :, :steps], work)
    _factor(job, panels, width, work, tau, carries=work.shape[2] > steps)


def _form_q(job: Job, panels: _Panels, width: int, h: View, tau: View, q: View) -> None:
    steps = tau.shape[1]
    job.passes.copy(h, q[:, :, :steps], BELOW_DIAGONAL, clear=True)
    job.passes.fill(q[:, :, steps:], 0)
    for done in range(0, steps, width):
        corner = q[:, done:, done:steps], tau[:, done:], q[:, done:, done:]
        if _fused(job, Orgqr, *corner):
            job.run(Orgqr, *corner)
            break
    else:
        done = steps
        job.passes.fill(q[:, steps:, steps:].diagonal, 1)
    for start in reversed(range(0, done, width)):
        panels.form_q(q[:, start:, start:], tau[:, start : start + width])


def _qr(width: int, job: Job, a: View, q: View, r: View, *, positive: bool) -> None:
    count, _, n = a.shape
    work = products.workplace(job, q)
    h, tau = work[:, :, :n], job.scratch(a.dtype, count, n)
    panels = _Panels(job, width, h, work)
    job.passes.copy(a, h)
    _factor_scaled(job, panels, width, h, tau)
    job.passes.copy(h[:, : r.shape[1]], r, UPPER, clear=True)
    _form_q(job, panels, width, h, tau, work)
    job.passes.copy(work, q)


def _geqrf(width: int, job: Job, a: View, h: View, tau: View) -> None:
    work = products.workplace(job, h)
    job.passes.copy(a, work)
    _factor_scaled(job, _Panels(job, width, work, work), width, work, tau)
    job.passes.copy(work, h)


def _orgqr(width: int, job: Job, h: View, tau: View, q: View) -> None:
    work = products.workplace(job, q)
    _form_q(job, _Panels(job, width, h, work), width, h, tau, work)
    job.passes.copy(work, q)


def _ormqr(
    width: int, job: Job, h: View, tau: View, c: View, out: View, *, adjoint: bool, conjugate: bool
) -> None:
    work, starts = products.workplace(job, out), range(0, tau.shape[1], width)
    panels = _Panels(job, width, h, work)
    job.passes.copy(c, work)
    for start in starts if adjoint else reversed(starts):
        panel, scalars = h[:, start:, start : start + width], tau[:, start : start + width]
        panels.apply(panel, scalars, work[:, start:], adjoint=adjoint, conjugate=conjugate)
    job.passes.copy(work, out)
