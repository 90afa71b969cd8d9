"""The launches that make block reflectors, by factoring or from LAPACK's form, and apply them."""

from __future__ import annotations

import functools
from typing import NamedTuple

import numpy as np

from solvers.kernels.gpu import lookahead
from solvers.kernels.gpu.launch import Launch, Operands, Scalars
from solvers.kernels.gpu.sizing import clusters, resident_blocks, round_up
from solvers.kernels.gpu.source import Kernel
from solvers.layout import DType, Layout
from solvers.runtime import GpuRuntime, Limits

#: A block has 4 or 8 waves, and a wave at most 8 tiles of 8 rows, which take half its registers.
_MOST_WAVES, _MOST_TILES, _TILE_ROWS = 8, 8, 8
#: About this share of a matrix's strips has work in one turn of a small batch.
_STRIPS_AT_ONCE = 1 / 5
_KEPT = 256


def width(dtype: DType) -> int:
    return 16 if dtype.kind == "c" else 32


class Shape(NamedTuple):
    """How a cluster holds a strip; see strip.cuh."""

    blocks: int
    waves: int
    tiles: int

    @property
    def resident(self) -> int:
        """The blocks that share a multiprocessor."""
        return resident_blocks(32 * self.waves, 168 if self.tiles <= 4 else 255)

    def shared_bytes(self, dtype: DType) -> int:
        """The size of `Shared` in block_reflector.cuh."""
        side, wide = width(dtype), 16 if dtype.kind == "c" else 8
        v = self.waves * self.tiles * _TILE_ROWS * side * dtype.itemsize
        inbox = 2 * side**2 + 2 * self.blocks if self.blocks > 1 else 0
        return v + ((self.waves + 1) * side**2 + side + inbox) * wide + 16

    def launch(
        self, runtime: GpuRuntime, name: str, operands: Operands, scalars: Scalars, jobs: int
    ) -> Launch:
        dtype = next(each for each in operands if each).dtype
        kernel = Kernel.of(
            f"strip_qr/{name}_by_strip.cu",
            np.promote_types(dtype, np.float64),
            PART="float" if dtype.char in "fF" else "double",
            CLUSTER=self.blocks,
            WAVES=self.waves,
            TILES=self.tiles,
            LEAST_BLOCKS=self.resident,
        )
        geometry = jobs * self.blocks, 32 * self.waves, self.shared_bytes(dtype)
        return Launch(runtime, kernel, operands, scalars, *geometry)


def most_rows(limits: Limits) -> int:
    return limits.has_matrix_instruction * limits.cluster * _MOST_WAVES * _MOST_TILES * _TILE_ROWS


def _shape(limits: Limits, rows: int, jobs: float) -> Shape:
    """The fewest blocks, or twice as many if the device has room for so many `jobs` at once."""
    tiles = -(-rows // _TILE_ROWS)
    waves = 4 if tiles <= 4 * _MOST_TILES else _MOST_WAVES
    blocks = -(-tiles // (waves * _MOST_TILES))
    if waves == _MOST_WAVES and 2 * blocks * jobs <= limits.multiprocessors:
        blocks = max(min(-(-2 * tiles // (waves * _MOST_TILES)), limits.cluster), blocks)
    return Shape(blocks, waves, max(round_up(-(-tiles // (blocks * waves)), 2), 4))


def packed_layout(dtype: DType, count: int, rows: int, cols: int) -> Layout:
    """Room for the strips of so many columns, each with its triangle."""
    side = width(dtype)
    strips = -(-cols // side)
    return Layout.row_major(dtype, count, strips, (round_up(rows, _TILE_ROWS) + side) * side)


@functools.lru_cache(_KEPT)
def geqrf(
    runtime: GpuRuntime,
    a: Layout,
    shifts: Layout | None,
    h: Layout,
    tau: Layout | None,
    steps: int,
    leaves: int,
) -> list[Launch]:
    """Each takes the addresses of a, the shifts, the packed strips, h and tau.

    The first `steps` columns are eliminated. Without tau, h is R, and may have fewer rows.
    The rows of a and of h are shared out evenly among each matrix's `leaves`.
    """
    dtype, count, m, n = a.dtype, a.batch * leaves, a.rows // leaves, a.cols
    packed, panels = packed_layout(dtype, count, m, n), -(-steps // width(dtype))
    shape = _shape(runtime.limits, m, count * max(packed.rows * _STRIPS_AT_ONCE, 1))
    slots = max(clusters(runtime.limits, shape.blocks), 1) * shape.resident
    schedule = lookahead.schedule(count, slots, packed.rows, can_look_left=True)
    operands, sizes = (a, shifts, packed, h, tau), (count, leaves, m, n, steps, h.rows // leaves)
    return [
        shape.launch(runtime, "geqrf", operands, (*sizes, *turn), count * turn.visits)
        for turn in lookahead.turns(panels, packed.rows, *schedule)
    ]


@functools.lru_cache(_KEPT)
def larft(runtime: GpuRuntime, h: Layout, tau: Layout) -> Launch:
    """It takes the addresses of h, tau and the packed strips."""
    dtype, (count, m, _), _ = h
    packed = packed_layout(dtype, count, m, tau.rows)
    scalars, jobs = (count, m, tau.rows, packed.rows), count * packed.rows
    return _shape(runtime.limits, m, jobs).launch(runtime, "larft", (h, tau, packed), scalars, jobs)


@functools.lru_cache(_KEPT)
def ormqr(
    runtime: GpuRuntime,
    packed: Layout,
    c: Layout | None,
    out: Layout,
    steps: int,
    adjoint: bool = False,
    conjugate: bool = False,
) -> Launch:
    """It takes the addresses of its three layouts. Without c, it forms Q."""
    dtype, count, n, leaves = out.dtype, packed.batch, out.cols, packed.batch // out.batch
    m, c_rows, panels = out.rows // leaves, c.rows // leaves if c else 0, -(-steps // width(dtype))
    scalars = count, leaves, m, c_rows, n, panels, adjoint, conjugate
    jobs = count * -(-n // width(dtype))
    return _shape(runtime.limits, m, jobs).launch(runtime, "ormqr", (packed, c, out), scalars, jobs)
