"""Linear systems, and LAPACK's steps toward them."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

from solvers import problems
from solvers.layout import INT32, DType, Shape
from solvers.linalg.call import REPORT, call, on_failure
from solvers.linalg.operation import (
    INFO,
    MATRIX,
    TRANSPOSED,
    VECTOR,
    Axes,
    Result,
    Signature,
    matrix_shape,
    sides,
    square_size,
)
from solvers.options import TRANS, choice, flag, triangle_options


class LUResult(NamedTuple):
    lu: Any
    pivots: Any


def solve_signature(dtype: DType, a: Shape, b: Shape, left: bool) -> Signature:
    n = square_size(a, advice=". For a rectangular system, use lstsq")
    axes, shape = sides(a, b, n, left)
    inputs = [MATRIX if left else TRANSPOSED, axes]
    return Signature(inputs, [Result(axes, shape, dtype), INFO], problems.Solve)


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
    x, info = call(solve_signature, (a, b), (flag("left", left),), policy)
    return (x, info) if policy == REPORT else x


def lu_factor_signature(dtype: DType, a: Shape) -> Signature:
    m, n = matrix_shape(a)
    results = [Result(MATRIX, (m, n), dtype), Result(VECTOR, (min(m, n),), INT32), INFO]
    return Signature([MATRIX], results, problems.Getrf)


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
    lu, pivots, info = call(lu_factor_signature, (a,), (), policy)
    return (LUResult(lu, pivots), info) if policy == REPORT else LUResult(lu, pivots)


def lu_solve_signature(dtype: DType, lu: Shape, pivots: Shape, b: Shape, trans: str) -> Signature:
    n = square_size(lu, "lu")
    if pivots[-1:] != (n,):
        raise ValueError(f"lu of shape {lu} needs {n} pivots, but their shape is {pivots}")
    axes, shape = sides(lu, b, n)
    problem = functools.partial(problems.Getrs, trans=trans)
    return Signature([MATRIX, Axes("r", pivots=True), axes], [Result(axes, shape, dtype)], problem)


def lu_solve(lu: Any, pivots: Any, b: Any, *, trans: str = "N") -> Any:
    """Solve ``op(a) @ x = b`` with the results of `lu_factor`.

    Parameters
    ----------
    lu : array, shape (..., n, n)
    pivots : integer array, shape (..., n)
        One outside 1..n is a ValueError on the host, and gives that matrix NaN on a GPU.
    b : array, shape (..., n, k) or (n,)
    trans : {"N", "T", "C"}
        `a`, its transpose, or its conjugate transpose.

    Examples
    --------
    >>> import solvers
    >>> solvers.lu_solve(*solvers.lu_factor([[1.0, 2.0], [2.0, 2.0]]), [5.0, 6.0])
    array([1., 2.])
    """
    return call(lu_solve_signature, (lu, pivots, b), (choice("trans", trans, TRANS),))[0]


def solve_triangular_signature(
    dtype: DType, a: Shape, b: Shape, lower: bool, left: bool, trans: str, unit: bool
) -> Signature:
    axes, shape = sides(a, b, square_size(a), left)
    transposed, lower, conjugate = triangle_options(dtype, lower, left, trans)
    problem = functools.partial(problems.Trsm, lower=lower, conjugate=conjugate, unit=unit)
    inputs = [TRANSPOSED if transposed else MATRIX, axes]
    return Signature(inputs, [Result(axes, shape, dtype), INFO], problem)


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
    sense = (flag("lower", lower), flag("left", left), choice("trans", trans, TRANS))
    x, info = call(solve_triangular_signature, (a, b), (*sense, flag("unit", unit)), policy)
    return (x, info) if policy == REPORT else x
