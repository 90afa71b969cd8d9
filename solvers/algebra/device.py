"""An algebra for GPU arrays whose framework has no arithmetic, or none that we need to use."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from solvers.algebra.primitives import ClearUnused
from solvers.algebra.queued import QueuedAlgebra
from solvers.dispatch.call import request_for
from solvers.dispatch.operation import Value
from solvers.interop.protocol import Form
from solvers.kernels.gpu.arithmetic import Operator, combine
from solvers.kernels.passes import ABOVE_DIAGONAL, Strided
from solvers.layout import DType, Layout, Shape, View, c_strides, common_dtype, real_dtype
from solvers.runtime.host import array_at


def _binary(operator: Operator, reflected: bool = False) -> Callable[[DeviceValue, Any], Any]:
    return lambda x, y: x.xp.combine(operator, *((y, x) if reflected else (x, y)))


class DeviceValue:
    """As much of an array as the formulas use. A mask holds the numbers 0 and 1."""

    def __init__(self, xp: DeviceAlgebra, ptr: int, form: Form, owner: object = None) -> None:
        self.xp, self.ptr, self.form, self.owner = xp, ptr, form, owner
        self.dtype, self.shape = form.dtype, form.shape

    def as_ndarray(self) -> np.ndarray[Any, Any]:
        """A NumPy array that is never read. It works out the strides of views."""
        return array_at(self.ptr, *self.form[:3])

    def viewed(self, view: np.ndarray[Any, Any]) -> DeviceValue:
        form = self.form._replace(dtype=view.dtype, shape=view.shape, strides=view.strides)
        return DeviceValue(self.xp, view.ctypes.data, form, self.owner)

    def __getitem__(self, index: Any) -> DeviceValue:
        return self.viewed(self.as_ndarray()[index])

    @property
    def mT(self) -> DeviceValue:
        return self.viewed(self.as_ndarray().mT)

    @property
    def real(self) -> DeviceValue:
        return self.viewed(self.as_ndarray().real)

    def transpose(self, axes: Sequence[int]) -> DeviceValue:
        return self.viewed(self.as_ndarray().transpose(axes))

    def astype(self, dtype: DType) -> DeviceValue:
        copy = self.xp.empty(self.shape, dtype)
        self.xp.passes.gather(self.ptr, Strided(*self.form[:3]), copy.ptr, dtype)
        return copy

    def reshape(self, shape: Shape) -> DeviceValue:
        packed: DeviceValue = self.xp.packed(self)
        return packed.viewed(array_at(packed.ptr, self.dtype, shape))

    def sum(self, axes: int | Sequence[int]) -> DeviceValue:
        axes = [axes % len(self.shape)] if isinstance(axes, int) else axes
        kept = [axis for axis in range(len(self.shape)) if axis not in axes]
        shape = tuple(self.shape[axis] for axis in kept)
        terms = math.prod(self.shape[axis] for axis in axes)
        rows = self.transpose([*axes, *kept]).reshape((terms, math.prod(shape)))
        total: DeviceValue = self.xp.product(self.xp.full((1, terms), 1, self.dtype), rows)
        return total.reshape(shape)

    def any(self, axis: int) -> Value:
        return self.sum(axis) != 0

    def conj(self) -> DeviceValue:
        return self.xp.combine(Operator.CONJUGATE, self, self)

    def __neg__(self) -> DeviceValue:
        return self.xp.combine(Operator.NEGATE, self, self)

    def __invert__(self) -> Value:
        return self == 0

    def __or__(self, other: Value) -> Value:
        return self + other != 0

    __add__ = __radd__ = _binary(Operator.ADD)
    __sub__, __rsub__ = _binary(Operator.SUBTRACT), _binary(Operator.SUBTRACT, True)
    __mul__ = __rmul__ = __and__ = _binary(Operator.MULTIPLY)
    __truediv__ = _binary(Operator.DIVIDE_BY_REAL)
    __rtruediv__ = _binary(Operator.DIVIDE_BY_REAL, True)
    __lt__, __gt__ = _binary(Operator.LESS), _binary(Operator.LESS, True)
    __eq__, __ne__ = _binary(Operator.EQUAL), _binary(Operator.NOT_EQUAL)


class DeviceAlgebra(QueuedAlgebra):
    def at(self, pointer: int, form: Form) -> DeviceValue:
        return DeviceValue(self, pointer, form)

    def place(self, x: Value) -> tuple[int, Form]:
        return x.ptr, x.form

    def empty(self, shape: Shape, dtype: DType) -> DeviceValue:
        pointer, owner = self.queue.allocate(math.prod(shape) * dtype.itemsize)
        form = Form(dtype, shape, c_strides(shape, dtype.itemsize), self.queue.runtime.device)
        return DeviceValue(self, pointer, form, owner)

    def combine(self, operator: Operator, *pair: DeviceValue | float) -> DeviceValue:
        dtype = common_dtype([v.dtype for v in pair if isinstance(v, DeviceValue)])
        x, y = (v if isinstance(v, DeviceValue) else self.full((), v, dtype) for v in pair)
        shape, size = np.broadcast_shapes(x.shape, y.shape), dtype.itemsize
        result = self.empty(shape, dtype)
        if 0 not in shape:
            x, y = (
                v
                if v.dtype == dtype and math.gcd(v.ptr, *v.form.strides) % size == 0
                else v.astype(dtype)
                for v in (x, y)
            )
            spread = (np.broadcast_to(v.as_ndarray(), shape) for v in (x, y))
            strides = (tuple(stride // size for stride in v.strides) for v in spread)
            plan = combine(self.engine.gpu, operator, dtype, shape, *strides)
            plan(self.queue, [x.ptr, y.ptr, result.ptr])
        return result.real if operator >= Operator.LESS else result

    def where(self, mask: Value, x: Value, y: Value) -> Value:
        dtype = common_dtype([x.dtype, y.dtype])
        mask = self.converted(mask, real_dtype(dtype))
        return self.combine(Operator.KEEP, x, mask) + self.combine(Operator.KEEP, y, ~mask)

    def isfinite(self, x: Value) -> Value:
        return x - x == 0

    def packed(self, x: Value) -> Value:
        return x if x.as_ndarray().flags.c_contiguous else x.astype(x.dtype)

    def may_fuse(self, *values: Value) -> bool:
        return True

    def clear_unused(self, gradients: list[Value], *cotangents: Value) -> list[Value]:
        gradients, given = list(map(self.packed, gradients)), [x for x in cotangents if x]
        places = list(map(self.place, (given[0], given[-1], gradients[0], gradients[-1])))
        pointers = [pointer for pointer, _ in places]
        request_for(ClearUnused(), places).enqueue(self.engine, self.queue, pointers, pointers[2:])
        return gradients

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
