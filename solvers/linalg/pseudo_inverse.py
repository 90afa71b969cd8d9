"""The pseudo-inverse and the rank, from the singular values that exceed a cutoff."""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import TYPE_CHECKING, Any, Literal, SupportsFloat, TypeAlias, overload

import numpy as np

from solvers import problems
from solvers.algebra.base import Algebra
from solvers.algebra.composite import Composite
from solvers.dispatch.call import REPORT, call, on_failure
from solvers.dispatch.operation import Fit, Sizes, Value, Values, Wanted
from solvers.kinds import A, Input
from solvers.layout import DType, Layout
from solvers.linalg.singular import Svd, Svdvals, require_square
from solvers.options import flag, number
from solvers.problems import Problem, reads, writes

Tolerance: TypeAlias = SupportsFloat | Input[Any] | None


def default_rcond(dtype: DType, size: Sizes) -> float:
    """Without the cap, float32 would reach 0.125 at a million rows."""
    eps = float(np.finfo(dtype).eps)
    return min(eps * max(size["m"], size["n"]), math.sqrt(eps))


def if_below(xp: Algebra, rank: Value, limit: int, x: Value) -> Value:
    """The matrices whose rank is below the limit, and zeros for the others."""
    return x * xp.cast(rank < limit, xp.dtype(x))[..., None, None]


def pseudo_inverse_change(xp: Algebra, a: Value, p: Value, rank: Value, da: Value) -> Value:
    """With the rank held constant,

        dP = -P da P + P P^H da^H (I - a P) + (I - P a) da^H P^H P

    The second term vanishes at full row rank and the third at full column rank. There they are
    masked, as their rounding errors would swamp the gradient of a matrix whose columns differ in
    scale.
    """
    (m, n), ph, dah = a.shape[-2:], xp.adjoint(p), xp.adjoint(da)
    rows = xp.chain(if_below(xp, rank, m, p), ph, dah)
    columns = xp.chain(dah, ph, if_below(xp, rank, n, p))
    rows, columns = rows - xp.chain(rows, a, p), columns - xp.chain(p, a, columns)
    return rows + columns - xp.chain(p, da, p)


class _Truncating(Composite, abstract=True):
    """The cutoff is the option `rcond`, or in the subclasses named `...Each` an input array."""

    if TYPE_CHECKING:

        def __getattr__(self, option: str) -> Any: ...

    def fit(self, dtype: DType, size: Sizes) -> Fit:
        if self.hermitian:
            require_square(size, "hermitian=True")
        return Fit()

    def problem_options(self, dtype: DType, size: Sizes) -> dict[str, Any]:
        options = super().problem_options(dtype, size)
        if "rcond" in options:
            rcond = default_rcond(dtype, size) if options["rcond"] is None else options["rcond"]
            if math.isnan(rcond):  # A traced one comes here unchecked.
                raise ValueError("the cutoff must be a number, but it is NaN")
            options["rcond"] = min(max(rcond, 0.0), float(np.finfo(dtype).max))
        return options


def _exceeding(xp: Algebra, s: Value, cutoff: Value, is_relative: bool = True) -> list[Value]:
    """Which values exceed it, and their count, which is -1 for a failed matrix. Zero never does."""
    has_failed, dtype = s[..., :1] != s[..., :1], xp.dtype(s)
    if not isinstance(cutoff, float):
        xp.fail(cutoff != cutoff, problems.NOT_FINITE)
        cutoff = cutoff[..., None]
        has_failed = has_failed | (cutoff != cutoff)
    kept = ((s[..., :1] * cutoff if is_relative else cutoff) < s) & (s != 0)
    return [kept, xp.cast(kept, dtype).sum(-1) - xp.cast(has_failed, dtype).sum(-1)]


