"""Linear systems, and LAPACK's steps toward them."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from solvers import problems
from solvers.algebra.base import Algebra
from solvers.algebra.gradients import gradients_of
from solvers.algebra.primitives import minus
from solvers.dispatch.call import REPORT, call, on_failure
from solvers.dispatch.operation import Operation, Sizes, Value, Values, Wanted
from solvers.layout import DType, Shape
from solvers.options import TRANS, choice, flag


class LUResult(NamedTuple):
    lu: Any
    pivots: Any


class LinearSystem(Operation, abstract=True):
    """The derivative of op(a) x = b, or of x op(a) = b, for any kind of matrix."""

    linear_in = "b"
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
            return [None, b_shape and xp.reduce(xp.clear_unused([y], dx)[0], b_shape)]
        da, db = self._gradients(xp, y, at["x"], dx, a_shape)
        return [self.read(xp, self.op(xp, da)), b_shape and xp.reduce(db, b_shape)]

    def _gradients(self, xp: Algebra, y: Value, x: Value, dx: Value, a: Shape) -> Sequence[Value]:
        *batch, rows, cols = dx.shape
        is_summed = list(a[:-2]) != batch
        if is_summed:
            unused = xp.unused(dx)
            x, y = xp.finite_where(unused, x), xp.finite_where(unused, y)
        elif xp.may_fuse(y, x, dx) and 0 < a[-1] * rows * cols <= problems.SMALL_PRODUCT:
            return xp.run(SolveGradients(self.left), y, x, dx)
        factors = (y, xp.adjoint(x)) if self.left else (xp.adjoint(x), y)
        da = xp.contract(*factors, a, negative=True)
        return [da, y] if is_summed else xp.clear_unused([da, y], dx)


class SolveGradients(Operation):
    problem, is_public = problems.SolveGradients, False
    left: bool

    def transposed(self) -> Collection[str]:
        return () if self.left else self.problem.operands


class Solve(LinearSystem):
    problem, if_not_square = problems.Solve, ". For a rectangular system, use lstsq"
    left: bool = True

    def transposed(self) -> Collection[str]:
        return () if self.left else ("a", "b", "x")


def solve(
    a: Any, b: Any, *, left: bool = True, check: bool = True, return_info: bool = False
) -> Any:
    """Solve ``a @ x = b``, by LU with partial pivoting.

    Parameters
    ----------
    a : array, shape (..., n, n)
    b : array, shape (..., n, k) or (n,)
        A vector only when it is 1-D: for one vector a matrix, pass ``b[..., None]``. A matrix that
        is broadcast against many `b` is factored once.
    left : bool
        False solves ``x @ a = b``, with `b` of shape (..., k, n) or (n,).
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
    x, info = call(Solve(flag("left", left)), (a, b), policy)
    return (x, info) if policy == REPORT else x


def solve_grad(a: Any, b: Any, x: Any, dx: Any, *, left: bool = True) -> tuple[Any, Any]:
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


class LuFactor(Operation):
    problem = problems.Getrf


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
    problem = problems.Getrs
    trans: str = "N"


def lu_solve(lu: Any, pivots: Any, b: Any, *, trans: str = "N") -> Any:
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
