"""The steps that an `Algebra` itself is made of. None has an array function."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING

from solvers import problems
from solvers.dispatch.operation import Operation, Value, Values, Wanted

if TYPE_CHECKING:
    from solvers.algebra.base import Algebra


def plus(x: Value, y: Value) -> Value:
    """None stands for zero."""
    return y if x is None else x if y is None else x + y


def minus(x: Value, y: Value) -> Value:
    return x if y is None else -y if x is None else x - y


class Product(Operation):
    problem, is_public = problems.Product, False
    negative: bool = False

    def saves(self) -> Collection[str]:
        return "a", "b"

    def tangent(self, xp: Algebra, at: Values, da: Value, db: Value) -> list[Value]:
        first = None if da is None else xp.product(da, at["b"], self.negative)
        return [plus(first, None if db is None else xp.product(at["a"], db, self.negative))]

    def cotangent(self, xp: Algebra, at: Values, wanted: Wanted, dc: Value) -> list[Value]:
        a_shape, b_shape = wanted
        return [
            a_shape and xp.contract(dc, xp.adjoint(at["b"]), a_shape, self.negative),
            b_shape and xp.contract(xp.adjoint(at["a"]), dc, b_shape, self.negative),
        ]


class ClearUnused(Operation):
    problem, is_public = problems.ClearUnused, False
