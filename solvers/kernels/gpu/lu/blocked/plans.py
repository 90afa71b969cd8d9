"""The launches of a blocked LU, for matrices too large for one multiprocessor.

They work in place on row-major matrices, in which interchanging rows moves whole cache lines.
Each row must start on 16 bytes, and have room to end on them.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from solvers.kernels.gpu.launch import Launch
from solvers.kernels.gpu.source import Kernel
from solvers.layout import INT32, DType, Layout
from solvers.problems import ALARM, Getrs, Trsm
from solvers.runtime import GpuRuntime, Limits

#: Panel widths. The widest that fits is best, since each panel costs a pass over the matrix.
_DEPTHS = (32, 16, 8)
#: A panel's threads hold this many bytes each, which is half their registers.
_PANEL_THREADS, _THREAD_BYTES = 512, 256
#: Small blocks overlap one strip's serial start with another's products. A substitution has few
#: strips, so its blocks are larger.
_UPDATE_WAVES, _SUBSTITUTION_WAVES = 4, 8
#: Besides its tile, which it loads inside branches, a thread holds two runs of 12 rows and columns.
_OPERAND_REGISTERS = 96


class _Strip(NamedTuple):
    """How a block works on a strip of columns; see strip.cuh."""

    dtype: DType
    depth: int
    row_lanes: int
    thread_columns: int
    waves: int

    @property
    def columns(self) -> int:
        return self.row_lanes * self.thread_columns

    def shared_bytes(self, limits: Limits) -> int:
        vector, depth = 16 // self.dtype.itemsize, self.depth
        staged = self.waves * limits.lanes * (depth + vector)
        return (staged + depth * (self.columns + vector + depth + 1)) * self.dtype.itemsize


def moves_layout(count: int) -> Layout:
    """The scratch in which a panel leaves its interchanges."""
    return Layout.row_major(INT32, count, 2, _DEPTHS[0])


def panel_depth(limits: Limits, dtype: DType, height: int) -> int | None:
    """The widest panel of this height that a block can hold."""
    for depth in _DEPTHS:
        rows = _THREAD_BYTES // (depth * dtype.itemsize)
        if height > rows * _PANEL_THREADS:
            continue
        if _panel_geometry(limits, dtype, height, depth)[2] <= limits.shared_bytes:
            return depth
    return None


def elimination(runtime: GpuRuntime, a: Layout, pivots: Layout | None) -> list[Launch]:
    """Each launch takes the addresses of a, the pivots and the moves.

    Without `pivots`, the rows of L are left out of order, which will do if it is not used again.
    """
    dtype, (count, m, n), _ = a
    operands, limits = (a, pivots, moves_layout(count)), runtime.limits
    launches, start = [], 0
    while start < min(m, n):
        depth = panel_depth(limits, dtype, m - start)
        assert depth is not None
        width = min(depth, m - start, n - start)
        rows, threads, shared = _panel_geometry(limits, dtype, m - start, depth)
        constants = {"DEPTH": depth, "THREAD_ROWS": rows, "MOST_THREADS": _PANEL_THREADS}
        kernel = Kernel.of("lu/blocked/getrf_panel.cu", dtype, **constants)
        scalars: tuple[int, ...] = (count, m, start, width)
        launches.append(
            Launch(runtime, kernel, operands, scalars, blocks=count, threads=threads, shared=shared)
        )
        strip = _strip(limits, dtype, depth, None, _UPDATE_WAVES)
        right = -(-(n - start - width) // strip.columns)
        strips = right + (-(-start // strip.columns) if pivots else 0)
        if strips:
            scalars = (count, m, n, start, width, right, strips)
            launches.append(
                _launch(runtime, "getrf_update", strip, operands, scalars, count * strips)
            )
        start += width
    return launches


def back_substitution(
    runtime: GpuRuntime, augmented: Layout, x: Layout, scales: Layout, info: Layout
) -> Launch:
    """Its addresses are U, its right-hand sides, x, their two scales, info and the error flag."""
    dtype, (count, n, nrhs), _ = x
    strip = _strip(runtime.limits, dtype, _DEPTHS[0], nrhs, _SUBSTITUTION_WAVES)
    strips = -(-nrhs // strip.columns)
    operands = (augmented, augmented, x, scales, scales, info, ALARM)
    scalars = (count, n, nrhs, strips)
    return _launch(runtime, "solve_by_strip", strip, operands, scalars, count * strips)


def getrs(runtime: GpuRuntime, problem: Getrs, work: Layout) -> Launch:
    """It takes the problem's addresses, then that of `work`, which has the shape of b."""
    lu, pivots, b, x, trans = problem
    dtype, (count, n, nrhs), _ = b
    pivot_bytes = 2 * n * INT32.itemsize
    limits = runtime.limits._replace(shared_bytes=runtime.limits.shared_bytes - pivot_bytes)
    strip = _strip(limits, dtype, _DEPTHS[0], nrhs, _SUBSTITUTION_WAVES)
    strips = -(-nrhs // strip.columns)
    operands = (lu if trans == "N" else lu.transposed, pivots, b, x, work)
    scalars = (count, n, nrhs, strips, trans == "C")
    jobs, transposed = count * strips, trans != "N"
    return _launch(
        runtime,
        "getrs_by_strip",
        strip,
        operands,
        scalars,
        jobs,
        pivot_bytes,
        TRANSPOSED=transposed,
    )


def trsm(runtime: GpuRuntime, problem: Trsm, work: Layout) -> Launch:
    """It takes the addresses of a, b, x, `info`, which it only reads, and `work`, shaped like b."""
    a, b, x, info, lower, conjugate, unit = problem
    dtype, (count, n, nrhs), _ = b
    strip = _strip(runtime.limits, dtype, _DEPTHS[0], nrhs, _SUBSTITUTION_WAVES)
    strips = -(-nrhs // strip.columns)
    operands, scalars = (a, b, x, info, work), (count, n, nrhs, strips, conjugate)
    options = {"IS_LOWER": lower, "IS_UNIT": unit}
    return _launch(runtime, "trsm_by_strip", strip, operands, scalars, count * strips, **options)


def _panel_geometry(limits: Limits, dtype: DType, height: int, depth: int) -> tuple[int, int, int]:
    """A thread's rows, the block's threads, and the bytes of getrf_panel.cu's Shared."""
    rows = _THREAD_BYTES // (depth * dtype.itemsize)
    threads = -(-height // (rows * limits.lanes)) * limits.lanes
    header = 16 * _PANEL_THREADS // limits.lanes + depth * (dtype.itemsize + INT32.itemsize)
    return rows, threads, header + rows * threads * (depth + 1) * dtype.itemsize


def _strip(limits: Limits, dtype: DType, depth: int, columns: int | None, waves: int) -> _Strip:
    words = dtype.itemsize // 4
    is_roomy = words < 4 and limits.holds(2 * 8 * 4 * words + _OPERAND_REGISTERS)
    tile = (8, 4 if is_roomy else 2)
    if columns is not None and columns <= 8:
        tile = (1, 1) if columns == 1 else (4, 2)
    strip = _Strip(dtype, min(depth, _THREAD_BYTES // dtype.itemsize), *tile, waves)
    while strip.waves > 1 and strip.shared_bytes(limits) > limits.shared_bytes:
        strip = strip._replace(waves=strip.waves // 2)
    return strip


def _launch(
    runtime: GpuRuntime,
    name: str,
    strip: _Strip,
    operands: Sequence[Layout | None],
    scalars: Sequence[int],
    jobs: int,
    more_bytes: int = 0,
    **constants: int,
) -> Launch:
    kernel = Kernel.of(
        f"lu/blocked/{name}.cu",
        strip.dtype,
        DEPTH=strip.depth,
        ROW_LANES=strip.row_lanes,
        THREAD_COLUMNS=strip.thread_columns,
        BLOCK_WAVES=strip.waves,
        **constants,
    )
    threads = strip.waves * runtime.limits.lanes
    shared = strip.shared_bytes(runtime.limits) + more_bytes
    return Launch(runtime, kernel, operands, scalars, blocks=jobs, threads=threads, shared=shared)
