"""Checks on the options that the array functions and the raw drivers share."""

from __future__ import annotations

import math
import numbers
from collections.abc import Sequence

import numpy as np

from solvers.layout import DType

TRANS = ("N", "T", "C")
SVD_DRIVERS = ("gelsd", "gelss")


def choice(name: str, value: object, allowed: Sequence[str]) -> str:
    if not isinstance(value, str) or value not in allowed:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, allowed))}, not {value!r}")
    return value


def flag(name: str, value: object) -> bool:
    """Strict, since a string such as "U" or "right" would pass for True."""
    if value is True or value is False:
        return value
    if not isinstance(value, int | np.bool_ | np.integer) or value not in (0, 1):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def reflector_options(dtype: DType, left: bool, trans: str) -> tuple[bool, bool]:
    """ormqr's `adjoint` and `conjugate`. From the right, c op(Q) is (op(Q)^T c^T)^T."""
    if trans == "T" and dtype.kind == "c":
        raise ValueError("trans='T' is for real input only: use 'C'")
    return (trans != "N") == left, not left and dtype.kind == "c"


def triangle_options(dtype: DType, lower: bool, left: bool, trans: str) -> tuple[bool, bool, bool]:
    """Whether trsm sees `a` transposed, and then its `lower` and `conjugate`."""
    transposed = (trans != "N") == left
    return transposed, lower != transposed, trans == "C" and dtype.kind == "c"


def least_squares_options(rcond: object, driver: object) -> tuple[float | None, str]:
    name = choice("driver", "gelsy" if driver is None else driver, ("gelsy", *SVD_DRIVERS, "gels"))
    if rcond is None:
        return None, name
    if isinstance(rcond, bool) or not isinstance(rcond, numbers.Real):
        raise TypeError(f"rcond must be a number or None, not {rcond!r}")
    if not 0 <= float(rcond) < math.inf:
        raise ValueError(f"rcond must be finite and not negative, but it is {rcond}")
    return float(rcond), name


def rank_rule(
    dtype: DType, m: int, n: int, rcond: float | None, driver: str
) -> tuple[float | None, bool]:
    """Least squares' `rcond` and `equilibrate`."""
    if driver == "gels":
        return None, False
    if rcond is not None:
        return min(rcond, 2.0), False  # From 1 up, nothing counts.
    # Uncapped, float32 would reach 0.125 at a million rows.
    eps = float(np.finfo(dtype).eps)
    return min(eps * max(m, n), math.sqrt(eps)), driver == "gelsy" and m >= n
