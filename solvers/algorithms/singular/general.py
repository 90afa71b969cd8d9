"""The SVD at any size: QR makes a matrix square, and the vendor takes a square that is left."""

from __future__ import annotations

import functools
from collections.abc import Callable

import numpy as np

from solvers.algorithms import products, staging
from solvers.layout import INT32, Layout, View, real_dtype
from solvers.planning.engine import Engine, general
from solvers.planning.job import Job
from solvers.planning.steps import Steps, scratch_of
from solvers.problems import Plan, Product, Qr, Svd

#: Up to this order the QR iteration is used, as in LAPACK. It leaves a diagonal matrix exact.
_LARGEST_ITERATED = 25
#: `method(job, a, u, s, vh, codes)` for an `a` of norm near 1, which is not wide. It may destroy
#: `a`, which may lie in `u`. A code that is not 0 means no convergence.
Method = Callable[[Job, View, View | None, View, View | None, View], None]


def _by_vendor(job: Job, a: View, u: View | None, s: View, vh: View | None, codes: View) -> None:
    """Its fastest routine can give up, and its QR iteration then takes that matrix."""
    vendor, vectors, work = job.vendor, bool(u or vh), job.scratch_like(a)
    left, right = (job.scratch_like(a), job.scratch_like(a)) if vectors else (work, work)
    operands, parts = (work, job.scratch_like(s), left, right, codes), [slice(None)]
    if (fast := job.engine.vendor.fast_svd) and a.shape[2] > _LARGEST_ITERATED:
        job.passes.copy(a, work)
        fast(job.queue, *operands, vectors=vectors)
        parts = [slice(i, i + 1) for i in np.flatnonzero(job.download(codes)).tolist()]
    for part in parts:
        job.passes.copy(a[part], work[part])
        vendor.gesvd(job.queue, *(each[part] for each in operands), vectors=vectors)
    # A value can come out negative, or as -0, which only a sum makes +0.
    job.passes.multiply(values := operands[1], values, signs=True)
    job.passes.fill(s, 0)
    job.passes.add(values, s, 1)
    for found, result in ((left, u), (right, vh)):
        if result:
            job.passes.copy(found, result)


def _by_qr(job: Job, a: View, u: View | None, s: View, vh: View | None, codes: View) -> None:
    """For a tall matrix. The columns of a complete Q past the first k are those of U too."""
    (count, _, k), q = a.shape, u and staging.like(job, u)
    r = job.scratch(a.dtype, count, k, u.shape[2] if u else k).transposed
    job.run(Qr, a, q, r, positive=False)
    inner = u and job.scratch_like(r[:, :k]).transposed
    job.run(Svd, r[:, :k], inner, s, vh, codes, hermitian=False)
    if not (u and q and inner):
        return
    if (leading := u[:, :, :k]).layout.is_packed or leading.layout.transposed.is_packed:
        job.run(Product, q[:, :, :k], inner, leading)
    else:
        products.multiply(job, q[:, :, :k], inner, leading)
    job.passes.copy(q[:, :, k:], u[:, :, k:])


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
    count, _, k = a.shape
    job.passes.fill(info, 0)
    if k == 0:
        if u:
            job.set_identity(u)
        return
    work = u[:, :, :k] if u else staging.like(job, a)
    if hermitian:
        staging.copy_hermitian(job, a, work)
        a = work
    exponents = job.exponents(a, info, by_column=False)
    job.passes.copy(a, work, down=exponents)
    job.passes.fill(work, 0, where=info)  # An iteration may hang on NaN, or report success.
    method(job, work, u, s, vh, codes := job.scratch(INT32, count))
    job.passes.finish_info(info, job.error_flag, unconverged=codes)
    job.passes.copy(s, s, up=exponents)
    job.fill_nan(info, u, s, vh)


@general(Svd)
def _plan(engine: Engine, problem: Svd) -> Plan:
    a, u, _, vh, *_ = problem
    if a.rows < a.cols:
        a, u, vh = a.transposed, vh and vh.transposed, u and u.transposed
    dtype, (count, m, k), _ = a
    width, packed = u.cols if u else k, functools.partial(Layout.row_major, dtype, count)
    if m > k > 0:
        qr = Qr(packed(m, k), u and packed(m, width), packed(width, k), False)
        s, codes = Layout.row_major(real_dtype(dtype), count, k), Layout.row_major(INT32, count)
        inner = Svd(packed(k, k), u and packed(k, k), s, vh and packed(k, k), codes, False)
        later = k * k + max(scratch_of(engine, inner), products.scratch_for(u) if u else 0)
        scratch = (m + k) * width + max(scratch_of(engine, qr), later)
        return Steps(engine, problem, functools.partial(_svd, _by_qr), scratch, parts=[qr, inner])
    engine.vendor.check_size(k, k)
    algorithm, path = functools.partial(_svd, _by_vendor), f"{engine.vendor.name} svd"
    reads_back = bool(engine.vendor.fast_svd)
    return Steps(engine, problem, algorithm, 4 * k * (k + 2), path=path, reads_back=reads_back)
