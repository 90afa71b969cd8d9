"""The derivative of a = Q R, for a whose leading min(m, n) columns are independent.

Q^H dQ is skew-Hermitian, and dR R^-1 is upper triangular with a real diagonal. That splits their
sum, Q^H da R^-1, in one way only. A wide a is a square one with more columns, Q R2, beside it.
"""

from __future__ import annotations

from solvers.gradients.algebra import Algebra, Value
from solvers.gradients.point import Point, minus, plus
from solvers.problems import QR_SIDES_ROWS


def _factors(xp: Algebra, point: Point) -> tuple[Value, Value]:
    (a, q, r), (mode, positive) = point.values, point.options
    if mode == "r":
        q, r = xp.run("qr", (a,), "reduced", positive)
    if r.shape[-2] > r.shape[-1]:
        raise NotImplementedError(
            "qr has no derivative in mode 'complete' when m > n, since the last columns of Q are "
            "not unique: use mode 'reduced'"
        )
    return q, r


def _divided(xp: Algebra, x: Value, r: Value, trans: str) -> Value:
    """x op(R)^-1."""
    return xp.run("solve_triangular", (r, x), False, False, trans, False)[0]


def _upper_half(xp: Algebra, x: Value) -> Value:
    return x * xp.weights(x.shape[-1], 0, 0.5, 1, x)


def qr_tangent(xp: Algebra, point: Point, da: Value) -> list[Value]:
    q, r = _factors(xp, point)
    k, wide = r.shape[-2], r.shape[-2] < r.shape[-1]
    square = r[..., :k] if wide else r
    b = _divided(xp, da[..., :k] if wide else da, square, "N")
    c = xp.product(xp.adjoint(q), b)
    s = _upper_half(xp, c + xp.adjoint(c))
    dq, dr = b - xp.product(q, s), xp.product(s, square)
    if wide:
        dr = xp.join(dr, xp.product(xp.adjoint(q), da[..., k:] - xp.product(dq, r[..., k:])))
    return [None if point.options[0] == "r" else dq, dr]


def qr_cotangent(xp: Algebra, point: Point, dq: Value, dr: Value) -> list[Value]:
    q, r = _factors(xp, point)
    k = r.shape[-2]
    if k == r.shape[-1]:
        return [_tall_cotangent(xp, q, r, dq, dr)]
    if dr is None:
        left = _tall_cotangent(xp, q, r[..., :k], dq, None)
        return [xp.join(left, xp.zeros((*r.shape[:-1], r.shape[-1] - k), r))]
    dq = plus(dq, xp.chain(q, r[..., k:], xp.adjoint(dr[..., k:])))
    left = _tall_cotangent(xp, q, r[..., :k], dq, dr[..., :k])
    return [xp.join(left, xp.product(q, dr[..., k:]))]


def _tall_cotangent(xp: Algebra, q: Value, r: Value, dq: Value, dr: Value) -> Value:
    operands = (q, r, q if dq is None else dq, r if dr is None else dr)
    rows = QR_SIDES_ROWS
    if rows.start <= q.shape[-2] < rows.stop and xp.may_fuse(*operands):
        (sides,) = xp.run("qr_sides", operands, dq is not None, dr is not None)
        return _divided(xp, sides, r, "C")
    through_r = None if dr is None else xp.product(dr, xp.adjoint(r))
    through_q = None if dq is None else xp.product(xp.adjoint(q), dq)
    s = _upper_half(xp, minus(through_r, through_q))
    return _divided(xp, plus(dq, xp.product(q, s + xp.adjoint(s))), r, "C")
