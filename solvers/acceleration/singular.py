"""Finding the matrices that are singular to working precision, from our results.

Rounding decides whether such a matrix meets a pivot of exactly zero, and programs act on that. So
its framework computes it again. Each function gives a mask over the batch, or False for none.
"""

from __future__ import annotations

from typing import Any

import numpy as np


def tolerance(a: Any) -> float:
    return 4 * int(a.shape[-1]) * float(np.finfo(a.dtype).eps)


def _diagonal(x: Any) -> Any:
    return abs(x.diagonal(0, -2, -1))


@np.errstate(all="ignore")
def by_lu(a: Any, lu: Any) -> Any:
    """A pivot is compared with its column, but first with the whole batch, which is quicker."""
    pivots, sizes = _diagonal(lu), abs(a)
    if pivots.min() > tolerance(a) * sizes.max():
        return False
    return (pivots <= tolerance(a) * sizes.max(-2)[..., : pivots.shape[-1]]).any(-1)


@np.errstate(all="ignore")
def by_inverse(a: Any, x: Any) -> Any:
    sizes, inverse_sizes = abs(a), abs(x)
    if tolerance(a) * sizes.max() * inverse_sizes.max() < 1:
        return False
    return (tolerance(a) * sizes.max(-2) * inverse_sizes.max(-1) >= 1).any(-1)


@np.errstate(all="ignore")
def by_cholesky(a: Any, c: Any) -> Any:
    is_lost = _diagonal(c) ** 2 <= tolerance(a) * _diagonal(a)
    return is_lost.any() and is_lost.any(-1)
