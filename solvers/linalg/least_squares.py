"""Least squares."""

from __future__ import annotations

from typing import Any, NamedTuple

from solvers import problems
from solvers.layout import INT32, DType, Layout, Shape, real_dtype
from solvers.linalg.call import REPORT, call, on_failure
from solvers.linalg.operation import (
    INFO,
    MATRIX,
    SCALAR,
    VECTOR,
    Axes,
    Result,
    Signature,
    matrix_shape,
    sides,
)
from solvers.options import SVD_DRIVERS, least_squares_options, rank_rule


class LstsqResult(NamedTuple):
    solution: Any
    residuals: Any
    rank: Any
    singular_values: Any


def lstsq_signature(
    dtype: DType, a: Shape, b: Shape, rcond: float | None, driver: str
) -> Signature:
    m, n = matrix_shape(a)
    axes, (_, *columns) = sides(a, b, m)
    real, nrhs = real_dtype(dtype), columns[0] if columns else 1
    results = [
        Result(axes, (n, *columns), dtype),
        Result(Axes("c", sided=True), (nrhs if m > n else 0,), real),
        Result(SCALAR, (), INT32),
        Result(VECTOR, (min(m, n) if driver in SVD_DRIVERS else 0,), real),
        INFO,
    ]

    def problem(*layouts: Layout) -> problems.Lstsq:
        a, b, x, residuals, rank, values, info = layouts
        optional = (residuals.transposed if residuals.size else None, rank)
        rule = rank_rule(dtype, m, n, rcond, driver)
        return problems.Lstsq(a, b, x, *optional, values if values.size else None, info, *rule)

    return Signature([MATRIX, axes], results, problem)


def lstsq(
    a: Any,
    b: Any,
    rcond: float | None = None,
    *,
    driver: str | None = None,
    check: bool = True,
    return_info: bool = False,
) -> Any:
    """The `x` of least norm among those that minimise ``|a @ x - b|``, whatever the rank.

    Parameters
    ----------
    a : array, shape (..., m, n)
    b : array, shape (..., m, k) or (m,)
    rcond : float, optional
        The rank counts the singular values above `rcond` times the largest. The default is
        ``min(eps * max(m, n), sqrt(eps))``. With it and the default driver, a tall or square matrix
        also has full rank if it passes with its columns at unit norm, so units never matter.
    driver : {None, "gelsy", "gelsd", "gelss", "gels"}
        None, or its synonym "gelsy", costs little more than QR on matrices of full rank. "gelsd"
        and "gelss" also give the singular values. "gels" assumes full rank.
    check, return_info : bool
        As for `solve`. Only "gels" fails for lack of rank, on an exact zero in the diagonal of R.

    Returns
    -------
    solution : array, shape (..., n, k) or (..., n)
    residuals : real array, shape (..., k)
        The squared norms of ``b - a @ x``, at any rank. The last dimension is 0 unless m > n.
    rank : int32 array, shape (...)
        -1 for a failed matrix.
    singular_values : real array, shape (..., min(m, n))
        Descending. The last dimension is 0 unless the driver is "gelsd" or "gelss".

    Examples
    --------
    >>> import numpy as np, solvers
    >>> fit = solvers.lstsq(np.ones((4, 4)), np.ones(4))
    >>> fit.solution, int(fit.rank)
    (array([0.25, 0.25, 0.25, 0.25]), 1)
    """
    policy = on_failure(check, return_info)
    *results, info = call(lstsq_signature, (a, b), least_squares_options(rcond, driver), policy)
    return (LstsqResult(*results), info) if policy == REPORT else LstsqResult(*results)
