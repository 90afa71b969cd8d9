"""The launches of a blocked LU, for matrices too large for one multiprocessor.

They work in place on row-major matrices, in which interchanging rows moves whole cache lines.
Each row must start on 16 bytes, and have room to end on them.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from solvers.kernels.gpu.launch import Launch, Operands, Scalars
from solvers.kernels.gpu.sizing import round_up
from solvers.kernels.gpu.source import Kernel
from solvers.layout import INT32, DType, Layout
from solvers.problems import ERROR_FLAG, Getrs, Trsm
from solvers.runtime import GpuRuntime, Limits

#: Panel widths. The widest that fits is best, since each panel costs a pass over the matrix.
_DEPTHS = (32, 16, 8)
#: A panel's threads hold this many bytes each, which is half their registers.
_PANEL_THREADS, _THREAD_BYTES = 512, 256
#: Small blocks overlap one strip's serial start with another's products. A substitution has few
#: strips, so its blocks are larger.
_UPDATE_WAVES, _SUBSTITUTION_WAVES = 4, 8
#: As in solve_by_band.cu.
_BAND = 32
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

    def launch(
        self,
        runtime: GpuRuntime,
        name: str,
        operands: Operands,
        scalars: Scalars,
        jobs: int,
        room: int = 0,
        *,
        by_waves: bool = False,
        **flags: bool,
    ) -> Launch:
        """`room` is the shared memory that the kernel needs beyond the solver's."""
        sizes = {"DEPTH": self.depth, "ROW_LANES": self.row_lanes, "BLOCK_WAVES": self.waves}
        # AMD's compiler loads the whole triangle ahead of a thread's steps, and spills it.
        by_thread = self.columns >= 16 and runtime.limits.register_budget is None
        flags["BY_THREAD"] = by_thread and not by_waves
        file = f"lu/blocked/{name}.cu"
        kernel = Kernel.of(file, self.dtype, THREAD_COLUMNS=self.thread_columns, **sizes, **flags)
        threads, shared = self.waves * runtime.limits.lanes, self.shared_bytes(runtime.limits)
        return Launch(runtime, kernel, operands, scalars, jobs, threads, shared + room)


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


def elimination(
    runtime: GpuRuntime, a: Layout, pivots: Layout | None, keeps_l: bool
) -> list[Launch]:
    """Each launch takes the addresses of a, the pivots and the moves.

    Unless it `keeps_l`, the rows of L are left out of order, which will do if it is not used again.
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
        launches.append(Launch(runtime, kernel, operands, scalars, count, threads, shared))
        strip = _strip(limits, dtype, depth, None, _UPDATE_WAVES)
        right = -(-(n - start - width) // strip.columns)
        strips = right + (-(-start // strip.columns) if keeps_l else 0)
        if strips:
            scalars = (count, m, n, start, width, right, strips)
            jobs = count * strips
            by_waves = dtype.kind == "c"  # One thread is slow to solve a complex column.
            launches.append(
                strip.launch(runtime, "getrf_update", operands, scalars, jobs, by_waves=by_waves)
            )
        start += width
    return launches


def back_substitution(
    runtime: GpuRuntime, augmented: Layout, x: Layout, scales: Layout, info: Layout
) -> Launch:
    """Its addresses are U, its right-hand sides, x, their two scales, info and the error flag."""
    operands = (augmented, augmented, x, scales, scales, info, ERROR_FLAG)
    (dtype, (count, n, nrhs), _), limits = x, runtime.limits
    shared = (2 * _BAND * (2 * _BAND + 2) + round_up(n, _BAND)) * dtype.itemsize
    if nrhs > 1 or shared > limits.shared_bytes:
        return _substitution(runtime, "solve", operands, x, ())
    # More helpers keep more loads in flight, but fewer leave room for other matrices.
    helpers = 512 // limits.lanes if count <= limits.multiprocessors else _SUBSTITUTION_WAVES
    kernel = Kernel.of("lu/blocked/solve_by_band.cu", dtype, HELPERS=helpers)
    return Launch(
        runtime, kernel, operands, (count, n), count, (helpers + 1) * limits.lanes, shared
    )


def inversion(runtime: GpuRuntime, layouts: Sequence[Layout], top: int, bottom: int) -> Launch:
    """It takes the factors, pivots, work, the columns' places, x, info and the error flag."""
    dtype, (count, n, _), _ = layouts[0]
    strip = _strip(runtime.limits, dtype, _DEPTHS[0], n, _UPDATE_WAVES)
    strips = -(-n // strip.columns)
    scalars = (count, n, strips, top, bottom)
    return strip.launch(runtime, "inv_by_strip", (*layouts, ERROR_FLAG), scalars, count * strips)


def reordering(runtime: GpuRuntime, layouts: Sequence[Layout]) -> Launch:
    """It takes the same addresses as `inversion`."""
    (dtype, (count, n, _), _), rows, threads = layouts[0], 8, 128
    kernel = Kernel.of("lu/blocked/inv_reorder.cu", dtype, ROWS=rows, BLOCK_THREADS=threads)
    blocks = count * -(-n // rows)
    return Launch(runtime, kernel, (*layouts, ERROR_FLAG), (count, n), blocks, threads)


def getrs(runtime: GpuRuntime, problem: Getrs, work: Layout) -> Launch:
    """It takes the problem's addresses, then that of `work`, which has the shape of b."""
    lu, pivots, b, x, trans = problem
    operands = (lu if trans == "N" else lu.transposed, pivots, b, x, work)
    return _substitution(runtime, "getrs", operands, b, [trans == "C"], TRANSPOSED=trans != "N")


def trsm(runtime: GpuRuntime, problem: Trsm, work: Layout) -> Launch:
    """It takes the addresses of a, b, x, `info`, which it only reads, and `work`, shaped like b."""
    a, b, x, info, lower, conjugate, unit = problem
    operands = (a, b, x, info, work)
    return _substitution(runtime, "trsm", operands, b, [conjugate], IS_LOWER=lower, IS_UNIT=unit)


def _substitution(
    runtime: GpuRuntime, name: str, operands: Operands, b: Layout, options: Scalars, **flags: bool
) -> Launch:
    room = 2 * b.rows * INT32.itemsize if name == "getrs" else 0  # the pivots and their permutation
    limits = runtime.limits._replace(shared_bytes=runtime.limits.shared_bytes - room)
    strip = _strip(limits, b.dtype, _DEPTHS[0], b.cols, _SUBSTITUTION_WAVES)
    strips = -(-b.cols // strip.columns)
    scalars, jobs = (*b.shape, strips, *options), b.batch * strips
    return strip.launch(runtime, f"{name}_by_strip", operands, scalars, jobs, room, **flags)


def panel_bytes(dtype: DType, depth: int, most_waves: int, blocks: int) -> int:
    """The size of `Shared` in panel.cuh."""
    offer = depth * dtype.itemsize + 16
    return 32 * most_waves + offer * (1 + 2 * blocks * (blocks > 1)) + depth * INT32.itemsize


def _panel_geometry(limits: Limits, dtype: DType, height: int, depth: int) -> tuple[int, int, int]:
    """A thread's rows, the block's threads, and the bytes of getrf_panel.cu's Shared."""
    rows = _THREAD_BYTES // (depth * dtype.itemsize)
    threads = -(-height // (rows * limits.lanes)) * limits.lanes
    header = panel_bytes(dtype, depth, _PANEL_THREADS // limits.lanes, 1)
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
