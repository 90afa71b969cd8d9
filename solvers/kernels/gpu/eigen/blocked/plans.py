"""The launches of an eigensolver for matrices too large for one multiprocessor's registers.

Two kernels reduce a matrix to a tridiagonal one, a third finds the eigenvalues, a fourth expands
its record into that matrix's eigenvectors, and the last applies the reflectors to them.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from solvers.kernels.gpu.eigen import per_team
from solvers.kernels.gpu.launch import Launch
from solvers.kernels.gpu.sizing import round_up
from solvers.kernels.gpu.source import Kernel
from solvers.layout import INT32, DType, Layout, real_dtype
from solvers.problems import ERROR_FLAG, Evd
from solvers.runtime import GpuRuntime, Limits

#: The size classes. The last is the most threads that a block can have, one for each root.
_SIZES = (256, 512, 1024)
#: As in tiles.cuh, and room for `Exchange` in eigh_reduce.cu.
_TILE, _EXCHANGE_BYTES = 32, 1024
#: Vectors that may wait for an update, which reads and writes the whole matrix. More gain nothing.
_PENDING = 16
_REDUCE_THREADS = 512
#: Two blocks of half the threads hide each other's waits, as long as twice as many matrices still
#: fit in the cache: on an H100, matrices of up to this many bytes.
_PAIRED_BYTES = 2**18
#: Of a column, in a block that expands: two columns' sums take half a thread's registers.
_STRIP_BYTES = 128
#: A thread that transforms back holds at most this much of the eigenvectors: half its registers.
_THREAD_BYTES = 512
#: In that kernel: a thread's columns, the stages, a block's threads, and a set of reflectors.
_COLUMNS_PER_THREAD, _STAGES, _BACK_THREADS, _SET_BYTES = 4, 4, 128, 16384


class Scratch(NamedTuple):
    """What the kernels hand on to each other, or keep for themselves; see their `Arguments`."""

    tiles: Layout | None
    terms: Layout | None
    reflectors: Layout | None
    diagonals: Layout
    largest: Layout
    history: Layout | None
    columns: Layout | None


class Step(NamedTuple):
    launch: Launch
    operands: tuple[str, ...]  # fields of `Evd` or of `Scratch`, or "error_flag"


def size_class(n: int) -> int:
    return next(size for size in _SIZES if n <= size)


def can_divide(limits: Limits, dtype: DType, n: int) -> bool:
    if n > _SIZES[-1]:
        return False
    roots = _roots_class(n).workspace_bytes(limits.lanes, real_dtype(dtype), vectors=False)
    return roots <= limits.shared_bytes


def suits(limits: Limits, a: Layout) -> bool:
    """Whether a block can do every step."""
    dtype, (_, n, _), _ = a
    return (
        can_divide(limits, dtype, n) and _reduce_bytes(limits, dtype, n)[1] <= limits.shared_bytes
    )


def scratch(limits: Limits, problem: Evd) -> Scratch:
    dtype, (count, n, _), _ = problem.a
    packed, across = functools.partial(Layout.row_major, dtype, count), -(-n // _TILE)
    terms = None if _reduce_bytes(limits, dtype, n)[2] else packed(across, across * _TILE)
    tiles = packed(across * (across + 1) // 2, _TILE**2)
    return scratch_with(problem, tiles, terms, problem.v and packed(n, across * _TILE))


def scratch_with(problem: Evd, *of_reduction: Layout | None) -> Scratch:
    real, (count, n, _), _ = problem.w
    packed, merges = Layout.row_major, (n - 1).bit_length() - 1
    history = problem.v and packed(real, count, 2 + 5 * merges, round_up(n, 4))
    columns = problem.v and packed(INT32, count, n)
    tiles, terms, reflectors = of_reduction
    diagonals, largest = packed(real, count, 2, n), packed(INT32, count)
    return Scratch(tiles, terms, reflectors, diagonals, largest, history, columns)


def steps(runtime: GpuRuntime, problem: Evd) -> list[Step]:
    first = _reduce, _reduce_corner, functools.partial(divide, "eigen/blocked/eigh_divide.cu")
    return steps_with(runtime, problem, scratch(runtime.limits, problem), *first)


def steps_with(
    runtime: GpuRuntime, problem: Evd, scratch: Scratch, *first: Callable[..., Step]
) -> list[Step]:
    """`first` make the steps that find the values. Those for the vectors follow."""
    limits, (a, w, v, info, _) = runtime.limits, problem
    layouts = dict(scratch._asdict(), a=a, w=w, v=v, info=info, error_flag=ERROR_FLAG)

    def step(kernel: Kernel, names: str, *scalars: int, **geometry: Any) -> Step:
        operands = [layouts[name] for name in names.split()]
        launch = Launch(runtime, kernel, operands, (a.batch, *scalars), **geometry)
        return Step(launch, tuple(names.split()))

    makers = [*first, *([_expand, _transform_back] if problem.v else [])]
    return [make(limits, problem, step) for make in makers]


def _reduce_bytes(limits: Limits, dtype: DType, n: int) -> tuple[int, int, bool]:
    """Pending vectors, the shared memory, and whether that includes the terms of a product."""
    vector = round_up(n, _TILE) * dtype.itemsize
    # The other half of the shared memory does more good as a cache for the tiles.
    room = (limits.shared_bytes // 2 - _EXCHANGE_BYTES) // vector
    pending, terms = max(min(_PENDING, room // 2 * 2), 4), -(-n // _TILE)
    with_terms = pending + terms <= room
    return pending, _EXCHANGE_BYTES + (pending + terms * with_terms) * vector, with_terms


def _reduce(limits: Limits, problem: Evd, step: Callable[..., Step]) -> Step:
    dtype, (count, n, _), _ = problem.a
    pending, shared, _ = _reduce_bytes(limits, dtype, n)
    paired = n * n * dtype.itemsize <= _PAIRED_BYTES and count > limits.multiprocessors
    sizes = {"EXCHANGE_BYTES": _EXCHANGE_BYTES, "MOST_THREADS": _REDUCE_THREADS}
    kernel = Kernel.of("eigen/blocked/eigh_reduce.cu", dtype, **sizes)
    names = "a tiles terms reflectors diagonals largest"
    scalars = (n, problem.conjugate, pending, per_team.CLASSES[dtype.itemsize][-1].size)
    threads = _REDUCE_THREADS // (2 if paired else 1)
    return step(kernel, names, *scalars, blocks=count, threads=threads, shared=shared)


def _reduce_corner(limits: Limits, problem: Evd, step: Callable[..., Step]) -> Step:
    dtype, (count, n, _), _ = problem.a
    shape, lanes = per_team.CLASSES[dtype.itemsize][-1], limits.lanes
    kernel = shape.kernel("eigen/blocked/eigh_reduce_corner.cu", lanes, dtype, vectors=False)
    names, order = "tiles reflectors diagonals", min(n, shape.size)
    shared = shape.workspace_bytes(lanes, dtype, vectors=False)
    return step(kernel, names, order, blocks=count, threads=shape.team(lanes), shared=shared)


def _roots_class(n: int) -> per_team.SizeClass:
    return per_team.SizeClass(
        size_class(n), parts=1, columns_per_thread=1, stages=1, chunk=4, registers=64
    )


def divide(file: str, limits: Limits, problem: Evd, step: Callable[..., Step]) -> Step:
    dtype, (count, n, _), _ = problem.w
    shape = _roots_class(n)
    kernel = shape.kernel(file, limits.lanes, dtype, vectors=False)
    names = "diagonals largest history columns w info error_flag"
    shared = shape.workspace_bytes(limits.lanes, dtype, vectors=False)
    return step(kernel, names, n, blocks=count, threads=shape.size, shared=shared)


def _expand(limits: Limits, problem: Evd, step: Callable[..., Step]) -> Step:
    dtype, (count, _, n), _ = problem.a
    real, width = real_dtype(dtype).itemsize, round_up(n, 4)
    rows = _STRIP_BYTES // real
    while (shared := width * ((rows + 2) * real + 16)) > limits.shared_bytes:
        rows //= 2
    kernel = Kernel.of("eigen/blocked/eigh_expand.cu", dtype, HEIGHT=rows)
    blocks, threads = count * -(-n // rows), round_up(width // 2, limits.lanes)
    return step(kernel, "history columns v", n, blocks=blocks, threads=threads, shared=shared)


def _transform_back(limits: Limits, problem: Evd, step: Callable[..., Step]) -> Step:
    dtype, (count, _, n), _ = problem.a
    lanes, size = limits.lanes, size_class(n)
    column = size * dtype.itemsize
    slices = min(column * _COLUMNS_PER_THREAD // _THREAD_BYTES, lanes)
    columns_per_thread = min(_COLUMNS_PER_THREAD, slices * _THREAD_BYTES // column)
    at_once = _SET_BYTES // column
    kernel = Kernel.of(
        "eigen/blocked/eigh_transform_back.cu",
        dtype,
        N=size,
        TEAM=lanes,
        PARTS=slices // columns_per_thread,
        COLUMNS_PER_THREAD=columns_per_thread,
        STAGES=_STAGES,
        SET=at_once,
        BLOCK_THREADS=_BACK_THREADS,
    )
    blocks = count * -(-n // (_BACK_THREADS * columns_per_thread // slices))
    shared = 2 * round_up(at_once * (column + dtype.itemsize), 16)
    return step(kernel, "reflectors v v", n, blocks=blocks, threads=_BACK_THREADS, shared=shared)
