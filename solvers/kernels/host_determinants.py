"""Determinants and adjugates from a batch's factors, by NumPy.

A product is held as a mantissa and an exponent, so it leaves the range only if the result does.
"""

from __future__ import annotations

import numpy as np

from solvers.kernels import host_elimination
from solvers.runtime.host import NDArray


def _exponent(x: NDArray, axis: int | tuple[()] = ()) -> NDArray:
    """Of the largest part along an axis, which is kept."""
    largest = np.maximum(abs(x.real), abs(x.imag)).max(axis, keepdims=True)
    return np.asarray(np.frexp(largest)[1], np.int64)


def shifted(x: NDArray, exponent: NDArray) -> NDArray:
    """x * 2^exponent."""
    result: NDArray = np.ldexp(x.real, exponent).astype(x.dtype)
    if x.dtype.kind == "c":
        result.imag = np.ldexp(x.imag, exponent)
    return result


def _sign(pivots: NDArray) -> NDArray:
    """Of the permutation."""
    count = (pivots != np.arange(1, pivots.shape[1] + 1)).sum(1)
    return np.asarray(1 - 2 * (count % 2), np.int8)


def product(diagonal: NDArray, pivots: NDArray | None) -> tuple[NDArray, NDArray]:
    """The determinant, from the diagonal of U, or without `pivots` from a Cholesky factor's."""
    further = diagonal if pivots is None else _sign(pivots)[:, None]
    terms = np.hstack([diagonal, further, np.ones((len(diagonal), 1), diagonal.dtype)])
    total = np.zeros(len(terms), np.int64)
    while True:
        exponents = _exponent(terms)
        terms, total = shifted(terms, -exponents), total + exponents.sum(1)
        if terms.shape[1] == 1:
            return np.where(np.isfinite(terms), terms + 0, terms * np.nan)[:, 0], total
        # No product of so few mantissas underflows.
        terms = np.multiply.reduceat(terms, range(0, terms.shape[1], 64), axis=1)


def sign_and_log(mantissa: NDArray, exponent: NDArray) -> tuple[NDArray, NDArray]:
    modulus = abs(mantissa)
    is_low = modulus < 0.75  # On either side of 1, the terms of a small logarithm cannot cancel.
    log = np.log(modulus * (1.0 + is_low)) + (exponent - is_low) * np.log(2)
    # NumPy's complex division would not make a positive number's sign exactly 1.
    parts = mantissa.view(modulus.dtype).reshape(len(mantissa), -1)
    sign = parts / np.where(modulus == 0, 1, modulus)[:, None]
    return sign.view(mantissa.dtype)[:, 0], log


def adjugate(lu: NDArray, pivots: NDArray, inverse: NDArray) -> NDArray:
    """As gpu/passes/adjugate.cu finds it."""
    mantissa, exponent = (x[:, None, None] for x in product(lu.diagonal(0, 1, 2), pivots))
    own = _exponent(inverse)
    result = shifted(shifted(inverse, -own) * mantissa, own + exponent)
    is_regular = (mantissa != 0).ravel() & np.isfinite(inverse).all((1, 2))
    chosen = ~is_regular & np.isfinite(mantissa).ravel()
    if chosen.any():
        result[chosen] = _without_division(lu[chosen], pivots[chosen])
    return result


def _without_division(lu: NDArray, pivots: NDArray) -> NDArray:
    n = lu.shape[1]
    x = np.eye(n, dtype=lu.dtype) * _sign(pivots)[:, None, None]
    for k in range(n):
        host_elimination.exchange(x, k, pivots[:, k] - 1)
    host_elimination.substitute(lu, x, lower=True, unit=True)
    of_u = _exponent(np.triu(lu), 1)
    u, exponent = shifted(np.triu(lu), -of_u), of_u.sum(2, keepdims=True) - of_u.mT
    for k in reversed(range(n)):
        of_x = _exponent(x, 1)
        x, exponent = shifted(x, -of_x), exponent + of_x
        known = x[:, k, None].copy()
        x = x * u[:, k, k, None, None] - u[:, :, k, None] * known
        x[:, k] = known[:, 0]
    return shifted(x, exponent)
