"""The singular value decomposition."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, Generic, Literal, NamedTuple, overload

from solvers import problems
from solvers.algebra.base import Algebra
from solvers.algebra.primitives import minus, plus
from solvers.dispatch.call import REPORT, call, on_failure
from solvers.dispatch.operation import Fit, Operation, Sizes, Value, Values, Wanted
from solvers.errors import LinAlgError
from solvers.kinds import A, Each, Input
from solvers.layout import DType
from solvers.linalg.eigen import half_reciprocal_gaps, ignored_pairs, zero_columns
from solvers.options import flag


class SVDResult(NamedTuple, Generic[Each]):
    U: Each
    S: Each
    Vh: Each


def require_square(size: Sizes, option: str) -> None:
    if (m := size["m"]) != (n := size["n"]):
        raise LinAlgError(f"{option} needs square matrices, but they are {m} x {n}: leave it out")


class Svd(Operation):
    """The derivative is that of a = U diag(s) V^H.

    With T = U^H da V, the values move by Re diag(T). U and V turn together by the Hermitian part
    of T over the gaps between the values, and against each other by its skew part over their sums.
    Further columns of a full U or V turn only as they must to stay orthogonal to the first ones.
    """

    problem = problems.Svd
    full: bool = True
    hermitian: bool = False

    def fit(self, dtype: DType, size: Sizes) -> Fit:
        if self.hermitian:
            require_square(size, "hermitian=True")
        return Fit({"p": size["m" if self.full else "k"], "q": size["n" if self.full else "k"]})

    def saves(self) -> Collection[str]:
        return "u", "s", "vh"

    def tangent(self, xp: Algebra, at: Values, da: Value) -> list[Value]:
        s, (u, more_u), (v, more_v) = at["s"], *_split_sides(xp, at["s"], at["u"], at["vh"])
        moved = xp.product(da, v)
        t = xp.product(xp.adjoint(u), moved)
        together = (t + xp.adjoint(t)) * half_reciprocal_gaps(xp, s)
        against = (t - xp.adjoint(t)) * _half_reciprocal_sums(xp, s, t)
        du, dv = xp.product(u, together + against), xp.product(v, together - against)
        if u.shape[-2] > v.shape[-2]:
            du = _with_outward_turn(xp, u, more_u, du, moved - xp.product(u, t), s)
        elif v.shape[-2] > u.shape[-2]:
            outside = xp.product(xp.adjoint(da), u) - xp.product(v, xp.adjoint(t))
            dv = _with_outward_turn(xp, v, more_v, dv, outside, s)
        return [du, xp.real(xp.conjugate(u) * moved).sum(-2), xp.adjoint(dv)]

    def cotangent(
        self, xp: Algebra, at: Values, wanted: Wanted, du: Value, ds: Value, dvh: Value
    ) -> list[Value]:
        if (da := _by_one_kernel(xp, at["u"], at["s"], at["vh"], du, ds, dvh)) is not None:
            return [xp.hermitian_part(da) if self.hermitian else da]
        s, (u, more_u), (v, more_v) = at["s"], *_split_sides(xp, at["s"], at["u"], at["vh"])
        (gu, more_gu), (gv, more_gv) = _split_sides(xp, s, du, dvh)
        left = None if ds is None else u * ds[..., None, :]
        if gu is not None or gv is not None:
            left = plus(left, xp.product(u, _turns(xp, s, ds, (u, gu), (v, gv))))
        if gu is not None and u.shape[-2] > v.shape[-2]:
            left = left + _outward(xp, s, u, more_u, gu, more_gu)
        da = xp.product(left, xp.adjoint(v))
        if gv is not None and v.shape[-2] > u.shape[-2]:
            da = da + xp.product(u, xp.adjoint(_outward(xp, s, v, more_v, gv, more_gv)))
        da = xp.hermitian_part(da) if self.hermitian else da
        if xp.is_known_finite(da):  # This is `clear_unused`, which takes only two cotangents.
            return [da]
        return [xp.finite_where(xp.unused(du, None if ds is None else ds[..., None], dvh), da)]


class Svdvals(Svd):
    """Its derivative computes the vectors."""

    def fit(self, dtype: DType, size: Sizes) -> Fit:
        return super().fit(dtype, size)._replace(omitted=["u", "vh"])

    def saves(self) -> Collection[str]:
        return ["a"]

    def tangent(self, xp: Algebra, at: Values, da: Value) -> list[Value]:
        u, _, vh, _ = xp.run(Svd(False, self.hermitian), at["a"])
        return [None, xp.real(xp.conjugate(u) * xp.product(da, xp.adjoint(vh))).sum(-2), None]

    def cotangent(
        self, xp: Algebra, at: Values, wanted: Wanted, du: Value, ds: Value, dvh: Value
    ) -> list[Value]:
        u, s, vh, _ = xp.run(thin := Svd(False, self.hermitian), at["a"])
        return thin.cotangent(xp, {"u": u, "s": s, "vh": vh}, wanted, None, ds, None)


class SvdValuesAlone(Svdvals):
    is_public, variant_of = False, "svd"


class SvdGradient(Operation):
    problem, is_public = problems.SvdGradient, False
    has_du: bool
    has_dvh: bool
    has_ds: bool


def _by_one_kernel(xp: Algebra, u: Value, s: Value, vh: Value, *gradients: Value) -> Value:
    """For thin factors. A wide matrix's transpose has their transposes, in the other order."""
    du, ds, dvh = gradients
    if u.shape[-1] != vh.shape[-2]:
        return None
    if u.shape[-2] >= vh.shape[-1]:
        return xp.fused_gradient(SvdGradient, (u, du), (vh, dvh), (s, ds))
    du, dvh = (x if x is None else x.mT for x in (du, dvh))
    da = xp.fused_gradient(SvdGradient, (vh.mT, dvh), (u.mT, du), (s, ds))
    return da if da is None else da.mT


