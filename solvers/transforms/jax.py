"""JAX: a callback on XLA's own buffers and stream, with a rule for forward mode.

JAX gets reverse mode by transposing that rule, so the solves within it are declared linear.
"""

from __future__ import annotations

import contextlib
import contextvars
import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.custom_derivatives import SymbolicZero
from jax.experimental.buffer_callback import buffer_callback

from solvers.context import Context, entered_context
from solvers.errors import failure
from solvers.frameworks import window
from solvers.frameworks.numpy import as_numpy
from solvers.gradients.algebra import Algebra, Options, Value, batch_of
from solvers.gradients.lu import System
from solvers.gradients.point import Point
from solvers.gradients.rules import rule_for
from solvers.layout import DType, Shape
from solvers.linalg.call import IGNORE, RAISE, REPORT, is_explaining, run
from solvers.linalg.catalogue import CATALOGUE, outline
from solvers.runtime import HOST
from solvers.runtime.host import address_of

#: The entered context's device and `kernels`. Its stream and allocator give way to XLA's.
Setting = tuple[str, bool] | None


def claims(array: Any) -> bool:
    return not is_explaining()


def call(name: str, arrays: Sequence[Any], options: Options, policy: int) -> list[Any]:
    arrays = [ALGEBRA.asarray(array) for array in arrays]
    if policy == RAISE and _any_traced(arrays):
        policy = IGNORE
    apply = functools.partial(_apply, name, options, policy != IGNORE)
    results = ALGEBRA.on_matrices(apply, name, arrays, options)
    if policy == RAISE:
        info, results[-1] = results[-1], None
        if not _any_traced([info]) and info.any():
            raise failure(name, np.asarray(info))
    return results


def _any_traced(arrays: Sequence[Any]) -> bool:
    return any(isinstance(x, jax.core.Tracer) for x in arrays)


def _setting() -> Setting:
    context = entered_context()
    return (context.device, context.kernels) if context else None


def _apply(name: str, options: Options, with_info: bool, *arrays: Any) -> Sequence[Any]:
    function = _differentiable if _any_traced(arrays) else _compute
    results: Sequence[Any] = function(name, options, with_info, _setting(), *arrays)
    return results


def _window(buffer: Any, execution: Any) -> window.Window:
    kind, index = buffer.__dlpack_device__()
    dtype, shape = np.dtype(buffer.dtype), tuple(buffer.shape)
    if kind == HOST[0]:
        return window.packed(address_of(np.asarray(buffer)), dtype, shape, HOST, 0)
    pointer = buffer.__cuda_array_interface__["data"][0]
    return window.packed(pointer, dtype, shape, (int(kind), int(index)), execution.stream)


@functools.lru_cache(maxsize=1024)
def _callback(name: str, options: Options, with_info: bool, setting: Setting) -> Any:
    """One for each kind of call, since JAX compiles anew for a function it has not seen."""

    def compute(execution: Any, outputs: Sequence[Any], *inputs: Any) -> None:
        windows = [_window(buffer, execution) for buffer in inputs]
        windows[0].outputs = (_window(each, execution) for each in outputs if each is not None)
        with Context(setting[0], kernels=setting[1]) if setting else contextlib.nullcontext():
            run(CATALOGUE[name].operation, windows, options, REPORT if with_info else IGNORE)

    # XLA may call from any thread, so whatever that thread has entered must not count.
    return lambda *arguments: contextvars.Context().run(compute, *arguments)


@functools.partial(jax.jit, static_argnums=range(4))
def _compute(name: str, options: Options, with_info: bool, setting: Setting, *arrays: Any) -> Any:
    dtypes, shapes = [np.dtype(x.dtype) for x in arrays], [x.shape for x in arrays]
    signature, _, batch, results = outline(name, options, dtypes, shapes, with_info)
    # vmap adds a leading axis to every input, so their batches must be equally deep.
    padded = [
        x[(None,) * (len(batch) + len(axes.core) - x.ndim)]
        for x, axes in zip(arrays, signature.inputs, strict=True)
    ]
    outputs = [each and jax.ShapeDtypeStruct(*each) for each in results]
    callback = _callback(name, options, with_info, setting)
    found = buffer_callback(callback, outputs, vmap_method="expand_dims")(*padded)
    return [None if each is None else _varying_with(each, arrays) for each in found]


