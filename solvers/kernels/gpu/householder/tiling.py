"""How a group of threads shares a matrix: the host's side of grid.cuh and reflectors.cuh."""

from __future__ import annotations

from typing import NamedTuple

from solvers.kernels.gpu.launch import Grid, Launch, Operands, Scalars
from solvers.kernels.gpu.sizing import REGISTER_FILE, odd_multiple, power_of_two, resident_blocks
from solvers.kernels.gpu.source import Kernel
from solvers.layout import DType, real_dtype
from solvers.runtime import GpuRuntime, Limits

_TALLEST = 1024

_PACKET_BYTES = 16
_LEAST_THREADS = 64
#: The counts at which a multiprocessor runs a whole number of warps on each of its schedulers.
_REGISTER_CAPS = (64, 80, 96, 128, 168, 255)
_SPARE_REGISTERS = {"f": 24, "c": 40}
#: A column must lie within one wave.
_MOST_GRID_ROWS = 32
#: With more, shuffles cost more than a longer tile does, up to these lengths.
_BEST_GRID_ROWS = 8
_LONG_TILE_ROWS = {"f": 32, "d": 16, "F": 16, "D": 8}
#: A wave that spans fewer columns gains more from staging than the extra copy costs.
_LEAST_DIRECT_COLS = 4

#: A tile's rows and columns, by dtype and the class's width, as timed on an H100. More columns
#: share each read of a reflector and each pivot's overhead; more rows save shuffles. Up to a width
#: of 16 memory is the bound, and small tiles keep more loads in flight.
_TILES = {
    "f": {4: (8, 2), 8: (16, 2), 16: (8, 4), 32: (16, 4), 64: (16, 8), 128: (16, 8), 256: (16, 8)},
    "d": {4: (4, 2), 8: (4, 2), 16: (8, 4), 32: (8, 4), 64: (8, 8), 128: (16, 4)},
    "F": {4: (8, 2), 8: (4, 2), 16: (8, 2), 32: (8, 4), 64: (8, 4), 128: (16, 4)},
    "D": {4: (4, 2), 8: (4, 2), 16: (8, 2), 32: (8, 2), 64: (8, 4), 128: (8, 4)},
}


