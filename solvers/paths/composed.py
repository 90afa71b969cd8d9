"""qr, solve and lstsq's reduction out of LAPACK's steps, which each take their own best path."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from solvers.kernels.passes import UPPER
from solvers.layout import INT32, Layout, View
from solvers.paths import staged
from solvers.paths.engine import Engine
from solvers.paths.job import Job
from solvers.problems import Geqrf, Getrf, Getrs, Orgqr, Ormqr


def qr(job: Job, a: View, q: View | None, r: View, *, positive: bool) -> None:
    count, m, n = a.shape
    k, width = min(m, n), q.shape[2] if q else 0
    work, tau = job.scratch(a.dtype, count, m, max(n, width)), job.scratch(a.dtype, count, k)
    h = work[:, :, :n]
    job.run(Geqrf, a, h, tau)
    job.passes.copy(h[:, : r.shape[1]], r, UPPER, clear=True)
    if q:
        job.run(Orgqr, h[:, :, :k], tau, work[:, :, :width])
        job.passes.copy(work[:, :, :width], q)
    if positive:
        signs = job.scratch_like(r.diagonal.real)
        job.passes.copy(r.diagonal.real, signs)
        job.passes.multiply(r[:, :k], signs, signs=True)
        job.passes.copy(r, r, UPPER, clear=True)  # Zeros below the diagonal stay positive.
        if q:
            job.passes.multiply(q[:, :, :k], signs.transposed, signs=True)


def solve(job: Job, a: View, b: View, x: View, info: View) -> None:
    distinct = a[:1] if a.layout.is_shared else a
    count, n, _ = distinct.shape
    lu, pivots = job.scratch_like(distinct), job.scratch(INT32, count, n)
    codes = info if distinct is a else job.scratch(INT32, 1)
    lifts = staged.lifts_for(job, lu)
    step = Getrf(distinct.layout, lu.layout, pivots.layout, codes.layout, keep_singular=False)
    if job.engine.is_general(step):
        # It needs its input to last, so lifting a copy here would take twice the scratch.
        staged.getrf(job, distinct, lu, pivots, codes, keep_singular=False, lifts=lifts)
    else:
        job.passes.lift(distinct, lu, lifts)
        job.run(Getrf, lu, lu, pivots, codes, alarm=job.alarm, keep_singular=False)
    job.run(Getrs, lu.spread(a.shape), pivots.spread((a.shape[0], n, 1)), b, x, trans="N")
    if distinct is not a:
        job.passes.copy(codes.spread(info.shape), info)
    job.passes.settle(x, lifts, info, of_matrix=True)


class Reduction(NamedTuple):
    """`run(job, work, tau)` is geqrf of the first columns of `work`, one for each element of `tau`.
    The other columns are multiplied by Q^H."""

    run: Callable[[Job, View, View], None]
    path: str
    #: The most elements that one matrix needs.
    scratch: int


def _reduce(job: Job, work: View, tau: View) -> None:
    h, c = work[:, :, : tau.shape[1]], work[:, :, tau.shape[1] :]
    job.run(Geqrf, h, h, tau)
    if c.shape[2]:
        job.run(Ormqr, h, tau, c, c, adjoint=True, conjugate=False)


def reduction(engine: Engine, h: Layout, nrhs: int, *, adjoint: bool) -> Reduction:
    """Planning the steps now also refuses a size before anything is allocated."""
    tau, c = (Layout.column_major(h.dtype, h.batch, *s) for s in ((h.cols, 1), (h.rows, nrhs)))
    path = engine.sequence(Geqrf(h, h, tau), Ormqr(h, tau, c, c, adjoint, False))
    return Reduction(_reduce, path, h.rows * h.cols + 3 * h.cols)
