"""LU and substitution with true divisions, by NumPy, for the matrices with an extreme pivot.

Each takes a batch, works in place, and goes a row or a column at a time.
"""

from __future__ import annotations

import numpy as np

from solvers.kernels.passes import SAFE_MARGIN
from solvers.runtime.host import NDArray


def _pivot_size(x: NDArray) -> NDArray:
    return np.asarray(abs(x.real) + abs(x.imag) if x.dtype.kind == "c" else abs(x))


def has_extreme_diagonal(a: NDArray) -> NDArray:
    size, least = _pivot_size(a.diagonal(0, 1, 2)), np.finfo(a.dtype).tiny * SAFE_MARGIN
    return np.asarray(((size != 0) & ~((size >= least) & (size <= 1 / least))).any(1))


def has_false_zero_pivot(lu: NDArray) -> NDArray:
    """A routine that takes a subnormal pivot for zero can leave a true zero in its place, and one
    whose search passes over NaN can put a zero where an overflow should have met the diagonal."""
    zero, found = lu.diagonal(0, 1, 2) == 0, np.zeros(len(lu), np.bool_)
    for k in np.flatnonzero(zero.any(0)):
        found |= zero[:, k] & (lu[:, k:, k].any(1) | ~np.isfinite(lu[:, :k, k]).all(1))
    return found


def _divide(x: NDArray, by: NDArray) -> None:
    """NumPy's complex division takes a reciprocal, so the divisor is first brought near 1."""
    if x.dtype.kind != "c":
        x /= by
        return
    shift, by = -np.frexp(np.maximum(abs(by.real), abs(by.imag)))[1], by.copy()
    for part in (x.real, x.imag, by.real, by.imag):
        np.ldexp(part, shift, out=part)
    x[...] = np.where(x == by, 1, x / by)  # Equal rows must cancel, to be found singular.


def exchange(a: NDArray, k: int, rows: NDArray) -> None:
    each = np.arange(len(a))
    a[each, k], a[each, rows] = a[each, rows], a[each, k]


def factor(a: NDArray) -> NDArray:
    """Returns the pivots."""
    pivots = np.empty((len(a), min(a.shape[1:])), np.int32)
    for k in range(pivots.shape[1]):
        pivots[:, k] = k + _pivot_size(a[:, k:, k]).argmax(1)
        exchange(a, k, pivots[:, k])
        pivot, multipliers = a[:, k, k, None, None], a[:, k + 1 :, k, None]
        _divide(multipliers, np.where(pivot == 0, 1, pivot))
        a[:, k + 1 :, k + 1 :] -= multipliers * a[:, k, None, k + 1 :]
    return pivots + 1


def substitute(a: NDArray, x: NDArray, *, lower: bool, unit: bool = False) -> None:
    if not lower:
        a, x = a[:, ::-1, ::-1], x[:, ::-1]
    for k in range(x.shape[1]):
        x[:, k, None] -= a[:, k, None, :k] @ x[:, :k]
        if not unit:
            _divide(x[:, k], a[:, k, k, None])


def solve_lu(lu: NDArray, pivots: NDArray, x: NDArray, trans: str) -> None:
    steps, plain = range(x.shape[1]), trans == "N"
    a = lu if plain else lu.mT.conj() if trans == "C" else lu.mT
    for k in steps if plain else ():
        exchange(x, k, pivots[:, k] - 1)
    substitute(a, x, lower=True, unit=plain)
    substitute(a, x, lower=False, unit=not plain)
    for k in () if plain else reversed(steps):
        exchange(x, k, pivots[:, k] - 1)
