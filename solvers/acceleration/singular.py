"""Finding the matrices that are singular to working precision, from our results on the CPU.

Rounding decides whether such a matrix meets a pivot of exactly zero, and programs act on that. So
its framework computes it again. The first two functions take NumPy's or JAX's arrays, and say which
pivots are sound, which a NaN is not. The rest give a mask over the batch, or False for none.
"""

from __future__ import annotations

from typing import Any

import numpy as np


def _tolerance(a: Any) -> float:
    return 4 * int(a.shape[-1]) * float(np.finfo(a.dtype).eps)


def _diagonal(x: Any) -> Any:
    return abs(x.diagonal(0, -2, -1))


def sound_in_lu(a: Any, lu: Any) -> Any:
    pivots = _diagonal(lu)
    return pivots > _tolerance(a) * abs(a).max(-2)[..., : pivots.shape[-1]]


def sound_in_cholesky(a: Any, c: Any) -> Any:
    return _diagonal(c) ** 2 > _tolerance(a) * _diagonal(a)


def _peak(x: Any) -> Any:
    return abs(x).max() if x.dtype.kind == "c" else np.maximum(x.max(), -x.min())


@np.errstate(all="ignore")
def by_lu(a: Any, lu: Any) -> Any:
    """A pivot is compared with its column, but first with the whole batch, which is quicker."""
    if _diagonal(lu).min() > _tolerance(a) * _peak(a):
        return False
    return ~sound_in_lu(a, lu).all(-1)


@np.errstate(all="ignore")
def by_inverse(a: Any, x: Any) -> Any:
    if _tolerance(a) * _peak(a) * _peak(x) < 1:
        return False
    return ~(_tolerance(a) * abs(a).max(-2) * abs(x).max(-1) < 1).all(-1)


@np.errstate(all="ignore")
def by_cholesky(a: Any, c: Any) -> Any:
    """The quick test takes copies, which NumPy reduces faster than the diagonals themselves."""
    pivots, sizes = (x.diagonal(0, -2, -1).real.copy() for x in (c, a))
    if pivots.min() ** 2 > _tolerance(a) * sizes.max():
        return False
    return ~sound_in_cholesky(a, c).all(-1)
