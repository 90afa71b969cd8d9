"""The two operations that only gradients use. Neither has an array function of its own."""

from __future__ import annotations

from solvers import problems
from solvers.layout import INT32, DType, Layout, Shape
from solvers.linalg.operation import MATRIX, SCALAR, Result, Signature, matrix_shape
from solvers.options import rank_rule


def _product(dtype: DType, a: Shape, b: Shape) -> Signature:
    (m, inner), (rows, n) = matrix_shape(a), matrix_shape(b, "b")
    if inner != rows:
        raise ValueError(f"matrices of shapes {a} and {b} cannot be multiplied")
    return Signature([MATRIX, MATRIX], [Result(MATRIX, (m, n), dtype)], problems.Product)


def _pinv(dtype: DType, a: Shape, rcond: float | None, driver: str) -> Signature:
    m, n = matrix_shape(a)

    def problem(*layouts: Layout) -> problems.Pinv:
        a, p, rank = layouts
        return problems.Pinv(a, p, rank, *rank_rule(dtype, m, n, rcond, driver))

    return Signature([MATRIX], [Result(MATRIX, (n, m), dtype), Result(SCALAR, (), INT32)], problem)
