"""The eigenproblem of any square matrix."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, Generic, Literal, NamedTuple, overload

from solvers import problems
from solvers.algebra.base import Algebra
from solvers.algebra.primitives import plus
from solvers.dispatch.call import REPORT, call, on_failure
from solvers.dispatch.operation import Operation, Value, Values, Wanted
from solvers.kinds import A, Each, Input
from solvers.linalg.eigen import VectorsForDerivative, ignored_pairs, zero_columns
from solvers.linalg.lu import Solve


class EigResult(NamedTuple, Generic[Each]):
    eigenvalues: Each
    eigenvectors: Each


class Eig(Operation):
    """The derivative is that of a V = V diag(w).

    With T = V^-1 da V, the eigenvalues move by diag(T), and vector j gains vector i times
    T[i, j] / (w[j] - w[i]). What that adds along vector j itself is taken off again, which holds
    its length and its phase still.
    """

    problem = problems.Eig

    def saves(self) -> Collection[str]:
        return "a", "w", "v"

    def tangent(self, xp: Algebra, at: Values, da: Value) -> list[Value]:
        w, v = at["w"], at["v"]
        t = xp.run(Solve(), v, xp.product(xp.converted(da, xp.dtype(v)), v))[0]
        dv = _orthogonal_to(xp, v, xp.product(v, t * _reciprocal_gaps(xp, w)))
        return [(t * _weights(xp, 0, 1, w)).sum(-2), dv]

    def cotangent(
        self, xp: Algebra, at: Values, wanted: Wanted, dw: Value, dv: Value
    ) -> list[Value]:
        w, v = at["w"], at["v"]
        inner = None if dw is None else dw[..., None] * _weights(xp, 0, 1, w)
        if dv is not None:
            ignored = ignored_pairs(dw, zero_columns(dv))
            factors = xp.finite_where(ignored, xp.conjugate(_reciprocal_gaps(xp, w)))
            inner = plus(inner, xp.product(xp.adjoint(v), _orthogonal_to(xp, v, dv)) * factors)
        da = xp.run(Solve(), xp.adjoint(v), xp.product(inner, xp.adjoint(v)))[0]
        (da,) = xp.clear_unused([da], dv, None if dw is None else dw[..., None])
        return [xp.converted(da, xp.dtype(at["a"]))]


class Eigvals(Eig, VectorsForDerivative):
    has_vectors: bool = False


def _weights(xp: Algebra, off: float, on: float, w: Value) -> Value:
    return xp.converted(xp.weights(w.shape[-1], off, on, off, w), xp.dtype(w))


def _reciprocal_gaps(xp: Algebra, w: Value) -> Value:
    """Zero on the diagonal."""
    return _weights(xp, 1, 0, w) / (w[..., None, :] - w[..., None] + _weights(xp, 0, 1, w))


def _orthogonal_to(xp: Algebra, v: Value, x: Value) -> Value:
    """Each column without its part along the same column of v."""
    return x - v * (xp.conjugate(v) * x).sum(-2)[..., None, :]


@overload
def eig(
    a: Input[A], *, check: bool = True, return_info: Literal[False] = False
) -> EigResult[A]: ...
@overload
def eig(
    a: Input[A], *, check: bool = True, return_info: Literal[True]
) -> tuple[EigResult[A], A]: ...
@overload
def eig(
    a: Input[A], *, check: bool = True, return_info: bool
) -> EigResult[A] | tuple[EigResult[A], A]: ...
def eig(a: Any, *, check: bool = True, return_info: bool = False) -> Any:
    """The eigenvalues and right eigenvectors of square matrices. Both are always complex.

    Parameters
    ----------
    a : array, shape (..., n, n)
        On a GPU, n is at most 512.
    check, return_info : bool
        As for `eigh`.

    Returns
    -------
    eigenvalues : complex array, shape (..., n)
        In no set order. A real matrix's real eigenvalues have no imaginary part, and its others
        come in adjacent, exactly conjugate pairs, with the positive imaginary part first.
    eigenvectors : complex array, shape (..., n, n)
        Columns of unit length, free in phase. A defective matrix's are nearly dependent.

    Examples
    --------
    >>> import solvers
    >>> w, v = solvers.eig([[1.0, -2.0], [2.0, 1.0]])
    >>> w, abs(v[0]).round(3)
    (array([1.+2.j, 1.-2.j]), array([0.707, 0.707]))
    """
    w, v, info = call(Eig(), (a,), policy := on_failure(check, return_info))
    return (EigResult(w, v), info) if policy == REPORT else EigResult(w, v)


@overload
def eigvals(a: Input[A], *, check: bool = True, return_info: Literal[False] = False) -> A: ...
@overload
def eigvals(a: Input[A], *, check: bool = True, return_info: Literal[True]) -> tuple[A, A]: ...
@overload
def eigvals(a: Input[A], *, check: bool = True, return_info: bool) -> A | tuple[A, A]: ...
def eigvals(a: Any, *, check: bool = True, return_info: bool = False) -> Any:
    """The eigenvalues alone. The parameters are those of `eig`.

    Examples
    --------
    >>> import solvers
    >>> solvers.eigvals([[0.0, -6.0], [1.0, 5.0]]).round(6)  # the roots of x^2 - 5x + 6
    array([2.+0.j, 3.+0.j])
    """
    w, _, info = call(Eigvals(), (a,), policy := on_failure(check, return_info))
    return (w, info) if policy == REPORT else w
