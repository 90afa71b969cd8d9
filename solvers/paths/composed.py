"""qr and solve out of LAPACK's steps, each of which takes its own best path."""

from __future__ import annotations

from solvers.kernels.passes import UPPER
from solvers.layout import INT32, View
from solvers.paths.job import Job
from solvers.problems import Geqrf, Getrf, Getrs, Orgqr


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
    job.run(Getrf, distinct, lu, pivots, codes, alarm=job.alarm, keep_singular=False)
    job.run(Getrs, lu.spread(a.shape), pivots.spread((a.shape[0], n, 1)), b, x, trans="N")
    if distinct is not a:
        job.passes.copy(codes.spread(info.shape), info)
    job.spoil(info, x)
