"""Least squares."""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import Any, Generic, Literal, NamedTuple, Self, SupportsFloat, overload

import numpy as np

from solvers import problems
from solvers.algebra.base import Algebra
from solvers.algebra.composite import Composite
from solvers.algebra.gradients import gradients_of
from solvers.algebra.primitives import minus, plus
from solvers.dispatch.call import REPORT, call, on_failure
from solvers.dispatch.operation import Fit, Operation, Sizes, Value, Values, Wanted
from solvers.kinds import A, Driver, Each, Input
from solvers.layout import DType, Layout
from solvers.linalg.householder import Qr
from solvers.linalg.pseudo_inverse import default_rcond, if_below, pseudo_inverse_change
from solvers.options import choice, number
from solvers.problems import Problem, reads, writes

_SVD_DRIVERS = ("gelsd", "gelss")
_DRIVERS = ("gelsy", *_SVD_DRIVERS, "gels")


class LstsqResult(NamedTuple, Generic[Each]):
    solution: Each
    residuals: Each
    rank: Each
    singular_values: Each


class Lstsq(Operation):
    """The derivative is that of x = P b, with P as in `SolutionOperator`."""

    problem, numbers = problems.Lstsq, ["rcond"]
    rcond: Any = None
    driver: str = "gelsy"

    @classmethod
    def of(cls, rcond: object, driver: object) -> Self:
        name = "gelsy" if driver is None else choice("driver", driver, _DRIVERS)
        return cls(None if rcond is None else number("rcond", rcond), name)

    def fit(self, dtype: DType, size: Sizes) -> Fit:
        emptied = [] if size["m"] > size["n"] else ["residuals"]
        return Fit(
            emptied=emptied if self.driver in _SVD_DRIVERS else [*emptied, "singular_values"]
        )

    def problem_options(self, dtype: DType, size: Sizes) -> dict[str, Any]:
        m, n, eps, rcond = size["m"], size["n"], float(np.finfo(dtype).eps), self.rcond
        # At 0 only a singular matrix loses rank, whatever its columns' sizes.
        equilibrate = not rcond and self.driver == "gelsy" and m >= n
        rcond = default_rcond(dtype, size) if rcond is None else rcond
        # A negative value means eps, as in NumPy. From 1 up, no singular value counts.
        rcond = eps if rcond < 0 else min(rcond, 2.0)
        return {"rcond": None if self.driver == "gels" else rcond, "equilibrate": equilibrate}

    def saves(self) -> Collection[str]:
        return "a", "b", "x", "singular_values"

    def tangent(self, xp: Algebra, at: Values, da: Value, db: Value) -> list[Value]:
        a, b, x, values = at["a"], at["b"], at["x"], at["singular_values"]
        (m, n), (p, rank) = a.shape[-2:], xp.run(SolutionOperator(self.rcond, self.driver), a)
        r = if_below(xp, rank, m, b - xp.product(a, x))
        change = minus(db, None if da is None else xp.product(da, x))
        dresiduals = 2 * xp.real(xp.conjugate(r) * change).sum(-2) if m > n else None
        if da is None:
            return [xp.product(p, change), dresiduals, None]
        ph, dah = xp.adjoint(p), xp.adjoint(da)
        free = xp.chain(dah, ph, if_below(xp, rank, n, x))
        dx = xp.product(p, change + xp.chain(ph, dah, r) - xp.product(a, free)) + free
        # Forward mode cannot know whether the singular values will be used, so it cannot refuse.
        dvalues = xp.real(da).sum(-1).sum(-1)[..., None] * (values * math.nan)
        return [dx, dresiduals, dvalues if values.shape[-1] else None]

    def cotangent(
        self, xp: Algebra, at: Values, wanted: Wanted, dx: Value, dresiduals: Value, dvalues: Value
    ) -> list[Value]:
        (a, b, x), (a_shape, b_shape) = (at["a"], at["b"], at["x"]), wanted
        (m, n), da, y = a.shape[-2:], None, None
        if a_shape and dvalues is not None and dvalues.shape[-1]:
            reason = "lstsq's singular values have no gradient: detach them"
            da = xp.reduce(xp.undefined(a, dvalues[..., None], reason), a_shape)
        dresiduals = dresiduals[..., None, :] if m > n and dresiduals is not None else None
        if dx is None and dresiduals is None:
            return [da, None]
        unused = xp.unused(dx, dresiduals)
        r, x = (xp.finite_where(unused, each) for each in (b - xp.product(a, x), x))
        if dx is not None:
            p, rank = xp.run(SolutionOperator(self.rcond, self.driver), a)
            y = xp.finite_where(unused, xp.product(xp.adjoint(p), dx))
        db = plus(y, None if dresiduals is None else (r + r) * dresiduals)
        if a_shape:
            da = plus(da, xp.contract(db, xp.adjoint(x), a_shape, negative=True))
        if a_shape and dx is not None:
            rows = xp.product(p, if_below(xp, rank, m, y))
            columns = xp.product(xp.adjoint(p), if_below(xp, rank, n, x))
            for pair in (r, rows), (columns, dx - xp.product(xp.adjoint(a), y)):
                left, right = (xp.finite_where(unused, each) for each in pair)
                da = da + xp.contract(left, xp.adjoint(right), a_shape)
        return [da, b_shape and xp.reduce(db, b_shape)]


class LstsqSolution(Lstsq):
    """The same, without the work that only the residuals and the singular values need."""

    is_public = False

    def fit(self, dtype: DType, size: Sizes) -> Fit:
        return Fit(emptied=["residuals", "singular_values"])


