"""Which kernel serves a shape, and how its threads share a matrix. Measured on an H100."""

from __future__ import annotations

from typing import NamedTuple

from solvers.kernels.gpu.sizing import odd_multiple, power_of_two, resident_blocks, round_up
from solvers.kernels.gpu.source import Kernel
from solvers.layout import DType, Layout, real_dtype
from solvers.runtime import Limits

#: By the words in an element: the most columns whose triangle fits in one thread's registers.
_MOST_NARROW = {1: 8, 2: 8, 4: 4}
#: What a thread takes of a register budget besides its arrays: in that kernel, and in Jacobi.
_NARROW_SPARE, _JACOBI_SPARE = 60, 16
#: From this many matrices on, eight threads each fill the device, and shuffle less than more would.
_MANY = 8192
#: Up to this many rows in all, the time is that of one matrix's chain of steps.
_FEW_ROWS = 2**16

#: By the most columns: the threads across, then those down for elements of 1, 2 and 4 words. Fewer
#: threads repeat less of a step's scalar work. The limits are five slots to a thread, and room in
#: the registers of the lanes that hold two rows for Jacobi.
_GRIDS = {
    4: (2, {1: 2, 2: 2, 4: 2}),
    8: (4, {1: 2, 2: 2, 4: 2}),
    16: (4, {1: 2, 2: 2, 4: 4}),
    24: (8, {1: 2, 2: 2, 4: 4}),
    32: (8, {1: 2, 2: 2, 4: 4}),
    64: (16, {1: 4, 2: 4, 4: 8}),
    96: (32, {1: 4, 2: 8, 4: 16}),
    112: (32, {1: 4, 2: 8, 4: 16}),
    128: (32, {1: 4, 2: 8, 4: 16}),
}


class Design(NamedTuple):
    """One instance of a kernel."""

    kind: str  # "narrow", "tall" or "wide"
    order: int  # the most columns, or rows of a wide matrix
    width: int  # the columns in registers, right-hand sides included unless it is wide
    down: int  # threads that share a column
    across: int  # threads that share a row
    rows: int  # of a block of rows, in each thread
    registers: int  # the most that a thread may use

    @property
    def threads(self) -> int:
        return self.down * self.across

    @property
    def block_threads(self) -> int:
        return max(self.threads, 128 if self.kind == "narrow" else 64)

    @property
    def resident_blocks(self) -> int:
        return resident_blocks(self.block_threads, self.registers)

    @property
    def block_rows(self) -> int:
        return self.down * self.rows

    def kernel(self, dtype: DType, **guarantees: bool) -> Kernel:
        return Kernel.of(
            f"least_squares/lstsq_{self.kind}.cu",
            dtype,
            ORDER=self.order,
            COLUMNS=self.width,
            GROUP=self.threads,
            DOWN=self.down,
            ROWS=self.rows,
            BLOCK_THREADS=self.block_threads,
            LEAST_BLOCKS=self.resident_blocks,
            **guarantees,
        )

    def runs(self, n: int, nrhs: int) -> tuple[int, int]:
        """How many runs the right-hand sides make, and how many sides a run has room for."""
        most = self.width if self.kind == "wide" else self.width - n
        runs = -(-nrhs // most)
        return runs, most if self.kind == "narrow" else -(-nrhs // runs)

    def group_bytes(self, dtype: DType, m: int, n: int, sides: int) -> int:
        """The shared memory of one matrix: its reflections, a `Piece`, and the triangle."""
        real = real_dtype(dtype).itemsize
        reflections = {"narrow": 0, "tall": 2, "wide": -(-m // self.block_rows) * n}[self.kind]
        total = (
            reflections * (self.block_rows * dtype.itemsize + 16)
            + 32 * (self.kind == "tall")
            + (n + n * ((self.order + sides) | 1)) * dtype.itemsize
            + 2 * n * real
            + (n + sides) * (real + 4)
        )
        read_at_once = min(max(self.threads * dtype.itemsize, 16), 128)
        return odd_multiple(total, read_at_once)


def choose(limits: Limits, a: Layout, nrhs: int, *, wide: bool) -> Design | None:
    """The design for a matrix with no more columns than rows, which is transposed if `wide`."""
    is_narrow = not wide and a.cols <= _MOST_NARROW[a.dtype.itemsize // 4]
    if is_narrow and (design := _narrow(limits, a, nrhs)):
        return design
    order = next((order for order in _GRIDS if a.cols <= order), None)
    return _grid(limits, a, order, wide) if order else None


def _narrow(limits: Limits, a: Layout, nrhs: int) -> Design | None:
    (count, m, n), words = a.shape, a.dtype.itemsize // 4
    sides = 1 if nrhs == 1 else 4 if n * words <= 8 else 2
    row = (n + sides) * words
    most_threads = 8 if n >= 4 and count >= _MANY else 32
    # A matrix of several blocks needs registers for its triangle all the while.
    most_rows = 8 if row <= 18 else 4
    if m > most_threads * most_rows:
        most_rows = 16 if row <= 4 else 8 if row <= 10 else 4
    # Four threads read enough consecutive memory; Jacobi needs one for every two rows.
    fewest_threads = power_of_two(max(n // 2, min(m // 4, 4)))
    threads = min(max(power_of_two(-(-m // most_rows)), fewest_threads), most_threads)
    rows = min(max(power_of_two(-(-m // threads)), 2), most_rows)
    triangle = words * n * (n + 1 + 2 * sides) // 2
    held = rows * row + triangle if m > threads * rows else max(rows * row, triangle + 2 * row)
    if not limits.holds(max(held, 2 * triangle) + _NARROW_SPARE):
        return None
    registers = next((cap for cap in (80, 96, 128, 168) if held + 48 <= cap), 255)
    return Design("narrow", n, n + sides, threads, 1, rows, registers)


def _grid(limits: Limits, a: Layout, order: int, wide: bool) -> Design:
    (count, m, _), words = a.shape, a.dtype.itemsize // 4
    across, down = _GRIDS[order][0], _GRIDS[order][1][words]
    # Twice these rows run a tenth faster in float32, but take twice as long to compile.
    rows = 16 if a.dtype.kind != "c" else 4 if across * down > 256 else 8
    if order <= 16 and m <= down * rows // 2:
        rows //= 2
    # A whole wave reduces a matrix sooner, which matters unless there are many. In float32
    # at order 32 it also fits in 128 registers.
    is_busy = count >= _MANY // 4
    while across * down < 32 and m > down * rows and (not is_busy or words * 32 <= order):
        down *= 2
    # A few long matrices would leave the device idle, so each gets several waves.
    while (
        not wide
        and count * m <= _FEW_ROWS
        and m > max(128, down * rows)
        and down < min(16, 256 // across)
    ):
        down *= 2
    width = round_up(order + (not wide), across)
    # A thread holds its share of a block and of a reflection, and later of two rows for Jacobi.
    slots, jacobi = width // across + 1, order * power_of_two(order) // across
    while not limits.holds(2 * words * slots * rows):
        rows //= 2
    while not limits.holds(2 * words * jacobi // down + _JACOBI_SPARE):
        down *= 2
    held = max(slots * rows, jacobi // down)
    # A tight cap lengthens a step, which pays only while there are other waves to run meanwhile.
    tight = 96 if is_busy and (order, across * down, words, wide) == (32, 32, 1, False) else 56
    registers = 128 if held * words <= tight else 168 if held * words <= 128 else 255
    return Design("wide" if wide else "tall", order, width, down, across, rows, registers)
