"""The operations that only gradients use. None has an array function of its own."""

from __future__ import annotations

import functools

from solvers import problems
from solvers.layout import INT32, DType, Layout, Shape
from solvers.linalg.operation import MATRIX, SCALAR, Result, Signature, matrix_shape
from solvers.options import rank_rule


def product_signature(dtype: DType, a: Shape, b: Shape, negative: bool) -> Signature:
    (m, inner), (rows, n) = matrix_shape(a), matrix_shape(b, "b")
    if inner != rows:
        raise ValueError(f"matrices of shapes {a} and {b} cannot be multiplied")
    problem = functools.partial(problems.Product, negative=negative)
    return Signature([MATRIX, MATRIX], [Result(MATRIX, (m, n), dtype)], problem)


def qr_sides_signature(
    dtype: DType, q: Shape, r: Shape, dq: Shape, dr: Shape, has_dq: bool, has_dr: bool
) -> Signature:
    (m, n), square = matrix_shape(q), (*q[:-2], q[-1], q[-1])
    if m not in problems.QR_SIDES_ROWS or n > m or (r, dq, dr) != (square, q, square):
        raise ValueError(f"there is no fused kernel for shapes {q}, {r}, {dq} and {dr}")
    problem = functools.partial(problems.QrSides, has_dq=has_dq, has_dr=has_dr)
    return Signature([MATRIX] * 4, [Result(MATRIX, (m, n), dtype)], problem)


def pinv_signature(dtype: DType, a: Shape, rcond: float | None, driver: str) -> Signature:
    m, n = matrix_shape(a)

    def problem(*layouts: Layout) -> problems.Pinv:
        a, p, rank = layouts
        return problems.Pinv(a, p, rank, *rank_rule(dtype, m, n, rcond, driver))

    return Signature([MATRIX], [Result(MATRIX, (n, m), dtype), Result(SCALAR, (), INT32)], problem)
