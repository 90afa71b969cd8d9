"""Which kernel serves a shape, and how its threads share a matrix."""

from __future__ import annotations

from typing import NamedTuple

from solvers.kernels.gpu.source import Kernel
from solvers.layout import DType, real_dtype

#: Threads in a block, where a matrix needs fewer.
BLOCK = 128


class Design(NamedTuple):
    """One instance of a kernel. `kind` is "narrow", "tall" or "wide"."""

    kind: str
    order: int  # the most columns, or rows of a wide matrix
    width: int  # the columns held in registers, right-hand sides included unless it is wide
    down: int  # threads that share a column
    across: int  # threads that share a row
    rows: int  # of a block, in each thread
    block: int = BLOCK
    resident: int = 1  # blocks that must fit on a multiprocessor, which caps the registers
    prefetch: int = 0

    @property
    def threads(self) -> int:
        return self.down * self.across

    @property
    def block_rows(self) -> int:
        return self.down * self.rows

    def kernel(self, dtype: DType, **promises: bool) -> Kernel:
        return Kernel.of(
            f"least_squares/lstsq_{self.kind}.cu",
            dtype,
            ORDER=self.order,
            COLUMNS=self.width,
            GROUP=self.threads,
            DOWN=self.down,
            ROWS=self.rows,
            BLOCK=max(self.block, self.threads),
            RESIDENT=self.resident,
            PREFETCH=self.prefetch,
            **promises,
        )

    def runs(self, n: int, nrhs: int) -> tuple[int, int]:
        """How many runs the right-hand sides make, and how many sides a run has room for."""
        most = self.width if self.kind == "wide" else self.width - n
        runs = -(-nrhs // most)
        return runs, most if self.kind == "narrow" else -(-nrhs // runs)

    def group_bytes(self, dtype: DType, m: int, n: int, sides: int) -> int:
        """The shared memory of one matrix: `Posted` in block.cuh, then `Triangle`."""
        real = real_dtype(dtype).itemsize
        posts = {"narrow": 0, "tall": 2, "wide": -(-m // self.block_rows) * n}[self.kind]
        total = (
            posts * (self.block_rows * dtype.itemsize + 16)
            + (n + n * ((self.order + sides) | 1)) * dtype.itemsize
            + 2 * n * real
            + (n + sides) * (real + 4)
        )
        # An odd number of 16-byte units starts neighbouring groups on different banks.
        return (-(-total // 16) | 1) * 16


def _power_of_two(least: float) -> int:
    return 1 << max(-int(-least // 1) - 1, 0).bit_length()


def _narrow(words: int, m: int, n: int, nrhs: int) -> Design | None:
    if n > {1: 8, 2: 8, 4: 4}[words]:
        return None
    sides = 1 if nrhs == 1 else 4 if n * words <= 8 else 2
    rows = 8 if (n + sides) * words <= 10 and m > 32 else 4
    down = min(max(_power_of_two(m / rows), _power_of_two(n / 2)), 32)
    return Design("narrow", n, n + sides, down, 1, rows)


_GRIDS = {4: (2, 2), 8: (2, 4), 16: (4, 4), 32: (4, 8), 64: (4, 16), 96: (8, 32), 128: (8, 32)}


def choose(dtype: DType, m: int, n: int, nrhs: int, *, wide: bool) -> Design | None:
    """The design for m >= n, where a wide matrix counts as its transpose."""
    words = dtype.itemsize // 4
    if not wide and (narrow := _narrow(words, m, n, nrhs)):
        return narrow
    order = next((order for order in _GRIDS if n <= order), None)
    if order is None:
        return None
    down, across = _GRIDS[order]
    return Design("wide" if wide else "tall", order, order + (0 if wide else across), down, across, max(16 // words, 4))
