"""Determinants."""

from __future__ import annotations

from collections.abc import Collection
from typing import Generic, NamedTuple

from solvers import problems
from solvers.algebra.base import Algebra
from solvers.algebra.primitives import plus
from solvers.dispatch.call import call
from solvers.dispatch.operation import Fit, Operation, Sizes, Value, Values, Wanted
from solvers.kinds import A, Assumption, Each, Input
from solvers.layout import DType
from solvers.linalg.inverse import DefiniteInv, Inv, Inverse
from solvers.options import is_definite


class SlogdetResult(NamedTuple, Generic[Each]):
    sign: Each
    logabsdet: Each


def _trace_of_product(x: Value, y: Value) -> Value:
    return (x.mT * y).sum(-1).sum(-1)


def _imaginary_part(xp: Algebra, z: Value) -> Value:
    """i Im(z)."""
    return (z - xp.conjugate(z)) * 0.5


def _weighted(xp: Algebra, weights: Value, x: Value) -> list[Value]:
    """x^H times a number for each matrix. A matrix with a weight of zero gets zero."""
    weights = weights[..., None, None]
    return xp.clear_unused([weights * xp.adjoint(x)], weights)


class Adjugate(Operation):
    """The derivative is that of det(a) a^-1, so it is NaN for a singular matrix."""

    problem, is_public = problems.Adjugate, False

    def saves(self) -> Collection[str]:
        return "a", "x"

    def tangent(self, xp: Algebra, at: Values, da: Value) -> list[Value]:
        x, (inverse, _) = at["x"], xp.run(Inv(), at["a"])
        return [_trace_of_product(inverse, da)[..., None, None] * x - xp.chain(inverse, da, x)]

    def cotangent(self, xp: Algebra, at: Values, wanted: Wanted, dx: Value) -> list[Value]:
        x, inverse = xp.adjoint(at["x"]), xp.adjoint(xp.run(Inv(), at["a"])[0])
        da = _trace_of_product(x, dx)[..., None, None] * inverse - xp.chain(inverse, dx, x)
        return xp.clear_unused([da], dx)


class Det(Operation):
    """It changes by the trace of adj(a) da, which holds for a singular matrix too."""

    problem = problems.Det

    def fit(self, dtype: DType, size: Sizes) -> Fit:
        return Fit(omitted=["logabsdet"])

    def saves(self) -> Collection[str]:
        return ["a"]

    def tangent(self, xp: Algebra, at: Values, da: Value) -> list[Value]:
        return [_trace_of_product(xp.run(Adjugate(), at["a"])[0], da), None]

    def cotangent(
        self, xp: Algebra, at: Values, wanted: Wanted, ddet: Value, dlog: Value
    ) -> list[Value]:
        return _weighted(xp, ddet, xp.run(Adjugate(), at["a"])[0])


def det(a: Input[A]) -> A:
    """The determinant of each matrix, by LU with partial pivoting.

    It never raises for a value: a singular matrix gives 0, and one with NaN or Inf gives NaN. It
    overflows or underflows only if the result does, and then `slogdet` still has the answer.

    Parameters
    ----------
    a : array, shape (..., n, n)

    Examples
    --------
    >>> import solvers
    >>> solvers.det([[[1.0, 2.0], [2.0, 1.0]], [[1.0, 2.0], [2.0, 4.0]]])
    array([-3.,  0.])
    """
    return call(Det(), (a,))[0]


class LogDeterminant(Operation, abstract=True):
    """The complex logarithm of the determinant changes by the trace of a^-1 da."""

    def inverse(self) -> Inverse:
        return Inv()

    def saves(self) -> Collection[str]:
        return "a", "det"

    def _has_phase(self, xp: Algebra, at: Values) -> bool:
        return xp.dtype(at["a"]).kind == "c" and not self.variant_of

    def tangent(self, xp: Algebra, at: Values, da: Value) -> list[Value]:
        trace = _trace_of_product(xp.run(self.inverse(), at["a"])[0], da)
        turn = at["det"] * _imaginary_part(xp, trace) if self._has_phase(xp, at) else None
        return [turn, xp.real(trace)]

    def cotangent(
        self, xp: Algebra, at: Values, wanted: Wanted, dsign: Value, dlog: Value
    ) -> list[Value]:
        weights = dlog if dlog is None else xp.converted(dlog, xp.dtype(at["a"]))
        if dsign is not None and self._has_phase(xp, at):
            sign = xp.finite_where(dsign == 0, at["det"])
            weights = plus(weights, _imaginary_part(xp, xp.conjugate(sign) * dsign))
        if weights is None:
            return [xp.zeros((*dsign.shape, *at["a"].shape[-2:]), at["a"])]
        return _weighted(xp, weights, xp.run(self.inverse(), at["a"])[0])


class Slogdet(LogDeterminant):
    problem = problems.Det


class DefiniteSlogdet(LogDeterminant):
    """The derivative is along Hermitian directions."""

    problem, is_public, variant_of = problems.DefiniteDet, False, "slogdet"

    def inverse(self) -> Inverse:
        return DefiniteInv()


def slogdet(a: Input[A], *, assume_a: Assumption = "gen") -> SlogdetResult[A]:
    """The sign of each determinant, and the natural logarithm of its modulus.

    It never raises for a value: a singular matrix gives 0 and -inf, and one with NaN or Inf gives
    NaN for both.

    Parameters
    ----------
    a : array, shape (..., n, n)
    assume_a : {"gen", "pos"}
        "pos" is faster, for a Hermitian positive definite `a`. It reads only the lower triangle.
        A matrix that is not positive definite, even a singular one, then gives NaN for both.

    Returns
    -------
    sign : array, shape (...)
        Of the dtype of `a`. A complex sign has modulus 1.
    logabsdet : real array, shape (...)

    Examples
    --------
    >>> import solvers
    >>> sign, logabsdet = solvers.slogdet([[0.0, 1e200], [1e200, 0.0]])
    >>> float(sign), round(float(logabsdet), 3)
    (-1.0, 921.034)
    """
    return SlogdetResult(*call(DefiniteSlogdet() if is_definite(assume_a) else Slogdet(), (a,)))
