"""A GPU vendor's Householder reductions, made safe near underflow.

This is for a library whose larfg takes a norm as the root of a plain sum of squares, with none of
LAPACK's rescaling, so that a column near the root of the underflow threshold gives a reflector that
is not orthogonal. Scaling the input is not enough: a rank-deficient matrix's columns decay to that
size as it is reduced. geqrf, syevd and gesvd all use larfg.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from solvers.kernels.gpu.passes import GpuPasses
from solvers.kernels.passes import ABOVE_DIAGONAL, BELOW_DIAGONAL, Band
from solvers.layout import INT32, Layout, View
from solvers.runtime import Queue
from solvers.vendors import Vendor

#: With the vendor's workspace, this is its share of a call's scratch.
_COPY_BYTES = 60 << 20


def _dither(queue: Queue, a: View, *off_diagonal: Band) -> None:
    """Move each element by about one rounding error, unless its matrix is diagonal."""
    passes, count = GpuPasses(queue), a.shape[0]
    pointer, _owner = queue.allocate(count * INT32.itemsize)
    exponents = View(pointer, Layout.row_major(INT32, count))
    passes.fill(exponents, np.finfo(a.dtype).minexp)
    for band in off_diagonal:
        passes.scan(a, band, exponents, None)
    passes.dither(a, exponents)


class Guarded:
    """Matrices come to it scaled to a size near 1, and for geqrf column by column."""

    def __init__(self, vendor: Vendor) -> None:
        self._vendor = vendor

    def __getattr__(self, name: str) -> Any:
        return getattr(self._vendor, name)

    def geqrf(self, queue: Queue, a: View, tau: View) -> None:
        # R shows afterwards which matrices were hit, so the others are left exactly as they are.
        passes, (count, m, n) = GpuPasses(queue), a.shape
        size = min(count, max(_COPY_BYTES // (m * n * a.dtype.itemsize), 1))
        pointer, _owner = queue.allocate(size * m * n * a.dtype.itemsize)
        for start in range(0, count, size):
            h, scalars = a[start : start + size], tau[start : start + size]
            original = View(pointer, Layout.column_major(a.dtype, *h.shape))
            passes.copy(h, original)
            self._vendor.geqrf(queue, h, scalars)
            passes.geqrf_again(original, h, scalars)

    # These two leave no such trace, so their columns are kept from decaying. They promise only an
    # error that is small beside the matrix's norm, and the dither adds one rounding error to it.

    def syevd(self, queue: Queue, a: View, w: View, info: View, *, vectors: bool) -> None:
        _dither(queue, a, BELOW_DIAGONAL)
        self._vendor.syevd(queue, a, w, info, vectors=vectors)

    def gesvd(
        self, queue: Queue, a: View, s: View, vectors: tuple[View, View] | None, info: View
    ) -> None:
        _dither(queue, a, BELOW_DIAGONAL, ABOVE_DIAGONAL)
        self._vendor.gesvd(queue, a, s, vectors, info)
