"""Where the elements of a batch lie in memory, and views that rearrange them without a copy."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

DType = np.dtype[Any]
Shape = tuple[int, ...]
#: An axis: its length and its stride.
Dim = tuple[int, int]

INT32: DType = np.dtype(np.int32)
#: NumPy has no such dtype, so this stands for it. It holds the upper half of a float32.
BFLOAT16: DType = np.dtype([("bfloat16", np.uint16)])
#: LAPACK's letter for each dtype that we compute in.
LETTERS: dict[DType, str] = {
    np.dtype(np.float32): "s",
    np.dtype(np.float64): "d",
    np.dtype(np.complex64): "c",
    np.dtype(np.complex128): "z",
}


def real_dtype(dtype: DType) -> DType:
    """The dtype of a value's real part."""
    return np.dtype(dtype.char.lower()) if dtype.kind == "c" else dtype


def unsupported(dtype: object) -> TypeError:
    return TypeError(
        f"dtype {dtype} is not supported: convert to float32, float64, complex64 or complex128"
    )


def common_dtype(dtypes: Sequence[DType]) -> DType:
    """The one to compute in. Integers count as float64, and half precision as float32."""
    codes = "".join("e" if each == BFLOAT16 else each.char for each in map(known_dtype, dtypes))
    for dtype, code in zip(dtypes, codes, strict=True):
        if dtype.kind not in "biu" and code not in "efdFD":
            raise unsupported(dtype)
    code = "d" if codes.strip("efF") else "f"
    return np.dtype(code.upper() if "F" in codes or "D" in codes else code)


def known_dtype(dtype: DType) -> DType:
    """JAX and ml_dtypes give NumPy a bfloat16 of their own."""
    return BFLOAT16 if dtype.kind == "V" and dtype.name == "bfloat16" else dtype


def broadcast(*shapes: Shape) -> Shape:
    """NumPy's rule, but for any lengths that compare, so that symbolic ones stay symbolic."""
    lengths = [1] * max(map(len, shapes))
    for shape in shapes:
        for axis, length in enumerate(shape, len(lengths) - len(shape)):
            if lengths[axis] == 1:
                lengths[axis] = length
            elif length != 1 and length != lengths[axis]:
                raise ValueError(
                    f"the batch dimensions {' and '.join(map(str, shapes))} do not broadcast "
                    "together. For every combination, insert an axis, as in a[:, None]"
                )
    return tuple(lengths)


def c_strides(shape: Shape, itemsize: int = 1) -> Shape:
    """The strides of a C-contiguous array."""
    strides = []
    for length in reversed(shape):
        strides.append(itemsize)
        itemsize *= max(length, 1)
    return tuple(reversed(strides))


def merged(dims: Sequence[Dim]) -> list[Dim]:
    """The same elements in the same order, with as few axes as can be."""
    fewest: list[Dim] = []
    for length, stride in dims:
        if fewest and fewest[-1][1] == length * stride:
            fewest[-1] = (fewest[-1][0] * length, stride)
        elif length != 1:
            fewest.append((length, stride))
    return fewest


class Layout(NamedTuple):
    """`count` matrices without their address. A vector is one column, a scalar is 1 x 1.

    Strides are in elements, and may be zero or negative.
    """

    dtype: DType
    shape: tuple[int, int, int]
    strides: tuple[int, int, int]

    @classmethod
    def row_major(cls, dtype: DType, count: int, rows: int = 1, cols: int = 1) -> Layout:
        return cls(dtype, (count, rows, cols), (rows * cols, cols, 1))

    @classmethod
    def column_major(cls, dtype: DType, count: int, rows: int = 1, cols: int = 1) -> Layout:
        return cls(dtype, (count, rows, cols), (rows * cols, 1, rows))

    @property
    def batch(self) -> int:
        return self.shape[0]

    @property
    def rows(self) -> int:
        return self.shape[1]

    @property
    def cols(self) -> int:
        return self.shape[2]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def transposed(self) -> Layout:
        (count, rows, cols), (step, down, across) = self.shape, self.strides
        return Layout(self.dtype, (count, cols, rows), (step, across, down))

    @property
    def is_packed(self) -> bool:
        """Whether the whole batch is one C-contiguous block."""
        packed = c_strides(self.shape)
        return all(
            length == 1 or stride == expected
            for length, stride, expected in zip(self.shape, self.strides, packed, strict=True)
        )

    @property
    def is_shared(self) -> bool:
        """Whether one matrix stands for all of several."""
        return self.strides[0] == 0 and self.shape[0] > 1


#: Skips a named tuple's own constructor: a plan of several steps makes dozens of views a call.
_new_tuple = tuple.__new__


class View:
    """A layout at an address. It owns nothing."""

    __slots__ = ("dtype", "layout", "ptr", "shape", "strides")

    def __init__(self, ptr: int, layout: Layout) -> None:
        self.ptr = ptr
        self.layout = layout
        self.dtype, self.shape, self.strides = layout

    def __getitem__(self, slices: slice | tuple[slice, ...]) -> View:
        """Slices of unit step, along the batch, the rows and the columns."""
        shape, offset = list(self.shape), 0
        for axis, part in enumerate(slices if isinstance(slices, tuple) else (slices,)):
            if part.start or part.stop is not None:
                start, stop, _ = part.indices(shape[axis])
                shape[axis] = stop - start if stop > start else 0
                offset += start * self.strides[axis]
        layout = _new_tuple(Layout, (self.dtype, tuple(shape), self.strides))
        return View(self.ptr + offset * self.dtype.itemsize, layout)

    @property
    def transposed(self) -> View:
        return View(self.ptr, self.layout.transposed)

    @property
    def flipped(self) -> View:
        """Each matrix with its rows in the opposite order."""
        step, down, across = self.strides
        last = self.ptr + (self.shape[1] - 1) * down * self.dtype.itemsize
        return View(last, Layout(self.dtype, self.shape, (step, -down, across)))

    @property
    def diagonal(self) -> View:
        (count, rows, cols), (step, down, across) = self.shape, self.strides
        layout = Layout(self.dtype, (count, min(rows, cols), 1), (step, down + across, 0))
        return View(self.ptr, layout)

    @property
    def real(self) -> View:
        if self.dtype.kind != "c":
            return self
        step, down, across = self.strides
        layout = Layout(real_dtype(self.dtype), self.shape, (2 * step, 2 * down, 2 * across))
        return View(self.ptr, layout)

    @property
    def imag(self) -> View:
        """The imaginary parts of a complex view."""
        return View(self.ptr + self.dtype.itemsize // 2, self.real.layout)

    def spread(self, shape: tuple[int, int, int]) -> View:
        """Repeat each axis of length one to fill `shape`."""
        (count, rows, cols), (step, down, across) = self.shape, self.strides
        strides = (step * (count != 1), down * (rows != 1), across * (cols != 1))
        return View(self.ptr, _new_tuple(Layout, (self.dtype, shape, strides)))

    def coincides(self, other: View) -> bool:
        return self.ptr == other.ptr and self.layout == other.layout
