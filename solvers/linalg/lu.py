"""Linear systems, and their steps: the LU factorisation and triangular solves."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, Generic, Literal, NamedTuple, Self, overload

from solvers import problems
from solvers.algebra.base import Algebra
from solvers.algebra.gradients import gradients_of
from solvers.algebra.primitives import minus
from solvers.dispatch.call import REPORT, call, on_failure
from solvers.dispatch.operation import Operation, Sizes, Value, Values, Wanted
from solvers.kinds import A, Assumption, Each, Input, Trans
from solvers.layout import DType
from solvers.linalg.systems import LinearSystem, factor_gradient, is_small, side_gradient
from solvers.options import TRANS, choice, flag, is_definite, refusing_pairs


class LUResult(NamedTuple, Generic[Each]):
    lu: Each
    pivots: Each


class Solve(LinearSystem):
    problem = problems.Solve
    left: bool = True

    def transposed(self) -> Collection[str]:
        return () if self.left else ("a", "b", "x")

    def cotangent(self, xp: Algebra, at: Values, wanted: Wanted, dx: Value) -> list[Value]:
        (a_shape, b_shape), a = wanted, at["a"]
        if not (a_shape and xp.may_fuse(a, at["x"], dx) and is_small(a_shape, dx.shape)):
            return super().cotangent(xp, at, wanted, dx)
        da, db = xp.run(SolveBackward(self.left), xp.conjugate(a), at["x"], dx)
        return [da, b_shape and xp.reduce(db, b_shape)]


class SolveBackward(Operation):
    problem, is_public = problems.SolveBackward, False
    left: bool

    def transposed(self) -> Collection[str]:
        return ("a",) if self.left else ("x", "dx", "da", "db")


class DefiniteSolve(LinearSystem):
    """The derivative is along Hermitian directions."""

    problem, is_public, variant_of = problems.Posv, False, "solve"
    left: bool = True

    def transposed(self) -> Collection[str]:
        return () if self.left else ("b", "x")

    def problem_options(self, dtype: DType, size: Sizes) -> dict[str, Any]:
        return {"conjugate": not self.left and dtype.kind == "c"}

    def read(self, xp: Algebra, a: Value) -> Value:
        return xp.hermitian_part(a)

    def solve_adjoint(self, xp: Algebra, a: Value, b: Value) -> Value:
        return xp.run(self, a, b)[0]


@overload
def solve(
    a: Input[A],
    b: Input[A],
    *,
    left: bool = True,
    assume_a: Assumption = "gen",
    check: bool = True,
    return_info: Literal[False] = False,
) -> A: ...
@overload
def solve(
    a: Input[A],
    b: Input[A],
    *,
    left: bool = True,
    assume_a: Assumption = "gen",
    check: bool = True,
    return_info: Literal[True],
) -> tuple[A, A]: ...
@overload
def solve(
    a: Input[A],
    b: Input[A],
    *,
    left: bool = True,
    assume_a: Assumption = "gen",
    check: bool = True,
    return_info: bool,
) -> A | tuple[A, A]: ...
def solve(
    a: Any,
    b: Any,
    *,
    left: bool = True,
    assume_a: str = "gen",
    check: bool = True,
    return_info: bool = False,
) -> Any:
    """Solve ``a @ x = b``, by LU with partial pivoting or by Cholesky.

    Parameters
    ----------
    a : array, shape (..., n, n)
    b : array, shape (..., n, k) or (n,)
        A vector only when it is 1-D: for one vector a matrix, pass ``b[..., None]``. A matrix that
        is broadcast against many `b` is factored once.
    left : bool
        False solves ``x @ a = b``, with `b` of shape (..., k, n) or (n,).
    assume_a : {"gen", "pos"}
        "pos" is faster, for a Hermitian positive definite `a`. It reads only the lower triangle,
        and fails as `cholesky` does.
    check : bool
        Wait for the device, and raise `LinAlgError` if a matrix is singular or not finite.
        Otherwise such a matrix's result is NaN.
    return_info : bool
        Do not check, and return ``(x, info)`` with an int32 code for each matrix: 0 for success,
        k > 0 if pivot k is exactly zero, -1 for NaN or Inf, or for overflow in elimination.

    Examples
    --------
    >>> import numpy as np, solvers
    >>> solvers.solve([np.eye(2), np.ones((2, 2))], [1.0, 2.0], return_info=True)
    (array([[ 1.,  2.], [nan, nan]]), array([0, 2], dtype=int32))
    """
    policy = on_failure(check, return_info)
    kind = DefiniteSolve if is_definite(assume_a) else Solve
    x, info = call(kind(flag("left", left)), (a, b), policy)
    return (x, info) if policy == REPORT else x


def solve_grad(
    a: Input[A], b: Input[A], x: Input[A], dx: Input[A] | None, *, left: bool = True
) -> tuple[A, A]:
    """The gradients with respect to `a` and `b`, from that with respect to ``x = solve(a, b)``.

    Parameters
    ----------
    a, b, left
        As they were given to `solve`. A singular matrix gets NaN.
    x : array
    dx : array of the same shape, or None for zero

    Returns
    -------
    da, db : arrays
        Of the shapes of `a` and `b`: summed over the axes along which those were broadcast.

    Examples
    --------
    >>> import solvers
    >>> solvers.solve_grad([[2.0]], [6.0], [3.0], [1.0])
    (array([[-1.5]]), array([0.5]))
    """
    da, db = gradients_of(Solve(flag("left", left)), {"a": a, "b": b}, {"x": x}, [dx])
    return da, db


class Interchange(Operation):
    """P b, or P^T b, for the permutation P that some pivots stand for."""

    problem, is_public, linear_in = problems.Laswp, False, "b"
    undo: bool = False

    def saves(self) -> Collection[str]:
        return ["swaps"]

    def tangent(self, xp: Algebra, at: Values, db: Value) -> list[Value]:
        return [xp.run(self, at["swaps"], db)[0]]

    def cotangent(self, xp: Algebra, at: Values, wanted: Wanted, dx: Value) -> list[Value]:
        (db,) = xp.run(Interchange(not self.undo), at["swaps"], dx)
        return [wanted[0] and xp.reduce(db, wanted[0])]


def _leading(x: Value, k: int) -> Value:
    """The square of order k. PyTorch cannot batch a gradient through a slice that cuts nothing."""
    return x if x.shape[-2] == x.shape[-1] else x[..., :k, :k]


def _unpacked(xp: Algebra, lu: Value) -> tuple[Value, Value]:
    """L without its unit diagonal, and U, from a square."""
    return xp.triangle(lu, True, diagonal=False), xp.triangle(lu, False)


def _over_l(xp: Algebra, lu: Value, x: Value, trans: str = "N") -> Value:
    """op(L)^-1 x."""
    return xp.run(SolveTriangular(lower=True, trans=trans, unit=True), lu, x)[0]


def over_upper(xp: Algebra, lu: Value, x: Value, trans: str = "N") -> Value:
    """x op(U)^-1, where U is the upper triangle of `lu`."""
    return xp.run(SolveTriangular(lower=False, left=False, trans=trans), lu, x)[0]


class LuFactor(Operation):
    """The derivative of P a = L U with the pivots held still, where U has no zero on its diagonal.

    In the leading square, L^-1 P da U^-1 = L^-1 dL + dU U^-1, whose two terms are its two
    triangles. Any further rows of L, or columns of U, follow from those.
    """

    problem = problems.Getrf

    def saves(self) -> Collection[str]:
        return "lu", "pivots"

    def tangent(self, xp: Algebra, at: Values, da: Value) -> list[Value]:
        lu, k = at["lu"], at["pivots"].shape[-1]
        square, (moved,) = _leading(lu, k), xp.run(Interchange(), at["pivots"], da)
        below, upper = _unpacked(xp, square)
        f, g = _unpacked(xp, over_upper(xp, square, _over_l(xp, square, _leading(moved, k))))
        dl, du = f + xp.product(below, f), xp.product(g, upper)
        if lu.shape[-1] > k:
            return [
                xp.join(dl + du, _over_l(xp, square, moved[..., k:] - xp.product(dl, lu[..., k:])))
            ]
        if lu.shape[-2] > k:
            rest = over_upper(xp, square, moved[..., k:, :] - xp.product(lu[..., k:, :], du))
            return [xp.join((dl + du).mT, rest.mT).mT]
        return [dl + du]

    def cotangent(self, xp: Algebra, at: Values, wanted: Wanted, dlu: Value) -> list[Value]:
        lu, k = at["lu"], at["pivots"].shape[-1]
        square, dl, du = _leading(lu, k), _leading(dlu, k), _leading(dlu, k)
        if lu.shape[-1] > k:
            rest = _over_l(xp, square, dlu[..., k:], "C")
            dl = dl - xp.product(rest, xp.adjoint(lu[..., k:]))
        elif lu.shape[-2] > k:
            rest = over_upper(xp, square, dlu[..., k:, :], "C")
            du = du - xp.product(xp.adjoint(lu[..., k:, :]), rest)
        below, upper = _unpacked(xp, square)
        f = xp.triangle(dl + xp.product(xp.adjoint(below), dl), True, diagonal=False)
        g = xp.triangle(xp.product(du, xp.adjoint(upper)), False)
        moved = _over_l(xp, square, over_upper(xp, square, f + g, "C"), "C")
        if lu.shape[-1] > k:
            moved = xp.join(moved, rest)
        elif lu.shape[-2] > k:
            moved = xp.join(moved.mT, rest.mT).mT
        return xp.clear_unused([xp.run(Interchange(undo=True), at["pivots"], moved)[0]], dlu)


@overload
def lu_factor(
    a: Input[A], *, check: bool = True, return_info: Literal[False] = False
) -> LUResult[A]: ...
@overload
def lu_factor(
    a: Input[A], *, check: bool = True, return_info: Literal[True]
) -> tuple[LUResult[A], A]: ...
@overload
def lu_factor(
    a: Input[A], *, check: bool = True, return_info: bool
) -> LUResult[A] | tuple[LUResult[A], A]: ...
def lu_factor(a: Any, *, check: bool = True, return_info: bool = False) -> Any:
    """LU with partial pivoting, in LAPACK's packed form.

    Parameters
    ----------
    a : array, shape (..., m, n)
    check, return_info : bool
        As for `solve`, but an unchecked singular matrix keeps its factors.

    Returns
    -------
    lu : array, shape (..., m, n)
        U on and above the diagonal, and L, without its unit diagonal, below.
    pivots : int32 array, shape (..., min(m, n))
        Row i was swapped with row ``pivots[i]``. Rows count from 1.

    Examples
    --------
    >>> import solvers
    >>> solvers.lu_factor([[1.0, 2.0], [2.0, 2.0]])
    LUResult(lu=array([[2. , 2. ], [0.5, 1. ]]), pivots=array([2, 2], dtype=int32))
    """
    policy = on_failure(check, return_info)
    lu, pivots, info = call(LuFactor(), (a,), policy)
    return (LUResult(lu, pivots), info) if policy == REPORT else LUResult(lu, pivots)


class LuSolve(Operation):
    """The matrix is P^T L U, so it changes by P^T (dL U + L dU)."""

    problem, linear_in = problems.Getrs, "b"
    trans: str = "N"

    def saves(self) -> Collection[str]:
        return "lu", "pivots", "x"

    def tangent(self, xp: Algebra, at: Values, dlu: Value, db: Value) -> list[Value]:
        lu, pivots, x = at["lu"], at["pivots"], at["x"]
        if dlu is not None:
            (below, upper), (dl, du) = _unpacked(xp, lu), _unpacked(xp, dlu)
            if self.trans == "N":
                through_u = xp.product(du, x)
                change = xp.chain(dl, upper, x) + through_u + xp.product(below, through_u)
                db = minus(db, xp.run(Interchange(undo=True), pivots, change)[0])
            else:
                op = xp.adjoint if self.trans == "C" else lambda a: a.mT
                (x,) = xp.run(Interchange(), pivots, x)
                through_u = xp.product(op(du), x + xp.product(op(below), x))
                db = minus(db, xp.chain(op(upper), op(dl), x) + through_u)
        return [xp.run(self, lu, pivots, db)[0]]

    def cotangent(self, xp: Algebra, at: Values, wanted: Wanted, dx: Value) -> list[Value]:
        (lu_shape, b_shape), lu, pivots = wanted, at["lu"], at["pivots"]
        factors = xp.conjugate(lu) if self.trans == "T" else lu
        (y,) = xp.run(LuSolve("C" if self.trans == "N" else "N"), factors, pivots, dx)
        if not lu_shape:
            return [None, side_gradient(xp, y, dx, b_shape)]
        # The matrix's own gradient is -left right^H.
        left, right = (y, at["x"]) if self.trans == "N" else (at["x"], y)
        if self.trans == "T":
            left, right = xp.conjugate(left), xp.conjugate(right)
        (left,), (below, upper) = xp.run(Interchange(), pivots, left), _unpacked(xp, lu)
        dl = factor_gradient(xp, left, xp.product(upper, right), dx, lu_shape)
        du = factor_gradient(xp, left + xp.product(xp.adjoint(below), left), right, dx, lu_shape)
        dlu = xp.triangle(dl, True, diagonal=False) + xp.triangle(du, False)
        return [dlu, side_gradient(xp, y, dx, b_shape)]


@refusing_pairs
def lu_solve(lu: Input[A], pivots: Input[A], b: Input[A], *, trans: Trans = "N") -> A:
    """Solve ``op(a) @ x = b`` with the results of `lu_factor`.

    Parameters
    ----------
    lu : array, shape (..., n, n)
    pivots : integer array, shape (..., n)
        Counted from 1, so they lie in 1..n and the last is n. Others, such as SciPy's and JAX's,
        are a ValueError on the host, and give that matrix NaN on a GPU.
    b : array, shape (..., n, k) or (n,)
    trans : {"N", "T", "C"}
        `a`, its transpose, or its conjugate transpose.

    Examples
    --------
    >>> import solvers
    >>> solvers.lu_solve(*solvers.lu_factor([[1.0, 2.0], [2.0, 2.0]]), [5.0, 6.0])
    array([1., 2.])
    """
    return call(LuSolve(choice("trans", trans, TRANS)), (lu, pivots, b))[0]


class SolveTriangular(LinearSystem):
    problem = problems.Trsm
    lower: bool
    left: bool = True
    trans: str = "N"
    unit: bool = False

    @classmethod
    def of(cls, lower: object, left: object, trans: object, unit: object) -> Self:
        return cls(
            flag("lower", lower),
            flag("left", left),
            choice("trans", trans, TRANS),
            flag("unit", unit),
        )

    def transposed(self) -> Collection[str]:
        matrix = ["a"] if (self.trans != "N") == self.left else []
        return matrix if self.left else [*matrix, "b", "x"]

    def problem_options(self, dtype: DType, size: Sizes) -> dict[str, Any]:
        lower, conjugate = self.lower != ("a" in self.transposed()), self.trans == "C"
        return {"lower": lower, "conjugate": conjugate and dtype.kind == "c", "unit": self.unit}

    def op(self, xp: Algebra, a: Value) -> Value:
        return a if self.trans == "N" else a.mT if self.trans == "T" else xp.adjoint(a)

    def read(self, xp: Algebra, a: Value) -> Value:
        return a * xp.weights(a.shape[-1], self.lower, not self.unit, not self.lower, a)

    def solve_adjoint(self, xp: Algebra, a: Value, b: Value) -> Value:
        adjoint = SolveTriangular(
            self.lower, self.left, "C" if self.trans == "N" else "N", self.unit
        )
        return xp.run(adjoint, xp.conjugate(a) if self.trans == "T" else a, b)[0]


@overload
def solve_triangular(
    a: Input[A],
    b: Input[A],
    *,
    lower: bool,
    left: bool = True,
    trans: Trans = "N",
    unit: bool = False,
    check: bool = True,
    return_info: Literal[False] = False,
) -> A: ...
@overload
def solve_triangular(
    a: Input[A],
    b: Input[A],
    *,
    lower: bool,
    left: bool = True,
    trans: Trans = "N",
    unit: bool = False,
    check: bool = True,
    return_info: Literal[True],
) -> tuple[A, A]: ...
@overload
def solve_triangular(
    a: Input[A],
    b: Input[A],
    *,
    lower: bool,
    left: bool = True,
    trans: Trans = "N",
    unit: bool = False,
    check: bool = True,
    return_info: bool,
) -> A | tuple[A, A]: ...
def solve_triangular(
    a: Any,
    b: Any,
    *,
    lower: bool,
    left: bool = True,
    trans: str = "N",
    unit: bool = False,
    check: bool = True,
    return_info: bool = False,
) -> Any:
    """Solve ``op(a) @ x = b`` for triangular `a`.

    Parameters
    ----------
    a : array, shape (..., n, n)
    b : array, shape (..., n, k) or (n,)
    lower : bool
        The triangle of `a` that is read. The other has no effect.
    left : bool
        False solves ``x @ op(a) = b``, with `b` of shape (..., k, n) or (n,).
    trans : {"N", "T", "C"}
        `a`, its transpose, or its conjugate transpose.
    unit : bool
        Take the diagonal for ones, without reading it.
    check, return_info : bool
        As for `solve`.

    Examples
    --------
    >>> import solvers
    >>> solvers.solve_triangular([[2.0, 0.0], [1.0, 1.0]], [2.0, 3.0], lower=True)
    array([1., 2.])
    """
    policy = on_failure(check, return_info)
    x, info = call(SolveTriangular.of(lower, left, trans, unit), (a, b), policy)
    return (x, info) if policy == REPORT else x
