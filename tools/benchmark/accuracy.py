"""Judge a timed result by ratios in LAPACK's manner: an error over what rounding explains.

The inputs are random normal, so nothing here guards against overflow, and plain float64 products
keep the check of the largest row to about a second.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tools.benchmark.rows import Row

Stack = NDArray[Any]


def limit(op: str) -> float:
    """LAPACK's threshold for the ratios of `op`."""
    return 60 if op == "eigh" else 30


def sample(row: Row) -> list[int]:
    """Choose matrices to check: both ends, and as many between as are cheap."""
    count = min(max(2, 2**17 // (row.m * max(row.n, row.nrhs))), 256)
    inner = np.random.default_rng(0).integers(row.batch, size=count - 2)
    return sorted({0, row.batch - 1, *map(int, inner)})


def worst_ratio(row: Row, inputs: Sequence[Stack], outputs: Sequence[Stack]) -> float:
    """Return the largest ratio over a sample; infinity for NaN or a wrong shape or dtype."""
    count, m, n, k = len(inputs[0]), row.m, row.n, min(row.m, row.n)
    dtype, precision = np.dtype(row.dtype), np.finfo(np.dtype(row.dtype))
    expected = {
        "qr": [((count, m, k), dtype), ((count, k, n), dtype)],
        "eigh": [((count, n), precision.dtype), ((count, n, n), dtype)],
    }.get(row.op, [((count, n, row.nrhs), dtype)])
    if [(x.shape, x.dtype) for x in outputs] != expected:
        return np.inf
    doubles = [x.astype(np.result_type(x, np.float64), copy=False) for x in (*inputs, *outputs)]
    with np.errstate(all="ignore"):
        worst = float(np.max(_ERRORS[row.op](*doubles))) / float(precision.eps)
    return np.inf if np.isnan(worst) else worst


def _qr(a: Stack, q: Stack, r: Stack) -> Stack:
    # LAPACK divides by m, which on very tall float32 input would let Q = 0 pass.
    size = min(a.shape[1], max(a.shape[2], 1000))
    error = np.maximum(_norm(a - q @ r) / _norm(a), _orthogonality(q)) / size
    return np.where(np.tril(r, -1).any(axis=(1, 2)), np.inf, error)


def _eigh(a: Stack, w: Stack, v: Stack) -> Stack:
    residual = _norm(a - (v * w[:, None]) @ _adjoint(v)) / _norm(a)
    error = np.maximum(residual, _orthogonality(v)) / a.shape[1]
    return np.where((np.diff(w) < 0).any(axis=1), np.inf, error)


def _solve(a: Stack, b: Stack, x: Stack) -> Stack:
    error: Stack = _lengths(b - a @ x) / (_frobenius(a) * _lengths(x))
    return error


def _lstsq(a: Stack, b: Stack, x: Stack) -> Stack:
    size = _frobenius(a)
    # The residual is orthogonal to the columns. In 1-norms, as LAPACK has it, x = 0 would pass on
    # a million rows.
    error: Stack = _lengths(_adjoint(a) @ (b - a @ x)) / (size * (size * _lengths(x) + _lengths(b)))
    if a.shape[1] >= a.shape[2]:
        return error
    # The shortest solution lies in the row space, which is known to the condition number.
    _, s, vh = np.linalg.svd(a, full_matrices=False)
    distance = _lengths(x - _adjoint(vh) @ (vh @ x)) / _lengths(x)
    return np.asarray(np.maximum(error, distance * s[:, -1:] / (s[:, :1] * a.shape[2])))


_ERRORS: dict[str, Any] = {"qr": _qr, "eigh": _eigh, "solve": _solve, "lstsq": _lstsq}


def _adjoint(x: Stack) -> Stack:
    return (x.conj() if np.iscomplexobj(x) else x).mT


def _orthogonality(q: Stack) -> Any:
    return _norm(_adjoint(q) @ q - np.eye(q.shape[2]))


def _norm(x: Stack) -> Any:
    return np.linalg.norm(x, 1, axis=(1, 2))


def _frobenius(x: Stack) -> Any:
    return np.linalg.norm(x, axis=(1, 2))[:, None]


def _lengths(x: Stack) -> Any:
    return np.linalg.norm(x, axis=1)