def _varying_axes(x: Any) -> frozenset[Any]:
    kind = jax.typeof(x)
    return frozenset(kind.mat.varying if hasattr(kind, "mat") else getattr(kind, "vma", ()))


def _varying_with(x: Any, others: Sequence[Any]) -> Any:
    """shard_map tracks which values differ between devices, but not through a callback."""
    axes = frozenset().union(*map(_varying_axes, others)) - _varying_axes(x)
    return jax.lax.pcast(x, tuple(axes), to="varying") if axes else x


_differentiable = jax.custom_jvp(lambda *arguments: _compute(*arguments), nondiff_argnums=range(4))


def _tangents(
    name: str, options: Options, with_info: bool, setting: Setting, arrays: Any, changes: Any
) -> tuple[Any, Any]:
    results = _differentiable(name, options, with_info, setting, *arrays)
    changes = [None if isinstance(each, SymbolicZero) else each for each in changes]
    tangents = [None] * len(results)
    if any(each is not None for each in changes):
        point = Point((*arrays, *results), options)
        tangents = rule_for(name, options).tangent(ALGEBRA, point, *changes)
    pairs = zip(results, tangents, strict=True)
    return results, [_zero(x) if dx is None and x is not None else dx for x, dx in pairs]


def _zero(result: Any) -> Any:
    if jnp.issubdtype(result.dtype, jnp.integer):
        return np.zeros(result.shape, jax.dtypes.float0)
    return jnp.zeros_like(result)


_differentiable.defjvp(_tangents, symbolic_zeros=True)


class _Opaque(Algebra):
    """For use where JAX does not differentiate."""

    def run(self, name: str, arrays: Sequence[Value], *options: object) -> Sequence[Value]:
        results: Sequence[Value] = _compute(name, options, False, _setting(), *arrays)
        return results


class _JaxAlgebra(Algebra):
    def run(self, name: str, arrays: Sequence[Value], *options: object) -> Sequence[Value]:
        if name not in ("solve", "solve_triangular") or not _any_traced(arrays):
            return _apply(name, options, False, *arrays)
        (a, b), system, opaque = arrays, System.of(options), _Opaque()
        x = jax.lax.custom_linear_solve(
            lambda x: system.times(self, a, x) + x if system.unit else system.times(self, a, x),
            _varying_with(jnp.broadcast_to(b, batch_of(a, b) + b.shape[-2:]), [a]),
            lambda _, b: system.solve(opaque, a, b),
            lambda _, b: system.solve_adjoint(opaque, a, b.conj()).conj(),
        )
        return x, None

    def asarray(self, array: object) -> Value:
        return array if isinstance(array, jax.Array) else jnp.asarray(as_numpy(array))

    def cast(self, x: Value, dtype: DType) -> Value:
        """Without 64-bit types, integers become float32."""
        return x.astype(jax.dtypes.canonicalize_dtype(dtype))

    def join(self, left: Value, right: Value) -> Value:
        return jnp.concatenate([left, right], axis=-1)

    def zeros(self, shape: Shape, like: Value) -> Value:
        return jnp.zeros_like(like, shape=shape)

    def weights(self, n: int, below: float, on: float, above: float, like: Value) -> Value:
        offset = jnp.arange(n)[None, :] - jnp.arange(n)[:, None]
        sides = jnp.where(offset < 0, float(below), float(above))
        return jnp.where(offset == 0, float(on), sides).astype(like.dtype)

    def product(self, a: Value, b: Value, negative: bool = False) -> Value:
        """XLA's own, which JAX can transpose. By default it would use TF32."""
        return jnp.matmul(-a if negative else a, b, precision=jax.lax.Precision.HIGHEST)


ALGEBRA = _JaxAlgebra()
