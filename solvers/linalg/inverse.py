"""Inverses."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, Literal, overload

from solvers import problems
from solvers.algebra.base import Algebra
from solvers.dispatch.call import REPORT, call, on_failure
from solvers.dispatch.operation import Operation, Value, Values, Wanted
from solvers.kinds import A, Assumption, Input
from solvers.options import is_definite


class Inverse(Operation, abstract=True):
    """The inverse x changes by -x da x."""

    if_not_square = ". For a rectangular matrix, use pinv, or lstsq to solve a system"

    def saves(self) -> Collection[str]:
        return ["x"]

    def tangent(self, xp: Algebra, at: Values, da: Value) -> list[Value]:
        return [xp.product(xp.product(at["x"], da), at["x"], negative=True)]

    def cotangent(self, xp: Algebra, at: Values, wanted: Wanted, dx: Value) -> list[Value]:
        if (da := xp.fused_gradient(InvGradient, (at["x"], dx))) is not None:
            return [da]
        x = xp.adjoint(at["x"])
        return xp.clear_unused([xp.product(xp.product(x, dx), x, negative=True)], dx)


class InvGradient(Operation):
    problem, is_public = problems.InvGradient, False


class Inv(Inverse):
    problem = problems.Inv


class DefiniteInv(Inverse):
    """The derivative is along Hermitian directions."""

    problem, is_public, variant_of = problems.DefiniteInv, False, "inv"

    def tangent(self, xp: Algebra, at: Values, da: Value) -> list[Value]:
        return [xp.hermitian_part(super().tangent(xp, at, da)[0])]

    def cotangent(self, xp: Algebra, at: Values, wanted: Wanted, dx: Value) -> list[Value]:
        return [xp.hermitian_part(super().cotangent(xp, at, wanted, dx)[0])]


@overload
def inv(
    a: Input[A],
    *,
    assume_a: Assumption = "gen",
    check: bool = True,
    return_info: Literal[False] = False,
) -> A: ...
@overload
def inv(
    a: Input[A], *, assume_a: Assumption = "gen", check: bool = True, return_info: Literal[True]
) -> tuple[A, A]: ...
@overload
def inv(
    a: Input[A], *, assume_a: Assumption = "gen", check: bool = True, return_info: bool
) -> A | tuple[A, A]: ...
def inv(a: Any, *, assume_a: str = "gen", check: bool = True, return_info: bool = False) -> Any:
    """The inverse of each matrix. To solve a system, `solve` is faster and more accurate.

    Parameters
    ----------
    a : array, shape (..., n, n)
    assume_a : {"gen", "pos"}
        "pos" is for a Hermitian positive definite `a`. It reads only the lower triangle, and the
        result is exactly Hermitian.
    check, return_info : bool
        As for `solve`.

    Examples
    --------
    >>> import solvers
    >>> solvers.inv([[1.0, 1.0], [1.0, 3.0]])
    array([[ 1.5, -0.5],
           [-0.5,  0.5]])
    """
    policy = on_failure(check, return_info)
    x, info = call(DefiniteInv() if is_definite(assume_a) else Inv(), (a,), policy)
    return (x, info) if policy == REPORT else x
