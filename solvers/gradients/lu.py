"""The derivatives of linear systems, general and triangular, and of the product that they undo."""

from __future__ import annotations

from typing import NamedTuple

from solvers.gradients.algebra import Algebra, Options, Value
from solvers.gradients.point import Point, minus, plus


def product_tangent(xp: Algebra, point: Point, da: Value, db: Value) -> list[Value]:
    a, b, _ = point.values
    first = None if da is None else xp.product(da, b, *point.options)
    return [plus(first, None if db is None else xp.product(a, db, *point.options))]


def product_cotangent(xp: Algebra, point: Point, dc: Value) -> list[Value]:
    (a, b, _), (a_shape, b_shape) = point.values, point.shapes
    return [
        a_shape and xp.contract(dc, xp.adjoint(b), a_shape, *point.options),
        b_shape and xp.contract(xp.adjoint(a), dc, b_shape, *point.options),
    ]


class System(NamedTuple):
    """op(a) x = b, or x op(a) = b. `lower` is None unless `a` is triangular."""

    lower: bool | None
    left: bool
    trans: str
    unit: bool

    @classmethod
    def of(cls, options: Options) -> System:
        """From the options of solve, or those of solve_triangular."""
        return cls(None, options[0], "N", False) if len(options) == 1 else cls(*options)

    def op(self, xp: Algebra, a: Value) -> Value:
        return a if self.trans == "N" else a.mT if self.trans == "T" else xp.adjoint(a)

    def read(self, xp: Algebra, a: Value) -> Value:
        """Zero in place of the elements that have no effect."""
        if self.lower is None:
            return a
        return a * xp.weights(a.shape[-1], self.lower, not self.unit, not self.lower, a)

    def times(self, xp: Algebra, a: Value, x: Value) -> Value:
        """The left-hand side, but for what a unit diagonal adds."""
        matrix = self.op(xp, self.read(xp, a))
        return xp.product(matrix, x) if self.left else xp.product(x, matrix)

    def solve(self, xp: Algebra, a: Value, b: Value) -> Value:
        if self.lower is None:
            return xp.run("solve", (a, b), self.left)[0]
        return xp.run("solve_triangular", (a, b), *self)[0]

    def solve_adjoint(self, xp: Algebra, a: Value, b: Value) -> Value:
        if self.lower is None:
            return self.solve(xp, xp.adjoint(a), b)
        adjoint = System(self.lower, self.left, "C" if self.trans == "N" else "N", self.unit)
        return adjoint.solve(xp, xp.conjugate(a) if self.trans == "T" else a, b)


def solve_tangent(xp: Algebra, point: Point, da: Value, db: Value) -> list[Value]:
    (a, _, x, _), system = point.values, System.of(point.options)
    return [system.solve(xp, a, minus(db, None if da is None else system.times(xp, da, x))), None]


def solve_cotangent(xp: Algebra, point: Point, dx: Value, _: None) -> list[Value]:
    (a, _, x, _), system, (a_shape, b_shape) = point.values, System.of(point.options), point.shapes
    y, da = system.solve_adjoint(xp, a, dx), None
    if a_shape:
        factors = (y, xp.adjoint(x)) if system.left else (xp.adjoint(x), y)
        da = system.read(xp, system.op(xp, xp.contract(*factors, a_shape, negative=True)))
    return [da, b_shape and xp.reduce(y, b_shape)]
