"""LAPACK's steps by the vendor's routines, through column-major scratch where that is needed."""

from __future__ import annotations

import numpy as np

from solvers.kernels.passes import ABOVE_DIAGONAL, BELOW_DIAGONAL, LOWER, UPPER, WHOLE
from solvers.layout import INT32, View
from solvers.paths.job import Job
from solvers.vendors import is_column_major


def _writable(job: Job, target: View) -> View:
    """Where the vendor can work on a result: in place, or in scratch."""
    return target if is_column_major(target.layout) else job.scratch_like(target)


def _apart_from(job: Job, source: View, target: View) -> View:
    """The same, but the source lasts, in case the work must be done again."""
    return job.scratch_like(target) if source.ptr == target.ptr else _writable(job, target)


def _packed(job: Job, vector: View) -> View:
    return vector if vector.layout.is_packed else job.scratch_like(vector)


def _copy_of(job: Job, source: View) -> View:
    """A column-major copy, in which a shared matrix stays shared."""
    distinct = source[:1] if source.layout.is_shared else source
    copy = job.scratch_like(distinct)
    job.passes.copy(distinct, copy)
    return copy.spread(source.shape)


def _readable(job: Job, source: View) -> View:
    return source if is_column_major(source.layout) else _copy_of(job, source)


def _finite_reflectors(job: Job, reflectors: View, tau: View) -> tuple[View, View]:
    """Zero those of a matrix that has NaN or Inf among them, on which cuSOLVER's ormqr can hang.

    Gives a packed copy of tau, and the codes that tell which results to spoil.
    """
    scalars, not_finite = job.scratch_like(tau), job.scratch(INT32, tau.shape[0])
    job.passes.fill(not_finite, 0)
    job.passes.scan(reflectors, BELOW_DIAGONAL, None, not_finite)
    job.passes.fill(reflectors, 0, where=not_finite)  # They may be shared, where tau is not.
    job.passes.scan(tau, WHOLE, None, not_finite)
    job.passes.copy(tau, scalars)
    job.passes.fill(scalars, 0, where=not_finite)
    return scalars, not_finite


def geqrf(job: Job, a: View, h: View, tau: View) -> None:
    if tau.shape[1] == 0:
        return
    work, scalars = _writable(job, h), _packed(job, tau)
    # Scaling a column scales that column of R and changes nothing else. One factor for the whole
    # matrix would flush the small columns of a graded one to zero.
    not_finite = job.scratch(INT32, a.shape[0])
    job.passes.fill(not_finite, 0)
    exponents = job.exponents(a, not_finite)
    job.passes.copy(a, work, down=exponents)
    job.passes.fill(work, 0, where=not_finite)  # A vendor's norms can pass over a NaN.
    job.vendor.geqrf(job.queue, work, scalars)
    job.passes.copy(work, work, UPPER, up=exponents)
    job.spoil(not_finite, work, scalars)
    job.passes.copy(work, h)
    job.passes.copy(scalars, tau)


def orgqr(job: Job, h: View, tau: View, q: View) -> None:
    k = tau.shape[1]
    if k == 0:
        job.set_identity(q)
        return
    work = _writable(job, q)
    job.passes.copy(h, work[:, :, :k], BELOW_DIAGONAL, clear=True)
    job.passes.fill(work[:, :, k:], 0)
    scalars, not_finite = _finite_reflectors(job, work[:, :, :k], tau)
    job.vendor.orgqr(job.queue, work, scalars)
    job.passes.copy(work, q)
    job.spoil(not_finite, q)


def ormqr(
    job: Job, h: View, tau: View, c: View, out: View, *, adjoint: bool, conjugate: bool
) -> None:
    if tau.shape[1] == 0 or c.shape[2] == 0:
        job.passes.copy(c, out)
        return
    work = _writable(job, out)
    job.passes.copy(c, work, conjugate=conjugate)
    # Always a copy: ormqr writes ones into the diagonal of h while it works.
    reflectors = _copy_of(job, h)
    scalars, not_finite = _finite_reflectors(job, reflectors, tau)
    job.vendor.ormqr(job.queue, reflectors, scalars, work, adjoint=adjoint)
    job.passes.copy(work, out, conjugate=conjugate)
    job.spoil(not_finite, out)


def lifts_for(job: Job, a: View) -> View:
    """Where `Passes.lift` can say what it did to each column."""
    return job.scratch(INT32, a.shape[0], 1, a.shape[2])


