"""How a cluster holds a strip of an LU or a Cholesky factor: the host's side of held_strip.cuh.

The matrices are row-major. Each row must start on 16 bytes, and have room to end on them.
"""

from __future__ import annotations

from typing import NamedTuple

from solvers.kernels.gpu import tiles
from solvers.kernels.gpu.launch import Launch, Operands, Scalars
from solvers.kernels.gpu.sizing import clusters, power_of_two, round_up
from solvers.kernels.gpu.source import Kernel
from solvers.layout import DType, Layout
from solvers.runtime import GpuRuntime, Limits

#: The most rows of a thin block, whose waves hold half as many.
THIN_ROWS = 256
#: A device has room for those if each multiprocessor would get no more strips than this.
_JOBS_IN_TURN = 5


def width(dtype: DType) -> int:
    return 32 if dtype.itemsize < 16 else 16


def _most_waves(dtype: DType, rows: int) -> int:
    """So many fill a multiprocessor's registers."""
    return 16 if dtype.itemsize == 4 else 12 if rows == 4 else 8


class Shape(NamedTuple):
    """A wave holds 8 times `rows` of the strip's rows."""

    dtype: DType
    blocks: int
    waves: int
    rows: int

    @property
    def most_waves(self) -> int:
        return _most_waves(self.dtype, self.rows)

    def slots(self, limits: Limits) -> int:
        """How many such clusters run at once."""
        return max(clusters(limits, self.blocks), 1) * (self.most_waves // self.waves)

    def launch(
        self,
        runtime: GpuRuntime,
        file: str,
        operands: Operands,
        scalars: Scalars,
        jobs: int,
        room: int,
    ) -> Launch:
        """`room` is the shared memory that it needs beyond the strip's and the mailbox's."""
        sizes = {"ROWS": self.rows, "CLUSTER": self.blocks, "MOST_THREADS": 32 * self.most_waves}
        kernel, side = Kernel.of(file, self.dtype, **sizes), width(self.dtype)
        lines = 2 * side + self.waves * 8 * self.rows
        shared = 16 + room + lines * tiles.pitch(self.dtype, side) * self.dtype.itemsize
        return Launch(
            runtime, kernel, operands, scalars, jobs * self.blocks, 32 * self.waves, shared
        )


def suits(limits: Limits, a: Layout) -> bool:
    """They were timed on Hopper alone, where a full batch in complex64 is faster without them."""
    if not limits.has_matrix_instruction or a.rows > limits.cluster * _most_waves(a.dtype, 8) * 64:
        return False
    return a.dtype.char != "F" or a.rows > 4 * THIN_ROWS or _has_room(limits, a)


def _has_room(limits: Limits, a: Layout) -> bool:
    thin, strips = power_of_two(-(-a.rows // THIN_ROWS)), -(-a.cols // width(a.dtype))
    jobs = a.batch * strips * thin
    return thin <= limits.cluster and jobs <= _JOBS_IN_TURN * limits.multiprocessors


def shape(limits: Limits, a: Layout, top: int = 0) -> Shape:
    """For a launch that holds the rows from `top` on."""
    dtype, height = a.dtype, a.rows - top
    if _has_room(limits, a):
        blocks, rows = power_of_two(-(-height // THIN_ROWS)), 4
    else:
        rows = 4 if a.rows <= (THIN_ROWS if dtype.itemsize == 4 else THIN_ROWS * 3 // 4) else 8
        blocks = -(-height // (_most_waves(dtype, rows) * 8 * rows))
    bands = -(-height // (blocks * width(dtype)))
    return Shape(dtype, blocks, round_up(-(-bands * width(dtype) // (8 * rows)), 2), rows)
