"""Scalar functions of eigenvalues and their derivatives, by NumPy.

Each row of `w` ascends. `gpu/eigen/function.cuh` is the same for a GPU.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from solvers.kernels.passes import ScalarFunction
from solvers.runtime.host import NDArray


def _is_root(f: ScalarFunction) -> bool:
    return f.kind == "P" and f.p > 0 and not f.p.is_integer()


def _least(f: ScalarFunction) -> float:
    return max(f.floor, 0.0) if _is_root(f) else f.floor


def _derivative(f: ScalarFunction, order: int, x: NDArray) -> Any:
    """Without the floor."""
    if f.kind == "E":
        return np.exp(x)
    if f.kind == "L" and order == 0:
        return np.log(x)
    factor = math.prod(f.p - k for k in range(f.kind == "L", order))
    return factor * x ** (f.p - order) if factor else np.zeros_like(x)


def values(f: ScalarFunction, w: NDArray) -> Any:
    """NaN at an eigenvalue that is not finite."""
    x = np.maximum(w, f.floor)
    if _is_root(f):
        x = np.where((x < 0) & (-x < np.sqrt(np.finfo(w.dtype).eps) * w[:, -1:]), 0, x)
    return _derivative(f, 0, x) + (w - w)


def divided_differences(f: ScalarFunction, w: NDArray) -> NDArray:
    """From x to y = x (1 + t), a power rises by x^p expm1(z), where z = p log1p(t).

    So the quotient is the slope at x, times expm1(z) / z, times log1p(t) / t. The logarithm is the
    case z = 0, and the exponential has t = 0 and z = y - x. From |z| = 1 on, nothing cancels.
    """
    low, high = np.minimum(w[:, :, None], w[:, None]), np.maximum(w[:, :, None], w[:, None])
    x, y = np.maximum(low, _least(f)), np.maximum(high, _least(f))
    z, slope = y - x, _derivative(f, 1, x)
    if f.kind != "E":
        t = np.where(x == y, 0, (y - x) / x)
        logarithm = np.log1p(t)
        z, slope = f.p * logarithm, slope * np.where(t == 0, 1, logarithm / t)
    near = slope * np.where(z == 0, 1, np.expm1(z) / z)
    near *= np.where(low == high, 1, (y - x) / (high - low))
    far = (_derivative(f, 0, y) - _derivative(f, 0, x)) / (high - low)
    return np.asarray(np.where(high <= _least(f), 0, np.where(abs(z) < 1, near, far)))


def derivatives(f: ScalarFunction, order: int, w: NDArray) -> NDArray:
    found: NDArray = np.where(w <= _least(f), 0, _derivative(f, order, w))
    if order > 1:
        # A gap is measured against the distance over which the largest slope near it changes.
        is_steep = (f.p < 1) & (w > _least(f))
        scale = 1 if f.kind == "E" else np.where(is_steep, abs(w), abs(w).max(1, keepdims=True))
        least_gap = scale * np.finfo(w.dtype).eps ** (0.5 / (order - 1))
        found[np.diff(w, append=np.inf) <= least_gap] = np.nan
    return found
