"""Launches in which a group multiplies small square matrices: the host's side of tile.cuh."""

from __future__ import annotations

from typing import NamedTuple

from solvers.kernels.gpu.launch import Grid, Launch, Operands, Scalars
from solvers.kernels.gpu.sizing import odd_multiple, resident_blocks
from solvers.kernels.gpu.source import Kernel
from solvers.layout import DType
from solvers.runtime import GpuRuntime

_LEAST_THREADS = 64  # of a block, which holds several groups if each is within a wave


class TileShape(NamedTuple):
    """A grid of threads, and the rows and columns that each has."""

    grid_rows: int
    grid_columns: int
    rows: int
    columns: int
    registers: int  # the most for a thread

    @property
    def size(self) -> int:
        return self.grid_rows * self.rows

    @property
    def threads(self) -> int:
        return self.grid_rows * self.grid_columns

    @property
    def constants(self) -> dict[str, int]:
        names = ("GRID_ROWS", "GRID_COLUMNS", "TILE_ROWS", "TILE_COLUMNS")
        return dict(zip(names, self, strict=False))


#: By the size of an element.
CLASSES = {
    4: (
        TileShape(1, 1, 4, 4, 128),
        TileShape(4, 2, 2, 4, 96),
        TileShape(4, 4, 4, 4, 128),
        TileShape(8, 8, 4, 4, 128),
        TileShape(16, 8, 4, 8, 168),
        TileShape(16, 16, 8, 8, 255),
    ),
    8: (
        TileShape(2, 1, 2, 4, 128),
        TileShape(4, 2, 2, 4, 128),
        TileShape(8, 4, 2, 4, 128),
        TileShape(8, 8, 4, 4, 168),
        TileShape(16, 16, 4, 4, 128),
    ),
    16: (
        TileShape(2, 2, 2, 2, 128),
        TileShape(4, 4, 2, 2, 128),
        TileShape(8, 8, 2, 2, 128),
        TileShape(16, 16, 2, 2, 128),
        TileShape(16, 16, 4, 4, 255),
    ),
}


def pitch(dtype: DType, length: int) -> int:
    return length + (4 if dtype.itemsize < 16 else 1)


def class_of(dtype: DType, n: int) -> TileShape | None:
    return next((each for each in CLASSES[dtype.itemsize] if n <= each.size), None)


def launch(
    runtime: GpuRuntime,
    shape: TileShape,
    file: str,
    operands: Operands,
    scalars: Scalars,
    path: str = "",
    **constants: int,
) -> Launch | None:
    """A group for each matrix, with its `Factors`. The first scalar, the count, is put in."""
    dtype, (count, _, _), _ = next(each for each in operands if each)
    factors = 2 * shape.size * pitch(dtype, shape.size) * dtype.itemsize
    nbytes = odd_multiple(factors + 4 * -(-shape.threads // 32), 16 * min(shape.threads, 4))
    threads = max(shape.threads, _LEAST_THREADS)
    groups = threads // shape.threads
    if groups * nbytes > runtime.limits.shared_bytes:
        return None
    kernel = Kernel.of(
        file,
        dtype,
        BLOCK_THREADS=threads,
        LEAST_BLOCKS=resident_blocks(threads, shape.registers),
        GROUP_BYTES=nbytes,
        **shape.constants,
        **constants,
    )
    scalars, blocks = (count, *scalars), Grid(count, groups)
    return Launch(runtime, kernel, operands, scalars, blocks, threads, groups * nbytes, path)
