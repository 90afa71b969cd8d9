"""The derivative of x = P b, where P is the pseudo-inverse of a and the rank is held constant:

    dP = -P da P + P P^H da^H (I - a P) + (I - P a) da^H P^H P

The second term vanishes at full row rank and the third at full column rank. There they are masked,
as their rounding errors would swamp the gradient of a matrix whose columns differ in scale.
"""

from __future__ import annotations

import math

from solvers.gradients.algebra import Algebra, Value
from solvers.gradients.point import Point, minus, plus


def _pinv_change(xp: Algebra, a: Value, p: Value, rank: Value, da: Value) -> Value:
    (m, n), ph, dah = a.shape[-2:], xp.adjoint(p), xp.adjoint(da)
    rows = xp.chain(xp.if_below(rank, m, p), ph, dah)
    columns = xp.chain(dah, ph, xp.if_below(rank, n, p))
    rows, columns = rows - xp.chain(rows, a, p), columns - xp.chain(p, a, columns)
    return rows + columns - xp.chain(p, da, p)


def pinv_tangent(xp: Algebra, point: Point, da: Value) -> list[Value]:
    a, p, rank = point.values
    return [_pinv_change(xp, a, p, rank, da), None]


def pinv_cotangent(xp: Algebra, point: Point, dp: Value, _: None) -> list[Value]:
    a, p, rank = point.values
    return [xp.adjoint(_pinv_change(xp, a, p, rank, xp.adjoint(dp)))]


def lstsq_tangent(xp: Algebra, point: Point, da: Value, db: Value) -> list[Value]:
    a, b, x, _, _, values, _ = point.values
    (m, n), (p, rank) = a.shape[-2:], xp.run("pinv", (a,), *point.options)
    r = xp.if_below(rank, m, b - xp.product(a, x))
    change = minus(db, None if da is None else xp.product(da, x))
    dresiduals = 2 * xp.real(xp.conjugate(r) * change).sum(-2) if m > n else None
    if da is None:
        return [xp.product(p, change), dresiduals, None, None, None]
    ph, dah = xp.adjoint(p), xp.adjoint(da)
    free = xp.chain(dah, ph, xp.if_below(rank, n, x))
    dx = xp.product(p, change + xp.chain(ph, dah, r) - xp.product(a, free)) + free
    # Forward mode cannot know whether the singular values will be used, so it cannot refuse them.
    dvalues = xp.real(da).sum(-1).sum(-1)[..., None] * (values * math.nan)
    return [dx, dresiduals, None, dvalues if values.shape[-1] else None, None]


def lstsq_cotangent(xp: Algebra, point: Point, *gradients: Value) -> list[Value]:
    dx, dresiduals, _, dvalues, _ = gradients
    if dvalues is not None and dvalues.shape[-1]:
        raise NotImplementedError("lstsq's singular values have no gradient: detach them")
    (a, b, x, *_), (a_shape, b_shape) = point.values, point.shapes
    m, n = a.shape[-2:]
    dresiduals = dresiduals if m > n else None
    if dx is None and dresiduals is None:
        return [None, None]
    r, y = b - xp.product(a, x), None
    if dx is not None:
        p, rank = xp.run("pinv", (a,), *point.options)
        y = xp.product(xp.adjoint(p), dx)
    db = plus(y, None if dresiduals is None else (r + r) * dresiduals[..., None, :])
    da: Value = a_shape and xp.contract(db, xp.adjoint(x), a_shape, negative=True)
    if a_shape and dx is not None:
        da = da + xp.contract(r, xp.adjoint(xp.product(p, xp.if_below(rank, m, y))), a_shape)
        weights = xp.product(xp.adjoint(p), xp.if_below(rank, n, x))
        da = da + xp.contract(weights, xp.adjoint(dx - xp.product(xp.adjoint(a), y)), a_shape)
    return [da, b_shape and xp.reduce(db, b_shape)]
