"""The launches for the singular values and right vectors of matrices too large for a team.

One kernel reduces a matrix to a bidiagonal one, and a second finds the values. The eigensolver's
last two kernels then make the vectors. They are the eigenvectors of a^T conj(a), which is why the
plan is posed as an `Evd`.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import NamedTuple

from solvers.kernels.gpu.eigen.blocked import plans as eigen
from solvers.kernels.gpu.sizing import round_up
from solvers.kernels.gpu.source import Kernel
from solvers.layout import DType, Layout
from solvers.problems import Evd
from solvers.runtime import GpuRuntime, Limits

#: What a lane holds of a row, if enough lanes share it, and the fewest that do.
_LANE_BYTES, _LEAST_TEAM = 128, 8
#: Reflectors that may wait for an update. With fewer, an update would reach those that are kept.
_MOST_PENDING, _LEAST_PENDING = 16, 3
#: As `Note` and `Exchange` in svd_reduce.cu.
_NOTES, _EXCHANGE_BYTES = 2, 5120


class _Design(NamedTuple):
    team: int
    threads: int
    pitch: int
    pending: int
    shares_sums: bool

    @classmethod
    def of(cls, limits: Limits, dtype: DType, n: int) -> _Design:
        row_bytes, pitch = eigen.size_class(n) * dtype.itemsize, round_up(n, 16 // dtype.itemsize)
        team = min(max(row_bytes // _LANE_BYTES, _LEAST_TEAM), limits.lanes)
        threads = 512 if row_bytes <= team * _LANE_BYTES else 256
        room = (limits.shared_bytes - _EXCHANGE_BYTES) // (pitch * dtype.itemsize)
        pending = min(_MOST_PENDING, team, room)
        return cls(team, threads, pitch, pending, pending + threads // limits.lanes <= room)


def suits(limits: Limits, a: Layout) -> bool:
    """Whether a block can do every step."""
    dtype, (_, m, n), _ = a
    if not eigen.can_divide(limits, dtype, n) or m * (n + 32) >= 2**31:
        return False
    return _Design.of(limits, dtype, n).pending >= _LEAST_PENDING


def scratch(limits: Limits, problem: Evd) -> eigen.Scratch:
    """`reflectors` first holds the matrix's rows."""
    dtype, (count, m, n), _ = problem.a
    design = _Design.of(limits, dtype, n)
    length = round_up(design.pitch + _NOTES + design.pending, 32 // dtype.itemsize)
    sums = Layout.row_major(dtype, count, design.threads // limits.lanes, design.pitch)
    rows = Layout.row_major(dtype, count, m, length)
    return eigen.scratch_with(problem, None, None if design.shares_sums else sums, rows)


def steps(runtime: GpuRuntime, problem: Evd, hermitian: bool) -> list[eigen.Step]:
    reduce = functools.partial(_reduce, hermitian)
    divide = functools.partial(eigen.divide, "singular/blocked/svd_divide.cu")
    return eigen.steps_with(runtime, problem, scratch(runtime.limits, problem), reduce, divide)


def _reduce(
    hermitian: bool, limits: Limits, problem: Evd, step: Callable[..., eigen.Step]
) -> eigen.Step:
    dtype, (count, m, n), _ = problem.a
    team, threads, pitch, pending, shares_sums = _Design.of(limits, dtype, n)
    kernel = Kernel.of(
        "singular/blocked/svd_reduce.cu",
        dtype,
        N=eigen.size_class(n),
        TEAM=team,
        BLOCK_THREADS=threads,
        MOST_PENDING=_MOST_PENDING,
        EXCHANGE_BYTES=_EXCHANGE_BYTES,
    )
    vectors = pending + shares_sums * threads // limits.lanes
    names, scalars = "a reflectors terms diagonals largest", (n, m, hermitian, pending)
    shared = _EXCHANGE_BYTES + vectors * pitch * dtype.itemsize
    return step(
        kernel, names, *scalars, bool(problem.v), blocks=count, threads=threads, shared=shared
    )
