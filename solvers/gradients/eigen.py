"""The derivative of a = V diag(w) V^H, along Hermitian directions.

With T = V^H da V, the eigenvalues move by diag(T), and vector j turns toward vector i by
T[i, j] / (w[j] - w[i]). Each vector's phase is held still.
"""

from __future__ import annotations

from solvers.gradients.algebra import Algebra, Value
from solvers.gradients.point import Point, plus


def _half_reciprocal_gaps(xp: Algebra, w: Value) -> Value:
    """Zero on the diagonal. The half is that of taking a Hermitian or a skew part."""
    n = w.shape[-1]
    gaps = w[..., None, :] - w[..., None] + xp.weights(n, 0, 1, 0, w)
    return xp.weights(n, 0.5, 0, 0.5, w) / gaps


def _system(xp: Algebra, point: Point) -> tuple[Value, Value]:
    a, w, v, _ = point.values
    if v is None:
        w, v, _ = xp.run("eigh", (a,), *point.options)
    return w, v


def eigh_tangent(xp: Algebra, point: Point, da: Value) -> list[Value]:
    w, v = _system(xp, point)
    moved = xp.product(da, v)
    dw = xp.real(xp.conjugate(v) * moved).sum(-2)
    if point.values[2] is None:
        return [dw, None, None]
    t = xp.product(xp.adjoint(v), moved)
    return [dw, xp.product(v, (t + xp.adjoint(t)) * _half_reciprocal_gaps(xp, w)), None]


def eigh_cotangent(xp: Algebra, point: Point, dw: Value, dv: Value, _: None) -> list[Value]:
    w, v = _system(xp, point)
    stretch = None if dw is None else v * dw[..., None, :]
    turn = None
    if dv is not None:
        t = xp.product(xp.adjoint(v), dv)
        turn = xp.product(v, (t - xp.adjoint(t)) * _half_reciprocal_gaps(xp, w))
    return [xp.product(plus(stretch, turn), xp.adjoint(v))]
