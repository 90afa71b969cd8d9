"""Seeded batches of LAPACK's kinds of test matrix.

A generator cycles through `kinds`, so that neighbours in a batch differ in scale, structure and
condition: matrix i is of kind `kinds[i % len(kinds)]`. By default there is one of each.
"""

import functools

import numpy as np

DTYPES = ("float32", "float64", "complex64", "complex128")

WELL_CONDITIONED = ("random", "diagonal", "tiny", "upper", "huge", "lower", "permuted")
NONSINGULAR = (*WELL_CONDITIONED, "normal", "ill", "very ill", "one small")
SINGULAR = ("zero first column", "zero last column", "zero half", "zero")
GENERAL = (*NONSINGULAR, *SINGULAR, "rank one", "graded")
HERMITIAN = (
    *("normal", "zero", "tiny", "identity", "huge", "diagonal", "even", "geometric"),
    *("clustered", "repeated", "rank one", "half zero", "tridiagonal", "graded", "hollow"),
)
DEFINITE = ("random", "tiny", "diagonal", "huge", "ill", "very ill", "scaled")
TRIANGULAR = ("random", "diagonal", "tiny", "huge", "ill", "very ill")

_CONSTANT = int | str | tuple | np.dtype | None


def _remembered(generate):
    """Every target asks for the same batch in turn, and making it can cost more than the test."""
    cached = functools.lru_cache(32)(generate)

    @functools.wraps(generate)
    def fresh_copy(*arguments, **options):
        plain = all(isinstance(x, _CONSTANT) for x in (*arguments, *options.values()))
        return (cached if plain else generate)(*arguments, **options).copy()

    return fresh_copy


def normal(shape, dtype, seed=0):
    """Standard normal entries, in both parts if complex. `seed` may be a Generator."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal(shape)
    if np.dtype(dtype).kind == "c":
        x = x + 1j * rng.standard_normal(shape)
    return np.asarray(x, dtype)


@_remembered
def general(m, n, dtype, kinds=GENERAL, *, count=None, seed=0):
    """(count, m, n). The WELL_CONDITIONED kinds have condition 2; "very ill" has 0.1 / eps."""
    return _batch(lambda kind, rng: _general(kind, m, n, dtype, rng), dtype, kinds, count, seed)


@_remembered
def hermitian(n, dtype, kinds=HERMITIAN, *, count=None, seed=0):
    """(count, n, n), exactly Hermitian."""

    def one(kind, rng):
        a = _hermitian(kind, n, dtype, rng)
        return (a + a.conj().T) / 2

    return _batch(one, dtype, kinds, count, seed)


@_remembered
def definite(n, dtype, kinds=DEFINITE, *, count=None, seed=0):
    """(count, n, n), exactly Hermitian and positive definite, with the conditions of `general`.

    "scaled" is well-conditioned but for a grading of its rows and columns.
    """
    worst = 0.1 / float(np.finfo(dtype).eps)

    def one(kind, rng):
        values = np.geomspace(1, 1 / {"ill": worst**0.5, "very ill": worst}.get(kind, 2), n)
        q = np.eye(n) if kind == "diagonal" else _orthonormal(n, n, dtype, rng)
        if kind == "scaled":
            q = q * np.geomspace(1, 1 / worst, n)[:, None]
        a = (q * values) @ q.conj().T
        scale = {"tiny": near_underflow(dtype), "huge": 1 / near_underflow(dtype)}.get(kind, 1)
        return (a + a.conj().T) / 2 * scale

    return _batch(one, dtype, kinds, count, seed)


def one_triangle(a, *, lower=True):
    """With NaN in all that a routine for Hermitian matrices does not read."""
    n = a.shape[-1]
    a = np.where(np.tri(n, dtype=bool) if lower else np.tri(n, dtype=bool).T, a, np.nan)
    if a.dtype.kind == "c":
        a.imag[..., range(n), range(n)] = np.nan
    return a


@_remembered
def triangular(n, dtype, kinds=TRIANGULAR, *, lower, unit=False, count=None, seed=0):
    """(count, n, n), nonsingular, with NaN in every entry that is not to be read."""

    def one(kind, rng):
        a = _general(kind, n, n, dtype, rng)
        r = np.linalg.qr(a, mode="r") * _phases(n, dtype, rng)[:, None]
        if unit:
            r = r / np.diagonal(r)[:, None]
        r[np.tril_indices(n, 0 if unit else -1)] = np.nan
        return r.T if lower else r

    return _batch(one, dtype, kinds, count, seed)


def of_rank(m, n, dtype, ranks, *, seed=0):
    """(len(ranks), m, n) with exactly those ranks, and singular values within 1/2..1 or 0.

    Rounding a product would leave singular values near eps, too close to the default cutoff of a
    small matrix. Here a full-rank core has its rows and columns repeated, which rounds nothing.
    """

    def one(rank, rng):
        if rank == 0:
            return np.zeros((m, n))
        rows, columns = rng.permutation(m) % rank, rng.permutation(n) % rank
        core = with_singular_values(rank, rank, dtype, np.geomspace(1, 0.5, rank), rng)
        core = core / np.sqrt(np.outer(np.bincount(rows), np.bincount(columns)))
        return core[rows][:, columns] * np.outer(rng.choice([-1, 1], m), rng.choice([-1, 1], n))

    return _batch(one, dtype, tuple(ranks), None, seed)


def with_singular_values(m, n, dtype, values, seed=0):
    """One m x n matrix with those min(m, n) singular values, up to rounding."""
    rng = np.random.default_rng(seed)
    u, v = _orthonormal(m, len(values), dtype, rng), _orthonormal(n, len(values), dtype, rng)
    return ((u * values) @ v.conj().T).astype(dtype)


def kahan(n, dtype, angle=1.2):
    """Kahan's matrix: nearly singular, with unit columns and no small entry on its diagonal."""
    rows = np.sin(angle) ** np.arange(n)[:, None]
    return (rows * (np.eye(n) - np.cos(angle) * np.triu(np.ones((n, n)), 1))).astype(dtype)


