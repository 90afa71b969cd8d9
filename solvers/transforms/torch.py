"""PyTorch: an operator for its tracers to record, inside a Function for it to differentiate.

The operator's own `register_autograd` would not do: forward mode then gives zeros without a word.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch.autograd import forward_ad

from solvers.frameworks.numpy import as_numpy
from solvers.frameworks.torch import TO_TORCH, our_dtype
from solvers.gradients.algebra import Algebra, Options, Value
from solvers.gradients.point import Point
from solvers.gradients.rules import rule_for
from solvers.layout import LETTERS, DType, Shape
from solvers.linalg.call import IGNORE, run
from solvers.linalg.catalogue import CATALOGUE, outline
from solvers.transforms.torch_operators import recorded

_is_compiling = torch.compiler.is_dynamo_compiling
_is_transforming = torch._C._are_functorch_transforms_active
_dispatch_modes = torch._C._len_torch_dispatch_stack
_is_jit_tracing = torch._C._is_tracing
_has_memory = torch._C._has_storage
_has_function_mode = torch._C._is_torch_function_mode_enabled
#: Of the function modes only a tracer's matters. `set_default_device` is one too.
_is_pre_dispatch = functools.partial(
    torch._C._dispatch_tls_is_dispatch_key_included, torch._C.DispatchKey.PreDispatch
)
_requires_grad = operator.attrgetter("requires_grad")
_PLAIN = (torch.Tensor, torch.nn.Parameter)
_COMPUTED = {TO_TORCH[dtype] for dtype in LETTERS}


def claims(array: Any) -> bool:
    """`_is_differentiated` or `_is_watched`, without the cost of calling them."""
    return (
        _is_compiling()
        or (array.requires_grad and torch.is_grad_enabled())
        or type(array) not in _PLAIN
        or forward_ad._current_level >= 0
        or _is_transforming()
        or _dispatch_modes()
        or (_has_function_mode() and _is_pre_dispatch())
        or _is_jit_tracing()
    )


def _is_differentiated(tensors: Sequence[Any]) -> bool:
    if _is_transforming() or forward_ad._current_level >= 0:
        return True
    return bool(torch.is_grad_enabled()) and any(map(_requires_grad, tensors))


def _is_watched(tensors: Sequence[Any]) -> bool:
    """Whether something must see the call, or has to supply a tensor's values."""
    for x in tensors:
        if type(x) not in _PLAIN or (not _has_memory(x) and x.layout is torch.strided):
            return True
    return bool(
        _dispatch_modes() or (_has_function_mode() and _is_pre_dispatch()) or _is_jit_tracing()
    )


def call(name: str, arrays: Sequence[Any], options: Options, policy: int) -> list[Any]:
    if _is_compiling():
        # Importing this costs a second or more, which only those who compile should pay.
        from solvers.transforms import torch_compile  # noqa: F401
    elif _are_ready(arrays):
        return list(_apply(name, options, policy, *arrays))
    return enter(name, options, policy, *[ALGEBRA.asarray(array) for array in arrays])


def _are_ready(arrays: Sequence[Any]) -> bool:
    """Whether `enter` would change nothing. Its steps are a good part of a small call."""
    for x in arrays:
        if type(x) not in _PLAIN or x.dtype is not arrays[0].dtype or x.ndim < 2:
            return False
    return arrays[0].dtype in _COMPUTED


def enter(name: str, options: Options, policy: int, *tensors: Any) -> list[Any]:
    """torch.compile keeps this call whole, and traces it later with autograd in place."""
    if torch.SymFloat in map(type, options):
        options = tuple(float(x) if type(x) is torch.SymFloat else x for x in options)
    apply = functools.partial(_apply, name, options, policy)
    return ALGEBRA.on_matrices(apply, name, tensors, options)


def _apply(name: str, options: Options, policy: int, *tensors: Any) -> Sequence[Any]:
    if not _is_differentiated(tensors):
        return _compute(name, options, policy, *tensors)
    function = _Transformable if _is_transforming() else _Function
    results: Sequence[Any] = function.apply(name, options, policy, *tensors)
    return results


def _compute(name: str, options: Options, policy: int, *tensors: Any) -> tuple[Any, ...]:
    if not _is_watched(tensors):
        return tuple(run(CATALOGUE[name].operation, tensors, options, policy))
    return recorded(name, options, policy, tensors)


def _remember(ctx: Any, arguments: Sequence[Any], results: Sequence[Any]) -> None:
    name, ctx.options, _, *tensors = arguments
    ctx.rule, ctx.shapes = rule_for(name, ctx.options), [tuple(x.shape) for x in tensors]
    values = (*tensors, *results)
    kept = [x if i in ctx.rule.reads else None for i, x in enumerate(values)]
    ctx.save_for_backward(*kept)
    if forward_ad._current_level >= 0:
        ctx.save_for_forward(*kept)
        ctx.results = [x if x is None else (x.shape, x.dtype) for x in results]
    ctx.set_materialize_grads(False)


