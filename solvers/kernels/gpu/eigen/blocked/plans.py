"""The launches that follow the reduction of a matrix too large for one multiprocessor's registers.

One kernel finds the eigenvalues, and a second expands its record into the reduced matrix's
eigenvectors. A third applies the reflectors to those, unless the QR's strips do that.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from solvers.kernels.gpu import strip_qr
from solvers.kernels.gpu.eigen import per_team
from solvers.kernels.gpu.launch import Launch
from solvers.kernels.gpu.sizing import largest_cluster, round_up
from solvers.kernels.gpu.source import Kernel
from solvers.layout import INT32, DType, Layout, real_dtype
from solvers.problems import ERROR_FLAG, Evd
from solvers.runtime import GpuRuntime, Limits

#: The size classes. A block has at most 1024 threads, so the last takes a cluster.
_SIZES = (256, 512, 1024, 2048)
#: A block in a cluster that divides has this many threads, and at least this many roots.
_DIVIDING_THREADS, _LEAST_ROOTS = 512, 128
#: Up to this order, by the real dtype, one block divides at least as fast as a cluster.
_MOST_UNCLUSTERED = {"f": 256, "d": 200}
#: Of a column, in a block that expands: two columns' sums take half a thread's registers.
_STRIP_BYTES = 128
#: A thread that transforms back holds at most this much of the eigenvectors: half its registers.
_THREAD_BYTES = 512
#: In that kernel: a thread's columns, the stages, a block's threads, and a set of reflectors.
_COLUMNS_PER_THREAD, _STAGES, _BACK_THREADS, _SET_BYTES = 4, 4, 128, 16384


class Scratch(NamedTuple):
    """What the kernels hand on to each other, or keep for themselves; see their `Arguments`."""

    #: These three are the reduction's. Without a place of their own, the reflectors wait in v.
    tiles: Layout | None
    terms: Layout | None
    reflectors: Layout | None
    diagonals: Layout
    largest: Layout
    history: Layout | None
    columns: Layout | None
    workspace: Layout | None


class Step(NamedTuple):
    launch: Launch
    operands: tuple[str, ...]  # fields of `Evd` or of `Scratch`, or "error_flag"


class Launches(NamedTuple):
    reduction: list[Step]
    solution: list[Step]


#: `make(kernel, operands' names, *scalars, **geometry)`. It puts in the first scalar, the count.
StepMaker = Callable[..., Step]


def size_class(n: int) -> int:
    return next(size for size in _SIZES if n <= size)


def reflects_by_strips(limits: Limits, v: Layout) -> bool:
    """In float32, our own kernel is as fast on the smallest class."""
    return v.rows <= strip_qr.most_rows(limits) and (v.dtype.char != "f" or v.rows > _SIZES[0])


def can_divide(limits: Limits, dtype: DType, n: int) -> bool:
    if n > _SIZES[-2]:
        return n <= _SIZES[-1] and n <= strip_qr.most_rows(limits)
    roots = _roots_class(size_class(n)).workspace_bytes(
        limits.lanes, real_dtype(dtype), vectors=False
    )
    return roots <= limits.shared_bytes


def scratch_with(limits: Limits, problem: Evd, *of_reduction: Layout | None) -> Scratch:
    real, (count, n, _), _ = problem.w
    packed, merges = Layout.row_major, (n - 1).bit_length() - 1
    history = problem.v and packed(real, count, 2 + 5 * merges, round_up(n, 4))
    columns = problem.v and packed(INT32, count, n)
    tiles, terms, reflectors = of_reduction
    diagonals, largest = packed(real, count, 2, n), packed(INT32, count)
    # As `Workspace` in cluster_team.cuh. A chunk may take clusters where the batch would not.
    workspace = (
        packed(real, count, 8 * size_class(n) + 8) if limits.has_matrix_instruction else None
    )
    return Scratch(tiles, terms, reflectors, diagonals, largest, history, columns, workspace)


def steps_with(
    runtime: GpuRuntime,
    problem: Evd,
    scratch: Scratch,
    reduction: Callable[[StepMaker], list[Step]],
    divide: str,
) -> Launches:
    """`divide` is the file of the kernel that finds the values."""
    limits, (a, w, v, info, _) = runtime.limits, problem
    layouts = dict(scratch._asdict(), a=a, w=w, v=v, info=info, error_flag=ERROR_FLAG)
    layouts["reflectors"] = scratch.reflectors or v

    def make(kernel: Kernel, names: str, *scalars: int, **geometry: Any) -> Step:
        operands = [layouts[name] for name in names.split()]
        launch = Launch(runtime, kernel, operands, (a.batch, *scalars), **geometry)
        return Step(launch, tuple(names.split()))

    solution = [_divide(divide, limits, problem, make)]
    if v:
        solution.append(_expand(limits, problem, make))
    if v and not reflects_by_strips(limits, v):
        solution.append(_transform_back(limits, problem, make))
    return Launches(reduction(make), solution)


def _roots_class(roots: int, parts: int = 1) -> per_team.SizeClass:
    return per_team.SizeClass(roots, parts, columns_per_thread=1, stages=1, chunk=4, registers=64)


def _dividing_blocks(limits: Limits, w: Layout) -> int:
    """Clusters were timed on Hopper alone. There, the smallest matrices gain nothing by them."""
    count, size = w.batch, size_class(w.rows)
    if not limits.has_matrix_instruction or w.rows <= _MOST_UNCLUSTERED[w.dtype.char]:
        return 1
    least = 4 if size > _SIZES[-2] else 1
    return max(largest_cluster(limits, count, size // _LEAST_ROOTS), min(least, limits.cluster))


def _divide(file: str, limits: Limits, problem: Evd, make: StepMaker) -> Step:
    dtype, (count, n, _), _ = problem.w
    blocks = _dividing_blocks(limits, problem.w)
    roots = size_class(n) // blocks
    shape = _roots_class(roots, max(_DIVIDING_THREADS // roots, 1) if blocks > 1 else 1)
    kernel = shape.kernel(file, limits.lanes, dtype, vectors=False, CLUSTER=blocks)
    names = "diagonals largest history columns workspace w info error_flag"
    threads = shape.team(limits.lanes)
    shared = shape.workspace_bytes(limits.lanes, dtype, vectors=False) if blocks == 1 else threads
    return make(kernel, names, n, blocks=count * blocks, threads=threads, shared=shared)


def _expand(limits: Limits, problem: Evd, make: StepMaker) -> Step:
    dtype, (count, _, n), _ = problem.a
    real, width = real_dtype(dtype).itemsize, round_up(n, 4)
    threads = round_up(width // 2, limits.lanes)
    rows = _STRIP_BYTES // real // -(-threads // 512)  # More threads have fewer registers each.
    by_instruction = limits.has_matrix_instruction and (real, rows) == (8, 16)
    while (
        shared := width * ((rows + 2) * real + (32 if by_instruction else 16))
    ) > limits.shared_bytes:
        rows //= 2
    sizes = {
        "HEIGHT": rows,
        "MOST_THREADS": round_up(threads, 512),
        "BY_INSTRUCTION": by_instruction,
    }
    kernel = Kernel.of("eigen/blocked/eigh_expand.cu", dtype, **sizes)
    blocks = count * -(-n // rows)
    return make(kernel, "history columns v", n, blocks=blocks, threads=threads, shared=shared)


def _transform_back(limits: Limits, problem: Evd, make: StepMaker) -> Step:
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
    return make(kernel, "reflectors v v", n, blocks=blocks, threads=_BACK_THREADS, shared=shared)
