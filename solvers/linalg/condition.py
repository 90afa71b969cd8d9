"""Condition numbers."""

from __future__ import annotations

import math
import numbers
from collections.abc import Collection
from typing import Any, Literal, TypeAlias, overload

from solvers.algebra.base import Algebra, expanded
from solvers.algebra.composite import Composite
from solvers.dispatch.call import REPORT, call, on_failure
from solvers.dispatch.operation import Fit, Sizes, Value, Values, Wanted
from solvers.errors import LinAlgError
from solvers.kinds import A, Input
from solvers.layout import DType, Layout
from solvers.linalg.inverse import Inv
from solvers.linalg.polar import Polar
from solvers.linalg.singular import Svd, Svdvals, require_square
from solvers.options import brief
from solvers.problems import NOT_FINITE, Problem, reads, writes

Norm: TypeAlias = float | Literal["fro", "nuc"] | None
#: The operation holds a norm by its name, which a tracer can record.
_NAMES: dict[object, str] = {
    p: str(p or 2) for p in (None, 2, -2, 1, -1, math.inf, -math.inf, "fro", "nuc")
}
_SPECTRAL = ("2", "-2")


class Cond(Composite):
    """k is N(a) N(x) for the inverse x, so its logarithm has the gradient D(a) - x^H D(x) x^H,
    where D is that of log N. The spectral norms have the same from the two ends of the SVD."""

    class Condition(Problem):
        a: Layout = reads("m n")
        k: Layout = writes("", "real")
        info: Layout = writes("", "int")
        norm: str

    problem = Condition
    norm: str = "2"

    def fit(self, dtype: DType, size: Sizes) -> Fit:
        if size["m"] == 0 or size["n"] == 0:
            raise LinAlgError("an empty matrix has no condition number")
        if self.norm not in _SPECTRAL:
            require_square(size, f"p={self.norm}")
        return Fit()

    def steps(self, xp: Algebra, a: Value) -> list[Value]:
        if self.norm in _SPECTRAL:
            s = xp.run(Svdvals(), a)[1]
            largest, least = s[..., 0], s[..., -1]
            k, is_regular = least / largest if self.norm == "-2" else largest / least, least > 0
        else:
            xp.fail(_has_nan_or_inf(xp, a), NOT_FINITE)
            x, _ = xp.attempt(Inv(), a)
            k, is_regular = self._norm(xp, a) * self._norm(xp, x), ~_has_nan_or_inf(xp, x)
        return [xp.where(is_regular, k, xp.zeros((), k) + (0 if self.norm == "-2" else math.inf))]

    def _norm(self, xp: Algebra, x: Value) -> Value:
        if self.norm == "fro":
            return _lengths(xp, _lengths(xp, x))
        if self.norm == "nuc":
            return xp.attempt(Svdvals(), x)[1].sum(-1)
        sums = _moduli(xp, x).sum(-1 if self.norm.endswith("inf") else -2)
        while (length := sums.shape[-1]) > 1:
            front, back = sums[..., : (length + 1) // 2], sums[..., length // 2 :]
            sums = xp.where(front < back if self.norm[0] == "-" else back < front, front, back)
        return sums[..., 0]

    def _log_norm_gradient(self, xp: Algebra, x: Value) -> Value:
        """Rows or columns that tie for a norm share its gradient."""
        norm = self._norm(xp, x)[..., None, None]
        if self.norm in ("fro", "nuc"):
            return (x / norm if self.norm == "fro" else xp.run(Polar(), x)[0]) / norm
        moduli, axis = _moduli(xp, x), -1 if self.norm.endswith("inf") else -2
        chosen = xp.cast(moduli.sum(axis) == norm[..., 0], xp.dtype(norm))
        shares = expanded(chosen / chosen.sum(-1)[..., None], axis)
        return x / (moduli + xp.cast(moduli == 0, xp.dtype(norm))) * (shares / norm)

    def _log_gradient(self, xp: Algebra, a: Value) -> Value:
        if self.norm in _SPECTRAL:
            u, s, vh, _ = xp.run(Svd(full=False), a)
            first = u[..., :1] * vh[..., :1, :] / s[..., :1, None]
            last = u[..., -1:] * vh[..., -1:, :] / s[..., -1:, None]
            return last - first if self.norm == "-2" else first - last
        xh = xp.adjoint(x := xp.run(Inv(), a)[0])
        of_inverse = xp.product(xp.product(xh, self._log_norm_gradient(xp, x)), xh)
        return self._log_norm_gradient(xp, a) - of_inverse

    def saves(self) -> Collection[str]:
        return "a", "k"

    def tangent(self, xp: Algebra, at: Values, da: Value) -> list[Value]:
        terms = xp.real(xp.conjugate(self._log_gradient(xp, at["a"])) * da)
        return [at["k"] * terms.sum(-1).sum(-1)]

    def cotangent(self, xp: Algebra, at: Values, wanted: Wanted, dk: Value) -> list[Value]:
        da = (dk * at["k"])[..., None, None] * self._log_gradient(xp, at["a"])
        return xp.clear_unused([da], xp.converted(dk[..., None, None], xp.dtype(da)))


def _has_nan_or_inf(xp: Algebra, x: Value) -> Value:
    return (~xp.isfinite(x)).any(-1).any(-1)


def _moduli(xp: Algebra, x: Value) -> Value:
    return _lengths(xp, x[..., None]) if xp.dtype(x).kind == "c" else xp.where(x < 0, -x, x)


def _lengths(xp: Algebra, vectors: Value) -> Value:
    """A column's one singular value is its length. A sum of squares could overflow."""
    return xp.attempt(Svdvals(), vectors[..., None])[1][..., 0]


@overload
def cond(
    a: Input[A], p: Norm = None, *, check: bool = True, return_info: Literal[False] = False
) -> A: ...
@overload
def cond(
    a: Input[A], p: Norm = None, *, check: bool = True, return_info: Literal[True]
) -> tuple[A, A]: ...
@overload
def cond(
    a: Input[A], p: Norm = None, *, check: bool = True, return_info: bool
) -> A | tuple[A, A]: ...
def cond(a: Any, p: Any = None, *, check: bool = True, return_info: bool = False) -> Any:
    """The norm of each matrix times that of its inverse. A singular matrix gives Inf, or nearly.

    Parameters
    ----------
    a : array, shape (..., m, n)
    p : {None, 2, -2, 1, -1, inf, -inf, "fro", "nuc"}
        As in `numpy.linalg.norm`. None and 2 give the largest singular value over the least, and
        -2 gives the reciprocal. The others need square matrices.
    check, return_info : bool
        As for `eigh`.

    Examples
    --------
    >>> import solvers
    >>> solvers.cond([[[8.0, 0.0], [0.0, 2.0]], [[1.0, 0.0], [0.0, 0.0]]])
    array([ 4., inf])
    """
    policy = on_failure(check, return_info)
    is_hashable = p is None or isinstance(p, (numbers.Real, str))
    if not is_hashable or isinstance(p, bool) or p not in _NAMES:
        raise ValueError(f"p must be one of {', '.join(map(repr, _NAMES))}, not {brief(p)}")
    k, info = call(Cond(_NAMES[p]), (a,), policy)
    return (k, info) if policy == REPORT else k
