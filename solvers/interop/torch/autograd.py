"""PyTorch: an operator for its tracers to record, inside a Function for it to differentiate.

The operator's own `register_autograd` would not do: forward mode then gives zeros without a word.
"""

from __future__ import annotations

import cmath
import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch.autograd import forward_ad

from solvers.algebra.base import Algebra, aligned
from solvers.algebra.composite import is_differentiated_by_steps
from solvers.algebra.primitives import ClearUnused
from solvers.algebra.small import MOST_ELEMENTS, SmallAlgebra
from solvers.dispatch.call import IGNORE, run, run_in_place
from solvers.dispatch.operation import CATALOGUE, Operation, Value, Values, Wanted
from solvers.interop.numpy import as_numpy, unmasked
from solvers.interop.torch.arrays import TO_TORCH, numpy_view, our_dtype, refuse_nested
from solvers.interop.torch.operators import recorded
from solvers.layout import LETTERS, DType, Shape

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
_SMALL = SmallAlgebra()


def claims(array: Any, is_first: bool) -> bool:
    """`_is_differentiated` or `_needs_operator`, without the cost of calling them."""
    if is_first and (
        _is_compiling()
        or type(array) not in _PLAIN
        or forward_ad._current_level >= 0
        or _is_transforming()
        or _dispatch_modes()
        or (_has_function_mode() and _is_pre_dispatch())
        or _is_jit_tracing()
    ):
        return True
    return bool((array.requires_grad and torch.is_grad_enabled()) or array.is_meta)


def _is_differentiated(tensors: Sequence[Any]) -> bool:
    if _is_transforming() or forward_ad._current_level >= 0:
        return True
    return bool(torch.is_grad_enabled()) and any(map(_requires_grad, tensors))


def _has_tangent(x: object) -> bool:
    return isinstance(x, torch.Tensor) and forward_ad.unpack_dual(x).tangent is not None


def _needs_operator(tensors: Sequence[Any]) -> bool:
    """Whether a tracer must record the call, or a tensor has no memory that we can read."""
    for x in tensors:
        if type(x) not in _PLAIN or x.is_meta or (not _has_memory(x) and x.layout is torch.strided):
            return True
    return bool(
        _dispatch_modes() or (_has_function_mode() and _is_pre_dispatch()) or _is_jit_tracing()
    )


def call(operation: Operation, arrays: Sequence[Any], policy: int) -> list[Any]:
    if _is_compiling():
        # Importing this costs a second or more, which only those who compile should pay.
        from solvers.interop.torch import compiling  # noqa: F401
    elif _are_ready(arrays):
        return list(_apply(operation, policy, *arrays))
    return enter(tuple(operation), policy, *[ALGEBRA.asarray(array) for array in arrays])


def _are_ready(arrays: Sequence[Any]) -> bool:
    """Whether `enter` would change nothing. Its steps are a good part of a small call."""
    for x in arrays:
        if type(x) not in _PLAIN or x.dtype is not arrays[0].dtype or x.ndim < 2:
            return False
    return arrays[0].dtype in _COMPUTED


def enter(fields: tuple[Any, ...], policy: int, *tensors: Any) -> list[Any]:
    """torch.compile keeps this call whole, and traces it later with autograd in place.

    Its graphs hold only plain values, so the operation comes as its fields. The last is its name.
    """
    operation = CATALOGUE[fields[-1]](*fields)
    return ALGEBRA.on_matrices(functools.partial(_apply, operation, policy), operation, tensors)


def _apply(operation: Operation, policy: int, *tensors: Any) -> Sequence[Any]:
    if not _is_differentiated(tensors):
        return _compute(operation, policy, *tensors)
    if operation.is_smooth_in_numbers and any(map(_has_tangent, operation)):
        raise operation.numbers_are_constants()
    apply: Callable[..., Sequence[Any]] = (
        _Transformable if _is_transforming() else _Function
    ).apply
    if is_differentiated_by_steps(operation):
        results = apply(operation, policy, *[x.detach() for x in tensors])
        return operation.through_steps(ALGEBRA, tensors, results)
    return apply(operation.for_derivative(), policy, *tensors)


def _compute(operation: Operation, policy: int, *tensors: Any) -> tuple[Any, ...]:
    if not _needs_operator(tensors):
        return tuple(run(operation, tensors, policy))
    return recorded(operation, policy, tensors)


def _remember(ctx: Any, arguments: Sequence[Any], results: Sequence[Any]) -> None:
    ctx.operation, _, *tensors = arguments
    ctx.shapes, saved = [tuple(x.shape) for x in tensors], ctx.operation.saved([*tensors, *results])
    ctx.save_for_backward(*saved)
    if forward_ad._current_level >= 0:
        ctx.save_for_forward(*saved)
        ctx.results = [x if x is None else (x.shape, x.dtype) for x in results]
    ctx.set_materialize_grads(False)


