"""The swarm's one table. An operation joins it with one entry: its operands and its judge.

A judge takes the library and the operands, and returns one ratio for each matrix. A failure code,
NaN or Inf has an infinite ratio, unless docs/accuracy.md allows it for that matrix. Judges are
written for NumPy arrays, and run on a GPU through `DeviceArray`.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tests import ratios
from tests.ratios import unless
from tests.swarm import families


def square(n):
    return n, n


def tall(n):
    """For 3, 12 and 130 these are the conformance suite's shapes, and so its kernels."""
    return n + min(max(n // 4, 1), 10), n


def wide(n):
    return tall(n)[::-1]


def matrix(draw):
    return (families.mixed(draw),)


def hermitian(draw):
    return matrix(draw._replace(hermitian=True))


def system(draw):
    a = families.mixed(draw)
    return a, families.right_sides(draw, a)


def triangular_system(draw):
    """Nearly every triangle would be singular, so only one in eight keeps zeros on its diagonal."""
    a = np.tril(families.mixed(draw))
    filled = (a == 0) & np.eye(a.shape[-1], dtype=bool) & (draw.each(0, 8) > 0)
    a = np.where(filled, abs(a.real).max((-2, -1), keepdims=True), a)
    return a, families.right_sides(draw, a)


def definite_system(draw):
    """The diagonal is 1/2, 1 or 2 times the sum of its row, so that many are barely definite."""
    a = ratios.hermitian(hermitian(draw)[0])
    sums = ratios.scaled(abs(ratios.in_double(a)).sum(-1, keepdims=True), draw.each(-1, 2))
    a = np.where(np.eye(a.shape[-1], dtype=bool), sums, a).astype(draw.dtype)
    return a, families.right_sides(draw, a)


def pencil(draw):
    """Each b has a condition of at most 3, and a scale of its own."""
    a, b = hermitian(draw)[0], ratios.hermitian(hermitian(draw)[0])
    b = ratios.scaled(b, -ratios.exponent(b))
    b = ratios.scaled(b, -1 - ratios.exponent(abs(b).sum(-1, keepdims=True)))
    return a, ratios.scaled(b + np.eye(a.shape[-1]), draw.each(-4, 5)).astype(draw.dtype)


def on_host(x):
    return x if isinstance(x, np.ndarray) else x.get()


def worst(*each):
    return functools.reduce(np.maximum, each)


def is_finite(x):
    return np.isfinite(x).all((-2, -1))


def is_nan(x):
    return np.isnan(x).all((-2, -1))


def first_zero_pivot(u):
    """The failure code that belongs to this triangle."""
    n = u.shape[-1]
    return np.where(np.diagonal(u, 0, -2, -1) == 0, np.arange(1, n + 1), n + 1).min(-1) % (n + 1)


def substitution_bound(t, size, *, lower):
    """No unknown, and no sum on the way to one, is larger, for right sides up to `size`."""
    t, n = abs(ratios.in_double(t)), t.shape[-1]
    sums = size[:, None] + np.zeros(n)
    largest = 0 * size
    for j in range(n) if lower else reversed(range(n)):
        unknown = sums[:, j] / t[:, j, j]
        largest = worst(largest, unknown, sums[:, j])
        sums = sums + t[:, :, j] * unknown[:, None]
    return np.where(np.isnan(largest), np.inf, largest)


def elimination_bound(lu, b):
    unit_lower = ratios.triangle(lu, lower=True, unit=True)
    size = substitution_bound(unit_lower, abs(ratios.in_double(b)).max((-2, -1)), lower=True)
    return substitution_bound(np.triu(lu), size, lower=False)


def solved_or_overflowed(a, b, x, bound):
    may_overflow = bound > float(np.finfo(x.dtype).max) / 4
    return np.where(is_finite(x), ratios.solve(a, b, x), unless(may_overflow))


def qr(library, a):
    return ratios.qr(a, *library.qr(a))


def reflectors(library, a, c):
    h, tau = library.geqrf(a)
    factored = ratios.qr(a, library.orgqr(h, tau), np.triu(h[:, : a.shape[-1]]))
    return worst(factored, ratios.ormqr(h, tau, c, library.ormqr(h, tau, c)))


def solve(library, a, b):
    """Rounding decides which nearly singular matrix meets a zero pivot, or overflows."""
    x, info = library.solve(a, b, return_info=True)
    ratio = ratios.solve(a, b, x) + unless(info == 0)
    unsolved = ~is_finite(x)
    if unsolved.any():
        a, b, x, info = (each[unsolved] for each in (a, b, x, info))
        # These factors may round differently from those inside `solve`. So the margin is wide, and
        # a zero pivot counts as a rounding error of the smallest entry.
        lu, moduli = library.lu_factor(a, check=False)[0], abs(ratios.in_double(a))
        least = np.where(moduli > 0, moduli, np.inf).min((-2, -1), keepdims=True)
        is_zero_pivot = (lu == 0) & np.eye(a.shape[-1], dtype=bool)
        bound = elimination_bound(np.where(is_zero_pivot, least * np.finfo(a.dtype).eps, lu), b)
        overflowed = (info == 0) & (bound > float(np.finfo(x.dtype).max) ** 0.5)
        reported = (info > 0) & (info <= a.shape[-1]) & is_nan(x)
        ratio[unsolved] = ratios.singularity(a) + unless(reported | overflowed)
    return ratio


def factor_and_solve(library, a, b):
    (lu, pivots), info = library.lu_factor(a, return_info=True)
    x = library.lu_solve(lu, pivots, b)
    # A complex pivot is the largest by |re| + |im|, so a multiplier can reach sqrt(2).
    is_pivoted = (abs(np.tril(lu, -1)) < (1.415 if np.iscomplexobj(a) else 1.001)).all((-2, -1))
    factored = ratios.lu(a, lu, pivots) + unless(is_pivoted & (info == first_zero_pivot(lu)))
    return worst(factored, solved_or_overflowed(a, b, x, elimination_bound(lu, b)))


def solve_triangular(library, a, b):
    x, info = library.solve_triangular(a, b, lower=True, return_info=True)
    bound = substitution_bound(a, abs(ratios.in_double(b)).max((-2, -1)), lower=True)
    is_reported = (info == first_zero_pivot(a)) & ((info == 0) | is_nan(x))
    return solved_or_overflowed(a, b, x, bound) + unless(is_reported)


def inv(library, a):
    """As for `solve`. The inverse of a small matrix overflows sooner than a solution does."""
    x, info = library.inv(a, return_info=True)
    ratio = ratios.inverse(a, x) + unless(info == 0)
    unsolved = ~is_finite(x)
    if unsolved.any():
        a, x, info = (each[unsolved] for each in (a, x, info))
        is_reported = (info == 0) | ((info > 0) & (info <= a.shape[-1]) & is_nan(x))
        ratio[unsolved] = ratios.singularity(a) + unless(is_reported)
    return ratio


def determinant_ratio(library, a, sign, log):
    """Against the factors of `lu_factor`, to within what the condition of `a` allows."""
    (lu, pivots), n = library.lu_factor(a, check=False), a.shape[-1]
    diagonal = ratios.in_double(np.diagonal(lu, 0, -2, -1))
    turns = np.where(pivots == np.arange(1, n + 1), 1, -1) * diagonal / abs(diagonal)
    expected = functools.reduce(np.multiply, (turns[:, k] for k in range(n)))
    error = abs(log - np.log(abs(diagonal)).sum(-1)) + abs(sign - expected)
    size = abs(ratios.in_double(a)).sum(-2).max(-1)
    condition = size * abs(ratios.in_double(library.inv(a, check=False))).sum(-2).max(-1)
    ratio = error / ((n * condition + abs(log)) * float(np.finfo(a.dtype).eps))
    undecided = ~np.isfinite(ratio)
    if undecided.any():
        a, sign, log = (each[undecided] for each in (a, sign, log))
        is_valid = ((sign == 0) & (log == -np.inf)) | (np.isfinite(log) & (abs(sign) > 0.99))
        ratio[undecided] = ratios.singularity(a) + unless(is_valid)
    return ratio


def determinants(library, a):
    """`det` is judged by `slogdet`, wherever its value is a normal number."""
    (sign, log), det, limits = library.slogdet(a), library.det(a), np.finfo(a.dtype)
    exact = ratios.in_double(sign) * np.exp(ratios.in_double(log))
    gap = abs(det / exact - 1) / ((1 + abs(log)) * float(limits.eps))
    ratio = np.where(abs(log) < -0.9 * float(np.log(limits.tiny)), gap, unless(~np.isnan(det)))
    return worst(determinant_ratio(library, a, sign, log), ratio)


def definite(library, a, b):
    """A failure is right if the least eigenvalue is not above rounding. Paths may differ there."""
    n, w = a.shape[-1], ratios.in_double(library.eigvalsh(a, check=False))
    margin = np.where(w[:, 0] > 0, w[:, 0] / w[:, -1], 0) / (n * float(np.finfo(a.dtype).eps))

    def judged(ratio, x, info):
        failed = (info > 0) & (info <= n) & is_nan(x)
        # Only the solution or the inverse of a numerically singular matrix may overflow.
        return np.where(
            is_finite(x), ratio + unless(info == 0), margin + unless(failed | (info == 0))
        )

    c, info = library.cholesky(a, return_info=True)
    x, y = library.cho_solve(c, b), library.solve(a, b, assume_a="pos", return_info=True)
    inverse, (sign, log) = (
        library.inv(a, assume_a="pos", return_info=True),
        library.slogdet(a, assume_a="pos"),
    )
    return worst(
        judged(ratios.cholesky(a, c), c, info),
        judged(ratios.solve(a, b, x), x, info),
        judged(ratios.solve(a, b, y[0]), *y),
        judged(ratios.definite_inverse(a, inverse[0]), *inverse),
        np.where(np.isnan(log) & np.isnan(sign), margin, determinant_ratio(library, a, sign, log)),
    )


def eigh(library, a):
    (w, v), info = library.eigh(a, return_info=True)
    return ratios.eigh(a, w, v) + unless(info == 0)


def eigvalsh(library, a):
    """By Weyl's theorem, the values are right if any orthogonal V gives them a small residual."""
    w, info = library.eigvalsh(a, return_info=True)
    return ratios.eigh(a, w, library.eigh(a, check=False)[1]) + unless(info == 0)


def generalised(library, a, b):
    """The values alone are judged by the vectors of the whole."""
    (w, v), info = library.eigh(a, b=b, return_info=True)
    alone, other = library.eigvalsh(a, b=b, return_info=True)
    ratio = worst(ratios.generalised_eigh(a, b, w, v), ratios.generalised_eigh(a, b, alone, v))
    return ratio + unless((info == 0) & (other == 0))


def functions(library, a):
    """Against `eigh`. The root is taken at every scale, and the others near 1."""

    def judged(function, a, f, floor, **options):
        x, info = function(a, floor=floor, return_info=True, **options)
        eigensystem = library.eigh(a, check=False)
        ratio = ratios.matrix_function(
            lambda w: f(np.where(w < floor, floor, w)), a, x, eigensystem
        )
        return ratio + unless(info == 0)

    near_one = ratios.scaled(a, -ratios.exponent(a)).astype(a.dtype)
    return worst(
        judged(library.sqrtmh, a, np.sqrt, 0.0),
        judged(library.logmh, near_one, np.log, 1 / 16),
        judged(library.expmh, near_one / 4, np.exp, -1.0),
        judged(library.powmh, near_one, lambda w: 1 / np.sqrt(np.sqrt(w)), 1 / 16, p=-0.25),
    )


def eig(library, a):
    """Balancing can cost a graded matrix its small residuals, so there only the values are judged.

    Its lower triangle is also mirrored, with some signs changed, which leaves nothing to balance.
    """
    n, sizes = a.shape[-1], abs(ratios.in_double(a))
    (w, v), info = library.eig(a, return_info=True)
    alone, other = library.eigvals(a, return_info=True)
    is_even = ((sizes == 0) | (16 * sizes >= sizes.max((-2, -1), keepdims=True))).all((-2, -1))
    ratio = np.where(is_even, ratios.eig(a, w, v), ratios.power_sums(a, w) + unless(is_finite(v)))
    signs = np.where(np.add.outer(range(n), range(0, 2 * n, 2)) % 3, 1, -1).astype(a.dtype)
    mirrored = np.where(np.tri(n, dtype=bool), a, a.mT * signs)
    ratio = worst(ratio, ratios.power_sums(a, alone), ratios.eig(mirrored, *library.eig(mirrored)))
    return ratio + unless((info == 0) & (other == 0))


def expm(library, a):
    """Each matrix is scaled to a norm from 1 to 2."""
    a = ratios.scaled(a, -ratios.exponent(a)).astype(a.dtype)
    a = ratios.scaled(a, 1 - ratios.exponent(abs(a).sum(-2, keepdims=True))).astype(a.dtype)
    x, info = library.expm(a, return_info=True)
    return ratios.expm(a, x, ratios.exact_expm(ratios.in_double(a), 1)) + unless(info == 0)


def svd(library, a):
    """The values alone are judged by the vectors of the whole, as for `eigvalsh`."""
    (u, s, vh), info = library.svd(a, return_info=True)
    alone, other = library.svdvals(a, return_info=True)
    ratio = worst(ratios.svd(a, u, s, vh), ratios.svd(a, u, alone, vh))
    return ratio + unless((info == 0) & (other == 0))


def polar_and_rotation(library, a):
    """A rotation is real, so it is that of the real part."""
    u, r = library.polar(a)[0], library.nearest_rotation(a.real)
    of_polar = ratios.nearest_without_svd(a, u, library.svdvals(a), 0)
    of_rotation = ratios.nearest_without_svd(a.real, r, library.svdvals(a.real), 2)
    return worst(of_polar, of_rotation) + unless(library.det(r) > 0)


def lstsq(library, a, b):
    (x, squares, rank, _), info = library.lstsq(a, b, return_info=True)
    (count, m, n), limits = a.shape, np.finfo(a.dtype)
    size = ratios.exponent(a)[:, 0, 0]
    ratio = ratios.lstsq_without_svd(a, b, x)
    if m > n:
        squares_are_in_range = abs(size) < limits.maxexp // 4
        ratio = worst(ratio, np.where(squares_are_in_range, ratios.residuals(a, b, x, squares), 0))

    # Only an SVD shows that the solution is the shortest. That is the host's, for one matrix in 64.
    sample = slice(max(count // 64, 24))
    shortest = np.zeros(count)
    shortest[sample] = ratios.minimum_norm(*(on_host(each[sample]) for each in (a, x, rank)))

    # A column counts towards full rank however small it is, and then its unknown may be as large.
    spread = size - ratios.exponent(a, -2).min((-2, -1))
    may_overflow = (rank == n) & (spread > limits.maxexp - 2 * limits.nmant)
    ratio = np.where(is_finite(x), worst(ratio, shortest), unless(may_overflow))
    return ratio + unless((info == 0) & (rank >= 0) & (rank <= min(m, n)))


class Operation(NamedTuple):
    shape: Callable  # n -> (rows, columns)
    operands: Callable  # Draw -> arrays
    judge: Callable  # (library, *operands) -> one ratio for each matrix
    limit: int = ratios.LIMIT


OPERATIONS = {
    "qr": Operation(tall, matrix, qr),
    "qr-wide": Operation(wide, matrix, qr),
    "geqrf-orgqr-ormqr": Operation(tall, system, reflectors),
    "solve": Operation(square, system, solve),
    "lu_factor-lu_solve": Operation(square, system, factor_and_solve),
    "solve_triangular": Operation(square, triangular_system, solve_triangular),
    "inv": Operation(square, matrix, inv),
    "det-slogdet": Operation(square, matrix, determinants),
    "definite": Operation(square, definite_system, definite),
    "eigh": Operation(square, hermitian, eigh, ratios.EIGEN_LIMIT),
    "eigvalsh": Operation(square, hermitian, eigvalsh, ratios.EIGEN_LIMIT),
    "generalised": Operation(square, pencil, generalised, ratios.EIGEN_LIMIT),
    "functions": Operation(square, hermitian, functions, ratios.EIGEN_LIMIT),
    "eig": Operation(square, matrix, eig),
    "expm": Operation(square, matrix, expm),
    "svd": Operation(square, matrix, svd),
    "svd-wide": Operation(wide, matrix, svd),
    "polar-nearest_rotation": Operation(square, matrix, polar_and_rotation),
    "lstsq": Operation(tall, system, lstsq),
    "lstsq-wide": Operation(wide, system, lstsq),
}
