"""An algebra for GPU arrays whose framework has no arithmetic, or none that we need to use."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from solvers.array import new_array
from solvers.frameworks import window
from solvers.frameworks.window import Window
from solvers.gradients.algebra import Algebra, Value
from solvers.kernels.gpu import arithmetic
from solvers.kernels.passes import ABOVE_DIAGONAL, Passes, Strided
from solvers.layout import DType, Layout, Shape, View
from solvers.linalg.operation import common_dtype
from solvers.runtime import GpuRuntime, Queue
from solvers.runtime.host import array_at


class DeviceValue(Window):
    """As much of an array as the formulas use."""

    __slots__ = ("xp",)

    def __init__(self, xp: DeviceAlgebra, source: Window) -> None:
        super().__init__(source.ptr, source.form, source.stream, source.owner)
        self.xp = xp

    @property
    def dtype(self) -> DType:
        return self.form.dtype

    @property
    def shape(self) -> Shape:
        return self.form.shape

    def disguised(self) -> np.ndarray[Any, Any]:
        """A NumPy array that is never read. It works out the strides of views."""
        return array_at(self.ptr, *self.form[:3])

    def viewed(self, view: np.ndarray[Any, Any]) -> DeviceValue:
        form = self.form._replace(dtype=view.dtype, shape=view.shape, strides=view.strides)
        return DeviceValue(self.xp, Window(view.ctypes.data, form, self.stream, self.owner))

    def __getitem__(self, index: Any) -> DeviceValue:
        return self.viewed(self.disguised()[index])

    @property
    def mT(self) -> DeviceValue:
        return self.viewed(self.disguised().mT)

    @property
    def real(self) -> DeviceValue:
        return self.viewed(self.disguised().real)

    def transpose(self, axes: Sequence[int]) -> DeviceValue:
        return self.viewed(self.disguised().transpose(axes))

    def astype(self, dtype: DType) -> DeviceValue:
        copy = self.xp.empty(self.shape, dtype)
        self.xp.passes.gather(self.ptr, Strided(*self.form[:3]), copy.ptr, dtype)
        return copy

    def reshape(self, shape: Shape) -> DeviceValue:
        packed = self if self.disguised().flags.c_contiguous else self.astype(self.dtype)
        return packed.viewed(array_at(packed.ptr, self.dtype, shape))

    def sum(self, axes: Sequence[int]) -> DeviceValue:
        kept = [axis for axis in range(len(self.shape)) if axis not in axes]
        shape = tuple(self.shape[axis] for axis in kept)
        terms = math.prod(self.shape[axis] for axis in axes)
        rows = self.transpose([*axes, *kept]).reshape((terms, math.prod(shape)))
        total: DeviceValue = self.xp.product(self.xp.full((1, terms), 1, self.dtype), rows)
        return total.reshape(shape)

    def conj(self) -> DeviceValue:
        return self.xp.combine(arithmetic.CONJUGATE, self, self)

    def __neg__(self) -> DeviceValue:
        return self.xp.combine(arithmetic.NEGATE, self, self)

    def __add__(self, other: DeviceValue) -> DeviceValue:
        return self.xp.combine(arithmetic.ADD, self, other)

    def __sub__(self, other: DeviceValue) -> DeviceValue:
        return self.xp.combine(arithmetic.SUBTRACT, self, other)

    def __mul__(self, other: DeviceValue) -> DeviceValue:
        return self.xp.combine(arithmetic.MULTIPLY, self, other)

    def __truediv__(self, other: DeviceValue) -> DeviceValue:
        return self.xp.combine(arithmetic.DIVIDE_BY_REAL, self, other)


class DeviceAlgebra(Algebra):
    """The entered context must have the queue's stream and allocator."""

    def __init__(self, queue: Queue, passes: Passes) -> None:
        self.queue, self.passes = queue, passes

    def empty(self, shape: Shape, dtype: DType) -> DeviceValue:
        return DeviceValue(self, window.adopt(new_array(self.queue, shape, dtype)))

    def full(self, shape: Shape, value: float, dtype: DType) -> DeviceValue:
        result = self.empty(shape, dtype)
        self.passes.fill(View(result.ptr, Layout.row_major(dtype, math.prod(shape))), value)
        return result

    def combine(self, operator: int, x: DeviceValue, y: DeviceValue) -> DeviceValue:
        dtype, shape = common_dtype([x.dtype, y.dtype]), np.broadcast_shapes(x.shape, y.shape)
        result, size = self.empty(shape, dtype), dtype.itemsize
        if 0 in shape:
            return result
        operands = [
            v
            if v.dtype == dtype and math.gcd(v.ptr, *v.form.strides) % size == 0
            else v.astype(dtype)
            for v in (x, y)
        ]
        spread = (np.broadcast_to(v.disguised(), shape) for v in operands)
        strides = (tuple(stride // size for stride in v.strides) for v in spread)
        runtime = cast("GpuRuntime", self.queue.runtime)
        plan = arithmetic.combine(runtime, operator, dtype, shape, *strides)
        plan(self.queue, [operands[0].ptr, operands[1].ptr, result.ptr])
        return result

    def run(self, name: str, arrays: Sequence[Value], *options: object) -> Sequence[Value]:
        return [each and DeviceValue(self, each) for each in super().run(name, arrays, *options)]

    def may_fuse(self, *values: Value) -> bool:
        return True

    def join(self, left: Value, right: Value) -> Value:
        *batch, rows, split = left.shape
        count, columns = math.prod(batch), split + right.shape[-1]
        result = self.empty((*batch, rows, columns), left.dtype)
        whole = View(result.ptr, Layout.row_major(left.dtype, count, rows, columns))
        for part, target in ((left, whole[:, :, :split]), (right, whole[:, :, split:])):
            source = part.reshape(target.shape)
            self.passes.copy(View(source.ptr, Layout.row_major(left.dtype, *target.shape)), target)
        return result

    def zeros(self, shape: Shape, like: Value) -> Value:
        return self.full(shape, 0, like.dtype)

    def weights(self, n: int, below: float, on: float, above: float, like: Value) -> Value:
        result, upper = (self.full((n, n), value, like.dtype) for value in (below, above))
        target, source = (
            View(x.ptr, Layout.row_major(like.dtype, 1, n, n)) for x in (result, upper)
        )
        self.passes.copy(source, target, ABOVE_DIAGONAL)
        self.passes.fill(target.diagonal, on)
        return result

    def if_below(self, rank: Value, limit: int, x: Value) -> Value:
        ranks, limits = rank[..., None, None].astype(x.dtype), self.full((), limit, x.dtype)
        return x * self.combine(arithmetic.IS_BELOW, ranks, limits)
