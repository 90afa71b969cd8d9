"""Condition numbers."""

from __future__ import annotations

import math
import numbers
from typing import Any, Literal, TypeAlias, overload

from solvers.algebra.base import Algebra
from solvers.algebra.composite import Composite
from solvers.dispatch.call import REPORT, call, on_failure
from solvers.dispatch.operation import Fit, Sizes, Value
from solvers.errors import LinAlgError
from solvers.kinds import A, Input
from solvers.layout import DType, Layout
from solvers.linalg.inverse import Inv
from solvers.linalg.singular import Svdvals, require_square
from solvers.options import brief
from solvers.problems import NOT_FINITE, Problem, reads, writes

Norm: TypeAlias = float | Literal["fro", "nuc"] | None
#: The operation holds a norm by its name, which a tracer can record.
_NAMES: dict[object, str] = {
    p: str(p or 2) for p in (None, 2, -2, 1, -1, math.inf, -math.inf, "fro", "nuc")
}


class Cond(Composite):
    """A matrix that is singular or has failed goes through the steps as ones.

    Its gradient is then zero, where 0 * Inf would make it NaN even if the loss left it out.
    """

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
        if self.norm not in ("2", "-2"):
            require_square(size, f"cond with p={self.norm}")
        return Fit()

    def steps(self, xp: Algebra, a: Value) -> list[Value]:
        by = self._by_sums if self.norm.lstrip("-") in ("1", "inf") else self._by_values
        k, is_regular = by(xp, a)
        singular = xp.zeros((), k) + (0 if self.norm == "-2" else math.inf)
        return [xp.where(is_regular, k, singular)]

    def _by_values(self, xp: Algebra, a: Value) -> tuple[Value, Value]:
        s = xp.run(Svdvals(), a)[1]
        is_regular = s[..., -1] > 0
        s = xp.where(is_regular[..., None], s, xp.zeros((), s) + 1)
        largest, least = s[..., :1], s[..., -1:]
        ratio = (least / largest if self.norm == "-2" else largest / least)[..., 0]
        if self.norm == "nuc":
            ratio = ratio * (s / largest).sum(-1) * (least / s).sum(-1)
        elif self.norm == "fro":
            ratio = ratio * _lengths(xp, s / largest) * _lengths(xp, least / s)
        return ratio, is_regular

    def _by_sums(self, xp: Algebra, a: Value) -> tuple[Value, Value]:
        xp.fail(_has_nan_or_inf(xp, a), NOT_FINITE)
        inverse, _ = xp.attempt(Inv(), a)
        is_regular, one = ~_has_nan_or_inf(xp, inverse), xp.zeros((), a) + 1
        first, second = (
            self._extreme_sum(xp, xp.where(is_regular[..., None, None], x, one))
            for x in (a, inverse)
        )
        return first * second, is_regular

    def _extreme_sum(self, xp: Algebra, x: Value) -> Value:
        """The greatest sum of moduli in a column or a row, or for a negative norm the least."""
        is_real = xp.dtype(x).kind != "c"
        moduli = xp.where(x < 0, -x, x) if is_real else _lengths(xp, x[..., None])
        sums = moduli.sum(-1 if self.norm.endswith("inf") else -2)
        while (length := sums.shape[-1]) > 1:
            front, back = sums[..., : (length + 1) // 2], sums[..., length // 2 :]
            sums = xp.where(front < back if self.norm[0] == "-" else back < front, front, back)
        return sums[..., 0]


def _has_nan_or_inf(xp: Algebra, x: Value) -> Value:
    return (~xp.isfinite(x)).any(-1).any(-1)


def _lengths(xp: Algebra, vectors: Value) -> Value:
    """A column's one singular value is its length, with no square to leave the range."""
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
    if not isinstance(p, numbers.Real | str | None) or isinstance(p, bool) or p not in _NAMES:
        raise ValueError(f"p must be one of {', '.join(map(repr, _NAMES))}, not {brief(p)}")
    k, info = call(Cond(_NAMES[p]), (a,), policy)
    return (k, info) if policy == REPORT else k
