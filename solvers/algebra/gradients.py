"""The public gradient functions' checks and conversions, around an operation's own formula."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from solvers.algebra.base import Algebra, expanded, squeezed
from solvers.algebra.evaluate import evaluate
from solvers.dispatch.operation import CATALOGUE, Operation, Value, Values
from solvers.dispatch.signature import signature_of
from solvers.interop.registry import transform_of
from solvers.kinds import A, Input
from solvers.layout import common_dtype


def gradients_of(
    operation: Operation,
    inputs: Mapping[str, Input[A]],
    results: Values,
    cotangents: Sequence[object],
) -> list[A]:
    """The gradient for each input, from a cotangent or None for each result but the integer ones.

    The arrays have the problem's names. A result may stand in for an input of the same shape.
    """
    given = {**inputs, **results}
    for name, x in given.items():
        if x is None:
            raise TypeError(f"{name} must be an array, not None")
        transform_of(type(x))  # Under torch.compile, this keeps the call below whole.
    return by_fields(tuple(operation), tuple(inputs), tuple(given), *given.values(), *cotangents)


def by_fields(
    fields: tuple[Any, ...], inputs: Sequence[str], names: Sequence[str], *given: object
) -> list[Any]:
    """For torch.compile, only plain values and arrays: one for each name, then the cotangents."""
    operation = CATALOGUE[fields[-1]](*fields)
    kind = operation.problem
    outputs = [name for name in kind.outputs if name not in kind.integers]

    def formula(xp: Algebra, *values: Value) -> list[Value]:
        at = dict(zip(names, values, strict=False))
        gradients = dict(zip(outputs, values[len(names) :], strict=True))
        arrays = [at[name] for name in inputs]
        dtypes, shapes = [xp.dtype(x) for x in arrays], [tuple(x.shape) for x in arrays]
        signature = signature_of(operation, dtypes, shapes, list(inputs))
        for name, result in zip(kind.outputs, signature.results(False), strict=True):
            for label, x in (name, at.get(name)), (f"d{name}", gradients.get(name)):
                if result and x is not None and tuple(x.shape) != result[0]:
                    raise ValueError(f"{label} must have shape {result[0]}, not {tuple(x.shape)}")
        dtype = common_dtype([xp.dtype(x) for x in values if x is not None])

        def prepared(name: str, x: Value) -> Value:
            x = x if x is None else xp.converted(x, kind.operands[name].dtype(dtype))
            return expanded(x, signature.vectors.get(name))

        found = [None] * len(arrays)
        if any(x is not None for x in gradients.values()):
            at = {name: prepared(name, x) for name, x in at.items()}
            wanted = [tuple(at[name].shape) for name in inputs]
            found = operation.cotangent(xp, at, wanted, *map(prepared, outputs, gradients.values()))
        return [
            _like(xp, squeezed(gradient, signature.vectors.get(name)), x)
            for name, gradient, x in zip(inputs, found, arrays, strict=True)
        ]

    return evaluate(formula, *given)


def _like(xp: Algebra, gradient: Value, x: Value) -> Value:
    dtype = common_dtype([xp.dtype(x)])
    if gradient is None:
        return xp.zeros(tuple(x.shape), xp.converted(x, dtype))
    return xp.converted(gradient, dtype)
