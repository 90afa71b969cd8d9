"""What every vendor provides, and the conventions of LAPACK that they all follow."""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol

from solvers.layout import DType, Layout, View
from solvers.runtime import Queue

_COMPLEX_NAMES = {
    "orgqr": "ungqr",
    "ormqr": "unmqr",
    "syevd": "heevd",
    "syevjBatched": "heevjBatched",
}


class Vendor(Protocol):
    """LAPACK's routines for a whole batch, in place, enqueued on the queue's stream.

    Matrices are column-major (see `is_column_major`), and those that are only read may be shared
    by the batch. Vectors and `info` are packed. No dimension is empty. A positive `info` means no
    convergence; zero pivots are found by the caller, from the factors.
    """

    name: str

    @property
    def fast_svd(self) -> Callable[..., None] | None:
        """A routine like `gesvd` that may give up on some matrices, and waits for the device."""

    def check_size(self, rows: int, cols: int) -> None:
        """Raise ValueError for a matrix that the library's integers cannot index."""

    def geqrf(self, queue: Queue, a: View, tau: View) -> None: ...

    def orgqr(self, queue: Queue, a: View, tau: View) -> None: ...

    def ormqr(self, queue: Queue, h: View, tau: View, c: View, *, adjoint: bool) -> None: ...

    def getrf(self, queue: Queue, a: View, pivots: View, *, keep_singular: bool) -> None:
        """Without `keep_singular`, the factors past the first zero pivot may be anything."""

    def getrs(self, queue: Queue, lu: View, pivots: View, b: View, *, trans: str) -> None: ...

    def potrf(self, queue: Queue, a: View, info: View) -> None:
        """Factors the lower triangle, and may change the upper. A matrix that fails either gets
        that leading minor in `info`, or is left without a positive number on its diagonal there."""

    def trsm(self, queue: Queue, a: View, b: View, *, lower: bool, trans: str, unit: bool) -> None:
        """Solve from the left. `lower` speaks of `a` as it is stored."""

    def gemm(
        self, queue: Queue, a: View, b: View, c: View, *, trans: str, alpha: float, beta: float
    ) -> None:
        """c = alpha op(a) op(b) + beta c, where `trans` has a letter for each of a and b."""

    def syevd(self, queue: Queue, a: View, w: View, info: View, *, vectors: bool) -> None:
        """Reads the lower triangle."""

    def gesvd(
        self, queue: Queue, a: View, s: View, u: View, vh: View, info: View, *, vectors: bool
    ) -> None:
        """The SVD of packed squares, which it destroys. Without `vectors`, u and vh are `a`."""

    @property
    def geev(self) -> Callable[..., None] | None:
        """`geev(queue, a, w, v, info)`, if the library has it, for packed squares that it destroys.

        `w` is complex and `v` may be None. For a real pair of conjugates, `v` holds the real and
        the imaginary part of the first one's vector. It waits for the device.
        """

    def release(self) -> None:
        """Drop idle handles. They come back on demand."""


def routine_for(dtype: DType, name: str) -> str:
    """Some routines have another name for complex matrices."""
    return _COMPLEX_NAMES.get(name, name) if dtype.kind == "c" else name


def trans_for(dtype: DType, trans: str) -> str:
    """Some routines refuse "C" for real matrices."""
    return "T" if trans == "C" and dtype.kind != "c" else trans


def check_32_bit_size(library: str, rows: int, cols: int) -> None:
    if rows * cols >= 2**31:
        raise ValueError(
            f"a {rows} x {cols} matrix is too large for {library}, which indexes it in 32 bits"
        )


def is_column_major(layout: Layout) -> bool:
    (_, rows, cols), (_, down, across) = layout.shape, layout.strides
    return (rows == 1 or down == 1) and (cols == 1 or rows <= across < 2**31)


def leading_dimension(view: View) -> int:
    return view.strides[2] if view.shape[2] > 1 else view.shape[1]


def addresses(view: View) -> list[int] | range:
    """Of each matrix in the batch."""
    count, step = view.shape[0], view.strides[0] * view.dtype.itemsize
    return range(view.ptr, view.ptr + count * step, step) if step else [view.ptr] * count