def right_sides(a, nrhs, *, left=True, seed=1):
    """Normal (..., m, nrhs), or (..., nrhs, n) when not `left`, each at the scale of its matrix."""
    shape = (a.shape[-2], nrhs) if left else (nrhs, a.shape[-1])
    scale = np.nan_to_num(abs(a)).max((-2, -1), keepdims=True)
    return normal((*a.shape[:-2], *shape), a.dtype, seed) * np.where(scale > 0, scale, 1)


def packed_lu(a):
    """(lu, pivots) of a nonsingular (count, m, n), as LAPACK's getrf leaves them."""
    factors = a.copy()
    pivots = np.zeros((len(a), min(a.shape[1:])), np.int32)
    for f, rows in zip(factors, pivots, strict=True):
        for j in range(len(rows)):
            p = j + abs(f[j:, j]).argmax()
            rows[j] = p + 1
            f[[j, p]] = f[[p, j]]
            f[j + 1 :, j] /= f[j, j]
            f[j + 1 :, j + 1 :] -= np.outer(f[j + 1 :, j], f[j, j + 1 :])
    return factors, pivots


def packed_qr(a):
    """(h, tau) from LAPACK's geqrf."""
    h, tau = np.linalg.qr(a, mode="raw")
    return np.ascontiguousarray(h.mT), tau


def near_underflow(dtype):
    """LAPACK's small scale, about 5e-32 or 5e-293. Its reciprocal is the large one."""
    limits = np.finfo(dtype)
    return float(limits.tiny) / float(limits.eps) / 2


def _batch(one, dtype, kinds, count, seed):
    rng = np.random.default_rng(seed)
    count = len(kinds) if count is None else count
    return np.array([one(kinds[i % len(kinds)], rng) for i in range(count)], dtype, order="C")