class _PseudoInverse(_Truncating, abstract=True):
    def steps(self, xp: Algebra, a: Value, *cutoffs: Value) -> list[Value]:
        u, s, vh, _ = xp.run(Svd(False, self.hermitian), a)
        kept, rank = _exceeding(xp, s, cutoffs[0] if cutoffs else self.rcond)
        weights = xp.where(kept, 1 / s, xp.zeros((), s))
        return [xp.product(xp.adjoint(vh) * weights[..., None, :], xp.adjoint(u)), rank]

    def saves(self) -> Collection[str]:
        return "a", "x", "rank"

    def _change(self, xp: Algebra, at: Values, da: Value) -> Value:
        a = at["a"]
        if self.hermitian:
            below = xp.triangle(a, True, diagonal=False)
            a = below + xp.adjoint(below) + xp.real(xp.triangle(xp.triangle(a, True), False))
        change = pseudo_inverse_change(xp, a, at["x"], at["rank"], da)
        return xp.hermitian_part(change) if self.hermitian else change

    def tangent(self, xp: Algebra, at: Values, da: Value, *_: Value) -> list[Value]:
        return [None if da is None else self._change(xp, at, da)]

    def cotangent(self, xp: Algebra, at: Values, wanted: Wanted, dx: Value) -> list[Value]:
        (da,) = xp.clear_unused([xp.adjoint(self._change(xp, at, xp.adjoint(dx)))], dx)
        steady = [None if shape is None else xp.zeros(shape, xp.real(da)) for shape in wanted[1:]]
        return [wanted[0] and xp.reduce(da, wanted[0]), *steady]


class Pinv(_PseudoInverse):
    problem, numbers = problems.Pinv, ["rcond"]
    rcond: Any = None
    hermitian: bool = False


class PinvEach(_PseudoInverse):
    class WithCutoffs(Problem):
        a: Layout = reads("m n")
        cutoffs: Layout = reads("", "real")
        x: Layout = writes("n m")
        rank: Layout = writes("", "int")
        info: Layout = writes("", "int")
        hermitian: bool

    problem, is_public, variant_of = WithCutoffs, False, "pinv"
    hermitian: bool


class _Rank(_Truncating, abstract=True):
    """It is constant, wherever it has a derivative."""

    def steps(self, xp: Algebra, a: Value, *cutoffs: Value) -> list[Value]:
        s = xp.run(Svdvals(False, self.hermitian), a)[1]
        return _exceeding(xp, s, cutoffs[0] if cutoffs else self.rcond, self.is_relative)[1:]

    def tangent(self, xp: Algebra, at: Values, *changes: Value) -> list[Value]:
        return []

    def cotangent(self, xp: Algebra, at: Values, wanted: Wanted) -> list[Value]:
        return [None] * len(wanted)


class MatrixRank(_Rank):
    class Rank(Problem):
        a: Layout = reads("m n")
        rank: Layout = writes("", "int")
        info: Layout = writes("", "int")
        rcond: float
        hermitian: bool
        is_relative: bool

    problem, numbers = Rank, ["rcond"]
    rcond: Any = None
    hermitian: bool = False
    is_relative: bool = True


class MatrixRankEach(_Rank):
    class RankWithCutoffs(Problem):
        a: Layout = reads("m n")
        cutoffs: Layout = reads("", "real")
        rank: Layout = writes("", "int")
        info: Layout = writes("", "int")
        hermitian: bool
        is_relative: bool

    problem, is_public, variant_of = RankWithCutoffs, False, "matrix_rank"
    hermitian: bool
    is_relative: bool


def _tolerance(name: str, value: Any, rtol: Any) -> tuple[Any, bool]:
    """The one that was given, and whether it is an array with a value for each matrix."""
    if value is not None and rtol is not None:
        raise ValueError(f"{name} and rtol cannot both be given: pass one of them")
    name, value = ("rtol", rtol) if value is None else (name, value)
    if value is None:
        return None, False
    # An array that offers only DLPack, as our own does, has no `ndim` and cannot be a number.
    if isinstance(value, (list, tuple)) or getattr(value, "ndim", hasattr(value, "__dlpack__")):
        return value, True
    return number(name, value), False


