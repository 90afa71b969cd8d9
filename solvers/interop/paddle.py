"""Paddle: DLPack both ways, inside a PyLayer when there is something to differentiate."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import paddle

from solvers.algebra.base import Algebra
from solvers.algebra.composite import is_differentiated_by_steps
from solvers.array import hand_over
from solvers.dispatch.call import IGNORE, run
from solvers.dispatch.operation import Operation, Value, spread
from solvers.interop.numpy import as_numpy
from solvers.layout import BFLOAT16, DType, Shape, unsupported

_NAMES = "bool uint8 int8 int16 int32 int64 float16 float32 float64 complex64 complex128"
_FROM_PADDLE = {getattr(paddle, name): np.dtype(name) for name in _NAMES.split()}
_FROM_PADDLE[paddle.bfloat16] = BFLOAT16


def claims(array: Any, is_first: bool) -> bool:
    return True


def call(operation: Operation, arrays: Sequence[Any], policy: int) -> list[Any]:
    apply = functools.partial(_apply, operation.concrete(), policy)
    return ALGEBRA.on_matrices(apply, operation, [ALGEBRA.asarray(x) for x in arrays])


def _apply(operation: Operation, policy: int, *tensors: Any) -> Sequence[Any]:
    is_differentiated = paddle.is_grad_enabled() and not all(x.stop_gradient for x in tensors)
    operation = operation.for_derivative() if is_differentiated else operation
    results = run(operation, [x.detach() for x in tensors], policy)
    results = [None if each is None else paddle.from_dlpack(hand_over(each, 0)) for each in results]
    if not is_differentiated or not any(map(_is_tracked, results)):
        return results
    if is_differentiated_by_steps(operation):
        return operation.through_steps(ALGEBRA, tensors, results)
    # A layer must return None for an input that paddle.grad does not ask about, and is not told
    # which that is. So it gets one input, and Paddle's own concat deals the gradient out.
    link = _joined([x for x in tensors if not x.stop_gradient])
    outputs = _Layer.apply(link, call=lambda: (operation, tensors, results))
    tracked = iter(outputs if isinstance(outputs, tuple | list) else [outputs])
    return [next(tracked) if _is_tracked(each) else each for each in results]


def _joined(tensors: Sequence[Any]) -> Any:
    return tensors[0] if len(tensors) == 1 else paddle.concat([x.reshape([-1]) for x in tensors])


def _is_tracked(result: Any) -> bool:
    return result is not None and result.dtype != paddle.int32


class _Layer(paddle.autograd.PyLayer):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, link: Any, call: Callable[[], Any]) -> Any:
        """`call` is a function, since Paddle takes any tensor that it finds for an input."""
        ctx.operation, tensors, results = call()
        ctx.is_complex = any(x is not None and x.is_complex() for x in (link, *results))
        ctx.shapes = [None if x.stop_gradient else tuple(x.shape) for x in tensors]
        ctx.tracked = list(map(_is_tracked, results))
        ctx.save_for_backward(*ctx.operation.saved([*tensors, *results]))
        ctx.set_materialize_grads(False)
        return tuple(filter(_is_tracked, results))

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> Any:
        if ctx.is_complex and paddle.is_grad_enabled():
            raise NotImplementedError(
                "create_graph is not supported for complex tensors, as Paddle's own second "
                "derivative of a complex product is wrong"
            )
        if all(each is None for each in gradients):
            return None
        at = dict(zip(ctx.operation.saves(), ctx.saved_tensor(), strict=True))
        found = ctx.operation.reverse_mode(ALGEBRA, at, ctx.shapes, spread(gradients, ctx.tracked))
        found = [each for each in found if each is not None]
        return _joined(found) if found else None


class _PaddleAlgebra(Algebra):
    def run(self, operation: Operation, *arrays: Value) -> Sequence[Value]:
        return _apply(operation, IGNORE, *arrays)

    def asarray(self, array: object) -> Value:
        if isinstance(array, paddle.Tensor):
            return array
        return paddle.to_tensor(as_numpy(array), place=paddle.CPUPlace())

    def dtype(self, x: Value) -> DType:
        if x.dtype not in _FROM_PADDLE:
            raise unsupported(x.dtype)
        return _FROM_PADDLE[x.dtype]

    def cast(self, x: Value, dtype: DType) -> Value:
        return x.astype(dtype.name)

    def packed(self, x: Value) -> Value:
        return x.contiguous()

    def real(self, x: Value) -> Value:
        return x.real() if x.is_complex() else x

    def join(self, left: Value, right: Value) -> Value:
        return paddle.concat([left, right], axis=-1)

    def where(self, mask: Value, x: Value, y: Value) -> Value:
        return paddle.where(mask, x, y)

    def isfinite(self, x: Value) -> Value:
        return paddle.isfinite(x)

    def zeros(self, shape: Shape, like: Value) -> Value:
        return paddle.to_tensor(np.zeros(shape, self.dtype(like)), place=like.place)

    def weights(self, n: int, below: float, on: float, above: float, like: Value) -> Value:
        values = super().weights(n, below, on, above, like)
        return paddle.to_tensor(values.astype(self.dtype(like)), place=like.place)


ALGEBRA = _PaddleAlgebra()
