"""NumPy's gufuncs, by our array functions. Like them, these compute in double precision."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from solvers.acceleration import singular
from solvers.acceleration.router import FAILED, MENDED, SERVED, Declined, Function
from solvers.context import Context
from solvers.linalg.cholesky import cholesky
from solvers.linalg.determinant import det, slogdet
from solvers.linalg.eigen import eigh, eigvalsh
from solvers.linalg.householder import geqrf, orgqr
from solvers.linalg.inverse import inv
from solvers.linalg.lu import lu_factor, lu_solve, solve
from solvers.linalg.nonsymmetric import eig, eigvals
from solvers.linalg.singular import svd, svdvals

_CPU = Context("cpu")
#: These need LU's pivots, to tell which matrices are singular.
_BY_LU = ("det", "slogdet", "solve", "solve1")
#: Up to this order, a fused kernel that factors again is quicker than going on from the factors.
_MOST_FACTORED_TWICE = 8


def _unchecked(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    return functools.partial(function, check=False, **options)


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "cholesky_lo": _unchecked(cholesky),
    "cholesky_up": _unchecked(cholesky, upper=True),
    "det": det,
    "slogdet": slogdet,
    "eigh_lo": _unchecked(eigh),
    "eigh_up": _unchecked(eigh, UPLO="U"),
    "eigvalsh_lo": _unchecked(eigvalsh),
    "eigvalsh_up": _unchecked(eigvalsh, UPLO="U"),
    "eig": _unchecked(eig),
    "eigvals": _unchecked(eigvals),
    "inv": _unchecked(inv),
    "qr_r_raw": geqrf,
    "qr_reduced": orgqr,
    "qr_complete": functools.partial(orgqr, mode="complete"),
    "solve": _unchecked(solve),
    "solve1": _unchecked(solve),
    "svd": _unchecked(svdvals),
    "svd_f": _unchecked(svd),
    "svd_s": _unchecked(svd, full_matrices=False),
}


def serve(
    function: Function, gufunc: Any, operands: Sequence[Any], options: dict[str, Any], _: bool
) -> tuple[Any, str]:
    name = function.name
    if options.keys() != {"signature"}:
        raise Declined("an option that we do not know")
    dtype = options["signature"][0]
    if any(x.dtype.kind not in "biufc" or not _has_batch_in_order(x) for x in operands):
        raise Declined("the dtype, or batch axes that are not in C order")
    with np.errstate(all="ignore"), _CPU:
        cast = [x.astype(dtype, copy=False) for x in operands]
        try:
            factors = lu_factor(cast[0], check=False) if name in _BY_LU else None
            if factors and cast[0].shape[-1] > _MOST_FACTORED_TWICE:
                found = _from_factors(name, *factors, *cast[1:])
            else:
                found = _FUNCTIONS[name](*cast)
        except ValueError:
            raise Declined("the shapes do not fit") from None
        results = list(found) if isinstance(found, tuple) else [found]
        doubtful = _doubtful(name, cast[0], results[0], factors)
    how = SERVED
    if np.count_nonzero(doubtful) or not all(np.isfinite(x).all() for x in results):
        how = _mend(name, functools.partial(gufunc, **options), operands, results, doubtful)
    if name == "qr_r_raw":  # It factors in place.
        operands[0][...] = results.pop(0)
    results = [x if x.ndim else x[()] for x in results]
    return tuple(results) if len(results) > 1 else results[0], how


def _from_factors(name: str, lu: Any, pivots: Any, b: Any = None) -> Any:
    if b is not None:
        return lu_solve(lu, pivots, b)
    diagonal = lu.diagonal(0, -2, -1)
    signed = np.where(pivots == np.arange(1, lu.shape[-1] + 1), diagonal, -diagonal)
    sign, log = np.sign(signed).prod(-1), np.log(abs(signed)).sum(-1)
    return (sign, log) if name == "slogdet" else sign * np.exp(log)


def _doubtful(name: str, a: Any, result: Any, factors: Any) -> Any:
    """The matrices that are singular to rounding, or whose determinant underflows."""
    if name == "inv":
        return singular.by_inverse(a, result)
    if name.startswith("cholesky"):
        return singular.by_cholesky(a, result)
    if not factors:
        return False
    found = singular.by_lu(a, factors.lu)
    return found | (abs(result) < np.finfo(a.dtype).tiny) if name == "det" else found


def _has_batch_in_order(x: Any) -> bool:
    """A gufunc lays out the batch axes of its results as those of its operands are."""
    if x.ndim < 4 or x.flags.c_contiguous:
        return True
    steps = [abs(step) for step, n in zip(x.strides[:-2], x.shape, strict=False) if step and n > 1]
    return steps == sorted(steps, reverse=True)


def _mend(
    name: str, gufunc: Any, operands: Sequence[Any], results: list[Any], doubtful: Any
) -> str:
    """NumPy computes the doubtful matrices and those that are not finite, and raises or warns."""
    cores = [2, 1 if name in ("solve1", "qr_reduced", "qr_complete") else 2][: len(operands)]
    splits = [x.ndim - core for x, core in zip(operands, cores, strict=False)]
    batch = np.broadcast_shapes(*(x.shape[:k] for x, k in zip(operands, splits, strict=False)))
    if not batch:
        raise Declined(FAILED)
    bad = np.logical_or.reduce([~np.isfinite(x).reshape(*batch, -1).all(-1) for x in results])
    bad |= doubtful
    pairs = zip(operands, splits, strict=True)
    parts = [np.broadcast_to(x, batch + x.shape[k:])[bad] for x, k in pairs]
    found = gufunc(*parts)
    found = (parts[0], found) if name == "qr_r_raw" else found
    for result, part in zip(results, found if isinstance(found, tuple) else [found], strict=True):
        result[bad] = part
    return MENDED
