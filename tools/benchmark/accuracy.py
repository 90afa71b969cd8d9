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
    return 60 if op.startswith("eigh") else 30


def sample(row: Row) -> list[int]:
    """Choose matrices to check: both ends, and as many between as are cheap."""
    count = min(max(2, 2**17 // (row.m * max(row.n, row.nrhs))), 256)
    inner = np.random.default_rng(0).integers(row.batch, size=count - 2)
    return sorted({0, row.batch - 1, *map(int, inner)})


def result_forms(row: Row) -> list[tuple[tuple[int, ...], str]]:
    """The shape and dtype of each result for one matrix; of the solution alone for lstsq."""
    m, n, k = row.m, row.n, min(row.m, row.n)
    if row.function == "qr":
        return [((m, k), row.dtype), ((k, n), row.dtype)]
    if row.function == "eigh":
        return [((n,), np.finfo(np.dtype(row.dtype)).dtype.name), ((n, n), row.dtype)]
    if row.function == "svd":
        real = np.finfo(np.dtype(row.dtype)).dtype.name
        return [((m, k), row.dtype), ((k,), real), ((k, n), row.dtype)]
    if row.function == "svdvals":
        return [((k,), np.finfo(np.dtype(row.dtype)).dtype.name)]
    if row.function == "eig":
        return [(shape, np.result_type(row.dtype, np.complex64).name) for shape in ((n,), (n, n))]
    if row.function == "slogdet":
        return [((), row.dtype), ((), np.finfo(np.dtype(row.dtype)).dtype.name)]
    return [((n, row.nrhs if row.has_b else n), row.dtype)]


def worst_ratio(row: Row, inputs: Sequence[Stack], outputs: Sequence[Stack]) -> float:
    """Return the largest ratio over a sample; infinity for NaN or a wrong shape or dtype."""
    count, precision = len(inputs[0]), np.finfo(np.dtype(row.dtype))
    expected = [((count, *shape), np.dtype(dtype)) for shape, dtype in result_forms(row)]
    if row.op != row.function:
        expected += [(x.shape, x.dtype) for x in inputs[: 1 + row.has_b]]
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
    return np.asarray(np.where(np.tril(r, -1).any(axis=(1, 2)), np.inf, error))


def _eigh(a: Stack, w: Stack, v: Stack) -> Stack:
    residual = _norm(a - (v * w[:, None]) @ _adjoint(v)) / _norm(a)
    error = np.maximum(residual, _orthogonality(v)) / a.shape[1]
    return np.asarray(np.where((np.diff(w) < 0).any(axis=1), np.inf, error))


def _eig(a: Stack, w: Stack, v: Stack) -> Stack:
    """The trace shows an eigenvalue that has taken another's place."""
    residual = _norm(a @ v - v * w[:, None]) + abs(w.sum(1) - np.trace(a, 0, 1, 2))
    return np.asarray((residual / _norm(a) + abs(_lengths(v) - 1).max(1)) / a.shape[1])


def _expm(a: Stack, x: Stack) -> Stack:
    """Against Taylor's series in double, at a norm of 2 or less."""
    squarings, exact = int(np.log2(1 + _norm(a).max())), np.eye(a.shape[1])
    for k in range(26, 0, -1):
        exact = a @ exact / (k * 2**squarings) + np.eye(a.shape[1])
    exact = np.linalg.matrix_power(exact, 2**squarings)
    return np.asarray(_norm(x - exact) / (_norm(exact) * (1 + _norm(a))))


def _svd(a: Stack, u: Stack, s: Stack, vh: Stack) -> Stack:
    size = min(max(a.shape[1:]), max(s.shape[1], 1000))
    residual = _norm(a - (u * s[:, None]) @ vh) / _norm(a)
    error = np.maximum(residual, np.maximum(_orthogonality(u), _orthogonality(_adjoint(vh)))) / size
    return np.asarray(np.where((np.diff(s, append=0) > 0).any(axis=1), np.inf, error))


def _svdvals(a: Stack, s: Stack) -> Stack:
    exact = np.linalg.svdvals(a)
    return np.asarray(abs(s - exact).max(1) / (exact[:, 0] * s.shape[1]))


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


def _cholesky(a: Stack, c: Stack) -> Stack:
    error = _norm(a - c @ _adjoint(c)) / (_norm(a) * a.shape[1])
    return np.asarray(np.where(np.triu(c, 1).any(axis=(1, 2)), np.inf, error))


def _inv(a: Stack, x: Stack) -> Stack:
    """An inverse has a small residual on one side. LAPACK's test divides it by n as well."""
    left, right = (_norm(product - np.eye(a.shape[1])) for product in (x @ a, a @ x))
    return np.asarray(np.minimum(left, right) / (_norm(a) * _norm(x)))


def _slogdet(a: Stack, sign: Stack, log: Stack) -> Stack:
    """A change da moves the logarithm by the trace of a^-1 da."""
    exact, sensitivity = np.linalg.slogdet(a), _frobenius(a) * _frobenius(np.linalg.inv(a))
    error = abs(log - exact.logabsdet) + abs(sign - exact.sign)
    return np.asarray(error / (sensitivity[:, 0] + abs(exact.logabsdet)))


# A gradient is judged by the equation that defines it, multiplied out, so that a small pivot or gap
# does not count against it.


def _qr_grad(a: Stack, dq: Stack, dr: Stack, q: Stack, r: Stack, da: Stack) -> Stack:
    """Each change of Q and R that keeps their form must change the loss as its change of a does."""
    of_q, of_r = da @ _adjoint(r) - dq, _adjoint(q) @ da - dr
    within = _adjoint(q) @ of_q
    # That is zero on and above the diagonal just when its product with R^H is.
    k = r.shape[1]
    square = of_r[..., :k] @ _adjoint(r[..., :k]) / _norm(r)[:, None, None]
    square = np.triu(square, 1) + np.triu(np.tril(square)).real
    of_r = np.concatenate([square, of_r[..., k:]], axis=2)
    turns = within - _adjoint(within)
    error = (_norm(turns) + _norm(of_q - q @ within)) / (_norm(da) * _norm(r) + _norm(dq))
    error += _norm(of_r) / (_norm(da) + _norm(dr))
    return np.asarray(np.maximum(_qr(a, q, r), error / max(a.shape[1:])))


def _eigh_grad(a: Stack, dw: Stack, dv: Stack, w: Stack, v: Stack, da: Stack) -> Stack:
    n, inner, turns = a.shape[1], _adjoint(v) @ da @ v, _adjoint(v) @ dv
    skew = (turns - _adjoint(turns)) / 2 * (1 - np.eye(n))
    error = _norm(inner * (w[:, None] - w[..., None]) - skew) / (_norm(da) * _norm(a) + _norm(dv))
    error += abs(inner.diagonal(0, 1, 2) - dw).max(1) / _norm(da)
    return np.asarray(np.maximum(_eigh(a, w, v), error / n))


def _solve_grad(a: Stack, b: Stack, dx: Stack, x: Stack, da: Stack, db: Stack) -> Stack:
    outer = _frobenius(da + db @ _adjoint(x)) / (_frobenius(db) * _frobenius(x))
    return np.asarray(np.maximum(np.maximum(_solve(a, b, x), _solve(_adjoint(a), dx, db)), outer))


_ERRORS: dict[str, Any] = {"qr": _qr, "eigh": _eigh, "solve": _solve, "lstsq": _lstsq}
_ERRORS |= {"cholesky": _cholesky, "inv": _inv, "slogdet": _slogdet, "svd": _svd}
_ERRORS |= {"svdvals": _svdvals}
_ERRORS |= {"eig": _eig, "expm": _expm}
_ERRORS |= {"qr+grad": _qr_grad, "eigh+grad": _eigh_grad, "solve+grad": _solve_grad}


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
