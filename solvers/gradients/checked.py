"""The public gradients' checks on shapes and dtypes, around the cotangent formulas."""

from __future__ import annotations

from collections.abc import Sequence

from solvers.gradients import eigen, householder, least_squares, lu
from solvers.gradients.algebra import Algebra, Options, Value, expanded, squeezed
from solvers.gradients.point import Point
from solvers.layout import DType, Shape, real_dtype
from solvers.linalg.catalogue import outline, vector_axis
from solvers.linalg.operation import common_dtype, square_size


def _require(shape: Shape, **arrays: Value) -> None:
    for name, x in arrays.items():
        if x is not None and tuple(x.shape) != shape:
            raise ValueError(f"{name} must have shape {shape}, not {tuple(x.shape)}")


def _result_shapes(xp: Algebra, name: str, options: Options, *inputs: Value) -> list[Shape]:
    dtypes, shapes = [xp.dtype(x) for x in inputs], [tuple(x.shape) for x in inputs]
    return [each[0] for each in outline(name, options, dtypes, shapes).results if each]


def _dtype(xp: Algebra, *arrays: Value) -> DType:
    return common_dtype([xp.dtype(x) for x in arrays if x is not None])


def _as(xp: Algebra, dtype: DType, *arrays: Value) -> list[Value]:
    return [None if x is None else xp.converted(x, dtype) for x in arrays]


def _gradient(xp: Algebra, gradient: Value, of: Value) -> Value:
    dtype = _dtype(xp, of)
    if gradient is None:
        return xp.zeros(tuple(of.shape), xp.converted(of, dtype))
    return xp.converted(gradient, dtype)


def qr(xp: Algebra, a: Value, q: Value, r: Value, dq: Value, dr: Value, mode: str) -> list[Value]:
    q_shape, r_shape = _result_shapes(xp, "qr", (mode, False), a)
    if r_shape[-2] > r_shape[-1]:
        raise ValueError(
            "mode 'complete' has no gradient when m > n, since the last columns of Q are not "
            "unique: use mode 'reduced'"
        )
    _require(q_shape, q=q, dq=dq)
    _require(r_shape, r=r, dr=dr)
    q, r, dq, dr = _as(xp, _dtype(xp, a, q, r, dq, dr), q, r, dq, dr)
    if dq is None and dr is None:
        return [_gradient(xp, None, a)]
    (da,) = householder.qr_cotangent(xp, Point((None, q, r), (mode, False)), dq, dr)
    return [_gradient(xp, da, a)]


def eigh(xp: Algebra, w: Value, v: Value, dw: Value, dv: Value) -> list[Value]:
    square_size(tuple(v.shape), "v")
    _require(tuple(v.shape[:-1]), w=w, dw=dw)
    _require(tuple(v.shape), v=v, dv=dv)
    dtype = _dtype(xp, w, v, dw, dv)
    if dw is None and dv is None:
        return [_gradient(xp, None, v)]
    (w, dw), (vectors, dv) = _as(xp, real_dtype(dtype), w, dw), _as(xp, dtype, v, dv)
    (da,) = eigen.eigh_cotangent(xp, Point((None, w, vectors, None), ()), dw, dv, None)
    return [_gradient(xp, da, v)]


def system(
    xp: Algebra,
    inputs: Sequence[Value],
    x: Value,
    dx: Value,
    dresiduals: Value,
    name: str,
    options: Options,
) -> list[Value]:
    """For solve and lstsq."""
    x_shape, *others = _result_shapes(xp, name, options, *inputs)
    _require(x_shape, x=x, dx=dx)
    if dresiduals is not None:
        _require(others[0], dresiduals=dresiduals)
    dtype = _dtype(xp, *inputs, x, dx, dresiduals)
    if dx is None and dresiduals is None:
        return [_gradient(xp, None, each) for each in inputs]
    a, b, x, dx = _as(xp, dtype, *inputs, x, dx)
    axis = 0
    if len(b.shape) == 1:
        axis = vector_axis(name, options, dtype, [tuple(a.shape), tuple(b.shape)])
        b, x, dx = [None if each is None else expanded(each, axis) for each in (b, x, dx)]
    point = Point((a, b, x, None), options, (tuple(a.shape), tuple(b.shape)))
    if name == "solve":
        da, db = lu.solve_cotangent(xp, point, dx, None)
    else:
        (dresiduals,) = _as(xp, real_dtype(dtype), dresiduals)
        da, db = least_squares.lstsq_cotangent(xp, point, dx, dresiduals, None, None, None)
    if axis and db is not None:
        db = squeezed(db, axis)
    return [_gradient(xp, da, inputs[0]), _gradient(xp, db, inputs[1])]