def _split_sides(xp: Algebra, s: Value, u: Value, vh: Value) -> list[tuple[Value, Value]]:
    """Of U and of V, the columns that have values, and any others."""
    k = s.shape[-1]
    return [
        (x, None) if x is None or x.shape[-1] == k else (x[..., :k], x[..., k:])
        for x in (u, None if vh is None else xp.adjoint(vh))
    ]


def _half_reciprocal_sums(xp: Algebra, s: Value, like: Value) -> Value:
    """The diagonal turns the phases, which a real matrix lacks."""
    k, is_real = s.shape[-1], xp.dtype(like).kind != "c"
    sums = s[..., None, :] + s[..., None] + xp.weights(k, 0, is_real, 0, s)
    return xp.weights(k, 0.5, 0 if is_real else 0.5, 0.5, s) / sums


def _with_outward_turn(
    xp: Algebra, x: Value, more: Value, dx: Value, outside: Value, s: Value
) -> Value:
    """The change of the long side's vectors, from the part of `da` that lies outside their span."""
    turn = outside / s[..., None, :]
    if more is None:
        return dx + turn
    return xp.join(dx + turn, xp.product(x, xp.product(xp.adjoint(turn), more), negative=True))


def _turns(xp: Algebra, s: Value, ds: Value, *sides: tuple[Value, Value]) -> Value:
    """The part of U^H gradient V that the vectors' cotangents give.

    Besides `ignored_pairs`, a vector's phase adds nothing unless both u and v have a cotangent.
    """
    inner = [None if g is None else xp.product(xp.adjoint(x), g) for x, g in sides]
    j, k = (None if x is None else x - xp.adjoint(x) for x in inner)
    gaps, sums = half_reciprocal_gaps(xp, s), _half_reciprocal_sums(xp, s, sides[0][0])
    if not (xp.is_known_finite(gaps) and xp.is_known_finite(sums)):
        unused = [zero_columns(g) for _, g in sides if g is not None]
        pairs = ignored_pairs(ds, unused[0] & unused[-1])
        phases = xp.weights(s.shape[-1], 0, 1, 0, s) != 0
        if len(unused) == 2:
            phases = phases & (unused[0] | unused[1])[..., None]
        gaps, sums = xp.finite_where(pairs, gaps), xp.finite_where(pairs | phases, sums)
    return plus(j, k) * gaps + minus(j, k) * sums


