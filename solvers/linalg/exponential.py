"""The exponential of any square matrix."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, Literal, overload

from solvers import problems
from solvers.algebra.base import Algebra
from solvers.dispatch.call import REPORT, call, on_failure
from solvers.dispatch.operation import Operation, Value, Values, Wanted
from solvers.kinds import A, Input
from solvers.layout import broadcast


class Expm(Operation):
    """Its change along e is the upper right block of the exponential of [[a, e], [0, a]].

    That divides by no gap between eigenvalues. Its adjoint is the same map at a^H.
    """

    problem = problems.Expm
    halvings: int = 0

    def saves(self) -> Collection[str]:
        return ["a"]

    def _change(self, xp: Algebra, a: Value, e: Value) -> Value:
        n, zero = a.shape[-1], xp.zeros(broadcast(tuple(a.shape), tuple(e.shape)), a)
        a, e = a + zero, e + zero
        whole = xp.join(xp.join(a, e).mT, xp.join(zero, a).mT).mT
        return xp.run(Expm(self.halvings + 1), whole)[0][..., :n, n:]

    def tangent(self, xp: Algebra, at: Values, da: Value) -> list[Value]:
        return [self._change(xp, at["a"], da)]

    def cotangent(self, xp: Algebra, at: Values, wanted: Wanted, dx: Value) -> list[Value]:
        return xp.clear_unused([self._change(xp, xp.adjoint(at["a"]), dx)], dx)


@overload
def expm(a: Input[A], *, check: bool = True, return_info: Literal[False] = False) -> A: ...
@overload
def expm(a: Input[A], *, check: bool = True, return_info: Literal[True]) -> tuple[A, A]: ...
@overload
def expm(a: Input[A], *, check: bool = True, return_info: bool) -> A | tuple[A, A]: ...
def expm(a: Any, *, check: bool = True, return_info: bool = False) -> Any:
    """The matrix exponential. For a Hermitian matrix there is also `expmh`.

    Parameters
    ----------
    a : array, shape (..., n, n)
    check, return_info : bool
        As for `eigh`. The code is -1 for NaN or Inf, and -3 if the result overflows.

    Examples
    --------
    >>> import solvers
    >>> solvers.expm([[0.0, 3.0], [0.0, 0.0]])
    array([[1., 3.], [0., 1.]])
    """
    x, info = call(Expm(), (a,), policy := on_failure(check, return_info))
    return (x, info) if policy == REPORT else x
