"""Paddle: DLPack both ways, inside a PyLayer when there is something to differentiate."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import paddle

from solvers.array import hand_over
from solvers.frameworks.numpy import as_numpy
from solvers.gradients.algebra import Algebra, Options, Value
from solvers.gradients.point import Point
from solvers.gradients.rules import rule_for
from solvers.layout import DType, Shape
from solvers.linalg.call import IGNORE, run
from solvers.linalg.catalogue import CATALOGUE

_NAMES = "bool uint8 int8 int16 int32 int64 float32 float64 complex64 complex128"
_FROM_PADDLE = {getattr(paddle, name): np.dtype(name) for name in _NAMES.split()}


def claims(array: Any) -> bool:
    return True


def call(name: str, arrays: Sequence[Any], options: Options, policy: int) -> list[Any]:
    apply = functools.partial(_apply, name, options, policy)
    return ALGEBRA.on_matrices(apply, name, [ALGEBRA.asarray(x) for x in arrays], options)


def _compute(name: str, options: Options, policy: int, tensors: Sequence[Any]) -> list[Any]:
    results = run(CATALOGUE[name].operation, [x.detach() for x in tensors], options, policy)
    return [None if each is None else paddle.from_dlpack(hand_over(each, 0)) for each in results]


def _apply(name: str, options: Options, policy: int, *tensors: Any) -> Sequence[Any]:
    if not paddle.is_grad_enabled() or all(x.stop_gradient for x in tensors):
        return _compute(name, options, policy, tensors)
    results = _compute(name, options, policy, tensors)
    # A layer must return None for an input that paddle.grad does not ask about, and is not told
    # which that is. So it gets one input, and Paddle's own concat deals the gradient out.
    link = _joined([x for x in tensors if not x.stop_gradient])
    outputs = _Layer.apply(link, call=lambda: (name, options, tensors, results))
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
        name, ctx.options, tensors, results = call()
        ctx.rule, ctx.is_complex = rule_for(name, ctx.options), link.is_complex()
        ctx.shapes = [None if x.stop_gradient else tuple(x.shape) for x in tensors]
        ctx.tracked = list(map(_is_tracked, results))
        values = (*tensors, *results)
        ctx.kept = [x is not None and i in ctx.rule.reads for i, x in enumerate(values)]
        ctx.save_for_backward(*(x for x, kept in zip(values, ctx.kept, strict=True) if kept))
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
        point = Point(_spread(ctx.saved_tensor(), ctx.kept), ctx.options, ctx.shapes)
        found = ctx.rule.cotangent(ALGEBRA, point, *_spread(gradients, ctx.tracked))
        found = [each for each in found if each is not None]
        return _joined(found) if found else None


def _spread(values: Sequence[Any], present: Sequence[bool]) -> list[Any]:
    remaining = iter(values)
    return [next(remaining) if each else None for each in present]


class _PaddleAlgebra(Algebra):
    def run(self, name: str, arrays: Sequence[Value], *options: object) -> Sequence[Value]:
        return _apply(name, options, IGNORE, *arrays)

    def asarray(self, array: object) -> Value:
        if isinstance(array, paddle.Tensor):
            return array
        return paddle.to_tensor(as_numpy(array), place=paddle.CPUPlace())

    def dtype(self, x: Value) -> DType:
        if x.dtype not in _FROM_PADDLE:
            raise TypeError(f"dtype {x.dtype} is not supported: convert to float32 or float64")
        return _FROM_PADDLE[x.dtype]

    def cast(self, x: Value, dtype: DType) -> Value:
        return x.astype(dtype.name)

    def packed(self, x: Value) -> Value:
        return x.contiguous()

    def real(self, x: Value) -> Value:
        return x.real() if x.is_complex() else x

    def join(self, left: Value, right: Value) -> Value:
        return paddle.concat([left, right], axis=-1)

    def zeros(self, shape: Shape, like: Value) -> Value:
        return paddle.to_tensor(np.zeros(shape, self.dtype(like)), place=like.place)

    def weights(self, n: int, below: float, on: float, above: float, like: Value) -> Value:
        values = super().weights(n, below, on, above, like)
        return paddle.to_tensor(values.astype(self.dtype(like)), place=like.place)


ALGEBRA = _PaddleAlgebra()