@overload
def pinv(
    a: Input[A],
    rcond: Tolerance = None,
    hermitian: bool = False,
    *,
    rtol: Tolerance = None,
    check: bool = True,
    return_info: Literal[False] = False,
) -> A: ...
@overload
def pinv(
    a: Input[A],
    rcond: Tolerance = None,
    hermitian: bool = False,
    *,
    rtol: Tolerance = None,
    check: bool = True,
    return_info: Literal[True],
) -> tuple[A, A]: ...
@overload
def pinv(
    a: Input[A],
    rcond: Tolerance = None,
    hermitian: bool = False,
    *,
    rtol: Tolerance = None,
    check: bool = True,
    return_info: bool,
) -> A | tuple[A, A]: ...
def pinv(
    a: Any,
    rcond: Any = None,
    hermitian: bool = False,
    *,
    rtol: Any = None,
    check: bool = True,
    return_info: bool = False,
) -> Any:
    """The Moore-Penrose pseudo-inverse. To solve a system, `lstsq` is faster.

    Parameters
    ----------
    a : array, shape (..., m, n)
    rcond, rtol : number, or array that broadcasts against the batch
        Two names for one option. Singular values up to this times the largest count as zero. The
        default is ``min(eps * max(m, n), sqrt(eps))``.
    hermitian : bool
        Read only the lower triangle of a Hermitian `a`.
    check, return_info : bool
        As for `eigh`.

    Examples
    --------
    >>> import solvers
    >>> solvers.pinv([[1.0, 1.0], [1.0, 1.0], [0.0, 0.0]]).round(6) + 0
    array([[0.25, 0.25, 0.  ], [0.25, 0.25, 0.  ]])
    """
    policy, hermitian = on_failure(check, return_info), flag("hermitian", hermitian)
    cutoff, is_array = _tolerance("rcond", rcond, rtol)
    if is_array:
        x, _, info = call(PinvEach(hermitian), (a, cutoff), policy)
    else:
        x, _, info = call(Pinv(cutoff, hermitian), (a,), policy)
    return (x, info) if policy == REPORT else x


@overload
def matrix_rank(
    a: Input[A],
    tol: Tolerance = None,
    hermitian: bool = False,
    *,
    rtol: Tolerance = None,
    check: bool = True,
    return_info: Literal[False] = False,
) -> A: ...
@overload
def matrix_rank(
    a: Input[A],
    tol: Tolerance = None,
    hermitian: bool = False,
    *,
    rtol: Tolerance = None,
    check: bool = True,
    return_info: Literal[True],
) -> tuple[A, A]: ...
@overload
def matrix_rank(
    a: Input[A],
    tol: Tolerance = None,
    hermitian: bool = False,
    *,
    rtol: Tolerance = None,
    check: bool = True,
    return_info: bool,
) -> A | tuple[A, A]: ...
def matrix_rank(
    a: Any,
    tol: Any = None,
    hermitian: bool = False,
    *,
    rtol: Any = None,
    check: bool = True,
    return_info: bool = False,
) -> Any:
    """How many singular values exceed a cutoff, as int32. A failed matrix gets -1.

    Parameters
    ----------
    a : array, shape (..., m, n)
    tol, rtol : number, or array that broadcasts against the batch
        The cutoff itself, or its ratio to the largest value. Give at most one. The default is that
        of `pinv`.
    hermitian : bool
        Read only the lower triangle of a Hermitian `a`.
    check, return_info : bool
        As for `eigh`.

    Examples
    --------
    >>> import solvers
    >>> solvers.matrix_rank([[1.0, 0.0], [0.0, 0.01]], tol=[1e-3, 0.1, 10])
    array([2, 1, 0], dtype=int32)
    """
    policy, hermitian = on_failure(check, return_info), flag("hermitian", hermitian)
    cutoff, is_array = _tolerance("tol", tol, rtol)
    if is_array:
        rank, info = call(MatrixRankEach(hermitian, tol is None), (a, cutoff), policy)
    else:
        rank, info = call(MatrixRank(cutoff, hermitian, tol is None), (a,), policy)
    return (rank, info) if policy == REPORT else rank
