"""The singular values of square matrices, and solving with those above a threshold."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from solvers.layout import INT32, View, real_dtype
from solvers.planning.job import Job, NDArray
from solvers.problems import NO_CONVERGENCE, Evd


class Spectrum(NamedTuple):
    """A matrix as left diag(weights) right^H, and its pseudo-inverse as right diag(1 / weights)
    left^H. The arrays are on the host, with a row for each matrix."""

    #: Descending.
    singular_values: NDArray
    converged: NDArray
    #: For each column of `left` and `right`: its weight, and which singular value that stands for.
    weights: NDArray
    places: NDArray
    vectors: tuple[View, View] | None


#: `decompose(job, a, vectors)`, which destroys the packed square matrices `a`.
Decompose = Callable[[Job, View, bool], Spectrum]


def by_svd(job: Job, a: View, vectors: bool) -> Spectrum:
    """The vendor's routine, which takes one matrix at a time."""
    count, k, _ = a.shape
    values, codes = job.scratch(real_dtype(a.dtype), count, k), job.scratch(INT32, count)
    factors = (job.scratch_like(a), job.scratch_like(a)) if vectors else None
    job.vendor.gesvd(job.queue, a, values, *(factors or (a, a)), codes, vectors=vectors)
    if factors:
        job.passes.copy(factors[1].transposed, a, conjugate=True)
    found = np.abs(job.download(values)).astype(np.float64)
    converged = job.download(codes)[:, 0] == 0
    return Spectrum(found, converged, found, np.arange(k), factors and (factors[0], a))


def by_eigh(job: Job, a: View, vectors: bool) -> Spectrum:
    """The whole batch at once, as the eigensystems of [[0, a^H], [a, 0]].

    Their eigenvalues are the singular values with both signs, right to a few eps |a|, and nothing
    is squared. The halves of the eigenvectors for one sign alone lose orthogonality as the values
    get small, so both signs are kept: that solves a system within rounding of the doubled one.
    """
    count, k, _ = a.shape
    doubled = job.scratch(a.dtype, count, 2 * k, 2 * k)
    values, codes = job.scratch(real_dtype(a.dtype), count, 2 * k), job.scratch(INT32, count)
    job.passes.fill(doubled, 0)
    job.passes.copy(a, doubled[:, k:, :k])
    job.run(Evd, doubled, values, doubled if vectors else None, codes, conjugate=False)
    signed = job.download(values).astype(np.float64)
    found = (signed[:, ::-1] - signed)[:, :k] / 2
    converged = job.download(codes)[:, 0] == 0
    places = np.minimum(np.arange(2 * k), np.arange(2 * k)[::-1])
    halves = (doubled[:, k:], doubled[:, :k]) if vectors else None
    return Spectrum(found, converged, signed, places, halves)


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
        counts = values > rcond * values[:, :1]
        kept = counts[:, spectrum.places]
        # In two steps, since the reciprocal of a subnormal singular value overflows.
        fractions, powers = np.frexp(np.where(kept, spectrum.weights, 1))
        self._factors = job.upload((kept / fractions).astype(real))
        self._powers = job.upload(powers.astype(INT32))
        self._dropped = job.upload((~kept).astype(real))
        self._top = job.upload(top)
        self.rank = job.upload(counts.sum(1).astype(INT32))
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