def _outward(xp: Algebra, s: Value, x: Value, more: Value, g: Value, more_g: Value) -> Value:
    """The transpose of `_with_outward_turn`. A vector that nothing depends on may have value 0."""
    outside, unused = g - xp.product(x, xp.product(xp.adjoint(x), g)), zero_columns(g)[..., None, :]
    if more is not None:
        outside = outside - xp.product(more, xp.product(xp.adjoint(more_g), x))
        unused = unused & xp.unused(more_g)
    return outside * xp.finite_where(unused, 1 / s[..., None, :])


@overload
def svd(
    a: Input[A],
    full_matrices: bool = True,
    compute_uv: Literal[True] = True,
    hermitian: bool = False,
    *,
    check: bool = True,
    return_info: Literal[False] = False,
) -> SVDResult[A]: ...
@overload
def svd(
    a: Input[A],
    full_matrices: bool = True,
    compute_uv: Literal[True] = True,
    hermitian: bool = False,
    *,
    check: bool = True,
    return_info: Literal[True],
) -> tuple[SVDResult[A], A]: ...
@overload
def svd(
    a: Input[A],
    full_matrices: bool = True,
    compute_uv: Literal[False] = ...,
    hermitian: bool = False,
    *,
    check: bool = True,
    return_info: Literal[False] = False,
) -> A: ...
@overload
def svd(
    a: Input[A],
    full_matrices: bool = True,
    compute_uv: Literal[False] = ...,
    hermitian: bool = False,
    *,
    check: bool = True,
    return_info: Literal[True],
) -> tuple[A, A]: ...
@overload
def svd(
    a: Input[A],
    full_matrices: bool = True,
    compute_uv: bool = True,
    hermitian: bool = False,
    *,
    check: bool = True,
    return_info: bool = False,
) -> SVDResult[A] | A | tuple[SVDResult[A] | A, A]: ...
def svd(
    a: Any,
    full_matrices: bool = True,
    compute_uv: bool = True,
    hermitian: bool = False,
    *,
    check: bool = True,
    return_info: bool = False,
) -> Any:
    """The singular value decomposition ``a = (U[..., :k] * S[..., None, :]) @ Vh[..., :k, :]``.

    The values descend, and the vectors are orthonormal whatever the rank. k is min(m, n).

    Parameters
    ----------
    a : array, shape (..., m, n)
    full_matrices : bool
        True makes U and Vh square. False gives them k vectors each.
    compute_uv : bool
        False returns S alone, as `svdvals` does.
    hermitian : bool
        Read only the lower triangle of a Hermitian `a`.
    check, return_info : bool
        As for `eigh`.

    Examples
    --------
    >>> import solvers
    >>> u, s, vh = solvers.svd([[0.0, 3.0], [4.0, 0.0], [0.0, 0.0]], full_matrices=False)
    >>> u.shape, s, vh.shape
    ((3, 2), array([4., 3.]), (2, 2))
    """
    policy = on_failure(check, return_info)
    kind = Svd if flag("compute_uv", compute_uv) else SvdValuesAlone
    operation = kind(flag("full_matrices", full_matrices), flag("hermitian", hermitian))
    u, s, vh, info = call(operation, (a,), policy)
    result = SVDResult(u, s, vh) if compute_uv else s
    return (result, info) if policy == REPORT else result


@overload
def svdvals(a: Input[A], *, check: bool = True, return_info: Literal[False] = False) -> A: ...
@overload
def svdvals(a: Input[A], *, check: bool = True, return_info: Literal[True]) -> tuple[A, A]: ...
@overload
def svdvals(a: Input[A], *, check: bool = True, return_info: bool) -> A | tuple[A, A]: ...
def svdvals(a: Any, *, check: bool = True, return_info: bool = False) -> Any:
    """The singular values of each matrix, descending. It is faster than `svd`.

    Parameters
    ----------
    a : array, shape (..., m, n)
    check, return_info : bool
        As for `eigh`.

    Examples
    --------
    >>> import solvers
    >>> solvers.svdvals([[0.0, 3.0], [4.0, 0.0]])
    array([4., 3.])
    """
    policy = on_failure(check, return_info)
    _, s, _, info = call(Svdvals(), (a,), policy)
    return (s, info) if policy == REPORT else s