def _double(dtype):
    return np.result_type(dtype, np.float64)


def _orthonormal(m, k, dtype, rng):
    return np.linalg.qr(normal((m, k), _double(dtype), rng)).Q * _phases(k, dtype, rng)


def _phases(k, dtype, rng):
    x = normal(k, _double(dtype), rng)
    return x / abs(x)


def _general(kind, m, n, dtype, rng):
    k, double = min(m, n), _double(dtype)
    worst = 0.2 / float(np.finfo(dtype).eps)

    def conditioned(condition, rows=m, columns=n):
        return with_singular_values(rows, columns, double, np.geomspace(1, 1 / condition, k), rng)

    a = np.zeros((m, n), double)
    match kind:
        case "random":
            a = conditioned(2)
        case "diagonal" | "permuted":
            a[range(k), range(k)] = np.geomspace(1, 0.5, k) * _phases(k, dtype, rng)
            if kind == "permuted":
                a = np.roll(a, 1, axis=0)
        case "upper":
            a[:k] = np.linalg.qr(conditioned(2), mode="r") * _phases(k, dtype, rng)[:, None]
        case "lower":
            a = _general("upper", n, m, dtype, rng).T
        case "tiny":
            a = conditioned(2) * near_underflow(dtype)
        case "huge":
            a = conditioned(2) / near_underflow(dtype)
        case "normal":
            a = normal((m, n), double, rng)
        case "ill":
            a = conditioned(np.sqrt(worst))
        case "very ill":
            a = conditioned(worst)
        case "one small":
            a = with_singular_values(m, n, double, [*[1] * (k - 1), worst**-0.5], rng)
        case "zero first column":
            a[:, 1:] = conditioned(2)[:, 1:]
        case "zero last column":
            a[:, :-1] = conditioned(2)[:, :-1]
        case "zero half":
            a[:, : n // 2] = conditioned(2)[:, : n // 2]
        case "rank one":
            a = np.outer(normal(m, double, rng), normal(n, double, rng))
        case "graded":
            a = conditioned(2) * np.geomspace(1, worst**-2, n)
        case _:
            assert kind == "zero", f"unknown kind {kind!r}"
    return a


def _hermitian(kind, n, dtype, rng):
    double, ulp = _double(dtype), float(np.finfo(dtype).eps)
    signs = rng.choice([-1.0, 1.0], n)
    dense = normal((n, n), double, rng)

    def with_spectrum(values):
        q = _orthonormal(n, n, dtype, rng)
        return (q * values) @ q.conj().T

    kinds = {
        "normal": lambda: dense,
        "zero": lambda: np.zeros((n, n)),
        "identity": lambda: np.eye(n),
        "diagonal": lambda: np.diag(rng.permutation(np.geomspace(1, ulp, n)) * signs),
        "tiny": lambda: with_spectrum(np.linspace(1, 0.1, n) * signs) * near_underflow(dtype),
        "huge": lambda: with_spectrum(np.linspace(1, 0.1, n) * signs) / near_underflow(dtype),
        "even": lambda: with_spectrum(np.linspace(1, ulp, n) * signs),
        "geometric": lambda: with_spectrum(np.geomspace(1, ulp, n) * signs),
        "clustered": lambda: with_spectrum(1 + 4 * ulp * np.arange(n)),
        "repeated": lambda: with_spectrum(signs),
        "rank one": lambda: np.outer(dense[0], dense[0].conj()),
        "half zero": lambda: np.diag(np.arange(1.0, n + 1) * (np.arange(n) < (n + 1) // 2)),
        # Wilkinson's matrix: its largest eigenvalues come in very close pairs.
        "tridiagonal": lambda: np.diag(abs(np.arange(n) - (n - 1) / 2)) + 2 * np.eye(n, k=1),
        "graded": lambda: dense * np.outer(*[np.geomspace(1, ulp, n)] * 2),
        "hollow": lambda: dense * (1 - np.eye(n)),
    }
    return kinds[kind]()