class _Function(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, *arguments: Any) -> tuple[Any, ...]:
        results = _compute(*arguments)
        _remember(ctx, arguments, results)
        return results

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> tuple[Any, ...]:
        needs = ctx.needs_input_grad
        if gradients[0] is None and all(each is None for each in gradients):
            return (None,) * len(needs)
        pairs = zip(ctx.shapes, needs[3:], strict=True)
        shapes = [shape if needed else None for shape, needed in pairs]
        point = Point(ctx.saved_tensors, ctx.options, shapes)
        return (None, None, None, *ctx.rule.cotangent(ALGEBRA, point, *gradients))

    @staticmethod
    def jvp(ctx: Any, *changes: Any) -> tuple[Any, ...]:
        levels = torch._C._functorch.get_interpreter_stack() or ()
        if sum(level.key() == torch._C._functorch.TransformType.Jvp for level in levels) > 1:
            raise NotImplementedError(
                "forward mode within forward mode is not supported, as PyTorch would drop a term: "
                "make one of the two a reverse pass, as torch.func.hessian does"
            )
        given = [each for each in changes[3:] if each is not None]
        tangents = ctx.rule.tangent(ALGEBRA, Point(ctx.saved_tensors, ctx.options), *changes[3:])
        # PyTorch wants a tensor for each result that could have a tangent, zero or not.
        return tuple(
            given[0].new_zeros(form[0], dtype=form[1])
            if tangent is None and form and form[1] != torch.int32
            else tangent
            for tangent, form in zip(tangents, ctx.results, strict=True)
        )


class _Transformable(_Function):
    """The form that torch.func needs. A call to it costs some 15 us more."""

    @staticmethod
    def forward(*arguments: Any) -> tuple[Any, ...]:
        return _compute(*arguments)

    setup_context = staticmethod(_remember)

    @staticmethod
    def vmap(info: Any, axes: Sequence[int | None], *arguments: Any) -> tuple[Any, ...]:
        """The mapped axis leads the batch. An input without it is broadcast, not copied."""
        name, options, policy, *tensors = arguments
        pairs = zip(tensors, axes[3:], strict=True)
        tensors = [x[None] if axis is None else x.movedim(axis, 0) for x, axis in pairs]
        dtypes, shapes = [our_dtype(x.dtype) for x in tensors], [x.shape[1:] for x in tensors]
        signature, _, batch, _ = outline(name, options, dtypes, list(map(tuple, shapes)))
        padded = [
            x[(slice(None), *[None] * (1 + len(batch) + len(each.core) - x.ndim))]
            for x, each in zip(tensors, signature.inputs, strict=True)
        ]
        results = tuple(_apply(name, options, policy, *padded))
        return results, tuple(None if each is None else 0 for each in results)


class _TorchAlgebra(Algebra):
    def run(self, name: str, arrays: Sequence[Value], *options: object) -> Sequence[Value]:
        if _is_compiling():
            return call(name, arrays, options, IGNORE)
        return _apply(name, options, IGNORE, *arrays)

    def may_fuse(self, *values: Value) -> bool:
        return not _is_compiling() and values[0].is_cuda and not _is_differentiated(values)

    def asarray(self, array: object) -> Value:
        return array if isinstance(array, torch.Tensor) else torch.tensor(as_numpy(array).copy())

    def dtype(self, x: Value) -> DType:
        return our_dtype(x.dtype)

    def adjoint(self, x: Value) -> Value:
        return x.mH if x.is_complex() else x.mT

    def cast(self, x: Value, dtype: DType) -> Value:
        return x.to(TO_TORCH[dtype])

    def packed(self, x: Value) -> Value:
        return x.resolve_conj().resolve_neg().contiguous()

    def permute(self, x: Value, axes: Sequence[int]) -> Value:
        return x.permute(axes)

    def join(self, left: Value, right: Value) -> Value:
        return torch.cat([left, right], -1)

    def zeros(self, shape: Shape, like: Value) -> Value:
        return like.new_zeros(shape)

    def weights(self, n: int, below: float, on: float, above: float, like: Value) -> Value:
        """Made on the device: a copy from the host could not be captured in a graph."""
        matrix = torch.full((n, n), float(above), dtype=like.real.dtype, device=like.device)
        if below != above:
            matrix = (
                matrix.triu(1) + torch.full_like(matrix, below).tril() if below else matrix.triu()
            )
        return matrix.fill_diagonal_(float(on))


ALGEBRA = _TorchAlgebra()
