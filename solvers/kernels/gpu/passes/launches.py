"""The passes on a GPU."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import cast

import numpy as np

from solvers.kernels.gpu.launch import Launch
from solvers.kernels.gpu.source import Kernel
from solvers.kernels.passes import WHOLE, Band, ScalarFunction, Strided
from solvers.layout import INT32, DType, Layout, View, real_dtype
from solvers.problems import ERROR_FLAG
from solvers.runtime import GpuRuntime, Queue

_THREADS = 256
#: Enough blocks to fill a multiprocessor several times over; threads loop over the rest.
_BLOCKS_PER_MULTIPROCESSOR = 32
#: The most threads that a multiprocessor runs at once.
_RESIDENT_THREADS = 2048
#: Rows that one thread reduces before it meets the others.
_STRIP = 16
#: Elements for each thread that asks whether its matrix has failed.
_RARELY_FILLED = 128
#: The rows that a wave of scale_up.cu takes, until its block has the most threads.
_SCALED_ROWS, _MOST_SCALING_THREADS = 128, 1024
#: It copies slowly, but for this many elements that costs less than another launch.
_MOST_COPIED_BY_SCALING = 128 * 128
#: The side of a tile in copy_tiles.cu.
_TILE = 32
#: The elements of a long row or column that one thread copies.
_WAYS = 4
#: As in geqrf_safe_norms.cu.
_QR_THREADS = 256
#: The bound of the passes that factor or substitute with a block for each matrix.
_MOST_LU_THREADS = 512
_BYTE: DType = np.dtype(np.uint8)
_PACKET: DType = np.dtype(np.complex128)  # the widest access
_C_TYPES = {
    "b1": "bool", "V2": "unsigned short", "f2": "unsigned short", "f4": "float", "f8": "double",
    "i1": "signed char", "i2": "short", "i4": "int", "i8": "long long",
    "u1": "unsigned char", "u2": "unsigned short", "u4": "unsigned", "u8": "unsigned long long",
}  # fmt: skip


@functools.lru_cache(maxsize=4096)
def _launch(
    runtime: GpuRuntime,
    name: str,
    dtype: DType,
    layouts: tuple[Layout | None, ...],
    scalars: tuple[int | float, ...],
    work: int,
    threads: int,
    shared: int,
    **constants: int | str,
) -> Launch:
    kernel = Kernel.of(f"passes/{name}.cu", dtype, **constants)
    most = _BLOCKS_PER_MULTIPROCESSOR * runtime.limits.multiprocessors
    blocks = min(-(-work // threads), most)
    return Launch(runtime, kernel, layouts, scalars, blocks=blocks, threads=threads, shared=shared)


def _extent(view: View, shape: tuple[int, int, int] | None = None) -> tuple[int, ...]:
    """Neighbouring threads follow the view's shorter stride."""
    return *(shape or view.shape), abs(view.strides[1]) < abs(view.strides[2])


def _spread(view: View | None, shape: tuple[int, int, int]) -> View | None:
    return view.spread(shape) if view else None


def _as_one_row(*views: View) -> Sequence[View]:
    """If their matrices are all contiguous in one order, a copy need not follow the short rows."""
    count, rows, cols = views[0].shape
    if {x.strides[1:] for x in views} not in ({(cols, 1)}, {(1, rows)}):
        return views
    shape = (count, 1, rows * cols)
    return [View(x.ptr, Layout(x.dtype, shape, (x.strides[0], shape[2], 1))) for x in views]


