"""The launches of an LU whose strips of columns stay in the registers of clusters, on Hopper.

The matrices are row-major. Each row must start on 16 bytes, and have room to end on them.
"""

from __future__ import annotations

import functools
from typing import NamedTuple

from solvers.kernels.gpu import lookahead, tiles
from solvers.kernels.gpu.launch import Launch
from solvers.kernels.gpu.lu.blocked.plans import panel_bytes
from solvers.kernels.gpu.sizing import clusters, power_of_two, round_up
from solvers.kernels.gpu.source import Kernel
from solvers.layout import INT32, DType, Layout
from solvers.runtime import GpuRuntime, Limits

#: The most rows of a block whose waves hold half as many.
_THIN_ROWS = 256
#: A device has room for those if each multiprocessor would get no more strips than this.
_JOBS_IN_TURN = 5
_KEPT = 256


def width(dtype: DType) -> int:
    return 32 if dtype.itemsize < 16 else 16


def _most_waves(dtype: DType, rows: int) -> int:
    """So many fill a multiprocessor's registers."""
    return 16 if dtype.itemsize == 4 else 12 if rows == 4 else 8


class Shape(NamedTuple):
    """How a cluster holds a strip; see held_strip.cuh. A wave has 8 times `rows` of them."""

    blocks: int
    waves: int
    rows: int

    def shared_bytes(self, dtype: DType) -> int:
        """The size of `Shared` in getrf_by_strip.cu."""
        side = width(dtype)
        panel = panel_bytes(dtype, side, _most_waves(dtype, self.rows), self.blocks)
        lines = 2 * side + self.waves * 8 * self.rows
        return 176 + panel + (lines * tiles.pitch(dtype, side) + side**2) * dtype.itemsize


def fits(limits: Limits, a: Layout) -> bool:
    most = limits.cluster * _most_waves(a.dtype, 8) * 64
    return limits.has_matrix_instruction and a.cols <= a.rows <= most


def _shape(limits: Limits, dtype: DType, count: int, m: int, height: int) -> Shape:
    """For a launch that holds `height` of the m rows. Thin blocks serve a device with room."""
    thin = power_of_two(-(-m // _THIN_ROWS))
    jobs = count * -(-m // width(dtype))
    if thin <= limits.cluster and jobs * thin <= _JOBS_IN_TURN * limits.multiprocessors:
        blocks, rows = power_of_two(-(-height // _THIN_ROWS)), 4
    else:
        rows = 4 if m <= (_THIN_ROWS if dtype.itemsize == 4 else _THIN_ROWS * 3 // 4) else 8
        blocks = -(-height // (_most_waves(dtype, rows) * 8 * rows))
    bands = -(-height // (blocks * width(dtype)))
    return Shape(blocks, round_up(-(-bands * width(dtype) // (8 * rows)), 2), rows)


def orders_layout(a: Layout) -> Layout:
    """The scratch for `RowOrders`."""
    return Layout.row_major(INT32, a.batch, 2 * -(-a.cols // width(a.dtype)), a.rows)


@functools.lru_cache(_KEPT)
def elimination(
    runtime: GpuRuntime,
    a: Layout,
    shifts: Layout | None,
    work: Layout,
    pivots: Layout | None,
    keeps_l: bool,
) -> list[Launch]:
    """Each launch takes the addresses of a, the shifts, the work, the orders and the pivots.

    The factors go to `work`, which may be a. Any further columns of it start a strip of their own,
    and are eliminated along. Unless it `keeps_l`, the rows of L are left out of order.
    """
    (dtype, (count, m, n), _), limits, side = a, runtime.limits, width(a.dtype)
    panels, strips = -(-n // side), -(-work.cols // side)
    blocks, waves, rows = _shape(limits, dtype, count, m, m)
    slots = clusters(limits, blocks) * (_most_waves(dtype, rows) // waves)
    schedule = lookahead.schedule(count, slots, strips, can_look_left=m <= _THIN_ROWS)

    def launch(turn: lookahead.Turn, top: int, reorders: bool) -> Launch:
        shape = _shape(limits, dtype, count, m, m - top)
        sizes = {"CLUSTER": shape.blocks, "MOST_THREADS": 32 * _most_waves(dtype, shape.rows)}
        kernel = Kernel.of("lu/blocked/getrf_by_strip.cu", dtype, ROWS=shape.rows, **sizes)
        operands = a, shifts, work, orders_layout(a), pivots
        scalars, blocks = (count, m, n, work.cols, reorders, *turn), count * turn.visits
        geometry = blocks * shape.blocks, 32 * shape.waves, shape.shared_bytes(dtype)
        return Launch(runtime, kernel, operands, scalars, *geometry)

    turns = lookahead.turns(panels, strips, *schedule)
    launches = [launch(turn, side * turn.first_panel, False) for turn in turns]
    if keeps_l and panels > 1:
        launches.append(launch(lookahead.Turn(panels, panels, *schedule, panels - 1), side, True))
    return launches
