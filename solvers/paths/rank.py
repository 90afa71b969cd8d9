"""Deciding the rank of R D, and solving with it whatever that rank is.

The matrices stay on the device. Only a few numbers a column come to the host, which chooses the
matrices that go on to the next, dearer test.
"""

from __future__ import annotations

import numpy as np

from solvers.kernels.passes import UPPER
from solvers.layout import INT32, View, real_dtype
from solvers.paths.job import Job, NDArray
from solvers.problems import NO_CONVERGENCE, Trsm

#: Room for the rounding errors of the computed inverse, in the bound on the condition number.
_MARGIN = 2.0


class RankDecision:
    """Starts with every finite matrix in doubt."""

    def __init__(self, job: Job, r: View, exponents: View, info: View, rcond: float) -> None:
        self._job = job
        self._r = r
        self._info = info
        self._rcond = rcond
        self._real = real_dtype(r.dtype)
        self._exponents = exponents
        self._doubtful: NDArray | None = None

    def _read_back(self) -> tuple[NDArray, NDArray]:
        """The finite matrices' indices, and each column's exponent."""
        codes = self._job.scratch_like(self._info)
        self._job.passes.copy(self._info, codes)
        finite = np.flatnonzero(self._job.download(codes) == 0).astype(INT32)
        return finite, self._job.download(self._exponents)

    @np.errstate(all="ignore")
    def clear_full_rank(self, equilibrate: bool) -> None:
        """A small diagonal is not the only sign of lost rank, but |R| |R^-1| in the Frobenius norm
        is at least the condition number, so a matrix that passes by it needs no SVD."""
        job, (count, k, _) = self._job, self._r.shape
        work = job.scratch_like(self._r)
        columns, inverse_rows = (job.scratch(self._real, count, k) for _ in range(2))
        job.passes.copy(self._r, work, UPPER, clear=True)
        job.passes.square_norms(work, columns)
        job.set_identity(work)
        job.run(Trsm, self._r, work, work, None, lower=False, conjugate=False, unit=False)
        job.passes.square_norms(work.transposed, inverse_rows)

        finite, exponents = self._read_back()
        squares = job.download(columns).astype(np.float64)
        weights = 1 / squares if equilibrate else 4.0 ** (exponents - exponents.max(1)[:, None])
        bound = np.sqrt((squares * weights).sum(1) * (job.download(inverse_rows) / weights).sum(1))
        self._doubtful = finite[~(bound[finite] * self._rcond * _MARGIN < 1)]
        if equilibrate and len(self._doubtful):
            norms = np.sqrt(squares[self._doubtful])
            triangles = self._triangles(job.upload(self._doubtful))
            factors = np.where(norms > 0, 1 / norms, 0).astype(self._real)
            job.passes.multiply(triangles, job.upload(factors).transposed)
            values, converged = self._svd(triangles, None)
            passed = converged & (values[:, -1] > self._rcond * values[:, 0])
            self._doubtful = self._doubtful[~passed]

    def _triangles(self, indices: View) -> View:
        triangles = self._job.scratch(self._r.dtype, indices.shape[0], *self._r.shape[1:])
        self._job.passes.select(self._r, triangles, take=indices)
        self._job.passes.copy(triangles, triangles, UPPER, clear=True)
        return triangles

    def _svd(self, a: View, vectors: tuple[View, View] | None) -> tuple[NDArray, NDArray]:
        job, (count, k, _) = self._job, a.shape
        values, codes = job.scratch(self._real, count, k), job.scratch(INT32, count)
        job.vendor.gesvd(job.queue, a, values, vectors, codes)
        return np.abs(job.download(values)).astype(np.float64), job.download(codes)[:, 0] == 0

    @np.errstate(all="ignore")
    def solve(
        self,
        core: View,
        scales: View,
        y: View,
        unexplained: View | None,
        rank: View | None,
        singular_values: View | None,
        *,
        adjoint: bool,
    ) -> None:
        """For the matrices still in doubt, y = pinv(M) core 2^scales, with M = R D or its adjoint.

        `unexplained` gets the part of `core` outside M's range, in some orthonormal basis.
        """
        job = self._job
        if self._doubtful is not None and len(self._doubtful) == 0:
            return
        finite, exponents = self._read_back()
        doubtful = finite if self._doubtful is None else self._doubtful
        if len(doubtful) == 0:
            return
        indices, top = job.upload(doubtful), exponents[doubtful].max(1, keepdims=True)

        def put(source: View, target: View | None) -> None:
            if target:
                job.passes.select(source, target, put=indices)

        def taken(source: View) -> View:
            part = job.scratch(source.dtype, len(doubtful), *source.shape[1:])
            job.passes.select(source, part, take=indices)
            return part

        triangles, largest = self._triangles(indices), job.upload(top)
        job.passes.copy(triangles, triangles, up=taken(self._exponents), down=largest)
        u, vh = job.scratch_like(triangles), job.scratch_like(triangles)
        values, converged = self._svd(triangles, (u, vh))
        kept = values > self._rcond * values[:, :1]
        put(job.upload(np.where(converged, 0, NO_CONVERGENCE).astype(INT32)), self._info)
        put(job.upload(kept.sum(1).astype(INT32)), rank)
        put(job.upload(np.ldexp(values, top).astype(self._real)), singular_values)
        if core.shape[2] == 0:
            return

        first, second, trans = (vh, u, "NN") if adjoint else (u, vh, "CN")
        sides = taken(core)
        projected = job.scratch_like(sides)
        job.vendor.gemm(job.queue, first, sides, projected, trans=trans, alpha=1, beta=0)
        if unexplained:
            job.passes.copy(projected, sides)
            job.passes.multiply(sides, job.upload((~kept).astype(self._real)))
            put(sides, unexplained)
        # In two steps, since the reciprocal of a subnormal singular value overflows.
        fractions, powers = np.frexp(values)
        factors = np.where(kept, 1 / fractions, 0).astype(self._real)
        job.passes.multiply(projected, job.upload(factors))
        job.passes.copy(projected, projected, down=job.upload(powers.astype(INT32)))
        job.vendor.gemm(job.queue, second, projected, sides, trans=trans, alpha=1, beta=0)
        job.passes.copy(sides, sides, up=taken(scales), down=largest)
        put(sides, y)
