"""Proving that R D has full rank, by tighter and costlier bounds on its condition number.

The matrices stay on the device. Only a few numbers a column come to the host, which chooses the
matrices that go on to the next test. A small diagonal is not the only sign of lost rank, so every
bound is one on the inverse itself.
"""

from __future__ import annotations

import numpy as np

from solvers.algorithms.least_squares.truncation import Decompose
from solvers.kernels.passes import UPPER
from solvers.layout import INT32, View, real_dtype
from solvers.planning.job import Job, NDArray
from solvers.problems import Trsm

#: Room for the rounding errors of the computed inverse.
_MARGIN = 1.15
#: The Frobenius norm of (M^H M)^8 overestimates |M|^16 by at most sqrt(k), so its root is close.
_SQUARINGS = 3
_POWER = 2 ** (_SQUARINGS + 1)


def triangles(job: Job, r: View, indices: View) -> View:
    """A packed copy of the upper triangles of some of the matrices."""
    taken = job.taken(r, indices)
    job.passes.copy(taken, taken, UPPER, clear=True)
    return taken


def _invert(job: Job, r: View, inverse: View) -> None:
    job.set_identity(inverse)
    job.run(Trsm, r, inverse, inverse, None, lower=False, conjugate=False, unit=False)


def measure(job: Job, r: View, info: View, norms: View) -> None:
    """The square norms of R's columns and of its inverse's rows, as the two columns of `norms`."""
    work = job.scratch_like(r)
    job.passes.copy(r, work, UPPER, clear=True)
    job.passes.square_norms(work, norms[:, :, :1])
    _invert(job, r, work.transposed)
    job.passes.square_norms(work, norms[:, :, 1:])
    # rocBLAS's trsm takes a zero on the diagonal for a one, so the inverse may not show it.
    codes = job.scratch_like(info)
    job.passes.copy(info, codes)
    job.passes.finish_info(codes, 0, diagonal=r.diagonal)
    job.fill_nan(codes, norms)


class RankTest:
    """Of T, which is R D up to a factor or, with `equilibrate`, R with columns of unit norm.

    The first bound is |T| |inv T| in the Frobenius norm, from the `norms` that `measure` left.
    Making it waits for the device. A matrix that has failed stays in doubt.
    """

    @np.errstate(all="ignore")
    def __init__(
        self, job: Job, r: View, exponents: View, norms: View, rcond: float, equilibrate: bool
    ) -> None:
        self._job, self._r, self._rcond, self._equilibrate = job, r, rcond, equilibrate
        count, k, _ = r.shape
        squares = job.download(norms)
        self._columns, inverse_rows = squares[:, :k], squares[:, k:]
        if equilibrate:  # The usual case, and the device is idle until this is done.
            sums = np.full(count, k), np.einsum("ij,ij->i", self._columns, inverse_rows)
        else:
            self._exponents = job.download(exponents)
            weights = self._weights(np.arange(count))
            sums = (self._columns * weights).sum(1), (inverse_rows / weights).sum(1)
        self._frobenius = np.sqrt(np.array(sums, np.float64))
        #: Whether each matrix is still in doubt.
        self.doubts: NDArray = ~(self._frobenius.prod(0) * rcond * _MARGIN < 1)

    @np.errstate(all="ignore")
    def remaining(self, doubtful: NDArray, decompose: Decompose) -> NDArray:
        """Those of the indices whose matrices fail every further test."""
        k = self._r.shape[1]
        # Each matrix's condition number times rcond lies between `bound / slack` and `bound`.
        bound, slack = self._frobenius[:, doubtful].prod(0) * self._rcond, np.full(len(doubtful), k)
        if (close := bound < slack * _MARGIN).any():
            bound[close] = self._by_powers(doubtful[close]) * self._rcond
            slack = np.where(close, k ** (1 / _POWER), k)
        passed = bound * _MARGIN < 1
        # Without `equilibrate`, the decomposition that solves the problem decides it as well.
        if self._equilibrate and (close := ~passed & (bound < slack * _MARGIN)).any():
            with self._job.scope():
                spectrum = decompose(self._job, self._weighted(doubtful[close]), False)
            values = spectrum.singular_values
            passed[close] = spectrum.converged & (values[:, -1] > self._rcond * values[:, 0])
        left: NDArray = doubtful[~passed]
        return left

    def _weights(self, indices: NDArray) -> NDArray:
        """The squares of the factors that make T of R's columns."""
        if self._equilibrate:
            return np.asarray(np.reciprocal(self._columns[indices], dtype=np.float64))
        powers = self._exponents[indices]
        weights: NDArray = np.ldexp(1.0, 2 * (powers - powers.max(1, keepdims=True)))
        return weights

    def _weighted(self, indices: NDArray) -> View:
        t = triangles(self._job, self._r, self._job.upload(indices.astype(INT32)))
        self._scale(t.transposed, np.sqrt(self._weights(indices)))
        return t

    def _scale(self, a: View, factors: NDArray) -> None:
        self._job.passes.multiply(a, self._job.upload(factors.astype(real_dtype(a.dtype))))

    def _by_powers(self, indices: NDArray) -> NDArray:
        """A bound on the condition number that a few matrix products make nearly exact."""
        job, count, k = self._job, len(indices), self._r.shape[1]
        # This puts each largest singular value within a factor k^(1/4) of 1, so no power leaves
        # the range.
        scales = k**0.25 / self._frobenius[:, indices].ravel()
        with job.scope():
            power, spare = (job.scratch(self._r.dtype, 2 * count, k, k) for _ in range(2))
            job.passes.copy(self._weighted(indices), power[:count])
            _invert(job, power[:count], power[count:])
            self._scale(power, scales)
            for _ in range(_SQUARINGS + 1):
                job.vendor.gemm(job.queue, power, power, spare, trans="CN", alpha=1, beta=0)
                power, spare = spare, power
            norms = job.scratch(real_dtype(power.dtype), 2 * count, k)
            job.passes.square_norms(power, norms)
            squares = job.download(norms).astype(np.float64).sum(1)
        bound: NDArray = (squares ** (0.5 / _POWER) / scales).reshape(2, count).prod(0)
        return bound
