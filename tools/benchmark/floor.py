"""The least time that an H100 could take for a row, by its memory or by its arithmetic."""

from tools.benchmark.rows import Row

#: As measured on an H100: bytes a second, and operations a second in each real dtype.
_BANDWIDTH = 2.95e12
_RATES = {"float32": (4, 51.6e12), "float64": (8, 61e12)}


def _work(op: str, m: int, n: int) -> tuple[float, float]:
    """The real elements that one matrix reads and writes, and the textbook count of operations."""
    a, square, cube = m * n, n * n, n**3
    householder = 2 * m * square - 2 * cube / 3
    return {
        "qr": (2 * a + square, 2 * householder),
        "solve": (a + 2 * n, 2 * cube / 3),
        "eigh": (2 * a + n, 14 * cube / 3),
        "lstsq": (a + m + n, householder),
        "cholesky": (2 * a, cube / 3),
        "inv": (2 * a, 2 * cube),
        "slogdet": (a, 2 * cube / 3),
        "svd": (2 * a + square + n, 4 * m * square + 16 * cube / 3),
        "svdvals": (a + n, 2 * householder),
        "expm": (2 * a, 12 * cube),
        "eig": (3 * a + 2 * n, 25 * cube),
    }[op]


def floor_ms(row: Row) -> float:
    """For a real matrix that is not wide, with at most one right-hand side."""
    (elements, operations), (itemsize, rate) = _work(row.op, row.m, row.n), _RATES[row.dtype]
    return 1e3 * row.batch * max(elements * itemsize / _BANDWIDTH, operations / rate)