class SolutionOperator(Composite):
    """P, the pseudo-inverse at the rank that lstsq finds."""

    class PseudoInverse(Problem):
        a: Layout = reads("m n")
        p: Layout = writes("n m")
        rank: Layout = writes("", "int")
        rcond: float | None
        driver: str

        reads_back = True

    problem, numbers, is_public = PseudoInverse, ["rcond"], False
    rcond: Any
    driver: str

    def steps(self, xp: Algebra, a: Value) -> list[Value]:
        """Least squares on `a` itself, with right-hand sides that span its range.

        For a tall matrix those are its Q, since the identity could be far larger than `a`.
        """
        m, n = a.shape[-2:]
        basis = xp.weights(m, 0, 1, 0, a) if m <= n else xp.run(Qr(), a)[0]
        x, _, rank, _, _ = xp.run(LstsqSolution(self.rcond, self.driver), a, basis)
        return [x if m <= n else xp.product(x, xp.adjoint(basis)), rank]

    def saves(self) -> Collection[str]:
        return "a", "p", "rank"

    def tangent(self, xp: Algebra, at: Values, da: Value) -> list[Value]:
        return [pseudo_inverse_change(xp, at["a"], at["p"], at["rank"], da)]

    def cotangent(self, xp: Algebra, at: Values, wanted: Wanted, dp: Value) -> list[Value]:
        return [xp.adjoint(self.tangent(xp, at, xp.adjoint(dp))[0])]


@overload
def lstsq(
    a: Input[A],
    b: Input[A],
    rcond: SupportsFloat | None = None,
    *,
    driver: Driver | None = None,
    check: bool = True,
    return_info: Literal[False] = False,
) -> LstsqResult[A]: ...
@overload
def lstsq(
    a: Input[A],
    b: Input[A],
    rcond: SupportsFloat | None = None,
    *,
    driver: Driver | None = None,
    check: bool = True,
    return_info: Literal[True],
) -> tuple[LstsqResult[A], A]: ...
@overload
def lstsq(
    a: Input[A],
    b: Input[A],
    rcond: SupportsFloat | None = None,
    *,
    driver: Driver | None = None,
    check: bool = True,
    return_info: bool,
) -> LstsqResult[A] | tuple[LstsqResult[A], A]: ...
def lstsq(
    a: Any,
    b: Any,
    rcond: SupportsFloat | None = None,
    *,
    driver: str | None = None,
    check: bool = True,
    return_info: bool = False,
) -> Any:
    """The `x` of least norm among those that minimise ``|a @ x - b|``, whatever the rank.

    Parameters
    ----------
    a : array, shape (..., m, n)
    b : array, shape (..., m, k) or (m,)
    rcond : float, optional
        The rank counts the singular values above `rcond` times the largest. The default is
        ``min(eps * max(m, n), sqrt(eps))``. With it and the default driver, a tall or square matrix
        also has full rank if it passes with its columns at unit norm, so units never matter.
        A negative value means eps, as in NumPy.
    driver : {None, "gelsy", "gelsd", "gelss", "gels"}
        None, or its synonym "gelsy", costs little more than QR on matrices of full rank. "gelsd"
        and "gelss" also give the singular values. "gels" assumes full rank.
    check, return_info : bool
        As for `solve`. Only "gels" fails for lack of rank, on an exact zero in the diagonal of R.

    Returns
    -------
    solution : array, shape (..., n, k) or (..., n)
    residuals : real array, shape (..., k)
        The squared norms of ``b - a @ x``, at any rank. The last dimension is 0 unless m > n.
    rank : int32 array, shape (...)
        -1 for a failed matrix.
    singular_values : real array, shape (..., min(m, n))
        Descending. The last dimension is 0 unless the driver is "gelsd" or "gelss".

    Examples
    --------
    >>> import numpy as np, solvers
    >>> fit = solvers.lstsq(np.ones((4, 4)), np.ones(4))
    >>> fit.solution, int(fit.rank)
    (array([0.25, 0.25, 0.25, 0.25]), 1)
    """
    policy = on_failure(check, return_info)
    *results, info = call(Lstsq.of(rcond, driver), (a, b), policy)
    return (LstsqResult(*results), info) if policy == REPORT else LstsqResult(*results)


def lstsq_grad(
    a: Input[A],
    b: Input[A],
    x: Input[A],
    dx: Input[A] | None,
    dresiduals: Input[A] | None = None,
    *,
    rcond: SupportsFloat | None = None,
    driver: Driver | None = None,
) -> tuple[A, A]:
    """The gradients with respect to `a` and `b`, from those with respect to the results of `lstsq`.

    The rank is held constant, so this is the derivative among the matrices of that rank.

    Parameters
    ----------
    a, b, rcond, driver
        As they were given to `lstsq`.
    x : array
        The solution.
    dx, dresiduals : arrays of the shapes of the solution and the residuals, or None for zero

    Returns
    -------
    da, db : arrays
        Of the shapes of `a` and `b`: summed over the axes along which those were broadcast.

    Examples
    --------
    >>> import solvers
    >>> solvers.lstsq_grad([[1.0], [1.0]], [1.0, 3.0], [2.0], [1.0])  # of a mean
    (array([[-1.5], [-0.5]]), array([0.5, 0.5]))
    """
    da, db = gradients_of(
        Lstsq.of(rcond, driver), {"a": a, "b": b}, {"x": x}, [dx, dresiduals, None]
    )
    return da, db
