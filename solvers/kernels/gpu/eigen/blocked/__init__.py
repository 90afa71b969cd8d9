"""The launches of an eigensolver for matrices too large for one multiprocessor's registers."""

from __future__ import annotations

from typing import NamedTuple

from solvers.kernels.gpu.eigen import per_team
from solvers.kernels.gpu.launch import Launch
from solvers.kernels.gpu.source import Kernel
from solvers.layout import INT32, DType, Layout, real_dtype
from solvers.problems import ALARM, Evd
from solvers.runtime import GpuRuntime, Limits

#: The size classes. The last is the most threads that a block can have, one for each root.
_SIZES = (256, 512, 1024)
#: A thread that transforms back holds at most this much of the eigenvectors: half its registers.
_THREAD_BYTES = 512
_STAGES = 4
_TILE = 32
_EXCHANGE_BYTES = 1024
_PENDING = 16
_REDUCE_THREADS = 512
_BACK_THREADS = 128
_STRIP_BYTES = 128
_MATES = 4
_BACK_BLOCKS = 1
_CROWDED = 2
_SHARED_SHARE = 2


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


def _round_up(n: int, multiple: int) -> int:
    return -(-n // multiple) * multiple


def _size_class(n: int) -> int:
    return next(size for size in _SIZES if n <= size)


def fits(limits: Limits, dtype: DType, n: int) -> bool:
    """Whether a block's threads, registers and shared memory are enough for every step."""
    if n > _SIZES[-1]:
        return False
    size = _size_class(n)
    return (
        size * dtype.itemsize <= limits.lanes * _THREAD_BYTES // 2
        and _divide_bytes(limits, dtype, size) <= limits.shared_bytes
        and _reduce_bytes(limits, dtype, n)[1] <= limits.shared_bytes
    )


def scratch(limits: Limits, problem: Evd) -> Scratch:
    dtype, (count, n, _), _ = problem.a
    real, packed, across = real_dtype(dtype), Layout.row_major, -(-n // _TILE)
    vectors, merges = problem.v is not None, (n - 1).bit_length() - 1
    terms_are_shared = _reduce_bytes(limits, dtype, n)[2]
    return Scratch(
        tiles=packed(dtype, count, across * (across + 1) // 2, _TILE**2),
        terms=None if terms_are_shared else packed(dtype, count, across, across * _TILE),
        reflectors=packed(dtype, count, n, _round_up(n, _stage(limits, dtype, n)))
        if vectors
        else None,
        tridiagonal=packed(real, count, 2, n),
        largest=packed(INT32, count),
        history=packed(real, count, 2 + 5 * merges, _round_up(n, 4)) if vectors else None,
        columns=packed(INT32, count, n) if vectors else None,
    )


def steps(runtime: GpuRuntime, problem: Evd) -> list[Step]:
    work = scratch(runtime.limits, problem)
    makers = (_reduce, _divide, _expand, _transform_back) if problem.v else (_reduce, _divide)
    return [make(runtime, problem, work) for make in makers]


def _reduce_bytes(limits: Limits, dtype: DType, n: int) -> tuple[int, int, bool]:
    """Pending vectors, the shared memory, and whether that includes the terms of a product."""
    vector = _round_up(n, _TILE) * dtype.itemsize
    room = (limits.shared_bytes // _SHARED_SHARE - _EXCHANGE_BYTES) // vector
    pending, terms = max(min(_PENDING, room // 2 * 2), 4), -(-n // _TILE)
    with_terms = pending + terms <= room
    return pending, _EXCHANGE_BYTES + (pending + terms * with_terms) * vector, with_terms


def _reduce(runtime: GpuRuntime, problem: Evd, work: Scratch) -> Step:
    dtype, (count, n, _), _ = problem.a
    limits = runtime.limits
    pending, shared, _ = _reduce_bytes(limits, dtype, n)
    crowded = n <= 256 and count > limits.multiprocessors
    launch = Launch(
        runtime,
        Kernel.of("eigen/blocked/eigh_reduce.cu", dtype, EXCHANGE_BYTES=_EXCHANGE_BYTES),
        (problem.a, *work[:5]),
        (count, n, problem.conjugate, pending, _stage(limits, dtype, n)),
        blocks=count,
        threads=_REDUCE_THREADS // (_CROWDED if crowded else 1),
        shared=shared,
    )
    return Step(launch, ("a", *Scratch._fields[:5]))


def _divide_bytes(limits: Limits, dtype: DType, size: int) -> int:
    shape = per_team.SizeClass(size, parts=1, mates=1, stages=1, registers=64)
    return per_team.workspace_bytes(shape, limits.lanes, real_dtype(dtype), vectors=False)


def _divide(runtime: GpuRuntime, problem: Evd, work: Scratch) -> Step:
    dtype, (count, n, _), _ = problem.w
    size = _size_class(n)
    shared = _divide_bytes(runtime.limits, dtype, size)
    constants = {"N": size, "TEAM": size, "PARTS": 1, "STAGES": 1, "VECTORS": 0}
    launch = Launch(
        runtime,
        Kernel.of("eigen/blocked/eigh_divide.cu", dtype, WORKSPACE_BYTES=shared, **constants),
        (*work[3:], problem.w, problem.info, ALARM),
        (count, n),
        blocks=count,
        threads=size,
        shared=shared,
    )
    return Step(launch, (*Scratch._fields[3:], "w", "info", "alarm"))


def _expand(runtime: GpuRuntime, problem: Evd, work: Scratch) -> Step:
    dtype, (count, n, _), _ = problem.a
    real, width = real_dtype(dtype).itemsize, _round_up(n, 4)
    rows = _STRIP_BYTES // real
    while (shared := width * ((rows + 2) * real + 16)) > runtime.limits.shared_bytes:
        rows //= 2
    launch = Launch(
        runtime,
        Kernel.of("eigen/blocked/eigh_expand.cu", dtype, HEIGHT=rows),
        (work.history, work.columns, problem.v),
        (count, n),
        blocks=count * -(-n // rows),
        threads=_round_up(width // 2, runtime.limits.lanes),
        shared=shared,
    )
    return Step(launch, ("history", "columns", "v"))


def _back_shape(limits: Limits, dtype: DType, n: int) -> tuple[int, int]:
    """Threads that hold some of a column, and columns that a thread holds some of."""
    column = _size_class(n) * dtype.itemsize
    slices = min(column * _MATES // _THREAD_BYTES, limits.lanes)
    return slices, min(_MATES, slices * _THREAD_BYTES // column)


def _stage(limits: Limits, dtype: DType, n: int) -> int:
    """The multiple to which reflectors are padded: at least a quad for each thread of a column."""
    return max(_size_class(n) // _STAGES, 4 * _back_shape(limits, dtype, n)[0])


def _transform_back(runtime: GpuRuntime, problem: Evd, work: Scratch) -> Step:
    dtype, (count, n, _), _ = problem.a
    limits, size = runtime.limits, _size_class(n)
    slices, mates = _back_shape(limits, dtype, n)
    kernel = Kernel.of(
        "eigen/blocked/eigh_transform_back.cu",
        dtype,
        N=size,
        TEAM=limits.lanes,
        PARTS=slices // mates,
        MATES=mates,
        STAGES=size // _stage(limits, dtype, n),
        BLOCK_THREADS=_BACK_THREADS,
        BLOCKS=_BACK_BLOCKS,
    )
    waves = count * -(-n // (limits.lanes * mates // slices))
    launch = Launch(
        runtime,
        kernel,
        (work.reflectors, problem.v, problem.v),
        (count, n),
        blocks=-(-waves * limits.lanes // _BACK_THREADS),
        threads=_BACK_THREADS,
    )
    return Step(launch, ("reflectors", "v", "v"))
