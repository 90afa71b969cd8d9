"""The singular values of square matrices, and solving with those above a threshold."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from solvers.layout import INT32, View, real_dtype
from solvers.planning.job import Job, NDArray
from solvers.problems import NO_CONVERGENCE, Svd
from solvers.runtime import HOST


class Spectrum(NamedTuple):
    """The arrays are on the host, with a row for each matrix."""

    #: Descending.
    singular_values: NDArray
    converged: NDArray
    #: U and V.
    vectors: tuple[View, View] | None


#: `decompose(job, a, vectors)`, which destroys the packed square matrices `a`.
Decompose = Callable[[Job, View, bool], Spectrum]


def _decompose(
    routine: Callable[[View, View, View, View], None], job: Job, a: View, vectors: bool
) -> Spectrum:
    count, k, _ = a.shape
    values, codes = job.scratch(real_dtype(a.dtype), count, k), job.scratch(INT32, count)
    u, vh = (job.scratch_like(a), job.scratch_like(a)) if vectors else (a, a)
    routine(values, u, vh, codes)
    if vectors:
        job.passes.copy(vh.transposed, a, conjugate=True)
    found = np.abs(job.download(values)).astype(np.float64)
    return Spectrum(found, job.download(codes)[:, 0] == 0, (u, a) if vectors else None)


def by_vendor(job: Job, a: View, vectors: bool) -> Spectrum:
    """One matrix at a time. It keeps the small values of a graded matrix."""
    fast = job.vendor.fast_svd if job.queue.runtime.device == HOST else None
    routine = fast or job.vendor.gesvd
    return _decompose(functools.partial(routine, job.queue, a, vectors=vectors), job, a, vectors)


def by_kernels(job: Job, a: View, vectors: bool) -> Spectrum:
    """The whole batch at once. Its values are right to a few eps |a|."""

    def routine(s: View, u: View, vh: View, codes: View) -> None:
        job.run(Svd, a, u if vectors else None, s, vh if vectors else None, codes, hermitian=False)

    return _decompose(routine, job, a, vectors)


class Truncation:
    """The pseudo-inverse of M = 2^top times the matrices of a spectrum, or of their adjoints."""

    @np.errstate(all="ignore")
    def __init__(
        self, job: Job, spectrum: Spectrum, top: NDArray, rcond: float, *, adjoint: bool
    ) -> None:
        assert spectrum.vectors
        self._job = job
        self._left, self._right = spectrum.vectors[::-1] if adjoint else spectrum.vectors
        real, values = real_dtype(self._left.dtype), spectrum.singular_values
        kept = values > rcond * values[:, :1]
        # In two steps, since the reciprocal of a subnormal singular value overflows.
        fractions, powers = np.frexp(np.where(kept, values, 1))
        self._factors = job.upload((kept / fractions).astype(real))
        self._powers = job.upload(powers.astype(INT32))
        self._dropped = job.upload((~kept).astype(real))
        self._top = job.upload(top)
        self.rank = job.upload(kept.sum(1).astype(INT32))
        self.singular_values = job.upload(np.ldexp(values, top).astype(real))
        self.info = job.upload(np.where(spectrum.converged, 0, NO_CONVERGENCE).astype(INT32))

    def solve(self, c: View, scales: View, y: View) -> None:
        """y = pinv(M) c 2^scales. What remains in c is its part outside the range of M."""
        job, (count, _, nrhs) = self._job, c.shape
        inside, outside = (job.scratch(c.dtype, count, self._left.shape[2], nrhs) for _ in range(2))
        job.vendor.gemm(job.queue, self._left, c, inside, trans="CN", alpha=1, beta=0)
        job.passes.copy(inside, outside)
        job.passes.multiply(inside, self._factors)
        job.passes.copy(inside, inside, down=self._powers)
        job.vendor.gemm(job.queue, self._right, inside, c, trans="NN", alpha=1, beta=0)
        job.passes.copy(c, y, up=scales, down=self._top)
        job.passes.multiply(outside, self._dropped)
        job.vendor.gemm(job.queue, self._left, outside, c, trans="NN", alpha=1, beta=0)
