"""The launches of an eigensolver for matrices too large for one multiprocessor's registers.

Two kernels reduce a matrix to a tridiagonal one, a third finds the eigenvalues, a fourth expands
its record into that matrix's eigenvectors, and the last applies the reflectors to them.
"""

from __future__ import annotations

from typing import NamedTuple

from solvers.kernels.gpu.eigen import per_team
from solvers.kernels.gpu.launch import Launch
from solvers.kernels.gpu.sizing import round_up
from solvers.kernels.gpu.source import Kernel
from solvers.layout import INT32, DType, Layout, real_dtype
from solvers.problems import ALARM, Evd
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

    tiles: Layout
    terms: Layout | None
    reflectors: Layout | None
    tridiagonal: Layout
    largest: Layout
    history: Layout | None
    columns: Layout | None


class Step(NamedTuple):
    launch: Launch
    operands: tuple[str, ...]  # fields of `Evd` or of `Scratch`, or "alarm"


def _size_class(n: int) -> int:
    return next(size for size in _SIZES if n <= size)


def suits(limits: Limits, a: Layout) -> bool:
    """Whether a block can do every step."""
    dtype, (_, n, _), _ = a
    if n > _SIZES[-1]:
        return False
    roots = _roots_class(n).workspace_bytes(limits.lanes, real_dtype(dtype), vectors=False)
    return max(roots, _reduce_bytes(limits, dtype, n)[1]) <= limits.shared_bytes


def scratch(limits: Limits, problem: Evd) -> Scratch:
    dtype, (count, n, _), _ = problem.a
    real, packed, across = real_dtype(dtype), Layout.row_major, -(-n // _TILE)
    vectors, merges = problem.v is not None, (n - 1).bit_length() - 1
    terms_are_shared = _reduce_bytes(limits, dtype, n)[2]
    return Scratch(
        tiles=packed(dtype, count, across * (across + 1) // 2, _TILE**2),
        terms=None if terms_are_shared else packed(dtype, count, across, across * _TILE),
        reflectors=packed(dtype, count, n, across * _TILE) if vectors else None,
        tridiagonal=packed(real, count, 2, n),
        largest=packed(INT32, count),
        history=packed(real, count, 2 + 5 * merges, round_up(n, 4)) if vectors else None,
        columns=packed(INT32, count, n) if vectors else None,
    )


def steps(runtime: GpuRuntime, problem: Evd) -> list[Step]:
    work = scratch(runtime.limits, problem)
    makers = [_reduce, _reduce_corner, _divide, *([_expand, _transform_back] if problem.v else [])]
    return [make(runtime, problem, work) for make in makers]


def _reduce_bytes(limits: Limits, dtype: DType, n: int) -> tuple[int, int, bool]:
    """Pending vectors, the shared memory, and whether that includes the terms of a product."""
    vector = round_up(n, _TILE) * dtype.itemsize
    # The other half of the shared memory does more good as a cache for the tiles.
    room = (limits.shared_bytes // 2 - _EXCHANGE_BYTES) // vector
    pending, terms = max(min(_PENDING, room // 2 * 2), 4), -(-n // _TILE)
    with_terms = pending + terms <= room
    return pending, _EXCHANGE_BYTES + (pending + terms * with_terms) * vector, with_terms


def _reduce(runtime: GpuRuntime, problem: Evd, work: Scratch) -> Step:
    dtype, (count, n, _), _ = problem.a
    limits = runtime.limits
    pending, shared, _ = _reduce_bytes(limits, dtype, n)
    paired = n * n * dtype.itemsize <= _PAIRED_BYTES and count > limits.multiprocessors
    launch = Launch(
        runtime,
        Kernel.of(
            "eigen/blocked/eigh_reduce.cu",
            dtype,
            EXCHANGE_BYTES=_EXCHANGE_BYTES,
            MOST_THREADS=_REDUCE_THREADS,
        ),
        (problem.a, *work[:5]),
        (count, n, problem.conjugate, pending, per_team.CLASSES[dtype.itemsize][-1].size),
        blocks=count,
        threads=_REDUCE_THREADS // (2 if paired else 1),
        shared=shared,
    )
    return Step(launch, ("a", *Scratch._fields[:5]))


def _reduce_corner(runtime: GpuRuntime, problem: Evd, work: Scratch) -> Step:
    dtype, (count, n, _), _ = problem.a
    shape, lanes = per_team.CLASSES[dtype.itemsize][-1], runtime.limits.lanes
    launch = Launch(
        runtime,
        shape.kernel("eigen/blocked/eigh_reduce_corner.cu", lanes, dtype, vectors=False),
        (work.tiles, work.reflectors, work.tridiagonal),
        (count, min(n, shape.size)),
        blocks=count,
        threads=shape.team(lanes),
        shared=shape.workspace_bytes(lanes, dtype, vectors=False),
    )
    return Step(launch, ("tiles", "reflectors", "tridiagonal"))


def _roots_class(n: int) -> per_team.SizeClass:
    return per_team.SizeClass(
        _size_class(n), parts=1, columns_per_thread=1, stages=1, chunk=4, registers=64
    )


def _divide(runtime: GpuRuntime, problem: Evd, work: Scratch) -> Step:
    dtype, (count, n, _), _ = problem.w
    shape, lanes = _roots_class(n), runtime.limits.lanes
    launch = Launch(
        runtime,
        shape.kernel("eigen/blocked/eigh_divide.cu", lanes, dtype, vectors=False),
        (*work[3:], problem.w, problem.info, ALARM),
        (count, n),
        blocks=count,
        threads=shape.size,
        shared=shape.workspace_bytes(lanes, dtype, vectors=False),
    )
    return Step(launch, (*Scratch._fields[3:], "w", "info", "alarm"))


def _expand(runtime: GpuRuntime, problem: Evd, work: Scratch) -> Step:
    dtype, (count, n, _), _ = problem.a
    real, width = real_dtype(dtype).itemsize, round_up(n, 4)
    rows = _STRIP_BYTES // real
    while (shared := width * ((rows + 2) * real + 16)) > runtime.limits.shared_bytes:
        rows //= 2
    launch = Launch(
        runtime,
        Kernel.of("eigen/blocked/eigh_expand.cu", dtype, HEIGHT=rows),
        (work.history, work.columns, problem.v),
        (count, n),
        blocks=count * -(-n // rows),
        threads=round_up(width // 2, runtime.limits.lanes),
        shared=shared,
    )
    return Step(launch, ("history", "columns", "v"))


def _transform_back(runtime: GpuRuntime, problem: Evd, work: Scratch) -> Step:
    dtype, (count, n, _), _ = problem.a
    lanes, size = runtime.limits.lanes, _size_class(n)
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
    launch = Launch(
        runtime,
        kernel,
        (work.reflectors, problem.v, problem.v),
        (count, n),
        blocks=count * -(-n // (_BACK_THREADS * columns_per_thread // slices)),
        threads=_BACK_THREADS,
        shared=2 * round_up(at_once * (column + dtype.itemsize), 16),
    )
    return Step(launch, ("reflectors", "v", "v"))
