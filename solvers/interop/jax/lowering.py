"""What an operation becomes in a compiled program: the native handler, or else a callback."""

from __future__ import annotations

import contextlib
import functools
import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive
from jax.extend.mlir import ir
from jax.interpreters import mlir

from solvers.algebra.base import batch_of
from solvers.dispatch.operation import spread
from solvers.interop.jax import handler
from solvers.interop.jax.callback import Call, by_callback
from solvers.interop.jax.sharding import by_shards, varying_with
from solvers.layout import Shape

#: Each platform lowers the first in its own way, and the CPU to the second.
_computation, _custom_call = Primitive("solvers_computation"), Primitive(handler.TARGET)


@functools.partial(jax.jit, static_argnums=0)
def compute(call: Call, *operands: Any) -> list[Any]:
    """A place for each of the problem's outputs, with None for those that are not wanted."""

    def locally(*shards: Any) -> list[Any]:
        return [varying_with(x, shards) for x in _computation.bind(*shards, call=call)]

    return spread(by_shards(locally, call.cores, operands), call.results(operands))


def _result_types(*operands: Any, call: Call, **_: object) -> list[Any]:
    return [jax.core.ShapedArray(*each) for each in call.results(operands) if each]


def _lower_to_callback(context: Any, *operands: Any, call: Call) -> Any:
    return mlir.lower_fun(functools.partial(by_callback, call))(context, *operands)


def _lower_for_cpu(context: Any, *operands: Any, call: Call) -> Any:
    if not handler.is_available():
        return _lower_to_callback(context, *operands, call=call)
    devices = getattr(context.module_context.axis_context, "num_devices", 1)
    if devices == 1:
        return _lower_custom_call(context, *operands, call=call, axes=0)
    return mlir.lower_fun(functools.partial(_partitionable, call, devices))(context, *operands)


def _lower_for_cuda(context: Any, *operands: Any, call: Call) -> Any:
    if not handler.is_available():
        return _lower_to_callback(context, *operands, call=call)
    lower = jax.ffi.ffi_lowering(handler.GPU_TARGET)
    return lower(context, *operands, call=handler.describe(call, context.avals_in))


def _partitionable(call: Call, devices: int, *operands: Any) -> list[Any]:
    """XLA partitions a custom call only along leading axes that all its buffers have in full.

    The first axis along which an input is broadcast is therefore split in two, and that input is
    repeated along the outer part, which has at most one element for each device. So is the first
    axis of pivots, since XLA pads uneven shards with values that would be refused.
    """
    inputs, numbers = operands[: len(call.cores)], operands[len(call.cores) :]
    pairs, batch = zip(inputs, call.cores, strict=True), batch_of(inputs, call.cores)
    inputs = tuple(x[(None,) * (len(batch) + core - x.ndim)] for x, core in pairs)
    has_pivots = call.operation.problem.pivots_at is not None
    uneven = (
        axis
        for axis, length in enumerate(batch)
        if length > 1 and (has_pivots or any(x.shape[axis] != length for x in inputs))
    )
    axis = None if 0 in batch else next(uneven, None)
    leading = batch
    if axis is not None:
        leading = (*batch[:axis], math.gcd(batch[axis], devices))
        inputs = tuple(_split(x, leading) for x in inputs)
    elif 0 in batch:
        leading = ()
    numbers = tuple(jnp.broadcast_to(x, (*leading, x.size)) for x in numbers)
    found = _custom_call.bind(*inputs, *numbers, call=call, axes=len(leading))
    return [
        x.reshape(y.shape) for x, y in zip(found, _result_types(*operands, call=call), strict=True)
    ]


def _split(x: Any, leading: Shape) -> Any:
    """The last of the leading axes is new, and is taken out of the one that was in its place."""
    axis = len(leading) - 1
    if x.shape[axis] == 1:
        return jnp.broadcast_to(jnp.expand_dims(x, axis), leading + x.shape[axis:])
    return x.reshape((*leading, x.shape[axis] // leading[-1], *x.shape[axis + 1 :]))


def _lower_custom_call(context: Any, *operands: Any, call: Call, axes: int) -> Any:
    """It may be partitioned along the first `axes` of every buffer."""
    attributes = _partitioning(context.avals_in, context.avals_out, axes) if axes else {}
    lower = jax.ffi.ffi_lowering(handler.TARGET, extra_attributes=attributes)
    return lower(context, *operands, call=handler.describe(call, context.avals_in))


def _partitioning(operands: Sequence[Any], results: Sequence[Any], axes: int) -> dict[str, Any]:
    """Both of XLA's partitioners read the first attribute, and Shardy's propagation the second."""
    found = {
        "mhlo.frontend_attributes": ir.DictAttr.get(
            {"num_batch_dims": ir.StringAttr.get(str(axes))}
        )
    }
    if not jax.config.jax_use_shardy_partitioner:
        return found
    lengths = list(results[0].shape[:axes])

    def factors(shape: Shape) -> str:
        own = range(len(lengths), len(lengths) + len(shape) - axes)
        lengths.extend(shape[axes:])
        return f"[{', '.join(map(_factor, [*range(axes), *own]))}]"

    sides = [", ".join([factors(x.shape) for x in each]) for each in (operands, results)]
    sizes = ", ".join(f"{_factor(i)}={length}" for i, length in enumerate(lengths))
    rule = f"#sdy.op_sharding_rule<({sides[0]})->({sides[1]}) {{{sizes}}}, custom>"
    return found | {"sdy.sharding_rule": ir.Attribute.parse(rule)}


def _factor(index: int) -> str:
    """Shardy's names are i to z, and then z_1 and so on."""
    return chr(ord("i") + index) if index < 18 else f"z_{index - 17}"


for _primitive in (_computation, _custom_call):
    _primitive.multiple_results = True
    _primitive.def_abstract_eval(_result_types)
_computation.def_impl(lambda *operands, call: by_callback(call, *operands))
mlir.register_lowering(_computation, _lower_to_callback)
mlir.register_lowering(_computation, _lower_for_cpu, "cpu")
with contextlib.suppress(NotImplementedError):  # Without its plugin, JAX may not know the platform.
    mlir.register_lowering(_computation, _lower_for_cuda, "cuda")
mlir.register_lowering(_custom_call, _lower_custom_call)
