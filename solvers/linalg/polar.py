"""The polar decomposition, and the rotation that is nearest to a matrix."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, Generic, Literal, NamedTuple, overload

from solvers import problems
from solvers.algebra.base import Algebra
from solvers.algebra.composite import Composite
from solvers.algebra.primitives import plus
from solvers.dispatch.call import REPORT, call, on_failure
from solvers.dispatch.operation import Fit, Sizes, Value, Values, Wanted
from solvers.kinds import A, Each, Input
from solvers.layout import DType, Layout
from solvers.linalg.determinant import Det
from solvers.linalg.eigen import Eigh
from solvers.linalg.lu import Solve
from solvers.linalg.singular import Svd
from solvers.options import choice
from solvers.problems import Problem, reads, writes


class PolarResult(NamedTuple, Generic[Each]):
    u: Each
    p: Each


class SkewLyapunov(Composite):
    """The skew-Hermitian x with p x + x p = c - c^H, for a Hermitian p.

    It divides by sums of eigenvalues and never by gaps, and its derivatives are more such
    equations. So every derivative of a polar factor is right at equal singular values.
    """

    class Lyapunov(Problem):
        p: Layout = reads("n n")
        c: Layout = reads("n n")
        x: Layout = writes("n n")

    problem, is_public = Lyapunov, False

    def steps(self, xp: Algebra, p: Value, c: Value) -> list[Value]:
        (w, v, _), n = xp.run(Eigh(), p), p.shape[-1]
        t, is_real = xp.chain(xp.adjoint(v), c, v), xp.dtype(p).kind != "c"
        # A real x has no diagonal, so one eigenvalue may be zero.
        sums = (w[..., None] + w[..., None, :]) * xp.weights(n, 1, not is_real, 1, w)
        x = (t - xp.adjoint(t)) / (sums + xp.weights(n, 0, is_real, 0, w))
        return [xp.chain(v, x, xp.adjoint(v))]

    def saves(self) -> Collection[str]:
        return "p", "x"

    def tangent(self, xp: Algebra, at: Values, dp: Value, dc: Value) -> list[Value]:
        if dp is not None:
            dc = plus(dc, xp.product(xp.hermitian_part(dp), at["x"], negative=True))
        return [xp.run(self, at["p"], dc)[0]]

    def cotangent(self, xp: Algebra, at: Values, wanted: Wanted, dx: Value) -> list[Value]:
        (p_shape, c_shape), (dc,) = wanted, xp.run(self, at["p"], dx)
        return [
            p_shape and xp.reduce(xp.hermitian_part(xp.product(dc, at["x"])), p_shape),
            c_shape and xp.reduce(dc, c_shape),
        ]


def _factor_change(xp: Algebra, a: Value, u: Value, da: Value) -> Value:
    """The change of u in a = u p. It is its own adjoint, so it serves both modes."""
    if a.shape[-2] < a.shape[-1]:
        return _factor_change(xp, a.mT, u.mT, da.mT).mT
    p, inside = xp.hermitian_part(xp.product(xp.adjoint(u), a)), xp.product(xp.adjoint(u), da)
    du = xp.product(u, xp.run(SkewLyapunov(), p, inside)[0])
    if a.shape[-2] == a.shape[-1]:
        return du
    return du + xp.run(Solve(left=False), p, da - xp.product(u, inside))[0]


class Polar(Composite):
    """p is u^H a, or a u^H on the left, so its derivative follows from that of u."""

    problem = problems.Polar
    left: bool = False

    def transposed(self) -> Collection[str]:
        return ("a", "u", "p") if self.left else ()

    def steps(self, xp: Algebra, a: Value) -> list[Value]:
        u, s, vh, _ = xp.run(Svd(full=False), a)
        p = xp.product(xp.adjoint(vh) * s[..., None, :], vh)
        return [xp.product(u, vh), xp.hermitian_part(p)]

    def saves(self) -> Collection[str]:
        return "a", "u"

    def tangent(self, xp: Algebra, at: Values, da: Value) -> list[Value]:
        du = _factor_change(xp, at["a"], at["u"], da)
        pairs = (xp.adjoint(du), at["a"]), (xp.adjoint(at["u"]), da)
        first, second = (self._ordered(xp, *pair) for pair in pairs)
        return [du, xp.hermitian_part(first + second)]

    def cotangent(
        self, xp: Algebra, at: Values, wanted: Wanted, du: Value, dp: Value
    ) -> list[Value]:
        a, u, da, turning = at["a"], at["u"], None, du
        if dp is not None:
            h = xp.hermitian_part(dp)
            da, turning = self._ordered(xp, u, h), plus(du, self._ordered(xp, a, h))
        return xp.clear_unused([plus(da, _factor_change(xp, a, u, turning))], du, dp)

    def _ordered(self, xp: Algebra, x: Value, y: Value) -> Value:
        return xp.product(y, x) if self.left else xp.product(x, y)


class NearestRotation(Composite):
    """It is a polar factor whose p may have one negative eigenvalue, and changes as one does."""

    problem = problems.NearestRotation
    if_not_square = ". For the nearest matrix with orthonormal columns, use polar"

    def fit(self, dtype: DType, size: Sizes) -> Fit:
        if dtype.kind == "c":
            raise TypeError(f"a rotation is real, but a is {dtype}: polar gives a unitary matrix")
        return Fit()

    def steps(self, xp: Algebra, a: Value) -> list[Value]:
        u, _, vh, _ = xp.run(Svd(), a)
        r = xp.product(u, vh)
        turned = r - 2 * (u[..., -1:] * vh[..., -1:, :]) if a.shape[-1] else r
        return [xp.where((xp.run(Det(), r)[0] < 0)[..., None, None], turned, r)]

    def saves(self) -> Collection[str]:
        return "a", "r"

    def tangent(self, xp: Algebra, at: Values, da: Value) -> list[Value]:
        return [_factor_change(xp, at["a"], at["r"], da)]

    def cotangent(self, xp: Algebra, at: Values, wanted: Wanted, dr: Value) -> list[Value]:
        return xp.clear_unused([_factor_change(xp, at["a"], at["r"], dr)], dr)


Side = Literal["right", "left"]


@overload
def polar(
    a: Input[A], side: Side = "right", *, check: bool = True, return_info: Literal[False] = False
) -> PolarResult[A]: ...
@overload
def polar(
    a: Input[A], side: Side = "right", *, check: bool = True, return_info: Literal[True]
) -> tuple[PolarResult[A], A]: ...
@overload
def polar(
    a: Input[A], side: Side = "right", *, check: bool = True, return_info: bool
) -> PolarResult[A] | tuple[PolarResult[A], A]: ...
def polar(a: Any, side: str = "right", *, check: bool = True, return_info: bool = False) -> Any:
    """The polar decomposition ``a = u @ p``, or ``a = p @ u``.

    `u` has the shape of `a`, and is the nearest matrix with orthonormal columns, or rows if it is
    wide. That holds whatever the rank. `p` is exactly Hermitian, and semidefinite to rounding.

    Parameters
    ----------
    a : array, shape (..., m, n)
    side : {"right", "left"}
        Where `p` stands. It is n x n on the right, and m x m on the left.
    check, return_info : bool
        As for `eigh`.

    Examples
    --------
    >>> import solvers
    >>> solvers.polar([[0.0, -3.0], [2.0, 0.0]])
    PolarResult(u=array([[ 0., -1.], [ 1.,  0.]]), p=array([[2., 0.], [0., 3.]]))
    """
    policy = on_failure(check, return_info)
    u, p, info = call(Polar(choice("side", side, ("right", "left")) == "left"), (a,), policy)
    return (PolarResult(u, p), info) if policy == REPORT else PolarResult(u, p)


@overload
def nearest_rotation(
    a: Input[A], *, check: bool = True, return_info: Literal[False] = False
) -> A: ...
@overload
def nearest_rotation(
    a: Input[A], *, check: bool = True, return_info: Literal[True]
) -> tuple[A, A]: ...
@overload
def nearest_rotation(a: Input[A], *, check: bool = True, return_info: bool) -> A | tuple[A, A]: ...
def nearest_rotation(a: Any, *, check: bool = True, return_info: bool = False) -> Any:
    """The orthogonal matrix of determinant +1 that is nearest to each real square matrix.

    For centred points in the rows of x and y, ``nearest_rotation(y.mT @ x)`` turns x onto y best,
    even if they lie in a plane. Where several rotations are equally near, it is one of them.

    Parameters
    ----------
    a : real array, shape (..., n, n)
    check, return_info : bool
        As for `eigh`.

    Examples
    --------
    >>> import solvers
    >>> solvers.nearest_rotation([[4.0, 0.0], [0.0, -1.0]])
    array([[1., 0.], [0., 1.]])
    """
    policy = on_failure(check, return_info)
    r, info = call(NearestRotation(), (a,), policy)
    return (r, info) if policy == REPORT else r
