"""Plans for matrices that a team of threads holds in its registers, a column or less to each."""

from __future__ import annotations

from typing import NamedTuple

from solvers.kernels.gpu.launch import Launch
from solvers.kernels.gpu.source import Kernel
from solvers.layout import DType, real_dtype
from solvers.problems import ALARM, Evd
from solvers.runtime import GpuRuntime


class SizeClass(NamedTuple):
    size: int  # the largest n
    parts: int  # threads to a column
    mates: int
    stages: int
    registers: int
    chunk: int = 16
    threads: int = 64


_CLASSES = {
    4: [
        SizeClass(16, 1, 1, 2, 64, 8),
        SizeClass(32, 1, 2, 4, 96),
        SizeClass(64, 1, 2, 4, 128),
        SizeClass(96, 1, 2, 4, 168),
        SizeClass(128, 2, 2, 4, 128),
    ],
    8: [
        SizeClass(16, 1, 1, 2, 96, 8),
        SizeClass(32, 1, 2, 4, 168),
        SizeClass(64, 2, 2, 4, 168),
        SizeClass(96, 2, 2, 3, 168),
        SizeClass(128, 2, 4, 4, 255),
    ],
    16: [
        SizeClass(8, 1, 1, 1, 128, 4),
        SizeClass(16, 1, 1, 2, 168, 8),
        SizeClass(32, 2, 1, 2, 168, 8),
        SizeClass(64, 2, 2, 4, 255),
        SizeClass(96, 4, 1, 3, 168),
    ],
}


def _team(shape: SizeClass, lanes: int) -> int:
    """Threads to a matrix: a power of two within a wave, or whole waves."""
    needed = shape.size * shape.parts
    return min(1 << (needed - 1).bit_length(), -(-needed // lanes) * lanes)


def workspace_bytes(shape: SizeClass, lanes: int, dtype: DType, vectors: bool) -> int:
    """The size of `Workspace` in team.cuh, which asserts it."""
    size, real = shape.size, real_dtype(dtype).itemsize
    eigenvectors = size * (size * real + 16) if vectors else 4 * real
    reflectors = size * (size + size // shape.stages) // 2 if vectors else size
    team = _team(shape, lanes)
    reals = 7 * team // shape.parts + 8 * -(-team // (4 * lanes))
    return eigenvectors + (reflectors + size) * dtype.itemsize + reals * real + 16


def plan(runtime: GpuRuntime, problem: Evd, shape: SizeClass | None = None) -> Launch | None:
    a, w, v, info, conjugate = problem
    shape = shape or next(
        (each for each in _CLASSES[a.dtype.itemsize] if a.rows <= each.size), None
    )
    if shape is None:
        return None
    lanes = runtime.limits.lanes
    team = _team(shape, lanes)
    threads = team if team > lanes else max(shape.threads, lanes)
    workspace = workspace_bytes(shape, lanes, a.dtype, v is not None)
    teams = threads // team
    if teams * workspace > runtime.limits.shared_bytes:
        return None
    kernel = Kernel.of(
        "eigen/eigh_per_team.cu",
        a.dtype,
        N=shape.size,
        PARTS=shape.parts,
        MATES=shape.mates,
        STAGES=shape.stages,
        CHUNK=shape.chunk,
        TEAM=team,
        BLOCK_THREADS=threads,
        BLOCKS=max(65536 // (threads * shape.registers), 1),
        VECTORS=v is not None,
        WORKSPACE_BYTES=workspace,
    )
    return Launch(
        runtime,
        kernel,
        (a, w, v, info, ALARM),
        (a.batch, a.rows, conjugate),
        blocks=-(-a.batch // teams),
        threads=threads,
        shared=teams * workspace,
        path=f"divide and conquer, {team} threads a matrix",
    )
