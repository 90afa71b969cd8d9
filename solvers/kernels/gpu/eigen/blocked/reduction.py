"""The launches that reduce a large Hermitian matrix to a tridiagonal one.

One kernel copies it into tiles. Clusters or lone blocks then reduce it to a corner, which the last
kernel holds in registers.
"""

from __future__ import annotations

import functools

from solvers.kernels.gpu.eigen import per_team
from solvers.kernels.gpu.eigen.blocked import by_cluster, plans
from solvers.kernels.gpu.eigen.blocked.by_cluster import TILE
from solvers.kernels.gpu.eigen.blocked.plans import Scratch, Step, StepMaker
from solvers.kernels.gpu.sizing import round_up
from solvers.kernels.gpu.source import Kernel
from solvers.layout import DType, Layout
from solvers.problems import Evd
from solvers.runtime import GpuRuntime, Limits

#: Room for `Exchange` in eigh_reduce.cu.
_EXCHANGE_BYTES = 1024
#: Vectors that may wait for an update, which reads and writes the whole matrix. More gain nothing.
_PENDING = 16
_THREADS = 512
#: The rows by which the corner's loops shorten at a time. Fewer waste less, but make more code.
_CORNER_STAGE = 16
#: Two blocks of half the threads hide each other's waits, as long as twice as many matrices still
#: fit in the cache: on an H100, matrices of up to this many bytes.
_PAIRED_BYTES = 2**18


def suits(limits: Limits, a: Layout) -> bool:
    """Whether the device can do every step."""
    dtype, (_, n, _), _ = a
    if not plans.can_divide(limits, dtype, n):
        return False
    return by_cluster.suits(limits, a) or _reduce_bytes(limits, dtype, n)[1] <= limits.shared_bytes


def scratch(limits: Limits, problem: Evd) -> Scratch:
    dtype, (count, n, _), _ = problem.a
    packed, across = functools.partial(Layout.row_major, dtype, count), -(-n // TILE)
    tiles = packed(across * (across + 1) // 2, TILE**2)
    # Each block of a cluster rounds its share of the terms up.
    terms: Layout | None = packed(across + limits.cluster - 1, across * TILE)
    by_clusters = by_cluster.suits(limits, problem.a)
    if not by_clusters and _reduce_bytes(limits, dtype, n)[2]:
        terms = None
    # eigh_reduce writes whole packets, for which the rows of v may not be aligned.
    can_wait_in_v = by_clusters and plans.reflects_by_strips(limits, problem.a)
    reflectors = packed(n, across * TILE) if problem.v and not can_wait_in_v else None
    return plans.scratch_with(limits, problem, tiles, terms, reflectors)


def steps(runtime: GpuRuntime, problem: Evd) -> plans.Launches:
    limits, parts = runtime.limits, scratch(runtime.limits, problem)
    corner = per_team.CLASSES[problem.a.dtype.itemsize][-1]

    def reduction(make: StepMaker) -> list[Step]:
        a, width = problem.a, (parts.reflectors or problem.a).cols
        if by_cluster.suits(limits, a):
            middle = by_cluster.steps(limits, a, corner.size, width, make)
        else:
            middle = [_reduce(limits, a, corner.size, make)]
        return [_load(problem, make), *middle, _reduce_corner(limits, a, corner, width, make)]

    return plans.steps_with(runtime, problem, parts, reduction, "eigen/blocked/eigh_divide.cu")


def _load(problem: Evd, make: StepMaker) -> Step:
    dtype, (count, n, _), _ = problem.a
    kernel = Kernel.of("eigen/blocked/eigh_load.cu", dtype, BLOCK_THREADS=_THREADS)
    geometry = {"blocks": count, "threads": _THREADS, "shared": _THREADS}
    return make(kernel, "a tiles largest", n, problem.conjugate, **geometry)


def _reduce_bytes(limits: Limits, dtype: DType, n: int) -> tuple[int, int, bool]:
    """Pending vectors, the shared memory, and whether that includes the terms of a product."""
    vector = round_up(n, TILE) * dtype.itemsize
    # The other half of the shared memory does more good as a cache for the tiles.
    room = (limits.shared_bytes // 2 - _EXCHANGE_BYTES) // vector
    pending, terms = max(min(_PENDING, room // 2 * 2), 4), -(-n // TILE)
    with_terms = pending + terms <= room
    return pending, _EXCHANGE_BYTES + (pending + terms * with_terms) * vector, with_terms


def _reduce(limits: Limits, a: Layout, corner: int, make: StepMaker) -> Step:
    dtype, (count, n, _), _ = a
    pending, shared, _ = _reduce_bytes(limits, dtype, n)
    paired = n * n * dtype.itemsize <= _PAIRED_BYTES and count > limits.multiprocessors
    sizes = {"EXCHANGE_BYTES": _EXCHANGE_BYTES, "MOST_THREADS": _THREADS}
    kernel = Kernel.of("eigen/blocked/eigh_reduce.cu", dtype, **sizes)
    geometry = {"blocks": count, "threads": _THREADS // (2 if paired else 1), "shared": shared}
    return make(kernel, "tiles terms reflectors diagonals", n, pending, corner, **geometry)


def _reduce_corner(
    limits: Limits, a: Layout, shape: per_team.SizeClass, width: int, make: StepMaker
) -> Step:
    (dtype, (count, n, _), _), lanes = a, limits.lanes
    shape = shape._replace(stages=shape.size // _CORNER_STAGE)
    kernel = shape.kernel("eigen/blocked/eigh_reduce_corner.cu", lanes, dtype, vectors=False)
    shared = shape.workspace_bytes(lanes, dtype, vectors=False)
    geometry = {"blocks": count, "threads": shape.team(lanes), "shared": shared}
    return make(kernel, "tiles reflectors diagonals", min(n, shape.size), width, **geometry)