def getrf(
    job: Job,
    a: View,
    lu: View,
    pivots: View,
    info: View,
    *,
    keep_singular: bool,
    lifts: View | None = None,
) -> None:
    """With `lifts`, the factors are those of a with its faint columns lifted."""
    job.passes.fill(info, 0)
    if pivots.shape[1] == 0:
        return
    work, swaps = _apart_from(job, a, lu), _packed(job, pivots)
    job.passes.scan(a, WHOLE, None, info)
    if lifts:
        job.passes.lift(a, work, lifts)
    else:
        job.passes.copy(a, work)
    job.passes.fill(work, 0, where=info)
    job.vendor.getrf(job.queue, work, swaps, keep_singular=keep_singular)
    job.passes.getrf_again(a, work, swaps, lifts)
    # An overflow spreads along its row and down its column, so in a square it meets the diagonal.
    job.passes.scan(work.diagonal if a.shape[1] == a.shape[2] else work, WHOLE, None, info)
    job.passes.fill(work, np.nan, where=info)
    job.passes.conclude(info, job.alarm, diagonal=work.diagonal)
    job.passes.copy(work, lu)
    job.passes.copy(swaps, pivots)


def getrs(job: Job, lu: View, pivots: View, b: View, x: View, *, trans: str) -> None:
    if x.layout.size == 0:
        return
    swaps, stray = job.scratch_like(pivots), job.scratch(INT32, x.shape[0])
    job.passes.fill(stray, 0)
    job.passes.check_pivots(pivots, swaps, stray)
    work, lifts = _apart_from(job, b, x), lifts_for(job, b)
    job.passes.lift(b, work, lifts)
    job.vendor.getrs(job.queue, _readable(job, lu), swaps, work, trans=trans)
    job.passes.getrs_again(lu, swaps, b, work, lifts, trans=trans)
    job.passes.copy(work, x)
    job.passes.settle(x, lifts, stray)


def check_triangle(job: Job, a: View, info: View | None, *, lower: bool, unit: bool) -> None:
    if info is None:
        return
    bands = (BELOW_DIAGONAL, ABOVE_DIAGONAL) if unit else (LOWER, UPPER)
    job.passes.fill(info, 0)
    job.passes.scan(a, bands[not lower], None, info)
    job.passes.conclude(info, job.alarm, diagonal=None if unit else a.diagonal)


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
    work = _writable(job, x) if unit else _apart_from(job, b, x)
    lifts = lifts_for(job, b)
    job.passes.copy(b, work, conjugate=conjugate)
    job.passes.lift(work, work, lifts)
    job.vendor.trsm(
        job.queue, triangle, work, lower=lower == (trans == "N"), trans=trans, unit=unit
    )
    if not unit:
        job.passes.trsm_again(a, b, work, lifts, lower=lower, conjugate_b=conjugate)
    job.passes.copy(work, x, conjugate=conjugate)
    job.passes.settle(x, lifts, info)


def _stored(job: Job, a: View) -> tuple[View, str]:
    """A column-major matrix, and the operation that makes `a` of it."""
    if is_column_major(a.layout.transposed):
        return a.transposed, "T"
    return _readable(job, a), "N"


def evd(job: Job, a: View, w: View, v: View | None, info: View, *, conjugate: bool) -> None:
    job.passes.fill(info, 0)
    if a.shape[1] == 0:
        return
    work, values = job.scratch_like(a), job.scratch_like(w)
    job.passes.copy(a, work, LOWER, clear=True, conjugate=conjugate)
    if a.dtype.kind == "c":
        job.passes.fill(work.diagonal.imag, 0)
    exponents = job.exponents(work, info, by_column=False)
    job.passes.copy(work, work, down=exponents)
    # An eigensolver may hang on NaN, or report success.
    job.passes.fill(work, 0, where=info)
    unconverged = job.scratch(INT32, a.shape[0])
    job.vendor.syevd(job.queue, work, values, unconverged, vectors=v is not None)
    for result in (values, work) if v else (values,):
        job.passes.scan(result, WHOLE, None, unconverged)
    job.passes.conclude(info, job.alarm, unconverged=unconverged)
    job.passes.copy(values, w, up=exponents)
    if v:
        job.passes.copy(work, v)
    job.spoil(info, w, v)
