"""LAPACK's test ratios, for batches: an error in units of what rounding alone would explain.

Every function returns one ratio for each matrix, and `assert_passes` judges them. Precision comes
from the dtype of the result under test. Operands are scaled by powers of two and products carry
more digits than that dtype, so the check neither overflows nor adds error of note. A result that
holds NaN or Inf, or lacks the structure it must have, gets an infinite ratio.

    ratios.assert_passes(ratios.qr(a, q, r))
    ratios.assert_passes(ratios.eigh(a, w, v), ratios.EIGEN_LIMIT)
"""

import functools

import numpy as np

LIMIT = 30
EIGEN_LIMIT = 60


def assert_passes(ratios, limit=LIMIT):
    """Fail, naming the matrices at fault, unless there are ratios and all are under `limit`."""
    ratios = np.ravel(ratios)
    assert ratios.size, "there is no matrix to judge"
    bad = np.flatnonzero(~(ratios < limit))
    assert not bad.size, (
        f"{bad.size} of {ratios.size} ratios are not under {limit}: "
        f"matrices {bad[:8].tolist()} have {ratios[bad[:8]].tolist()}"
    )


def adjoint(x):
    return x.conj().mT


def transposed(a, trans):
    """The operand that `trans` ("N", "T" or "C") stands for."""
    return {"N": a, "T": a.mT, "C": adjoint(a)}[trans]


def triangle(a, *, lower, unit=False):
    """The triangular matrix that a routine reading one triangle of `a` sees."""
    part = np.tril(a) if lower else np.triu(a)
    return np.where(np.eye(*a.shape[-2:], dtype=bool), 1, part) if unit else part


def hermitian(a, *, lower=True):
    """The Hermitian matrix that a routine reading one triangle of `a` sees."""
    strict = np.tril(a, -1) if lower else np.triu(a, 1)
    return np.where(np.eye(a.shape[-1], dtype=bool), a.real, strict + adjoint(strict))


def explicit_q(h, tau, columns=None):
    """The leading columns (by default all) of the product of packed reflectors, in double."""
    m, k = h.shape[-2], tau.shape[-1]
    double = in_double(h).dtype
    # Long double is slow, and past this size a ratio's divisor dwarfs the rounding it saves.
    extended = double if h.dtype != double or m > 64 else np.result_type(double, np.longdouble)
    q = np.zeros((*h.shape[:-2], m, m if columns is None else columns), extended, like=h)
    q += np.eye(*q.shape[-2:])
    for j in reversed(range(k)):
        v = h[..., j:, j, None].astype(extended)
        v[..., 0, 0] = 1
        q[..., j:, j:] -= (tau[..., j, None, None] * v) * (adjoint(v) @ q[..., j:, j:])
    return q.astype(double)


def _ratio(function):
    """Damaged results are expected here: no warnings, and NaN counts as infinitely wrong."""

    @functools.wraps(function)
    def judged(*args, **kwargs):
        with np.errstate(all="ignore"):
            ratios = function(*args, **kwargs)
        return np.where(np.isnan(ratios), np.inf, ratios)

    return judged


@_ratio
def orthogonality(q, dtype=None):
    """|I - Q^H Q| / (m eps)."""
    error = _norm(_difference(np.eye(q.shape[-1]), adjoint(in_double(q)), in_double(q)))
    return error / (_divisor(*q.shape[-2:]) * _eps(dtype or q.dtype))


@_ratio
def qr(a, q, r):
    """The worse of |A - QR| / (m |A| eps) and Q's orthogonality; R is upper, its diagonal real."""
    shift = -exponent(a)
    a = scaled(a, shift)
    error = _norm(_difference(a, in_double(q), scaled(r, shift)))
    residual = _quotient(error, _divisor(*a.shape[-2:]) * _norm(a) * _eps(r.dtype))
    return np.maximum(residual, orthogonality(q, r.dtype)) + unless(_is_r(r))


