"""QR's steps by the vendor's routines, and qr out of steps that each take their own best path."""

from __future__ import annotations

from solvers.algorithms import staging
from solvers.algorithms.householder import wide
from solvers.kernels.passes import BELOW_DIAGONAL, UPPER, WHOLE
from solvers.layout import INT32, Layout, View
from solvers.planning.engine import Engine, general
from solvers.planning.job import Job
from solvers.planning.steps import Steps, by_vendor
from solvers.problems import Geqrf, Orgqr, Ormqr, Plan, Problem, Qr


def _finite_reflectors(job: Job, reflectors: View, tau: View) -> tuple[View, View]:
    """Zero those of a matrix that has NaN or Inf among them, on which cuSOLVER's ormqr can hang.

    Gives a packed copy of tau, and the codes that tell which results to fill with NaN.
    """
    scalars, not_finite = job.scratch_like(tau), job.scratch(INT32, tau.shape[0])
    job.passes.fill(not_finite, 0)
    job.passes.scan(reflectors, BELOW_DIAGONAL, None, not_finite)
    job.passes.fill(reflectors, 0, where=not_finite)  # They may be shared, where tau is not.
    job.passes.scan(tau, WHOLE, None, not_finite)
    job.passes.copy(tau, scalars)
    job.passes.fill(scalars, 0, where=not_finite)
    return scalars, not_finite


@by_vendor(Geqrf)
def geqrf(job: Job, a: View, h: View, tau: View) -> None:
    if tau.shape[1] == 0:
        return
    work, scalars = staging.writable(job, h), staging.packed(job, tau)
    # Scaling a column scales that column of R and changes nothing else. One factor for the whole
    # matrix would flush the small columns of a graded one to zero.
    not_finite = job.scratch(INT32, a.shape[0])
    job.passes.fill(not_finite, 0)
    exponents = job.exponents(a, not_finite)
    job.passes.copy(a, work, down=exponents)
    job.passes.fill(work, 0, where=not_finite)  # A vendor's norms can pass over a NaN.
    job.vendor.geqrf(job.queue, work, scalars)
    job.passes.copy(work, work, UPPER, up=exponents)
    job.fill_nan(not_finite, work, scalars)
    job.passes.copy(work, h)
    job.passes.copy(scalars, tau)


@by_vendor(Orgqr)
def orgqr(job: Job, h: View, tau: View, q: View) -> None:
    k = tau.shape[1]
    if k == 0:
        job.set_identity(q)
        return
    work = staging.writable(job, q)
    job.passes.copy(h, work[:, :, :k], BELOW_DIAGONAL, clear=True)
    job.passes.fill(work[:, :, k:], 0)
    scalars, not_finite = _finite_reflectors(job, work[:, :, :k], tau)
    job.vendor.orgqr(job.queue, work, scalars)
    job.passes.copy(work, q)
    job.fill_nan(not_finite, q)


@by_vendor(Ormqr)
def ormqr(
    job: Job, h: View, tau: View, c: View, out: View, *, adjoint: bool, conjugate: bool
) -> None:
    if tau.shape[1] == 0 or c.shape[2] == 0:
        job.passes.copy(c, out)
        return
    work = staging.writable(job, out)
    job.passes.copy(c, work, conjugate=conjugate)
    # Always a copy: ormqr writes ones into the diagonal of h while it works.
    reflectors = staging.copy_of(job, h)
    scalars, not_finite = _finite_reflectors(job, reflectors, tau)
    job.vendor.ormqr(job.queue, reflectors, scalars, work, adjoint=adjoint)
    job.passes.copy(work, out, conjugate=conjugate)
    job.fill_nan(not_finite, out)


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
        make_positive(job, q, r)


def make_positive(job: Job, q: View | None, r: View) -> None:
    """Change the signs of R's rows and Q's columns, so that none on R's diagonal is negative."""
    signs, k = job.scratch_like(r.diagonal.real), min(r.shape[1:])
    job.passes.copy(r.diagonal.real, signs)
    job.passes.multiply(r[:, :k], signs, signs=True)
    job.passes.copy(r, r, UPPER, clear=True)  # Zeros below the diagonal stay positive.
    if q:
        job.passes.multiply(q[:, :, :k], signs.transposed, signs=True)


@general(Qr)
def _plan_qr(engine: Engine, problem: Qr) -> Plan:
    if engine.has_gpu_paths and wide.suits(problem):
        return wide.qr(engine, problem)
    dtype, (count, m, n), _ = problem.a
    width, k = problem.q.cols if problem.q else 0, min(m, n)
    h, tau = Layout.column_major(dtype, count, m, n), Layout.column_major(dtype, count, k)
    steps: list[Problem] = [Geqrf(problem.a, h, tau)]
    if problem.q:
        reflectors, q = (Layout.column_major(dtype, count, m, cols) for cols in (k, width))
        steps.append(Orgqr(reflectors, tau, q))
    scratch = m * max(n, width) + 3 * n
    return Steps(engine, problem, qr, scratch, parts=steps)