class Tiling(NamedTuple):
    """A grid of threads, each with a tile of the matrix in its registers."""

    grid_rows: int
    grid_cols: int
    tile_rows: int
    tile_cols: int
    most_steps: int
    registers: int  # what a thread may use, which sets how many blocks run at once
    spare_bytes: int = 0  # of a group's shared memory, after its reflectors

    @property
    def rows(self) -> int:
        return self.grid_rows * self.tile_rows

    @property
    def cols(self) -> int:
        return self.grid_cols * self.tile_cols

    def block_threads(self, limits: Limits) -> int:
        threads = self.grid_rows * self.grid_cols
        return threads if threads > limits.lanes else _LEAST_THREADS

    def groups(self, limits: Limits) -> int:
        """How many share a block."""
        return self.block_threads(limits) // (self.grid_rows * self.grid_cols)

    def group_bytes(self, dtype: DType) -> int:
        """The size of `Reflectors` and the spare bytes, padded to stagger the banks."""
        packet_rows = _PACKET_BYTES // dtype.itemsize
        tile_packets = self.tile_rows // packet_rows
        band_starts = (j - j % self.grid_cols for j in range(self.most_steps))
        packets = sum(
            (tile_packets - start // self.grid_rows // packet_rows) * self.grid_rows + 1
            for start in band_starts
        )
        scalars = self.most_steps * (dtype.itemsize + real_dtype(dtype).itemsize)
        packets += -(-scalars // _PACKET_BYTES) - (-self.spare_bytes // _PACKET_BYTES)
        return odd_multiple(packets, self.grid_rows) * _PACKET_BYTES

    def shared_bytes(self, dtype: DType, limits: Limits) -> int:
        """What a block needs for its groups' reflectors."""
        return self.groups(limits) * self.group_bytes(dtype)

    def staging_bytes(self, dtype: DType, limits: Limits) -> int:
        """The room for the staged copy of a row-major matrix, or 0 if it is better without."""
        wave_cols = limits.lanes // self.grid_rows
        if self.groups(limits) > 1 or wave_cols >= _LEAST_DIRECT_COLS:
            return 0
        nbytes = self.rows * (self.cols + wave_cols) * dtype.itemsize
        return nbytes if nbytes <= limits.shared_bytes else 0

    def launch(
        self,
        runtime: GpuRuntime,
        file: str,
        operands: Operands,
        scalars: Scalars,
        items: int,
        can_stage: bool = True,
        matrices: int | None = None,
        **flags: int,
    ) -> Launch:
        """A kernel built on grid.cuh, with a group for each of `items`.

        The grid itself moves the first `matrices` of the operands, or else all.
        """
        present = [each for each in operands[:matrices] if each]
        dtype, limits = present[0].dtype, runtime.limits
        is_row_major = all(each.cols == 1 or each.strides[2] == 1 for each in present)
        staging = self.staging_bytes(dtype, limits) if is_row_major and can_stage else 0
        threads, blocks = self.block_threads(limits), Grid(items, self.groups(limits))
        kernel = Kernel.of(
            file,
            dtype,
            GRID_ROWS=self.grid_rows,
            GRID_COLS=self.grid_cols,
            TILE_ROWS=self.tile_rows,
            TILE_COLS=self.tile_cols,
            MOST_STEPS=self.most_steps,
            GROUP_BYTES=self.group_bytes(dtype),
            BLOCK_THREADS=threads,
            LEAST_BLOCKS=resident_blocks(threads, self.registers),
            HAS_UNIT_STRIDE=is_row_major,
            IS_STAGED=staging > 0,
            **flags,
        )
        shared = max(self.shared_bytes(dtype, limits), staging)
        path = f"{self.grid_rows * self.grid_cols} threads per matrix"
        return Launch(runtime, kernel, operands, scalars, blocks, threads, shared, path)


def choose(limits: Limits, dtype: DType, rows: int, cols: int) -> Tiling | None:
    """The tiling of the size class that holds rows x cols, or None if registers cannot.

    The classes are powers of two each way, and three quarters of those both ways at once.
    """
    height, width = (max(power_of_two(n), 4) for n in (rows, cols))
    if height > _TALLEST or width not in _TILES[dtype.char]:
        return None
    tile_rows, best_cols = _TILES[dtype.char][width]
    tile_rows = max(tile_rows, min(height // _BEST_GRID_ROWS, _LONG_TILE_ROWS[dtype.char]))
    tile_rows = max(min(tile_rows, height), height // _MOST_GRID_ROWS)
    is_short = 4 * rows <= 3 * height and 4 * cols <= 3 * width
    for tile_cols in (best_cols, best_cols // 2, best_cols * 2):
        grid = height // tile_rows, width // tile_cols
        if is_short and tile_cols >= 4 and tile_rows * dtype.itemsize >= 4 * _PACKET_BYTES:
            tile = tile_rows * 3 // 4, tile_cols * 3 // 4
        else:
            tile = tile_rows, tile_cols
        if tiling := _within_registers(limits, dtype, *grid, *tile):
            return tiling
    return None


def with_fewer_threads(limits: Limits, dtype: DType, tiling: Tiling, least: int) -> Tiling:
    """For a kernel in which only `least` of them work for long. Real tiles grow to 16 x 4."""
    down, across, rows, cols, *_ = tiling
    if down * across <= least or dtype.kind == "c" or limits.register_budget:
        return tiling
    larger = None
    if down > 1 and rows <= 8:
        larger = _within_registers(limits, dtype, down // 2, across, 2 * rows, cols)
    elif across > 1 and cols <= 2:
        larger = _within_registers(limits, dtype, down, across // 2, rows, 2 * cols)
    return with_fewer_threads(limits, dtype, larger, least) if larger else tiling


def _within_registers(
    limits: Limits, dtype: DType, grid_rows: int, grid_cols: int, tile_rows: int, tile_cols: int
) -> Tiling | None:
    # Besides its tile, a thread holds its part of one reflector.
    needed = tile_rows * (tile_cols + 1) * dtype.itemsize // 4 + _SPARE_REGISTERS[dtype.kind]
    registers = next((cap for cap in _REGISTER_CAPS if cap >= needed), None)
    if registers is None or registers * grid_rows * grid_cols > REGISTER_FILE:
        return None
    if not limits.holds(needed):
        return None
    most_steps = min(grid_rows * tile_rows, grid_cols * tile_cols)
    return Tiling(grid_rows, grid_cols, tile_rows, tile_cols, most_steps, registers)
