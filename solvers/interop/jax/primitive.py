"""One JAX primitive, whose parameter says what it computes and how that is differentiated.

`jax.custom_jvp` would get reverse mode by transposing the forward formula, and `jax.custom_vjp` has
no forward mode. A primitive can have both of our formulas.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import jax
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from solvers.algebra.base import aligned
from solvers.interop.jax.sharding import by_shards, is_sharded, varying_with


class Step(Protocol):
    """A hashable function of batches of matrices, and then of any numbers. None stands for zero."""

    @property
    def cores(self) -> Sequence[int]:
        """For each operand but the numbers, how many axes follow its batch."""

    def trace(self, *operands: Any) -> Sequence[Any]:
        """The results, within a program that is being compiled."""

    def run(self, *operands: Any) -> Sequence[Any]:
        """The same, here and now."""

    def jvp(
        self, operands: Sequence[Any], changes: Sequence[Any]
    ) -> tuple[Sequence[Any], Sequence[Any]]:
        """The results and their changes."""

    def vjp(
        self, operands: Sequence[Any], wanted: Sequence[Any], gradients: Sequence[Any]
    ) -> Sequence[Any]:
        """The gradients, by PyTorch's convention, for the operands in which it is linear.

        Those are None in `operands`, and only they have a shape in `wanted`.
        """


_primitive = Primitive("solvers")
_primitive.multiple_results = True


def bind(step: Step, operands: Sequence[Any]) -> list[Any]:
    return list((_bind_by_shards if is_sharded(operands) else _bind)(step, *operands))


def _bind(step: Step, *operands: Any) -> list[Any]:
    return list(_primitive.bind(*(varying_with(x, operands) for x in operands), step=step))


@functools.partial(jax.jit, static_argnums=0)
def _bind_by_shards(step: Step, *operands: Any) -> list[Any]:
    """JAX differentiates through `shard_map`, so our formulas never meet a sharded type."""
    return by_shards(functools.partial(_bind, step), step.cores, operands)


def jvp_through(
    function: Callable[..., Any], operands: Sequence[Any], changes: Sequence[Any]
) -> tuple[Any, Any]:
    """`jax.jvp`, in only the operands whose change is not None."""

    def of_changed(changed: dict[int, Any]) -> Any:
        return function(*(changed.get(i, x) for i, x in enumerate(operands)))

    given = {i: change for i, change in enumerate(changes) if change is not None}
    found: tuple[Any, Any] = jax.jvp(of_changed, ({i: operands[i] for i in given},), (given,))
    return found


def _jvp(operands: Sequence[Any], changes: Sequence[Any], *, step: Step) -> tuple[Any, Any]:
    results, tangents = step.jvp(operands, [None if type(x) is ad.Zero else x for x in changes])
    pairs = zip(results, tangents, strict=True)
    return results, [
        ad.Zero(jax.typeof(x).to_tangent_aval()) if dx is None else dx for x, dx in pairs
    ]


def _transpose(gradients: Sequence[Any], *operands: Any, step: Step) -> list[Any]:
    """JAX's transpose does not conjugate, where a gradient's does."""
    gradients = [None if type(x) is ad.Zero else x.conj() for x in gradients]
    if all(x is None for x in gradients):
        return [None] * len(operands)
    wanted = [x.aval.shape if ad.is_undefined_primal(x) else None for x in operands]
    known = [x if shape is None else None for x, shape in zip(operands, wanted, strict=True)]
    return [None if x is None else x.conj() for x in step.vjp(known, wanted, gradients)]


def _vmap(
    _: object, operands: Sequence[Any], axes: Sequence[Any], *, step: Step
) -> tuple[Any, Any]:
    """The mapped axis leads the batch. An operand without it is broadcast, not copied."""
    count, pairs = len(step.cores), list(zip(operands, axes, strict=True))
    mapped = {
        i: jax.numpy.moveaxis(x, axis, 0) for i, (x, axis) in enumerate(pairs) if axis is not None
    }
    if not mapped:
        results = bind(step, operands)
    elif max(mapped) < count:
        arrays = [mapped[i] if i in mapped else x[None] for i, x in enumerate(operands[:count])]
        results = bind(step, [*aligned(arrays, step.cores), *operands[count:]])
    else:  # One call has one value of each number.
        results = jax.lax.map(
            lambda one: bind(step, [one.get(i, x) for i, x in enumerate(operands)]), mapped
        )
    return results, [0 if mapped else None] * len(results)


_primitive.def_impl(lambda *operands, step: step.run(*operands))
_primitive.def_abstract_eval(lambda *kinds, step: jax.make_jaxpr(step.trace)(*kinds).out_avals)
mlir.register_lowering(_primitive, mlir.lower_fun(lambda *operands, step: step.trace(*operands)))
ad.primitive_jvps[_primitive] = _jvp
ad.primitive_transposes[_primitive] = _transpose
batching.fancy_primitive_batchers[_primitive] = _vmap
