"""The swarm's matrices. Their entries have few bits, so ties and exact zeros are common.

A family takes a `Draw` and gives its matrices in double, with entries that its dtype holds exactly.
"""

from typing import Any, NamedTuple

import numpy as np

from tests import ratios


class Draw(NamedTuple):
    rng: Any  # NumPy's generator, or a device's
    shape: tuple[int, int, int]
    dtype: np.dtype
    hermitian: bool = False

    @property
    def digits(self):
        return np.finfo(self.dtype).nmant + 1

    def each(self, low, high):
        """One integer for each matrix."""
        return self.rng.integers(low, high, (self.shape[0], 1, 1))

    def exponents(self, low, high):
        return self.rng.integers(low, high, self.shape)

    def signs(self, rows=None, columns=None):
        """Entries from -1, 0 and 1, in both parts if complex."""
        count, m, n = self.shape

        def part():
            return self.rng.integers(-1, 2, (count, rows or m, columns or n)).astype(np.float64)

        return part() + 1j * part() if self.dtype.kind == "c" else part()


def signs(draw):
    return draw.signs()


def graded(draw):
    return ratios.scaled(draw.signs(), draw.exponents(-draw.digits, 1))


def wide_range(draw):
    """From 2^-96 to 2^96 in single precision, and 2^-960 to 2^960 in double: the ratios hold."""
    most = 96 if draw.digits < 53 else 960
    return ratios.scaled(draw.signs(), draw.exponents(-most, most + 1))


def banded(draw):
    """Up to three diagonals on each side. Some matrices are graded, each to its own depth."""
    _, m, n = draw.shape
    offset = np.arange(n) - np.arange(m)[:, None]
    inside = (draw.each(-3, 1) <= offset) & (draw.each(0, 4) >= offset)
    exponents = draw.exponents(0, draw.digits) * draw.each(0, 5) // 4
    return np.where(inside, ratios.scaled(draw.signs(), -exponents), 0)


def low_rank(draw):
    k = max(min(draw.shape[1:]) - 1, 1)
    left = draw.signs(columns=k)
    weights = np.where(draw.each(1, k + 1) > np.arange(k), 1 - 2 * (np.arange(k) % 2), 0)
    return (left * weights) @ (ratios.adjoint(left) if draw.hermitian else draw.signs(rows=k))


def nearly_diagonal(draw):
    """Ones and twos on the diagonal, so that most eigenvalues lie in two tight clusters."""
    return np.where(np.eye(*draw.shape[1:], dtype=bool), draw.exponents(1, 3), graded(draw) / 2)


FAMILIES = (signs, graded, wide_range, banded, low_rank, nearly_diagonal)


def mixed(draw):
    """Matrix i is of family i % len(FAMILIES), so neighbours in a wave take different branches."""
    count, m, n = draw.shape
    share = draw._replace(shape=(-(-count // len(FAMILIES)), m, n))
    parts = [family(share).astype(draw.dtype) for family in FAMILIES]
    return np.stack(parts, 1).reshape(-1, m, n)[:count]


def right_sides(draw, a):
    """Two columns: one arbitrary, and one in the range of `a`.

    Both are as large as `a`, so a solution never underflows, and overflows only if `a` is singular
    to working precision.
    """
    size = ratios.exponent(a)
    image = ratios.scaled(a, -size) @ draw.signs(a.shape[-1], 1)
    b = np.concatenate([draw.signs(columns=1), image], -1)
    return ratios.scaled(b, size - ratios.exponent(b, -2)).astype(draw.dtype)
