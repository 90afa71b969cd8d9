"""A GPU vendor's Householder reductions, made safe near underflow.

These libraries take a norm as the root of a plain sum of squares, with none of LAPACK's rescaling,
so a column near the root of the underflow threshold gives NaN, or a reflector that is not
orthogonal. Scaling the input is not enough: a graded matrix has such columns, and a rank-deficient
one's decay to that size as it is reduced.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from solvers.kernels.gpu.passes import GpuPasses
from solvers.kernels.passes import ABOVE_DIAGONAL, BELOW_DIAGONAL, Band
from solvers.layout import INT32, Layout, View
from solvers.runtime import Queue
from solvers.vendors.protocol import Vendor

#: With the vendor's workspace, this is its share of a call's scratch.
_COPY_BYTES = 60 << 20
#: In units of eps. Noise of this size on every element has a norm below eps up to 50,000 rows.
_EIGH_FLOOR = 2.0**-8


def _dither(queue: Queue, a: View, floor: float, *off_diagonal: Band) -> None:
    """Move each element by about one rounding error, unless its matrix is diagonal."""
    passes, count = GpuPasses(queue), a.shape[0]
    pointer, _owner = queue.allocate(count * INT32.itemsize)
    exponents = View(pointer, Layout.row_major(INT32, count))
    passes.fill(exponents, np.finfo(a.dtype).minexp)
    for band in off_diagonal:
        passes.scan(a, band, exponents, None)
    passes.dither(a, exponents, floor)


class GuardedEigh:
    """For a library that has the fault in its eigensolvers. Matrices come scaled to a size near 1.

    The fault leaves no trace, so the columns are kept from being small. An eigensolver promises
    only an error that is small beside the matrix's norm, and the dither adds one rounding error.
    """

    def __init__(self, vendor: Vendor) -> None:
        self._vendor = vendor

    def __getattr__(self, name: str) -> Any:
        return getattr(self._vendor, name)

    def syevd(self, queue: Queue, a: View, w: View, info: View, *, vectors: bool) -> None:
        _dither(queue, a, _EIGH_FLOOR * float(np.finfo(a.dtype).eps), BELOW_DIAGONAL)
        self._vendor.syevd(queue, a, w, info, vectors=vectors)
        GpuPasses(queue).make_ascending(w, info)  # XsyevBatched can misorder a cluster by an ulp.


class Guarded(GuardedEigh):
    """For one that has it in geqrf and gesvd too. For geqrf, each column comes scaled."""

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
            passes.geqrf_safe_norms(original, h, scalars)

    def gesvd(
        self, queue: Queue, a: View, s: View, u: View, vh: View, info: View, *, vectors: bool
    ) -> None:
        # A caller's rcond may be far below eps, so this floor is only just clear of underflow.
        limits = np.finfo(a.dtype)
        _dither(queue, a, float(limits.tiny**0.5 / limits.eps), BELOW_DIAGONAL, ABOVE_DIAGONAL)
        self._vendor.gesvd(queue, a, s, u, vh, info, vectors=vectors)