@_ratio
def r_factor(a, r):
    """|A^H A - R^H R| / (m |A|^2 eps), for an R that comes without its Q."""
    shift = -exponent(a)
    a, factor = scaled(a, shift), scaled(r, shift)
    stacked, signed = np.concatenate([a, factor], -2), np.concatenate([a, -factor], -2)
    error = _norm(_difference(0, adjoint(stacked), signed))
    bound = _divisor(*a.shape[-2:]) * _norm(a) * _norm(a.mT) * _eps(r.dtype)
    return _quotient(error, bound) + unless(_is_r(r))


@_ratio
def geqrf(a, h, tau):
    """`qr` for packed factors, read as LAPACK packs them."""
    k = min(a.shape[-2:])
    assert (h.shape, tau.shape) == (a.shape, (*a.shape[:-2], k))
    return qr(a, explicit_q(h, tau, k), np.triu(h[..., :k, :]))


@_ratio
def ormqr(h, tau, c, result, *, left=True, trans="N"):
    """|result - op(Q) C| / (m |C| eps), or with C op(Q) when not `left`."""
    q = transposed(explicit_q(h, tau), trans)
    shift = -exponent(c)
    c = scaled(c, shift)
    error = _norm(_difference(scaled(result, shift), *((q, c) if left else (c, q))))
    return _quotient(error, _divisor(*h.shape[-2:]) * _norm(c) * _eps(result.dtype))


@_ratio
def lu(a, factors, pivots):
    """|PA - LU| / (n |A| eps); pivot j, counted from 1, lies in j..m."""
    (m, n), k = a.shape[-2:], min(a.shape[-2:])
    assert (factors.shape, pivots.shape) == (a.shape, (*a.shape[:-2], k))
    valid = ((pivots > np.arange(k)) & (pivots <= m)).all(-1)
    shift = -exponent(a)
    permuted = scaled(a, shift).reshape(-1, m, n)
    each = np.arange(len(permuted), like=permuted)
    for j, rows in enumerate(np.clip(pivots - 1, 0, m - 1).reshape(-1, k).T):
        permuted[each, j], permuted[each, rows] = permuted[each, rows], permuted[each, j]
    permuted = permuted.reshape(a.shape)
    low = in_double(triangle(factors[..., :k], lower=True, unit=True))
    error = _norm(_difference(permuted, low, scaled(np.triu(factors[..., :k, :]), shift)))
    return _quotient(error, n * _norm(permuted) * _eps(factors.dtype)) + unless(valid)


@_ratio
def solve(a, b, x, *, left=True, trans="N"):
    """The worst column's |b - op(A) x| / (|A| |x| eps); `b` and `x` are matrices."""
    a, eps = transposed(a, trans), _eps(x.dtype)
    a, b, x = _scaled_system(*((a, b, x) if left else (a.mT, b.mT, x.mT)))
    error = abs(_difference(b, a, x)).sum(-2)
    return _quotient(error, _norm(a)[..., None] * abs(x).sum(-2) * eps).max(-1)


def solve_triangular(a, b, x, *, lower, left=True, trans="N", unit=False):
    """`solve` with the triangle of `a` that is read."""
    return solve(triangle(a, lower=lower, unit=unit), b, x, left=left, trans=trans)


