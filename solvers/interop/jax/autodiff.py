"""An operation and its derivative as steps that JAX can transform."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from solvers.algebra.base import Algebra, batch_of
from solvers.algebra.composite import is_differentiated_by_steps
from solvers.context import entered_context
from solvers.dispatch.call import IGNORE, RAISE, explaining
from solvers.dispatch.operation import Operation, Value, kept, spread
from solvers.errors import failure
from solvers.interop.jax.callback import Call, Setting, as_operand
from solvers.interop.jax.lowering import compute
from solvers.interop.jax.primitive import bind, jvp_through
from solvers.interop.jax.sharding import varying_with
from solvers.interop.numpy import as_numpy
from solvers.layout import DType, Shape


def claims(array: Any, is_first: bool) -> bool:
    if explaining.get() and _any_traced([array]):
        raise TypeError("explain needs an array with memory: call it outside jit, vmap and grad")
    return not explaining.get()


def call(operation: Operation, arrays: Sequence[Any], policy: int) -> list[Any]:
    arrays = [ALGEBRA.asarray(array) for array in arrays]
    if policy == RAISE and _any_traced([*arrays, *operation]):
        policy = IGNORE
    results = ALGEBRA.on_matrices(
        lambda *matrices: ALGEBRA.apply(operation, policy != IGNORE, matrices), operation, arrays
    )
    if policy == RAISE:
        info, results[-1] = results[-1], None
        if not _any_traced([info]) and info.any():
            raise failure(operation.function, operation.problem, np.asarray(info))
    return results


def _any_traced(values: Sequence[Any]) -> bool:
    return any(isinstance(x, jax.core.Tracer) for x in values)


class _Call(NamedTuple):
    """The operands are the inputs, then the numbers if the operation has been split."""

    operation: Operation
    setting: Setting
    with_info: bool
    #: For each of the problem's outputs, whether it is among the results.
    present: tuple[bool, ...]

    @property
    def cores(self) -> list[int]:
        return self.operation.problem.cores()

    def trace(self, *operands: Any) -> list[Any]:
        call = Call.of(self.operation, self.with_info, self.setting)
        return kept(compute(call, *operands), self.present)

    def run(self, *operands: Any) -> list[Any]:
        if len(operands) > len(self.cores):
            return self.trace(*operands)
        return kept(
            _JaxAlgebra(self.setting).apply(self.operation, self.with_info, operands), self.present
        )

    def jvp(self, operands: Sequence[Any], changes: Sequence[Any]) -> tuple[Any, Any]:
        kind, count = self.operation.problem, len(self.cores)
        if any(x is not None for x in changes[count:]):
            raise self.operation.numbers_are_constants()
        if (fuller := self.operation.for_derivative()) != self.operation:
            present = tuple(
                map(bool, Call.of(fuller, self.with_info, self.setting).results(operands))
            )
            both = self._replace(operation=fuller, present=present).jvp(operands, changes)
            found, tangents = (kept(spread(each, present), self.present) for each in both)
            return found, tangents
        found = bind(self, operands)
        inputs, numbers, results = operands[:count], operands[count:], spread(found, self.present)
        moving = [
            x is not None and name not in kind.integers
            for name, x in zip(kind.outputs, results, strict=True)
        ]
        moves = changes[:count]
        changed = tuple(x is not None for x in moves)
        operation, xp = self.operation.joined(numbers), _JaxAlgebra(self.setting)
        if not any(changed):
            return found, [None] * len(found)
        if is_differentiated_by_steps(operation):
            _, tangents = jvp_through(
                lambda *x: kept(operation.through_steps(xp, x, results), moving), inputs, moves
            )
        else:
            pairs = zip(results, kind.cores(kind.outputs), moving, strict=True)
            forms = tuple(
                (x.shape[x.ndim - core :], x.dtype) if each else None for x, core, each in pairs
            )
            saved = operation.saved([*inputs, *results])
            given = [*saved, *kept(moves, changed), *numbers]
            tangents = bind(_Tangent(self.operation, self.setting, changed, forms), given)
        return found, kept(spread(tangents, moving), self.present)

    def vjp(self, operands: Sequence[Any], wanted: Sequence[Any], gradients: Sequence[Any]) -> Any:
        operation, count = self.operation, len(self.cores)
        at = dict(zip(operation.problem.inputs, operands, strict=False))
        if [name for name, x in at.items() if x is None] != [operation.linear_in]:
            raise NotImplementedError(f"{operation.name} cannot be transposed in that argument")
        found = operation.joined(operands[count:]).reverse_mode(
            _JaxAlgebra(self.setting), at, wanted[:count], spread(gradients, self.present)
        )
        return found + [None] * len(operands[count:])


class _Tangent(NamedTuple):
    """An operation's forward formula, whose transpose is its reverse formula.

    The operands are what the operation saves, the inputs' changes, and any numbers.
    """

    operation: Operation
    setting: Setting
    #: For each input, whether it has a change.
    changed: tuple[bool, ...]
    #: For each result that has a change, its shape after the batch, and its dtype.
    forms: tuple[tuple[Shape, DType] | None, ...]

    @property
    def cores(self) -> list[int]:
        kind = self.operation.problem
        return kind.cores([*self.operation.saves(), *kept(kind.inputs, self.changed)])

    def _unpacked(self, operands: Sequence[Any]) -> tuple[Operation, dict[str, Any], list[Any]]:
        at = dict(zip(self.operation.saves(), operands, strict=False))
        changes = spread(operands[len(at) :], self.changed)
        return self.operation.joined(operands[len(self.cores) :]), at, changes

    def trace(self, *operands: Any) -> list[Any]:
        operation, at, changes = self._unpacked(operands)
        found = operation.forward_mode(_JaxAlgebra(self.setting), at, changes)
        batch = batch_of(operands, self.cores)
        return [
            varying_with(
                jnp.broadcast_to(np.zeros((), form[1]) if x is None else x, batch + form[0]),
                operands,
            )
            for x, form in zip(found, self.forms, strict=True)
            if form
        ]

    def run(self, *operands: Any) -> list[Any]:
        return self.trace(*operands)

    def jvp(self, operands: Sequence[Any], changes: Sequence[Any]) -> tuple[Any, Any]:
        return jvp_through(self.trace, operands, changes)

    def vjp(self, operands: Sequence[Any], wanted: Sequence[Any], gradients: Sequence[Any]) -> Any:
        (operation, at, _), xp = self._unpacked(operands), _JaxAlgebra(self.setting)
        shapes = spread(wanted[len(at) :], self.changed)
        found = operation.reverse_mode(xp, at, shapes, spread(gradients, self.forms))
        # Under vmap, a change may have a smaller batch than the point has.
        found = [
            x if x is None else xp.reduce(x, shape) for x, shape in zip(found, shapes, strict=True)
        ]
        numbers = operands[len(self.cores) :]
        return [None] * len(at) + kept(found, self.changed) + [None] * len(numbers)


class _JaxAlgebra(Algebra):
    def __init__(self, setting: Setting = None) -> None:
        """A derivative keeps its call's setting, as JAX may get to it after the context is left."""
        self._setting = setting

    def apply(self, operation: Operation, with_info: bool, arrays: Sequence[Any]) -> list[Any]:
        context, numbers = entered_context(), list[Any]()
        setting = self._setting or ((context.device, context.kernels) if context else None)
        is_traced = _any_traced(arrays)
        # In a program that is being traced, a known number is a constant and needs no transfer.
        # A derivative may be handed one that already travels as its bits.
        if operation.numbers and (_any_traced(operation) or any(map(np.ndim, operation))):
            is_traced, (operation, numbers) = True, operation.split()
            numbers = list(map(as_operand, numbers))
            numbers = numbers if operation.is_smooth_in_numbers else jax.lax.stop_gradient(numbers)
        elif is_traced:
            operation = operation.concrete()
        elif operation.numbers:
            operation, numbers = operation.concrete().split()
        call = Call.of(operation, with_info, setting)
        if not is_traced:
            return list(compute(call, *arrays, *map(as_operand, numbers)))
        present = tuple(map(bool, call.results(arrays)))
        return spread(
            bind(_Call(operation, setting, with_info, present), [*arrays, *numbers]), present
        )

    def run(self, operation: Operation, *arrays: Value) -> Sequence[Value]:
        return self.apply(operation, False, arrays)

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

    def where(self, mask: Value, x: Value, y: Value) -> Value:
        return jnp.where(mask, x, y)

    def isfinite(self, x: Value) -> Value:
        return jnp.isfinite(x)

    def product(self, a: Value, b: Value, negative: bool = False) -> Value:
        """XLA's own, which it can fuse. By default it would use TF32."""
        return jnp.matmul(-a if negative else a, b, precision=jax.lax.Precision.HIGHEST)

    def undefined(self, x: Value, cotangent: Value, reason: str) -> Value:
        """NaN where it is used. A loop passes zeros for an unused result, so this cannot raise."""
        return jnp.where(self.unused(cotangent), jnp.zeros_like(x), np.nan)


ALGEBRA = _JaxAlgebra()