def _in_packets(*views: View) -> Sequence[View]:
    """If their lines all lie in whole packets, a pass that only moves bits can take those."""
    turned = views if views[0].strides[2] == 1 else [x.transposed for x in views]
    count, rows, cols = turned[0].shape
    each = _PACKET.itemsize // turned[0].dtype.itemsize
    for x in turned:
        if x.strides[2] != 1 or x.ptr % _PACKET.itemsize or math.gcd(cols, *x.strides[:2]) % each:
            return views
    shape = (count, rows, cols // each)
    return [
        View(x.ptr, Layout(_PACKET, shape, (x.strides[0] // each, x.strides[1] // each, 1)))
        for x in turned
    ]


def _flat(ptr: int, dtype: DType, step: int = 1) -> View:
    return View(ptr, Layout(dtype, (1, 1, 1), (step, 0, 0)))


class GpuPasses:
    def __init__(self, queue: Queue) -> None:
        self._queue = queue
        self._runtime = cast("GpuRuntime", queue.runtime)

    def _run(
        self,
        name: str,
        dtype: DType,
        views: Sequence[View | None],
        scalars: tuple[int | float, ...],
        work: int,
        threads: int = _THREADS,
        shared: int = 0,
        **constants: int | str,
    ) -> None:
        if work == 0:
            return
        runtime = self._runtime
        layouts = tuple(view.layout if view else None for view in views)
        launch = _launch(runtime, name, dtype, layouts, scalars, work, threads, shared, **constants)
        launch(self._queue, [view.ptr if view else 0 for view in views])

    def gather(self, source: int, form: Strided, target: int, dtype: DType) -> None:
        parts = 2 if form.dtype.kind == "c" else 1
        width = real_dtype(form.dtype).itemsize
        c_type = _C_TYPES[f"{form.dtype.kind.replace('c', 'f')}{width}"]
        whole = form.dtype.isnative and math.gcd(source, *form.strides) % width == 0
        shape, strides = form.shape or (1,), form.strides or (0,)
        size = math.prod(shape)
        self._run(
            "gather", dtype, (_flat(source, _BYTE), _flat(target, dtype)), (size, *shape, *strides),
            size, _THREADS, 0, RANK=len(shape), SOURCE=c_type, PARTS=parts,
            UNIT=c_type if whole else "char", SWAP=not form.dtype.isnative,
            IS_FLOAT16=form.dtype.char == "e", IS_BFLOAT16=form.dtype.kind == "V",
        )  # fmt: skip

    def copy(
        self,
        source: View,
        target: View,
        band: Band = WHOLE,
        *,
        clear: bool = False,
        conjugate: bool = False,
        up: View | None = None,
        down: View | None = None,
    ) -> None:
        conjugate = conjugate and target.dtype.kind == "c"
        if source.coincides(target) and not (clear or conjugate or up or down):
            return
        if target.dtype == INT32:
            self.select(source, target)
            return
        if band == WHOLE and all(x.shape[1:] == (1, 1) for x in (up, down) if x):
            source, target = _as_one_row(source, target)
            if not (conjugate or up or down):
                source, target = _in_packets(source, target)
        views = (source, target, _spread(up, target.shape), _spread(down, target.shape))
        scalars = (*_extent(target), *band, clear, conjugate)
        count, rows, cols = target.shape
        if min(rows, cols) < _TILE or _extent(source)[3] == _extent(target)[3]:
            ways = _WAYS if (rows if scalars[3] else cols) >= _WAYS * _TILE else 1
            work = -(-target.layout.size // ways)
            self._run("copy_band", target.dtype, views, scalars, work, WAYS=ways)
            return
        tiles = count * -(-rows // _TILE) * -(-cols // _TILE)
        shared = _TILE * (_TILE + 1) * target.dtype.itemsize
        self._run("copy_tiles", target.dtype, views, scalars, tiles * _THREADS, _THREADS, shared)

    def select(
        self, source: View, target: View, *, take: View | None = None, put: View | None = None
    ) -> None:
        moved = source if put else target
        views = (source, target, take, put)
        self._run("select_matrices", moved.dtype, views, _extent(moved), moved.layout.size)

    def fill(self, target: View, value: float, *, where: View | None = None) -> None:
        if value == 0 and not where and target.dtype != INT32:
            (target,) = _in_packets(target)
        views = (target, _spread(where, target.shape))
        count, rows, cols = target.shape
        threads = -(-rows * cols // (_RARELY_FILLED if where else 1))
        scalars = (*_extent(target), threads, float(value))
        self._run("fill_matrices", target.dtype, views, scalars, count * threads)

    def multiply(self, target: View, factors: View, *, signs: bool = False) -> None:
        views = (target, factors.spread(target.shape))
        self._run("multiply", target.dtype, views, (*_extent(target), signs), target.layout.size)

    def add(self, source: View, target: View, factor: float) -> None:
        views, scalars = (source.spread(target.shape), target), (*_extent(target), float(factor))
        self._run("add", target.dtype, views, scalars, target.layout.size)

    def scan(
        self,
        source: View,
        band: Band,
        exponents: View | None,
        info: View | None,
        *,
        only_failed: bool = False,
    ) -> None:
        count, rows, cols = source.shape
        # More threads than the device holds would only queue for the same few exponents.
        share = source.layout.size // (_RESIDENT_THREADS * self._runtime.limits.multiprocessors)
        strip = _RARELY_FILLED if only_failed else min(max(share, _STRIP), _RARELY_FILLED)
        strips = (count, -(-rows // strip), cols)
        views = (source, _spread(exponents, strips), info)
        scalars = (*_extent(source, strips), *band, rows, only_failed)
        self._run("scan_range", source.dtype, views, scalars, math.prod(strips))

    def scale_up(self, source: View, target: View, shifts: View) -> None:
        if target.layout.size > _MOST_COPIED_BY_SCALING:
            self.copy(source, target)
            source = target
        self._scale_up(source, target, shifts, 2 if source.ptr != target.ptr else _SCALED_ROWS)

    def find_shifts(self, source: View, shifts: View) -> None:
        """Those of `scale_up`, for a kernel that scales the columns as it reads them."""
        self._scale_up(source, None, shifts, _SCALED_ROWS)

    def _scale_up(self, source: View, target: View | None, shifts: View, share: int) -> None:
        (count, rows, cols), lanes = source.shape, self._runtime.limits.lanes
        threads = min(-(-rows // share) * lanes, _MOST_SCALING_THREADS)
        work = -(-count * cols // lanes) * threads
        views, shared = (source, target, shifts), threads * INT32.itemsize
        self._run("scale_up", source.dtype, views, source.shape, work, threads, shared)

    def unscale(
        self,
        x: View,
        shifts: View,
        failed: View | None,
        band: Band = WHOLE,
        *,
        of_matrix: bool = False,
    ) -> None:
        x = x.transposed if of_matrix else x
        count, rows, cols = x.shape
        strips = (count, -(-rows // _RARELY_FILLED), cols)
        views = (x, shifts.spread(strips), _spread(failed, strips))
        scalars = (*_extent(x, strips), *band, rows, 1 if of_matrix else -1)
        self._run("unscale", x.dtype, views, scalars, math.prod(strips))

    def square_norms(self, source: View, norms: View, *, up: View | None = None) -> None:
        count, rows, cols = source.shape
        team = min(1 << (rows // _STRIP).bit_length(), 1024)
        threads, work = max(team, _THREADS), count * cols * team
        views, scalars = (source, norms, _spread(up, (count, 1, cols))), (*source.shape, team)
        self._run("square_norms", source.dtype, views, scalars, work, threads, 8 * threads)

    def check_pivots(self, pivots: View, valid: View, info: View) -> None:
        self._run("check_pivots", INT32, (pivots, valid, info), _extent(valid), valid.layout.size)

    def finish_info(
        self,
        info: View,
        error_flag: int,
        *,
        diagonal: View | None = None,
        unconverged: View | None = None,
        definite: bool = False,
    ) -> None:
        dtype, length = (diagonal.dtype, diagonal.shape[1]) if diagonal else (INT32, 0)
        views = (diagonal, unconverged, info, View(error_flag, ERROR_FLAG))
        count, long = info.shape[0], length > 4 * _STRIP
        work = count * (self._runtime.limits.lanes if long else 1)
        self._run("finish_info", dtype, views, (count, length, definite), work, IS_LONG=long)

    def interchange(self, x: View, pivots: View, *, undo: bool) -> None:
        scalars = (*x.shape, pivots.shape[1], undo)
        self._run("interchange", x.dtype, (x, pivots), scalars, x.shape[0] * x.shape[2])

    def set_permutation(self, x: View, pivots: View) -> None:
        count, n, _ = x.shape
        self.fill(x, 0)
        self._run("set_permutation", x.dtype, (x, pivots), (count, n), count * n)

    def moderate(self, source: View, target: View, shifts: View) -> None:
        count, _, cols = target.shape
        work, shared = -(-count * cols // _TILE) * _THREADS, _THREADS * INT32.itemsize
        views = (source, target, shifts)
        self._run("moderate", target.dtype, views, target.shape, work, _THREADS, shared)

    def determinant(
        self, factors: View, pivots: View | None, shifts: View | None, det: View, log: View | None
    ) -> None:
        views, work = (factors, pivots, shifts, det, log), det.shape[0] * self._runtime.limits.lanes
        self._run("determinant", det.dtype, views, factors.shape[:2], work)

    def adjugate(self, lu: View, pivots: View, x: View) -> None:
        self._run("adjugate", x.dtype, (lu, pivots, x), x.shape[:2], x.shape[0] * x.shape[2])

    def apply_function(self, f: ScalarFunction, w: View, values: View, info: View) -> None:
        scalars = (*_extent(w), ord(f.kind), f.p, f.floor)
        self._run("apply_function", w.dtype, (w, values, info), scalars, w.layout.size)

    def divided_differences(self, f: ScalarFunction, w: View, d: View) -> None:
        scalars = (*_extent(d), ord(f.kind), f.p, f.floor)
        self._run("divided_differences", w.dtype, (w, d), scalars, d.layout.size)

    def derivatives(self, f: ScalarFunction, order: int, w: View, values: View) -> None:
        scalars = (*_extent(w), ord(f.kind), f.p, f.floor, order)
        self._run("derivatives", w.dtype, (w, values), scalars, w.layout.size)

    def _threads_for(self, rows: int) -> int:
        lanes = self._runtime.limits.lanes
        return min(-(-rows // lanes) * lanes, _MOST_LU_THREADS)

    def _eliminate(self, name: str, views: Sequence[View | None], a: View, *columns: int) -> None:
        threads = self._threads_for(a.shape[1])
        work, shared = a.shape[0] * threads, 16 * threads // self._runtime.limits.lanes
        self._run(name, a.dtype, views, (*a.shape, *columns), work, threads, shared)

    def getrf_safe_division(self, a: View, lu: View, pivots: View, shifts: View | None) -> None:
        self._eliminate("getrf_safe_division", (a, lu, pivots, shifts), a)

    def getrs_safe_division(
        self, lu: View, pivots: View, b: View, x: View, shifts: View, *, trans: str
    ) -> None:
        a = lu if trans == "N" else lu.transposed
        self._substitute((a, pivots, b, x, shifts), x, trans != "N", trans == "C", False)

    def trsm_safe_division(
        self, a: View, b: View, x: View, shifts: View, *, lower: bool, conjugate_b: bool
    ) -> None:
        self._substitute((a, None, b, x, shifts), x, lower, False, conjugate_b)

    def _substitute(self, views: Sequence[View | None], x: View, *options: bool) -> None:
        count, n, nrhs = x.shape
        # Each of a matrix's blocks reads the whole diagonal, mostly to find nothing to do.
        blocks = min(nrhs, -(-self._runtime.limits.multiprocessors // count))
        threads, scalars = self._threads_for(n), (*x.shape, blocks, *options)
        self._run(
            "substitute_safe_division", x.dtype, views, scalars, count * blocks * threads, threads
        )

    # The rest serve the GPU vendors' routines, and the host has no need of them.

    def geqrf_safe_norms(self, a: View, h: View, tau: View) -> None:
        """Factor again where the squares of a column have underflowed. Columns are near 1."""
        work = a.shape[0] * _QR_THREADS
        self._run("geqrf_safe_norms", a.dtype, (a, h, tau), a.shape, work, _QR_THREADS, 64)

    def getrf_columns(self, a: View, pivots: View, first: int, last: int) -> None:
        """LU's steps for a few columns. Later columns get the interchanges alone."""
        self._eliminate("getrf_columns", (a, pivots), a, first, last)

    def potrf_panel(self, a: View) -> None:
        """Cholesky's steps for a few columns. From a failed pivot on, the diagonal is NaN."""
        threads = self._threads_for(a.shape[1])
        self._run("potrf_panel", a.dtype, (a,), a.shape, a.shape[0] * threads, threads)

    def dither(self, a: View, off_diagonal: View, floor: float) -> None:
        """Move each element by a rounding error plus `floor`, unless the matrix is diagonal."""
        self._run("dither", a.dtype, (a, off_diagonal), (*_extent(a), floor), a.layout.size)

    def make_ascending(self, values: View, unconverged: View) -> None:
        """Mend an order that is off by rounding, and report one that is off by more."""
        work = values.shape[0] * self._runtime.limits.lanes
        self._run("make_ascending", values.dtype, (values, unconverged), values.shape[:2], work)

    def pointer_array(self, view: View, table: int) -> None:
        """Write the address of each matrix into `table`."""
        count, step = view.shape[0], view.strides[0] * view.dtype.itemsize
        views = (_flat(view.ptr, _BYTE, step), _flat(table, np.dtype(np.int64)))
        self._run("pointer_array", INT32, views, (count,), count)
