"""The drivers' one kind of operand."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from solvers.interop.protocol import Framework
from solvers.interop.registry import framework_of
from solvers.layout import INT32, LETTERS, DType, Layout, Shape, c_strides, merged
from solvers.runtime import DeviceId


class _Footprint(NamedTuple):
    #: Whether some axis steps within the reach of those with shorter strides.
    repeats: bool
    #: Bytes from its address that a batch is sure to fill: all of it, or with gaps one element.
    start: int
    stop: int


def footprint(layout: Layout) -> _Footprint:
    if layout.size == 0:
        return _Footprint(False, 0, 0)
    dims = [dim for dim in zip(layout.strides, layout.shape, strict=True) if dim[1] > 1]
    reach, repeats, has_gaps, size = 0, False, False, layout.dtype.itemsize
    for stride, length in sorted((abs(stride), length) for stride, length in dims):
        repeats |= stride <= reach
        has_gaps |= stride > reach + 1
        reach += (length - 1) * stride
    if has_gaps:
        return _Footprint(repeats, 0, size)
    lowest = sum((length - 1) * stride for stride, length in dims if stride < 0)
    return _Footprint(repeats, lowest * size, (lowest + reach + 1) * size)


@functools.lru_cache(maxsize=4096)
def _checked(dtype: DType, lengths: Shape, strides: Shape | None) -> Layout:
    if dtype not in LETTERS and dtype != INT32:
        raise TypeError(f"a Batch is float32, float64, complex64, complex128 or int32, not {dtype}")
    if not 1 <= len(lengths) <= 3 or min(lengths) < 0 or max(lengths[1:], default=0) >= 2**31:
        raise ValueError(
            "a Batch's shape is (count, rows, cols), (count, length) or (count,), with fewer "
            f"than 2^31 rows and columns, not {lengths}"
        )
    steps = c_strides(lengths) if strides is None else strides
    if len(steps) != len(lengths):
        raise ValueError(f"strides {steps} do not go with shape {lengths}")
    if sum(n * abs(s) for n, s in zip(lengths, steps, strict=True)) * dtype.itemsize >= 2**63:
        raise ValueError(f"shape {lengths} and strides {steps} reach beyond any memory")
    (count, rows, cols, *_), (step, down, across, *_) = (*lengths, 1, 1), (*steps, 1, 1)
    return Layout(dtype, (count, rows, cols), (step, down, across))


class BatchKey(NamedTuple):
    """All that a driver checks of a batch, but for its overlap with others."""

    layout: Layout
    shape: Shape
    #: The address, modulo the largest element's size.
    offset: int
    #: None for a bare address.
    device: DeviceId | None = None
    writable: bool = True


class Batch:
    """Matrices, vectors or scalars at an address. It owns nothing, and nothing is copied.

    Parameters
    ----------
    ptr : int
        The address of the first element, on the device of the context that it is used with.
    dtype : dtype
        float32, float64, complex64 or complex128; int32 for pivots, ranks and `info`.
    shape : tuple of int
        ``(count, rows, cols)``, ``(count, length)`` or ``(count,)``.
    strides : tuple of int, optional
        In elements. The default is C order. In an input, 0 repeats an element or a matrix.

    Examples
    --------
    >>> import numpy as np
    >>> from solvers import Batch
    >>> Batch.of(np.zeros((5, 4, 3, 2))).shape
    (20, 3, 2)
    >>> Batch.column_major(4096, "float32", 5, 3, 2, ld=4).strides
    (8, 1, 4)
    """

    __module__ = "solvers"
    __slots__ = ("_key", "_ptr", "_source")

    def __init__(
        self, ptr: int, dtype: Any, shape: Sequence[int], strides: Sequence[int] | None = None
    ) -> None:
        try:
            ptr = operator.index(ptr)
        except TypeError:
            raise TypeError(
                f"ptr must be an address, as an int, not this {type(ptr).__name__}: "
                "for an array, use Batch.of"
            ) from None
        lengths = tuple(map(operator.index, shape))
        steps = None if strides is None else tuple(map(operator.index, strides))
        layout = _checked(np.dtype(dtype), lengths, steps)
        if not 0 <= ptr < 2**63 or (ptr == 0 and 0 not in lengths):
            raise ValueError(f"{ptr:#x} is not the address of a batch")
        self._ptr, self._key = ptr, BatchKey(layout, lengths, ptr & 15)
        #: For a batch made of an array: its framework and its owner.
        self._source: tuple[Framework, object] | None = None

    @classmethod
    def column_major(
        cls,
        ptr: int,
        dtype: Any,
        count: int,
        rows: int,
        cols: int,
        *,
        ld: int | None = None,
        stride: int | None = None,
    ) -> Batch:
        """LAPACK's layout: columns `ld` elements apart, and matrices `stride` apart."""
        ld = rows if ld is None else ld
        if ld < rows:
            raise ValueError(f"ld must be at least the {rows} rows, but it is {ld}")
        return cls(
            ptr, dtype, (count, rows, cols), (ld * cols if stride is None else stride, 1, ld)
        )

    @classmethod
    def of(cls, array: object, *, core_ndim: int = 2) -> Batch:
        """An array's own memory, which this keeps alive. It raises rather than copy.

        All but the last `core_ndim` axes become the batch: 2 for matrices, 1 for vectors and 0 for
        scalars.
        """
        if core_ndim not in (0, 1, 2):
            raise ValueError(f"core_ndim must be 0, 1 or 2, not {core_ndim!r}")
        framework = framework_of(array)
        owner, pointer, signature = framework.describe(array, True)
        form = framework.form(signature)
        split, size = len(form.shape) - core_ndim, form.dtype.itemsize
        if split < 0:
            raise ValueError(f"shape {form.shape} has fewer than {core_ndim} axes: lower core_ndim")
        dims = list(zip(form.shape, form.strides, strict=True))
        batch = merged(dims[:split]) or [(1, 0)]
        if 0 in form.shape:
            batch = [(int(np.prod(form.shape[:split])), 0)]
        dims = batch + dims[split:]
        if len(batch) > 1 or any(length > 1 and stride % size for length, stride in dims):
            raise ValueError(
                f"an array of shape {form.shape} and byte strides {form.strides} cannot be a Batch "
                "without a copy: make it contiguous first"
            )
        made = cls(pointer, form.dtype, [n for n, _ in dims], [s // size for _, s in dims])
        made._key = BatchKey(*made._key[:3], form.device, form.writable)
        made._source = (framework, owner)
        return made

    @property
    def ptr(self) -> int:
        return self._ptr

    @property
    def dtype(self) -> DType:
        return self._key.layout.dtype

    @property
    def shape(self) -> Shape:
        return self._key.shape

    @property
    def strides(self) -> Shape:
        return self._key.layout.strides[: len(self.shape)]

    def __repr__(self) -> str:
        return f"Batch({self._ptr:#x}, {str(self.dtype)!r}, {self.shape}, {self.strides})"