@_ratio
def cholesky(a, c, *, lower=True):
    """|A - L L^H| / (n |A| eps); L is triangular, with a positive diagonal."""
    a, c = hermitian(a, lower=lower), c if lower else adjoint(c)
    shift = -(exponent(a) // 2)
    a, factor = scaled(a, 2 * shift), scaled(c, shift)
    error = _norm(_difference(a, factor, adjoint(factor)))
    has_form = _is_r(adjoint(c)) & (np.diagonal(c, 0, -2, -1).real > 0).all(-1)
    return _quotient(error, a.shape[-1] * _norm(a) * _eps(c.dtype)) + unless(has_form)


def cho_solve(c, b, x, *, lower=True):
    """`solve` with the matrix that a triangle of `c` is the factor of."""
    factor = in_double(triangle(c, lower=lower))
    return solve(factor @ adjoint(factor) if lower else adjoint(factor) @ factor, b, x)


@_ratio
def inverse(a, x):
    """The lesser of |I - X A| and |I - A X|, over n |A| |X| eps: each method makes one small."""
    eps, n, shift = _eps(x.dtype), a.shape[-1], exponent(a)
    # Sharing out the scale keeps the products in range for a matrix that is nearly singular too.
    a, x, one = scaled(a, -shift), scaled(x, -exponent(x)), scaled(np.eye(n), -shift - exponent(x))
    error = np.minimum(_norm(_difference(one, x, a)), _norm(_difference(one, a, x)))
    return _quotient(error, n * _norm(a) * _norm(x) * eps)


def definite_inverse(a, x):
    """`inverse` for the lower triangle; X is exactly Hermitian."""
    return inverse(hermitian(a), x) + unless((x == adjoint(x)).all((-2, -1)))


@_ratio
def determinant(a, sign, log):
    """The error in log det A, over eps times its condition and its size, against NumPy in double.

    Columns are first scaled, as the result of pivoting does not depend on their sizes.
    """
    eps, shifts = _eps(sign.dtype), exponent(a, -2)
    a = scaled(a, -shifts)
    exact, condition = np.linalg.slogdet(a), _norm(a) * _norm(np.linalg.inv(a))
    exact_log = exact.logabsdet + shifts.sum((-2, -1)) * np.log(2)
    error = abs(log - exact_log) + abs(sign - exact.sign)
    return _quotient(error, (a.shape[-1] * condition + abs(exact_log)) * eps)


@_ratio
def eigh(a, w, v, *, lower=True):
    """The worse of |A - V W V^H| / (n |A| ulp) and |I - V^H V| / (n ulp); `w` ascends."""
    a = hermitian(a, lower=lower)
    shift = -exponent(a)
    a, vectors = scaled(a, shift), in_double(v)
    error = _norm(_difference(a, vectors * scaled(w[..., None, :], shift), adjoint(vectors)))
    residual = _quotient(error, a.shape[-1] * _norm(a) * np.finfo(v.dtype).eps)
    return np.maximum(residual, orthogonality(v) / 2) + unless(_ascends(w))


@_ratio
def eigenvalues(a, w, *, lower=True):
    """max |w - exact| / (n |A| ulp), against NumPy in double; `w` ascends."""
    a = hermitian(a, lower=lower)
    shift = -exponent(a)
    exact = np.linalg.eigvalsh(_finite(scaled(a, shift)))
    error = abs(scaled(w, shift[..., 0]) - exact).max(-1)
    bound = a.shape[-1] * abs(exact).max(-1) * np.finfo(w.dtype).eps
    return _quotient(error, bound) + unless(_ascends(w))


@_ratio
def generalised_eigh(a, b, w, v, condition=1, *, lower=True):
    """The worse of |AV - BVW| / (n |A| |V| ulp) and |I - V^H B V| / (n ulp), over B's condition."""
    a, b, n = hermitian(a, lower=lower), hermitian(b, lower=lower), a.shape[-1]
    of_a, half, unit = exponent(a), exponent(b) // 2, n * condition * np.finfo(v.dtype).eps
    a, b, v = scaled(a, -of_a), scaled(b, -2 * half), scaled(v, half)
    error = _norm(_difference(b @ v * scaled(w[..., None, :], 2 * half - of_a), a, v))
    angles = _norm(_difference(np.eye(n), adjoint(v), b @ v))
    return np.maximum(_quotient(error, _norm(a) * _norm(v)), angles) / unit + unless(_ascends(w))


def exact_pencil(a, b):
    """The eigenvalues and eigenvectors, by NumPy in double."""
    m = np.linalg.inv(np.linalg.cholesky(in_double(hermitian(b))))
    w, v = np.linalg.eigh(m @ hermitian(a) @ adjoint(m))
    return w, adjoint(m) @ v


@_ratio
def generalised_eigenvalues(a, b, w, condition=1):
    """`forward` with n times the condition of B; `w` ascends."""
    exact = exact_pencil(a, b)[0][..., None]
    return forward(w[..., None], exact, 2 * a.shape[-1] * condition) + unless(_ascends(w))


@_ratio
def matrix_function(f, a, x, eigensystem=None):
    """|X - V f(W) V^H| over n ulp of it, plus what f changes by in n ulp of |A|.

    W and V are NumPy's in double unless given. X is exactly Hermitian.
    """
    w, v = map(in_double, eigensystem or np.linalg.eigh(in_double(hermitian(a))))
    unit, w = a.shape[-1] * float(np.finfo(x.dtype).eps), w[..., None, :]
    values, step = f(w), unit * abs(w).max(-1, keepdims=True)
    change = np.maximum(abs(f(w + step) - values), abs(f(w - step) - values))
    error = abs(x - (v * values) @ adjoint(v)).max((-2, -1))
    bound = (unit * abs(values) + change).max((-2, -1))
    return _quotient(error, bound) + unless((x == adjoint(x)).all((-2, -1)))


@_ratio
def power_sums(a, w):
    """The sums of w and w^2 against the traces of A and A^2, over n ulp of those powers of |A|.

    A real matrix's eigenvalues are real, or in adjacent conjugate pairs with the upper one first.
    """
    unit, shift = a.shape[-1] * float(np.finfo(w.dtype).eps), -exponent(a)
    paired = (w.imag[..., :-1] > 0) & (w[..., 1:] == w[..., :-1].conj())
    has_form = np.iscomplexobj(a) | (2 * paired.sum(-1) == (w.imag != 0).sum(-1))
    a, w = scaled(a, shift), scaled(w, shift[..., 0])
    first = _quotient(abs(w.sum(-1) - np.diagonal(a, 0, -2, -1).sum(-1)), unit * _norm(a))
    second = _quotient(abs((w * w).sum(-1) - (a * a.mT).sum((-2, -1))), unit * _norm(a) * _norm(a))
    return np.maximum(first, second / a.shape[-1]) + unless(has_form)


@_ratio
def eig(a, w, v):
    """The worst of |AV - VW| / (n |A| ulp), the columns' lengths in ulps, and `power_sums`."""
    unit, shift = a.shape[-1] * float(np.finfo(v.dtype).eps), -exponent(a)
    matrix, vectors = scaled(a, shift) + 0j, in_double(v)
    error = _norm(_difference(vectors * scaled(w[..., None, :], shift), matrix, vectors))
    lengths = abs(_lengths(vectors) - 1).max((-2, -1)) / unit
    return np.maximum(np.maximum(_quotient(error, unit * _norm(matrix)), lengths), power_sums(a, w))


@_ratio
def eigvals(a, w):
    """The worse of `power_sums` and the distance of A - wI from singular, over n |A| ulp.

    Of a large matrix's eigenvalues, only a few are tried.
    """
    n, shift = a.shape[-1], -exponent(a)
    matrix, some = scaled(a, shift), scaled(w, shift[..., 0])[..., :: 1 + n // 16 * 4]
    shifted = _finite(matrix[..., None, :, :] - some[..., None, None] * np.eye(n))
    error = np.linalg.svdvals(shifted)[..., -1].max(-1)
    return np.maximum(_quotient(error, n * _norm(matrix) * np.finfo(w.dtype).eps), power_sums(a, w))


def exact_expm(a, squarings):
    """By Taylor's series, in the dtype of `a`. Its norm is at most 2^squarings."""
    a, x = a / 2.0**squarings, 0 * a + np.eye(a.shape[-1])
    for k in range(22, 0, -1):
        x = a @ x / k + np.eye(a.shape[-1])
    for _ in range(squarings):
        x = x @ x
    return x


@_ratio
def expm(a, x, exact=None):
    """`forward` in ulps, for a condition of 1 + |A|. The default `exact` has further digits."""
    if exact is None:
        # Long double is slow, and past this size the norm dwarfs the rounding that it saves.
        wide = np.longdouble if a.shape[-1] <= 40 else np.float64
        squarings = np.maximum(np.frexp(_norm(a))[1], 0)
        exact = np.empty(a.shape, np.result_type(a, np.float64))
        for index in np.ndindex(a.shape[:-2]):
            exact[index] = exact_expm(a[index].astype(np.result_type(a, wide)), squarings[index])
    return forward(x, exact, 1 + _norm(in_double(a))) / 2


@_ratio
def lstsq(a, b, x):
    """The worst column's backward error as a least-squares solution, over max(m, n) eps.

    LAPACK has one ratio for consistent systems (r is small) and one for the others (A^H r is).
    Karlson and Walden's estimate covers both, so `b` may be anything, and `a` of any rank.
    """
    eps = _eps(x.dtype)
    a, b, x = _scaled_system(a, b, x)
    u, s, _ = _svd(a)
    s = s[..., None]
    r = _difference(b, a, x)
    size = np.hypot(s[..., :1, :] * _lengths(x), _lengths(b))
    weights = _quotient(s, np.hypot(s, s[..., :1, :] * _quotient(_lengths(r), size)))
    error = _lengths(weights * (adjoint(u) @ r))
    return _quotient(error, size * _long_side(a) * eps).max((-2, -1))


@_ratio
def lstsq_without_svd(a, b, x):
    """`lstsq` by products alone, which a GPU does quickly on a batch.

    The estimate is the length of the projection of [r; 0] on the columns of [A; mu I], for
    mu = |A| |r| / (|A| |x| + |b|). The longest column or row stands for |A|, which is stricter.
    """
    eps, n = _eps(x.dtype), a.shape[-1]
    a, b, x = _scaled_system(a, b, x)
    norm = np.maximum(*(_lengths(each).max(-1, keepdims=True) for each in (a, a.mT)))
    r, size = _difference(b, a, x), np.hypot(norm * _lengths(x), _lengths(b))
    # A residual below eps passes anyway, and the floor keeps the squares from underflowing.
    mu = norm * np.maximum(_quotient(_lengths(r), size), eps)
    errors = []
    for k in range(b.shape[-1]):
        top, bottom = np.concatenate([a, r[..., k, None]], -1), mu[..., k, None] * np.eye(n, n + 1)
        rest, squares = np.concatenate([top, bottom], -2), 0
        for _ in range(n):
            rest, shares = _project_out(rest[..., :1], rest[..., 1:])
            squares = squares + np.square(abs(shares[..., -1:]))
        errors.append(np.sqrt(squares))
    return _quotient(np.concatenate(errors, -1), size * _long_side(a) * eps).max((-2, -1))


@_ratio
def singularity(a):
    """The distance to a singular matrix, over n |A| eps, from above: by QR with column pivoting."""
    eps, n = _eps(a.dtype), a.shape[-1]
    rest = a = scaled(a, -exponent(a))
    for _ in range(n - 1):
        longest = _lengths(rest).argmax(-1, keepdims=True)
        rest, _ = _project_out(np.take_along_axis(rest, longest, -1), rest)
    return _quotient(_lengths(rest).max((-2, -1)), n * _norm(a) * eps)


@_ratio
def minimum_norm(a, x, rank=None):
    """How far `x` is from the span of A's leading `rank` right singular vectors.

    The unit is max(m, n) eps |x| times the condition of that part of A, which is how well the span
    is determined. With `lstsq` this pins down the minimum-norm solution.
    """
    eps = _eps(x.dtype)
    _, s, vh = _svd(scaled(a, -exponent(a)))
    kept = np.arange(s.shape[-1]) < np.asarray(s.shape[-1] if rank is None else rank)[..., None]
    vh = vh * kept[..., None]
    x = scaled(x, -exponent(x, -2))
    condition = np.where(kept, s[..., :1] / s, 1).max(-1)
    distance = _quotient(_lengths(x - adjoint(vh) @ (vh @ x)), _lengths(x)).max((-2, -1))
    return distance / (_long_side(a) * condition * eps)


@_ratio
def singular_values(a, s):
    """max |s - exact| / (max(m, n) |A| eps), against NumPy in double; `s` descends."""
    shift = -exponent(a)
    exact = _svd(scaled(a, shift)).S
    error = abs(scaled(s, shift[..., 0]) - exact).max(-1)
    return _quotient(error, _long_side(a) * exact[..., 0] * _eps(s.dtype)) + unless(_ascends(-s))


@_ratio
def svd(a, u, s, vh):
    """The worst of |A - U S Vh| / (max(m, n) |A| ulp) and the vectors' orthogonality, in ulps."""
    shift, k = -exponent(a), s.shape[-1]
    a, left = scaled(a, shift), in_double(u[..., :k]) * scaled(s[..., None, :], shift)
    error = _norm(_difference(a, left, in_double(vh[..., :k, :])))
    residual = _quotient(error, _long_side(a) * _norm(a) * np.finfo(u.dtype).eps)
    angles = np.maximum(orthogonality(u), orthogonality(adjoint(vh))) / 2
    return np.maximum(residual, angles) + unless(_ascends(-s) & (s >= 0).all(-1))


@_ratio
def pinv(a, x, rank=None):
    """`forward`, against NumPy in double at that rank, with max(m, n) times its condition."""
    shift = -exponent(a)
    u, s, vh = _svd(scaled(a, shift))
    kept = np.arange(s.shape[-1]) < np.asarray(s.shape[-1] if rank is None else rank)[..., None]
    exact = scaled(adjoint(vh) * np.where(kept, 1 / s, 0)[..., None, :] @ adjoint(u), shift)
    return forward(x, exact, _long_side(a) * np.where(kept, s[..., :1] / s, 1).max(-1))


@_ratio
def polar(a, u, p, *, side="right"):
    """As `svd`, for A = U P. P is exactly Hermitian, and by its trace semidefinite."""
    if side == "left":
        a, u, p = a.mT, u.mT, p.mT
    shift, is_hermitian = -exponent(a), (p == adjoint(p)).all((-2, -1))
    a, p, unit = scaled(a, shift), scaled(p, shift), _long_side(a) * np.finfo(u.dtype).eps
    residual = _quotient(_norm(_difference(a, in_double(u), p)), _norm(a) * unit)
    total = _svd(a).S.sum(-1)
    trace = _quotient(abs(np.trace(p, 0, -2, -1) - total), total * unit)
    angles = orthogonality(u if u.shape[-2] >= u.shape[-1] else adjoint(u)) / 2
    return np.maximum(np.maximum(residual, trace), angles) + unless(is_hermitian)


@_ratio
def nearest_rotation(a, r):
    """R is a rotation, R^T A is symmetric, and its trace is the greatest of any rotation's."""
    a, unit = scaled(a, -exponent(a)), a.shape[-1] * np.finfo(r.dtype).eps
    p, (u, s, vh) = in_double(r).mT @ a, _svd(a)
    best = s.sum(-1) - 2 * s[..., -1] * (np.linalg.det(u @ vh) < 0)
    trace = _quotient(abs(np.trace(p, 0, -2, -1) - best), s.sum(-1) * unit)
    errors = np.maximum(_quotient(_norm(p - p.mT), _norm(a) * unit), trace)
    return np.maximum(errors, orthogonality(r) / 2) + unless(np.linalg.det(_finite(r)) > 0)


@_ratio
def nearest_without_svd(a, q, s, loss):
    """Q is unitary, Q^H A is Hermitian, and its trace lacks at most `loss` of the least value."""
    shift, unit = -exponent(a), a.shape[-1] * np.finfo(q.dtype).eps
    a, s = scaled(a, shift), scaled(s[..., None], shift)[..., 0]
    p, total = adjoint(in_double(q)) @ a, s.sum(-1)
    short = total - loss * s[..., -1] - np.diagonal(p, 0, -2, -1).real.sum(-1)
    errors = _quotient(_norm(p - adjoint(p)), _norm(a) * unit), _quotient(short, total * unit)
    return np.maximum(np.maximum(*errors), orthogonality(q) / 2)


@_ratio
def residuals(a, b, x, squares):
    """The worst column's |sqrt(squares) - |b - Ax|| / (max(m, n) (|A| |x| + |b|) eps)."""
    eps = _eps(x.dtype)
    claimed = scaled(np.sqrt(in_double(squares))[..., None, :], -_unit(a, b, x))
    a, b, x = _scaled_system(a, b, x)
    error = abs(claimed - _lengths(_difference(b, a, x)))
    size = np.linalg.norm(a, axis=(-2, -1), keepdims=True) * _lengths(x) + _lengths(b)
    return _quotient(error, _long_side(a) * size * eps).max((-2, -1))


@_ratio
def forward(x, exact, condition=1):
    """max |x - exact| / (max |exact| condition eps), for matrices whose right value is known."""
    exact = exact if hasattr(exact, "shape") else np.asarray(exact)
    assert x.shape == exact.shape, f"the shape is {x.shape}, not {exact.shape}"
    shift = -exponent(exact)
    exact = scaled(exact, shift)
    error = abs(scaled(x, shift) - exact).max((-2, -1))
    return _quotient(error, abs(exact).max((-2, -1)) * condition * _eps(x.dtype))


def _eps(dtype):
    """The unit roundoff, which LAPACK calls eps; its ulp is NumPy's eps."""
    return float(np.finfo(dtype).eps) / 2


def _divisor(m, n):
    """LAPACK divides by m, which would let Q = 0 pass on very tall float32 input."""
    return min(m, max(n, 1000))


def _long_side(a):
    return _divisor(max(a.shape[-2:]), min(a.shape[-2:]))


def in_double(x):
    return x.astype(np.complex128 if np.iscomplexobj(x) else np.float64, copy=False)


def exponent(x, axis=(-2, -1)):
    """The e for which the largest part of an entry, times 2^-e, lies in [1/2, 1)."""
    largest = np.maximum(abs(x.real), abs(x.imag)).max(axis, keepdims=True)
    return np.frexp(in_double(largest))[1]


def scaled(x, shift):
    """x 2^shift in double, exactly."""
    x = in_double(x)
    if np.iscomplexobj(x):
        return np.ldexp(x.real, shift) + 1j * np.ldexp(x.imag, shift)
    return np.ldexp(x, shift)


def _scaled_system(a, b, x):
    """The same equations with `a` near 1, and each column of `b` in its `_unit`."""
    of_a, of_b = exponent(a), _unit(a, b, x)
    return scaled(a, -of_a), scaled(b, -of_b), scaled(x, of_a - of_b)


def _unit(a, b, x):
    """The exponent of each column of `b`, or of |A| |x| if that is larger, so nothing overflows."""
    of_b = exponent(b, -2)
    of_product = np.where((x != 0).any(-2, keepdims=True), exponent(a) + exponent(x, -2), of_b)
    return np.maximum(of_b, of_product)


def _difference(c, a, b):
    """c - a @ b beyond double precision: the leading parts are so short that theirs is exact."""
    bits = (51 - a.shape[-1].bit_length()) // 2
    shift_a, shift_b = bits - exponent(a, -1), bits - exponent(b, -2)
    head_a = scaled(np.rint(scaled(a, shift_a)), -shift_a)
    head_b = scaled(np.rint(scaled(b, shift_b)), -shift_b)
    return (c - head_a @ head_b) - (head_a @ (b - head_b) + (a - head_a) @ b)


def _project_out(column, others):
    """A step of Gram-Schmidt: what is left of the others, and their shares of the column."""
    length = _lengths(column)
    direction = column / np.where(length > 0, length, 1)
    shares = (direction.conj() * others).sum(-2, keepdims=True)
    return others - direction * shares, shares


def _finite(a):
    """NumPy's SVD may never return from an Inf. Such a matrix is judged as if it were zero."""
    return np.where(np.isfinite(a).all((-2, -1), keepdims=True), a, 0)


def _svd(a):
    return np.linalg.svd(_finite(a), full_matrices=False)


def _norm(x):
    return abs(x).sum(-2).max(-1)


def _lengths(x):
    return np.linalg.norm(x, axis=-2, keepdims=True)


def _quotient(error, bound):
    """No error passes even where none is allowed; a bound that overflowed excuses nothing."""
    return np.where(np.isfinite(bound), np.where(error == 0, 0, error / bound), np.nan)


def unless(holds):
    """A term that makes a ratio infinite where the condition does not hold."""
    return np.where(holds, 0, np.inf)


def _is_r(r):
    return (np.tril(r, -1) == 0).all((-2, -1)) & (np.diagonal(r, 0, -2, -1).imag == 0).all(-1)


def _ascends(w):
    return (w[..., 1:] >= w[..., :-1]).all(-1)
