"""The derivatives that all linear systems share, whatever their matrix and its factorisation."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from solvers import problems
from solvers.algebra.base import Algebra
from solvers.algebra.primitives import minus
from solvers.dispatch.operation import Operation, Value, Values, Wanted
from solvers.layout import Shape


class LinearSystem(Operation, abstract=True):
    """The derivative of op(a) x = b, or of x op(a) = b, for any kind of matrix."""

    linear_in, if_not_square = "b", ". For a rectangular system, use lstsq"
    if TYPE_CHECKING:

        @property
        def left(self) -> bool: ...

    def op(self, xp: Algebra, a: Value) -> Value:
        return a

    def read(self, xp: Algebra, a: Value) -> Value:
        """Zero in place of the elements that have no effect."""
        return a

    def solve_adjoint(self, xp: Algebra, a: Value, b: Value) -> Value:
        return xp.run(self, xp.adjoint(a), b)[0]

    def saves(self) -> Collection[str]:
        return "a", "x"

    def tangent(self, xp: Algebra, at: Values, da: Value, db: Value) -> list[Value]:
        if da is not None:
            factors = self.op(xp, self.read(xp, da)), at["x"]
            db = minus(db, xp.product(*(factors if self.left else factors[::-1])))
        return [xp.run(self, at["a"], db)[0]]

    def cotangent(self, xp: Algebra, at: Values, wanted: Wanted, dx: Value) -> list[Value]:
        a_shape, b_shape = wanted
        y = self.solve_adjoint(xp, at["a"], dx)
        if not a_shape:
            return [None, side_gradient(xp, y, dx, b_shape)]
        da, db = self._gradients(xp, y, at["x"], dx, a_shape)
        return [self.read(xp, self.op(xp, da)), b_shape and xp.reduce(db, b_shape)]

    def _gradients(self, xp: Algebra, y: Value, x: Value, dx: Value, a: Shape) -> Sequence[Value]:
        is_summed = a[:-2] != dx.shape[:-2]
        if is_summed:
            unused = xp.unused(dx)
            x, y = xp.finite_where(unused, x), xp.finite_where(unused, y)
        elif xp.may_fuse(y, x, dx) and is_small(a, dx.shape):
            return xp.run(SolveGradients(self.left), y, x, dx)
        factors = (y, xp.adjoint(x)) if self.left else (xp.adjoint(x), y)
        da = xp.contract(*factors, a, negative=True)
        return [da, y] if is_summed else xp.clear_unused([da, y], dx)


class SolveGradients(Operation):
    problem, is_public = problems.SolveGradients, False
    left: bool

    def transposed(self) -> Collection[str]:
        return () if self.left else self.problem.operands


def is_small(a: Shape, dx: Shape) -> bool:
    """Whether each matrix has its own right-hand sides, and one kernel takes their product."""
    *batch, rows, cols = dx
    return list(a[:-2]) == batch and 0 < a[-1] * rows * cols <= problems.SMALL_PRODUCT


def factor_gradient(xp: Algebra, left: Value, right: Value, dx: Value, shape: Shape) -> Value:
    """-left right^H, summed to `shape`. A matrix adds zero if its dx is zero, even if it failed."""
    if not (xp.is_known_finite(left) and xp.is_known_finite(right)):
        unused = xp.unused(dx)
        left, right = xp.finite_where(unused, left), xp.finite_where(unused, right)
    return xp.contract(left, xp.adjoint(right), shape, negative=True)


def side_gradient(xp: Algebra, y: Value, dx: Value, shape: Shape | None) -> Value:
    """That of b, from the solution y of the adjoint system."""
    return shape and xp.reduce(xp.clear_unused([y], dx)[0], shape)
