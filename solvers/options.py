"""Checks on the options that the array functions and the raw drivers share."""

from __future__ import annotations

import math
import numbers
from collections.abc import Sequence

import numpy as np

from solvers.layout import DType

TRANS = ("N", "T", "C")
SVD_DRIVERS = ("gelsd", "gelss")
#: For the values of an option that other libraries take.
_INSTEAD = {
    ("mode", "raw"): "geqrf gives the raw form",
    ("mode", "economic"): "SciPy's 'economic' is 'reduced'",
    ("mode", "full"): "SciPy's 'full' is 'complete'",
}


def brief(value: object) -> str:
    """For a message. An array that was passed in an option's place is not printed."""
    text = repr(value)
    return text if len(text) <= 40 and "\n" not in text else f"this {type(value).__name__}"


def choice(name: str, value: object, allowed: Sequence[str]) -> str:
    if not isinstance(value, str) or value not in allowed:
        instead = _INSTEAD.get((name, value)) if isinstance(value, str) else None
        raise ValueError(
            f"{name} must be one of {', '.join(map(repr, allowed))}, not {brief(value)}"
            + (f": {instead}" if instead else "")
        )
    # A tracer records an option by its repr, which a subclass of str has its own idea of.
    return value if type(value) is str else allowed[allowed.index(value)]


def flag(name: str, value: object) -> bool:
    """Strict, since a string such as "U" or "right" would pass for True."""
    if value is True or value is False:
        return value
    if not isinstance(value, int | np.bool_ | np.integer) or value not in (0, 1):
        raise TypeError(f"{name} must be True or False, not {brief(value)}")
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
        raise TypeError(f"rcond must be a number or None, not {brief(rcond)}")
    if not 0 <= float(rcond) < math.inf:
        raise ValueError(
            f"rcond must be finite and not negative, but it is {rcond}: None gives the default"
        )
    return float(rcond), name


def rank_rule(
    dtype: DType, m: int, n: int, rcond: float | None, driver: str
) -> tuple[float | None, bool]:
    """Least squares' `rcond` and `equilibrate`."""
    if driver == "gels":
        return None, False
    if rcond is not None:
        # From 1 up, nothing counts. At 0 only a singular matrix fails, whatever its columns' sizes.
        return min(rcond, 2.0), rcond == 0 and driver == "gelsy" and m >= n
    # Uncapped, float32 would reach 0.125 at a million rows.
    eps = float(np.finfo(dtype).eps)
    return min(eps * max(m, n), math.sqrt(eps)), driver == "gelsy" and m >= n
