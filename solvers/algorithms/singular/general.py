"""The SVD: QR makes a matrix square, and then our eigensolver or the vendor's SVD takes it."""

from __future__ import annotations

import functools
from collections.abc import Callable

import numpy as np

from solvers.algorithms import staging
from solvers.layout import INT32, Layout, View, real_dtype
from solvers.planning.engine import Engine, general
from solvers.planning.job import Job
from solvers.planning.steps import Steps
from solvers.problems import Evd, Plan, Product, Qr, Svd
from solvers.runtime import HOST

#: `method(job, a, s, vectors, codes)` for a packed square `a` of norm near 1, which it may destroy.
#: `vectors` are U and Vh, and a code that is not 0 means no convergence.
Method = Callable[[Job, View, View, tuple[View, View] | None, View], None]


def _by_eigh(job: Job, a: View, s: View, vectors: tuple[View, View] | None, codes: View) -> None:
    """From the eigensystem of [[0, a^H], [a, 0]], so nothing is squared.

    Its eigenvalues are the singular values with both signs, and [v; u] belongs to a positive one.
    Two such halves are orthogonal only to eps |a| over the sum of their values. QR mends that, and
    with the largest value first it moves the product U S Vh by no more than eps |a|.
    """
    count, k, _ = a.shape
    doubled, signed = job.scratch(a.dtype, count, 2 * k, 2 * k), job.scratch(s.dtype, count, 2 * k)
    job.passes.fill(doubled, 0)
    job.passes.copy(a, doubled[:, k:, :k])
    job.run(Evd, doubled, signed, doubled if vectors else None, codes, conjugate=False)

    # Half the distance between a pair is never negative, and descends, even where it is noise.
    pairs, halves = job.scratch(s.dtype, count, k, 2), job.scratch(s.dtype, 1, 2)
    job.passes.copy(_backwards(signed.transposed).transposed[:, :k], pairs[:, :, :1])
    job.passes.copy(signed[:, :k], pairs[:, :, 1:])
    job.passes.fill(halves[:, :1], 0.5)
    job.passes.fill(halves[:, 1:], -0.5)
    job.run(Product, pairs, halves.spread((count, 2, 1)), s)
    if vectors:
        (u, vh), largest, v = vectors, _backwards(doubled)[:, :, :k], job.scratch_like(a)
        for half, q in ((largest[:, k:], u), (largest[:, :k], v)):
            job.passes.copy(half, vh)
            job.run(Qr, vh, q, a, positive=True)
        job.passes.copy(v.transposed, vh, conjugate=True)


def _backwards(x: View) -> View:
    """With its columns in reverse order."""
    (_, _, cols), (step, down, across) = x.shape, x.strides
    return View(x[:, :, cols - 1 :].ptr, Layout(x.dtype, x.shape, (step, down, -across)))


def _by_vendor(job: Job, a: View, s: View, vectors: tuple[View, View] | None, codes: View) -> None:
    job.vendor.gesvd(job.queue, a, s, *(vectors or (a, a)), codes, vectors=bool(vectors))
    job.passes.multiply(s, s, signs=True)  # LAPACK can give -0.


def _by_lapack(job: Job, a: View, s: View, vectors: tuple[View, View] | None, codes: View) -> None:
    """gesdd can give up on clustered values. The eigensolver then takes that matrix."""
    job.passes.copy(a, original := job.scratch_like(a))
    _by_vendor(job, a, s, vectors, codes)
    for i in np.flatnonzero(job.download(codes)).tolist():
        one = slice(i, i + 1)
        with job.scope():
            factors = vectors and (vectors[0][one], vectors[1][one])
            _by_eigh(job, original[one], s[one], factors, codes[one])


def _by_qr(job: Job, a: View, s: View, vectors: tuple[View, View] | None, codes: View) -> None:
    """For a tall matrix. The columns of a complete Q past the first k are those of U too."""
    count, _, k = a.shape
    q = job.scratch_like(vectors[0]) if vectors else None
    r = job.scratch(a.dtype, count, q.shape[2] if q else k, k)
    job.run(Qr, a, q, r, positive=False)
    inner, vh = (job.scratch_like(r[:, :k]), vectors[1]) if vectors else (None, None)
    job.run(Svd, r[:, :k], inner, s, vh, codes, hermitian=False)
    if vectors and q:
        leading = job.scratch_like(a)
        job.run(Product, q[:, :, :k], inner, leading)
        job.passes.copy(leading, vectors[0][:, :, :k])
        job.passes.copy(q[:, :, k:], vectors[0][:, :, k:])


def _svd(
    method: Method,
    job: Job,
    a: View,
    u: View | None,
    s: View,
    vh: View | None,
    info: View,
    *,
    hermitian: bool,
) -> None:
    if a.shape[1] < a.shape[2]:
        a, u, vh = a.transposed, vh and vh.transposed, u and u.transposed
    count, m, k = a.shape
    job.passes.fill(info, 0)
    if k == 0:
        if u:
            job.set_identity(u)
        return
    work = job.scratch_like(a)
    if hermitian:
        staging.copy_hermitian(job, a, work)
    else:
        job.passes.copy(a, work)
    exponents = job.exponents(work, info, by_column=False)
    job.passes.copy(work, work, down=exponents)
    job.passes.fill(work, 0, where=info)  # An iteration may hang on NaN, or report success.

    values, codes, vectors = job.scratch_like(s), job.scratch(INT32, count), None
    if u or vh:
        vectors = job.scratch(a.dtype, count, m, u.shape[2] if u else k), job.scratch_like(a[:, :k])
    method(job, work, values, vectors, codes)
    job.passes.finish_info(info, job.error_flag, unconverged=codes)
    job.passes.copy(values, s, up=exponents)
    for found, result in zip(vectors or (), (u, vh), strict=False):
        if result:
            job.passes.copy(found, result)
    job.fill_nan(info, u, s, vh)


@general(Svd)
def _plan(engine: Engine, problem: Svd) -> Plan:
    dtype, (count, *shape), _ = problem.a
    k, m = sorted(shape)
    width = max(problem.u.cols if problem.u else 0, problem.vh.rows if problem.vh else 0)

    def steps(method: Method, scratch: int, path: str, *parts: Qr | Svd | Evd) -> Plan:
        algorithm, scratch = functools.partial(_svd, method), scratch + 2 * m * (k + width) + 8 * k
        return Steps(engine, problem, algorithm, scratch, parts=parts, path=path)

    def packed(rows: int, cols: int) -> Layout:
        return Layout.column_major(dtype, count, rows, cols)

    def reals(length: int) -> Layout:
        return Layout.column_major(real_dtype(dtype), count, length)

    codes = Layout.column_major(INT32, count)
    if m > k > 0:
        qr = Qr(packed(m, k), packed(m, width) if width else None, packed(width or k, k), False)
        square = packed(k, k) if width else None
        inner = Svd(packed(k, k), square, reals(k), square, codes, False)
        return steps(_by_qr, 2 * m * k + 14 * k * k, "{}", qr, inner)
    if engine.has_gpu_paths and k:
        doubled = packed(2 * k, 2 * k)
        evd = Evd(doubled, reals(2 * k), doubled if width else None, codes, False)
        return steps(_by_eigh, 14 * k * k, "eigh of the doubled matrix, by {}", evd)
    engine.vendor.check_size(k, k)
    method = _by_lapack if engine.runtime.device == HOST else _by_vendor
    return steps(method, 2 * k * k, f"{engine.vendor.name} svd")
