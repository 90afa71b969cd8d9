"""Least squares by QR, and by an SVD of R for the matrices whose rank is in doubt.

With t the taller of a and its adjoint, t = Q R D, where the powers of two D bring each column near
1. A tall problem is then x = D^-1 R^-1 (Q^H b), and a wide one's minimum-norm solution is
x = Q R^-H D^-1 b.
"""

from __future__ import annotations

from solvers.layout import View
from solvers.paths.job import Job
from solvers.paths.rank import RankDecision
from solvers.problems import Geqrf, Ormqr, Trsm
from solvers.runtime import refuse_capture


def lstsq(
    job: Job,
    a: View,
    b: View,
    x: View,
    residuals: View | None,
    rank: View | None,
    singular_values: View | None,
    info: View,
    *,
    rcond: float | None,
    equilibrate: bool,
) -> None:
    count, m, n = a.shape
    if rcond is not None and min(m, n):
        reason = "lstsq decides the rank on the host at this size; driver='gels' does not"
        refuse_capture(job.queue.runtime, job.queue.stream, reason)
    k, wide = min(m, n), m < n
    tall = a.transposed if wide else a
    h, tau = job.scratch_like(tall), job.scratch(a.dtype, count, k)
    r = h[:, :k]
    job.passes.fill(info, 0)
    exponents = job.exponents(tall, info)
    job.passes.copy(tall, h, conjugate=wide, down=exponents)
    job.passes.fill(h, 0, where=info)
    job.run(Geqrf, h, h, tau)

    # `core` is the right-hand side of the k x k problem, and `y` its solution.
    c, scales = job.scratch(a.dtype, count, max(m, n), b.shape[2]), job.exponents(b)
    core = job.scratch_like(c[:, :k])
    if wide:
        y = c[:, :k]
        job.passes.copy(b, core, down=scales)
        job.passes.copy(b, y, down=exponents.transposed)
        job.run(Trsm, r.transposed, y, y, None, lower=True, conjugate=True, unit=False)
    else:
        y = x
        job.passes.copy(b, c, down=scales)
        job.run(Ormqr, h, tau, c, c, adjoint=True, conjugate=False)
        job.passes.copy(c[:, :k], core)
        job.run(Trsm, r, core, c[:, :k], None, lower=False, conjugate=False, unit=False)
        job.passes.copy(c[:, :k], y, up=scales, down=exponents.transposed)
        job.passes.fill(c[:, :k], 0)

    if rank:
        job.passes.fill(rank, k)
    if rcond is None:
        job.passes.conclude(info, job.alarm, diagonal=r.diagonal)
    else:
        if k:
            decision = RankDecision(job, r, exponents, info, rcond)
            if singular_values is None:
                decision.clear_full_rank(equilibrate)
            unexplained = c[:, :k] if residuals else None
            decision.solve(core, scales, y, unexplained, rank, singular_values, adjoint=wide)
        job.passes.conclude(info, job.alarm)

    if wide:
        job.passes.fill(c[:, k:], 0)
        job.run(Ormqr, h, tau, c, x, adjoint=False, conjugate=False)
    if residuals:
        job.passes.square_norms(c, residuals)
        for _ in range(2):  # The squares want each scale twice.
            job.passes.copy(residuals, residuals, up=scales.transposed)
    job.spoil(info, x, residuals, singular_values)
    if rank:
        job.passes.fill(rank, -1, where=info)
