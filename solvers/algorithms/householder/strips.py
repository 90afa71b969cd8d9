"""qr, geqrf, orgqr and ormqr on Hopper, by strips of columns that stay in registers.

The kernels read the input and write the results where those lie, whatever their strides. Between
them, the reflectors wait in scratch, packed for the matrix instruction.
"""

from __future__ import annotations

from collections.abc import Callable

from solvers.algorithms import staging
from solvers.algorithms.householder import general, wide
from solvers.algorithms.householder.reduction import Reduction
from solvers.kernels.gpu import strip_qr as kernels
from solvers.kernels.gpu.passes import GpuPasses
from solvers.layout import Layout, View
from solvers.planning.engine import Engine
from solvers.planning.job import Job
from solvers.planning.steps import Steps, matrices_at_once
from solvers.problems import Geqrf, Orgqr, Ormqr, Plan, Qr

_PATH = "blocked kernels: strips in registers"
#: Past so many columns and bytes, strips beat the fused kernel on an H100; see `before_fused`.
_LARGE_COLS, _LARGE_BYTES = 48, 96 * 96 * 8


def before_fused(engine: Engine, problem: Qr) -> Plan | None:
    """In double precision, a full batch of the largest fused sizes is faster by strips."""
    dtype, (count, m, n), _ = problem.a
    is_large = m >= n > _LARGE_COLS and m * n * dtype.itemsize > _LARGE_BYTES
    is_full = count >= engine.gpu.limits.multiprocessors
    return qr(engine, problem) if dtype.char in "dD" and is_large and is_full else None


def qr(engine: Engine, problem: Qr) -> Plan | None:
    # A wide matrix's square comes back here.
    return None if wide.suits(problem) else _plan(engine, problem, _qr)


def geqrf(engine: Engine, problem: Geqrf) -> Plan | None:
    return _plan(engine, problem, _geqrf)


def orgqr(engine: Engine, problem: Orgqr) -> Plan | None:
    return _plan(engine, problem, _orgqr)


def ormqr(engine: Engine, problem: Ormqr) -> Plan | None:
    return _plan(engine, problem, _ormqr)


def reduction(engine: Engine, h: Layout, nrhs: int) -> Reduction | None:
    """The right-hand sides are further strips."""
    scratch = scratch_for(h, h.cols + nrhs)
    if not _fits(engine, h, h.rows * h.cols + scratch):
        return None
    return Reduction(_reduce, f"{_PATH}, then ", scratch, by_rows=True)


def scratch_for(h: Layout, cols: int) -> int:
    return kernels.packed_layout(h.dtype, 1, h.rows, cols).size + 2 * cols


def _fits(engine: Engine, a: Layout, scratch: int) -> bool:
    """Whether a cluster holds its rows, and the bound on scratch has room for one matrix."""
    return a.rows <= kernels.most_rows(engine.gpu.limits) and bool(matrices_at_once(a, scratch))


def _plan(
    engine: Engine, problem: Qr | Geqrf | Orgqr | Ormqr, run: Callable[..., None]
) -> Plan | None:
    a, scratch = problem[0], scratch_for(problem[0], problem[0].cols)
    if not _fits(engine, a, scratch):
        return None
    return Steps(engine, problem, run, scratch, path=_PATH)


def _room(job: Job, h: View, cols: int, leaves: int = 1) -> View:
    layout = kernels.packed_layout(h.dtype, h.shape[0] * leaves, h.shape[1] // leaves, cols)
    return View(job.scratch(layout.dtype, *layout.shape).ptr, layout)


def factor(
    job: Job, a: View, h: View, tau: View | None, *, leaves: int = 1, scales: bool = True
) -> View:
    """Gives the reflectors as `multiply` takes them. Without tau, h is R. See `kernels.geqrf`."""
    packed, steps = _room(job, a, a.shape[2], leaves), tau.shape[1] if tau else min(a.shape[1:])
    shifts = _shifts(job, a) if scales else None
    layouts = a.layout, shifts and shifts.layout, h.layout, tau and tau.layout
    pointers = [view.ptr if view else 0 for view in (a, shifts, packed, h, tau)]
    for launch in kernels.geqrf(job.engine.gpu, *layouts, steps, leaves):
        launch(job.queue, pointers)
    return packed


def _shifts(job: Job, a: View) -> View:
    """Between the panels, a column near underflow would be rounded to a subnormal's few digits."""
    GpuPasses(job.queue).find_shifts(a, shifts := staging.shifts_for(job, a))
    return shifts


def pack(job: Job, h: View, tau: View) -> View:
    """LAPACK's reflectors, as `multiply` takes them."""
    packed = _room(job, h, tau.shape[1])
    kernels.larft(job.engine.gpu, h.layout, tau.layout)(job.queue, (h.ptr, tau.ptr, packed.ptr))
    return packed


def multiply(
    job: Job, packed: View, steps: int, c: View | None, out: View, **options: bool
) -> None:
    """out = Q c, or without c the first columns of Q."""
    layouts = packed.layout, c and c.layout, out.layout
    launch = kernels.ormqr(job.engine.gpu, *layouts, steps, **options)
    launch(job.queue, (packed.ptr, c.ptr if c else 0, out.ptr))


def _qr(job: Job, a: View, q: View | None, r: View, *, positive: bool) -> None:
    packed = factor(job, a, r, None)
    if q:
        multiply(job, packed, min(a.shape[1:]), None, q)
    if positive:
        general.make_positive(job, q, r)


def _geqrf(job: Job, a: View, h: View, tau: View) -> None:
    factor(job, a, h, tau)


def _reduce(job: Job, work: View, tau: View) -> None:
    factor(job, work, work, tau, scales=False)


def _orgqr(job: Job, h: View, tau: View, q: View) -> None:
    multiply(job, pack(job, h, tau), tau.shape[1], None, q)


def _ormqr(job: Job, h: View, tau: View, c: View, out: View, **options: bool) -> None:
    multiply(job, pack(job, h, tau), tau.shape[1], c, out, **options)
