"""The Cholesky factorisation, and solving with it."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, Literal, overload

from solvers import problems
from solvers.algebra.base import Algebra
from solvers.algebra.primitives import minus
from solvers.dispatch.call import REPORT, call, on_failure
from solvers.dispatch.operation import Operation, Sizes, Value, Values, Wanted
from solvers.kinds import A, Input
from solvers.layout import DType
from solvers.linalg.lu import SolveTriangular
from solvers.linalg.systems import factor_gradient, side_gradient
from solvers.options import flag


class Cholesky(Operation):
    """The derivative is that of a = L L^H, along Hermitian directions.

    L^-1 da L^-H is the sum of the lower triangular L^-1 dL and its adjoint.

    The upper factor of a is the transpose of the lower factor of a's transpose.
    """

    problem = problems.Potrf
    lower: bool = True
    clear: bool = True

    def transposed(self) -> Collection[str]:
        return () if self.lower else ("a", "c")

    def saves(self) -> Collection[str]:
        return ["c"]

    def tangent(self, xp: Algebra, at: Values, da: Value) -> list[Value]:
        c = _as_lower(xp, at["c"], self.lower)
        inner = _between(xp, c, xp.hermitian_part(da), "N", "C")
        return [_as_lower(xp, xp.product(c, _lower_half(xp, inner)), self.lower)]

    def cotangent(self, xp: Algebra, at: Values, wanted: Wanted, dc: Value) -> list[Value]:
        if (da := xp.fused_gradient(CholeskyGradient, (at["c"], dc), lower=self.lower)) is not None:
            return [da]
        c = _as_lower(xp, at["c"], self.lower)
        inner = _lower_half(xp, xp.product(xp.adjoint(c), _as_lower(xp, dc, self.lower)))
        return xp.clear_unused([xp.hermitian_part(_between(xp, c, inner, "C", "N"))], dc)


class CholeskyGradient(Operation):
    problem, is_public = problems.CholeskyGradient, False
    lower: bool

    def transposed(self) -> Collection[str]:
        return () if self.lower else self.problem.operands


def _as_lower(xp: Algebra, c: Value, lower: bool) -> Value:
    return c if lower else xp.adjoint(c)


def _lower_half(xp: Algebra, x: Value) -> Value:
    return x * xp.weights(x.shape[-1], 1, 0.5, 0, x)


def _between(xp: Algebra, c: Value, x: Value, left: str, right: str) -> Value:
    """left(c)^-1 x right(c)^-1."""
    x = xp.run(SolveTriangular(lower=True, trans=left), c, x)[0]
    return xp.run(SolveTriangular(lower=True, left=False, trans=right), c, x)[0]


@overload
def cholesky(
    a: Input[A], *, upper: bool = False, check: bool = True, return_info: Literal[False] = False
) -> A: ...
@overload
def cholesky(
    a: Input[A], *, upper: bool = False, check: bool = True, return_info: Literal[True]
) -> tuple[A, A]: ...
@overload
def cholesky(
    a: Input[A], *, upper: bool = False, check: bool = True, return_info: bool
) -> A | tuple[A, A]: ...
def cholesky(a: Any, *, upper: bool = False, check: bool = True, return_info: bool = False) -> Any:
    """The lower triangular `c` with a positive diagonal for which ``a = c @ c.conj().mT``.

    Parameters
    ----------
    a : array, shape (..., n, n)
        Hermitian and positive definite. Only the triangle that is returned is read, and of the
        diagonal only the real part.
    upper : bool
        Return the upper triangular `c` for which ``a = c.conj().mT @ c``.
    check : bool
        Wait for the device, and raise `LinAlgError` if a matrix is not positive definite or not
        finite. Otherwise such a matrix's result is NaN.
    return_info : bool
        Do not check, and return ``(c, info)`` with an int32 code for each matrix: 0 for success,
        k > 0 if leading minor k is the first that is not positive, -1 for NaN or Inf.

    Examples
    --------
    >>> import solvers
    >>> solvers.cholesky([[4.0, 2.0], [2.0, 10.0]])
    array([[2., 0.],
           [1., 3.]])
    """
    policy = on_failure(check, return_info)
    c, info = call(Cholesky(not flag("upper", upper)), (a,), policy)
    return (c, info) if policy == REPORT else c


class ChoSolve(Operation):
    """The matrix is L L^H, so it changes by dL L^H + L dL^H."""

    problem, linear_in = problems.Potrs, "b"
    lower: bool = True

    def transposed(self) -> Collection[str]:
        return () if self.lower else ["c"]

    def problem_options(self, dtype: DType, size: Sizes) -> dict[str, Any]:
        return {"conjugate": not self.lower and dtype.kind == "c"}

    def saves(self) -> Collection[str]:
        return "c", "x"

    def _read(self, xp: Algebra, c: Value) -> Value:
        return _as_lower(xp, xp.triangle(c, self.lower), self.lower)

    def tangent(self, xp: Algebra, at: Values, dc: Value, db: Value) -> list[Value]:
        if dc is not None:
            c, dc, x = self._read(xp, at["c"]), self._read(xp, dc), at["x"]
            db = minus(db, xp.chain(dc, xp.adjoint(c), x) + xp.chain(c, xp.adjoint(dc), x))
        return [xp.run(self, at["c"], db)[0]]

    def cotangent(self, xp: Algebra, at: Values, wanted: Wanted, dx: Value) -> list[Value]:
        (c_shape, b_shape), (y,) = wanted, xp.run(self, at["c"], dx)
        if not c_shape:
            return [None, side_gradient(xp, y, dx, b_shape)]
        right = xp.product(xp.adjoint(self._read(xp, at["c"])), xp.join(at["x"], y))
        dc = xp.triangle(factor_gradient(xp, xp.join(y, at["x"]), right, dx, c_shape), True)
        return [_as_lower(xp, dc, self.lower), side_gradient(xp, y, dx, b_shape)]


def cho_solve(c: Input[A], b: Input[A], *, lower: bool = True) -> A:
    """Solve ``a @ x = b`` with the result of `cholesky`.

    Nothing is checked: the NaN factor of a failed matrix gives NaN, and a zero on the diagonal
    gives Inf or NaN.

    Parameters
    ----------
    c : array, shape (..., n, n)
    b : array, shape (..., n, k) or (n,)
    lower : bool
        The triangle of `c` that is read. False is for the result of ``cholesky(a, upper=True)``.

    Examples
    --------
    >>> import solvers
    >>> solvers.cho_solve(solvers.cholesky([[4.0, 2.0], [2.0, 5.0]]), [8.0, 12.0])
    array([1., 2.])
    """
    if isinstance(c, tuple) and len(c) == 2 and isinstance(c[1], bool):
        raise TypeError("for SciPy's cho_solve((c, lower), b), write cho_solve(c, b, lower=lower)")
    return call(ChoSolve(flag("lower", lower)), (c, b))[0]
