"""Plans in which a group of threads shares a triangle in shared memory; see triangle.cuh.

Its loops are not unrolled, so a few kernels serve every size.
"""

from __future__ import annotations

import functools
from typing import NamedTuple

from solvers.kernels.gpu.launch import Grid, Launch, Operands, Scalars
from solvers.kernels.gpu.sizing import odd_multiple, power_of_two, resident_blocks, round_up, split
from solvers.kernels.gpu.source import Kernel
from solvers.layout import DType, Layout
from solvers.runtime import GpuRuntime, Limits


class Shape(NamedTuple):
    threads: int
    panel: int  # its width


#: By the size of an element, and then by the most rows, as measured on an H100.
_SHAPES = {
    4: {16: Shape(8, 4), 32: Shape(16, 8), 64: Shape(32, 8), 128: Shape(128, 8)},
    8: {16: Shape(8, 4), 32: Shape(16, 8), 64: Shape(32, 8), 128: Shape(128, 8)},
    16: {16: Shape(8, 4), 32: Shape(16, 4), 64: Shape(64, 4), 128: Shape(128, 4)},
}
_LARGEST_THREADS = 256
#: A thread's registers, beyond those for a panel's top square.
_FURTHER_REGISTERS = 88
#: The widths of the blocked factorisation's panels. Wide ones take fewer launches, and narrow ones
#: leave more of the work to the products, which pays once the batch fills the device.
_WIDTHS = (128, 96, 64, 32)
#: The most right-hand sides that a group holds at once.
_MOST_SPAN = 64
#: The columns of a triangle's inverse that are found together. They share their rows of zeros.
_INVERSE_SPAN = 32
#: A job loads its matrix anew, so there are no more of them than fill the device.
_THREADS_PER_MULTIPROCESSOR = 1024
_KEPT_LAUNCHES = 2048


def _shape(dtype: DType, n: int) -> Shape:
    shapes = _SHAPES[dtype.itemsize]
    largest = Shape(_LARGEST_THREADS, shapes[128].panel)
    return next((shape for most, shape in shapes.items() if n <= most), largest)


def workspace_bytes(limits: Limits, dtype: DType, shape: Shape, n: int, columns: int) -> int:
    """A group's triangle and right-hand sides."""
    order, packet = round_up(n, shape.panel), 16 // dtype.itemsize
    elements = order * ((order + shape.panel) // 2 + packet) + columns * (order + packet)
    if shape.threads < limits.lanes:
        elements = odd_multiple(elements, shape.threads)
    return elements * dtype.itemsize


def _fits(limits: Limits, dtype: DType, shape: Shape, n: int, columns: int) -> bool:
    groups = max(limits.lanes // shape.threads, 1)
    return groups * workspace_bytes(limits, dtype, shape, n, columns) <= limits.shared_bytes


def _launch(
    runtime: GpuRuntime,
    name: str,
    operands: Operands,
    options: Scalars,
    a: Layout,
    shape: Shape,
    *,
    columns: int = 0,
    parts: int = 1,
    **flags: bool,
) -> Launch | None:
    limits, (dtype, (count, n, _), _) = runtime.limits, a
    if not _fits(limits, dtype, shape, n, columns):
        return None
    threads, nbytes = (
        max(shape.threads, limits.lanes),
        workspace_bytes(limits, dtype, shape, n, columns),
    )
    groups, words = threads // shape.threads, dtype.itemsize // 4
    registers = shape.panel * (shape.panel + 2) // 2 * words + _FURTHER_REGISTERS
    kernel = Kernel.of(
        f"cholesky/{name}_by_group.cu",
        dtype,
        THREADS=shape.threads,
        PANEL=shape.panel,
        BLOCK_THREADS=threads,
        LEAST_BLOCKS=min(resident_blocks(threads, registers), 16),
        **flags,
    )
    scalars, blocks = (*options, count, n, groups, nbytes), Grid(count * parts, groups)
    path = f"{shape.threads} threads per matrix"
    return Launch(runtime, kernel, operands, scalars, blocks, threads, groups * nbytes, path)


def potrf(
    runtime: GpuRuntime, operands: Operands, a: Layout, *, clear: bool, is_checked: bool
) -> Launch | None:
    shape = _shape(a.dtype, a.rows)
    return _launch(runtime, "potrf", operands, (clear, is_checked), a, shape)


def det(runtime: GpuRuntime, operands: Operands, a: Layout) -> Launch | None:
    return _launch(runtime, "definite_det", operands, (), a, _shape(a.dtype, a.rows))


def inv(runtime: GpuRuntime, operands: Operands, a: Layout) -> Launch | None:
    shape = _shape(a.dtype, a.rows)
    if a.rows > _INVERSE_SPAN:
        shape = shape._replace(threads=power_of_two(a.rows))
    span = min(shape.threads, _INVERSE_SPAN)
    return _launch(runtime, "definite_inv", operands, [span], a, shape, columns=a.rows)


def solve(
    runtime: GpuRuntime,
    operands: Operands,
    b: Layout,
    conjugate: bool,
    *,
    is_factored: bool,
    is_whole: bool = True,
) -> Launch | None:
    limits, (dtype, (count, n, nrhs), _) = runtime.limits, b
    shape, span = _shape(dtype, n), min(power_of_two(nrhs), _MOST_SPAN)
    shape = shape._replace(threads=max(shape.threads, span * (1 if n <= 16 else 2)))
    while span > 1 and not _fits(limits, dtype, shape, n, min(span, nrhs)):
        span //= 2
    spans = -(-nrhs // span)
    enough = _THREADS_PER_MULTIPROCESSOR * limits.multiprocessors // shape.threads
    passes, parts = split(spans, count, enough)
    return _launch(
        runtime,
        "posv",
        operands,
        (conjugate, nrhs, span, passes, parts),
        b,
        shape,
        columns=min(span, nrhs),
        parts=parts,
        IS_FACTORED=is_factored,
        IS_WHOLE=is_whole,
    )


def panel_width(limits: Limits, a: Layout) -> int:
    """For the blocked factorisation."""
    is_busy = a.batch * a.rows >= 128 * limits.multiprocessors
    widths = _WIDTHS[0 if a.dtype.itemsize == 4 else 2 if is_busy else 1 :]
    return next(w for w in widths if _fits(limits, a.dtype, _shape(a.dtype, w), w, w // 4))


@functools.lru_cache(_KEPT_LAUNCHES)
def factor_square(runtime: GpuRuntime, a: Layout, c: Layout) -> Launch:
    """Unchecked. It takes the addresses of a and of its factor, and then two zeros."""
    launch = potrf(runtime, (a, c, None, None), a, clear=True, is_checked=False)
    assert launch
    return launch


@functools.lru_cache(_KEPT_LAUNCHES)
def solve_below(runtime: GpuRuntime, c: Layout, b: Layout, x: Layout) -> Launch:
    """conj(c) x = b, where b is the transpose of the rows below c. It takes c, b and x."""
    launch = solve(runtime, (c, b, x), b, True, is_factored=True, is_whole=False)
    assert launch
    return launch
