"""The launches for the singular values and right vectors of matrices too large for a team.

One kernel reduces a matrix to a bidiagonal one, and a second finds the values. The eigensolver's
last two kernels then make the vectors. They are the eigenvectors of a^T conj(a), which is why the
plan is posed as an `Evd`.
"""

from __future__ import annotations

import functools
from typing import NamedTuple

from solvers.kernels.gpu.eigen.blocked import plans as eigen
from solvers.kernels.gpu.sizing import largest_cluster, round_up
from solvers.kernels.gpu.source import Kernel
from solvers.layout import Layout
from solvers.problems import Evd
from solvers.runtime import GpuRuntime, Limits

_LARGEST = 1024
#: What a lane holds of a row, if enough lanes share it.
_LANE_BYTES = 128
#: Reflectors that may wait for an update, and so the fewest lanes in a team. More gain nothing, and
#: with fewer than the least an update would reach those that are kept.
_MOST_PENDING, _LEAST_PENDING = 8, 3
#: A block's threads, by the multiple of `_LANE_BYTES` that each has to hold.
_THREADS = {1: 512, 2: 384, 4: 256}
#: The least part of a matrix that pays for another block's place in the cluster.
_BLOCK_BYTES = 2**16
#: As `Note` and `Exchange` in svd_reduce.cu.
_NOTES, _EXCHANGE_BYTES = 2, 2560


class _Design(NamedTuple):
    team: int
    threads: int
    cluster: int
    pitch: int
    pending: int
    shares_sums: bool

    @classmethod
    def of(cls, limits: Limits, a: Layout) -> _Design:
        dtype, (count, m, n), _ = a
        row_bytes, pitch = eigen.size_class(n) * dtype.itemsize, round_up(n, 16 // dtype.itemsize)
        team = min(row_bytes // _LANE_BYTES, limits.lanes)
        threads = _THREADS[row_bytes // (team * _LANE_BYTES)]
        cluster = largest_cluster(limits, count, m * n * dtype.itemsize // _BLOCK_BYTES)
        room = (limits.shared_bytes - _EXCHANGE_BYTES) // (pitch * dtype.itemsize)
        pending = min(_MOST_PENDING, room)
        return cls(
            team, threads, cluster, pitch, pending, pending + threads // limits.lanes <= room
        )


def suits(limits: Limits, a: Layout) -> bool:
    """Whether a block can do every step."""
    dtype, (_, m, n), _ = a
    if n > _LARGEST or not eigen.can_divide(limits, dtype, n) or m * (n + 32) >= 2**31:
        return False
    return _Design.of(limits, a).pending >= _LEAST_PENDING


def scratch(limits: Limits, problem: Evd) -> eigen.Scratch:
    """`reflectors` first holds the matrix's rows."""
    dtype, (count, m, _), _ = problem.a
    design = _Design.of(limits, problem.a)
    length = round_up(design.pitch + _NOTES + design.pending, 32 // dtype.itemsize)
    of_waves = 0 if design.shares_sums else design.threads // limits.lanes
    sums = Layout.row_major(dtype, count, design.cluster * (2 + of_waves), design.pitch)
    rows = Layout.row_major(dtype, count, m, length)
    return eigen.scratch_with(limits, problem, None, sums, rows)


def steps(runtime: GpuRuntime, problem: Evd, hermitian: bool) -> eigen.Launches:
    parts = scratch(runtime.limits, problem)
    reduce = functools.partial(_reduce, hermitian, runtime.limits, problem)
    return eigen.steps_with(runtime, problem, parts, reduce, "singular/blocked/svd_divide.cu")


def _reduce(
    hermitian: bool, limits: Limits, problem: Evd, make: eigen.StepMaker
) -> list[eigen.Step]:
    dtype, (count, m, n), _ = problem.a
    team, threads, cluster, pitch, pending, shares_sums = _Design.of(limits, problem.a)
    kernel = Kernel.of(
        "singular/blocked/svd_reduce.cu",
        dtype,
        N=eigen.size_class(n),
        TEAM=team,
        BLOCK_THREADS=threads,
        CLUSTER=cluster,
        SHARES_SUMS=shares_sums,
        MOST_PENDING=_MOST_PENDING,
        EXCHANGE_BYTES=_EXCHANGE_BYTES,
    )
    vectors = pending + shares_sums * threads // limits.lanes
    names = "a reflectors terms diagonals largest"
    scalars = (n, m, hermitian, pending, bool(problem.v))
    shared = _EXCHANGE_BYTES + vectors * pitch * dtype.itemsize
    return [make(kernel, names, *scalars, blocks=count * cluster, threads=threads, shared=shared)]