def _saved(ctx: Any) -> dict[str, Any]:
    return dict(zip(ctx.operation.saves(), ctx.saved_tensors, strict=True))


def _suits_numpy(tensors: Sequence[Any]) -> bool:
    """Whether they are small and on the host, and nothing traces or differentiates the steps."""
    tensors = [x for x in tensors if x is not None]
    if not tensors[0].is_cpu or _is_compiling() or _is_differentiated(tensors):
        return False
    return not _needs_operator(tensors) and all(map(_is_small_and_plain, tensors))


def _is_small_and_plain(x: Any) -> bool:
    if x.layout is not torch.strided or x.is_conj() or x.is_neg():
        return False
    return bool(x.is_cpu and x.numel() <= MOST_ELEMENTS and x.data_ptr())


@np.errstate(all="ignore")
def _reverse_by_numpy(
    operation: Operation, at: Values, wanted: Wanted, gradients: Sequence[Any]
) -> list[Any]:
    """The same formula, in steps that take a third of the time of PyTorch's."""
    at = {name: x if x is None else numpy_view(x) for name, x in at.items()}
    gradients = [x if x is None else numpy_view(x) for x in gradients]
    found = operation.reverse_mode(_SMALL, at, wanted, gradients)
    return [x if x is None else torch.from_numpy(x).clone() for x in found]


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
        pairs = zip(ctx.shapes, needs[2:], strict=True)
        wanted = [shape if needed else None for shape, needed in pairs]
        at = _saved(ctx)
        if _suits_numpy([*at.values(), *gradients]):
            return (None, None, *_reverse_by_numpy(ctx.operation, at, wanted, gradients))
        return (None, None, *ctx.operation.reverse_mode(ALGEBRA, at, wanted, gradients))

    @staticmethod
    def jvp(ctx: Any, *changes: Any) -> tuple[Any, ...]:
        levels = torch._C._functorch.get_interpreter_stack() or ()
        if sum(level.key() == torch._C._functorch.TransformType.Jvp for level in levels) > 1:
            raise NotImplementedError(
                "forward mode within forward mode is not supported, as PyTorch would drop a term: "
                "make one of the two a reverse pass, as torch.func.hessian does"
            )
        given = [each for each in changes[2:] if each is not None]
        tangents = ctx.operation.forward_mode(ALGEBRA, _saved(ctx), changes[2:])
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
        operation, policy, *tensors = arguments
        pairs = zip(tensors, axes[2:], strict=True)
        tensors = [x[None] if axis is None else x.movedim(axis, 0) for x, axis in pairs]
        results = tuple(_apply(operation, policy, *aligned(tensors, operation.problem.cores())))
        return results, tuple(None if each is None else 0 for each in results)


class _TorchAlgebra(Algebra):
    def run(self, operation: Operation, *arrays: Value) -> Sequence[Value]:
        if _is_compiling():
            return call(operation, arrays, IGNORE)
        return _apply(operation, IGNORE, *arrays)

    def may_fuse(self, *values: Value) -> bool:
        return not _is_compiling() and values[0].is_cuda and not _is_differentiated(values)

    def is_known_finite(self, x: Value) -> bool:
        if _is_compiling() or not x.is_cpu or _is_transforming() or _needs_operator([x]):
            return False
        return cmath.isfinite(x.detach().sum().item())

    def clear_unused(self, gradients: list[Value], *cotangents: Value) -> list[Value]:
        given = [x for x in cotangents if x is not None]
        if not self.may_fuse(*given, *gradients) or _needs_operator(given + gradients):
            return super().clear_unused(gradients, *cotangents)
        gradients = list(map(self.packed, gradients))
        run_in_place(ClearUnused(), (given[0], given[-1], gradients[0], gradients[-1]))
        return gradients

    def where(self, mask: Value, x: Value, y: Value) -> Value:
        return torch.where(mask, x, y)

    def isfinite(self, x: Value) -> Value:
        """vmap has no rule for the parts of a lazy conjugate."""
        return x.resolve_conj().isfinite()

    def asarray(self, array: object) -> Value:
        if not isinstance(array, torch.Tensor):  # The compiler cannot trace a look at the dtype.
            return torch.tensor((unmasked if _is_compiling() else as_numpy)(array).copy())
        refuse_nested(array)
        return array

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
        matrix.diagonal().fill_(float(on))  # fill_diagonal_ would compile anew for each n.
        return matrix


ALGEBRA = _TorchAlgebra()
