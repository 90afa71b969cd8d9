"""How a group of threads shares a matrix: the host's side of grid.cuh and reflectors.cuh."""

from __future__ import annotations

from typing import NamedTuple

from solvers.layout import DType, real_dtype
from solvers.runtime import Limits

_PACK_BYTES = 16
_REGISTER_FILE = 65536


class Tiling(NamedTuple):
    """A grid of threads, each with a tile of the matrix in its registers."""

    grid_rows: int
    grid_cols: int
    tile_rows: int
    tile_cols: int
    stage_steps: int  # divides grid_cols; fewer waste less arithmetic, but make more code
    registers: int  # what a thread may use, which sets how many blocks run at once
    least_threads: int = 64

    @property
    def rows(self) -> int:
        return self.grid_rows * self.tile_rows

    @property
    def cols(self) -> int:
        return self.grid_cols * self.tile_cols

    def block_threads(self, limits: Limits) -> int:
        threads = self.grid_rows * self.grid_cols
        return threads if threads > limits.lanes else self.least_threads

    def groups(self, limits: Limits) -> int:
        """How many share a block."""
        return self.block_threads(limits) // (self.grid_rows * self.grid_cols)

    def group_bytes(self, dtype: DType, most_steps: int, extra: int = 0) -> int:
        """The size of `Reflectors` and `extra` bytes after it, padded to stagger the banks."""
        pack_rows = _PACK_BYTES // dtype.itemsize
        tile_packs = -(-self.tile_rows // pack_rows)
        band_starts = (j - j % self.grid_cols for j in range(most_steps))
        packs = sum(
            (tile_packs - start // self.grid_rows // pack_rows) * self.grid_rows + 1
            for start in band_starts
        )
        scalars = most_steps * (dtype.itemsize + real_dtype(dtype).itemsize)
        packs += -(-scalars // _PACK_BYTES) + -(-extra // _PACK_BYTES)
        return (-(-packs // self.grid_rows) | 1) * self.grid_rows * _PACK_BYTES

    def constants(self, limits: Limits, most_steps: int, group_bytes: int) -> dict[str, int]:
        """The macros that the headers need, but for HAS_UNIT_STRIDE."""
        threads = self.block_threads(limits)
        return {
            "GRID_ROWS": self.grid_rows,
            "GRID_COLS": self.grid_cols,
            "TILE_ROWS": self.tile_rows,
            "TILE_COLS": self.tile_cols,
            "STAGE_STEPS": self.stage_steps,
            "MOST_STEPS": most_steps,
            "GROUP_BYTES": group_bytes,
            "BLOCK_THREADS": threads,
            "LEAST_BLOCKS": max(_REGISTER_FILE // (threads * self.registers), 1),
        }


def _power_of_two(n: int) -> int:
    return 1 << (n - 1).bit_length()


def choose(dtype: DType, rows: int, cols: int) -> Tiling | None:
    """The tiling of the size class that holds rows x cols, or None if registers cannot."""
    words = dtype.itemsize // 4
    rows, cols = max(_power_of_two(rows), 4), max(_power_of_two(cols), 4)
    tile_cols = min(max(cols // 8, 1), 2 if words == 4 else 4)
    tile_rows = min(rows, 16 if words == 1 or rows * cols > 4096 else 8)
    grid_rows, grid_cols = rows // tile_rows, cols // tile_cols
    if grid_rows > 32 or rows * cols * words > _REGISTER_FILE // 2:
        return None
    registers = 128 if tile_rows * tile_cols * words <= 64 else 255
    stage_steps = min(grid_cols, 4 * grid_rows)
    return Tiling(grid_rows, grid_cols, tile_rows, tile_cols, stage_steps, registers)
