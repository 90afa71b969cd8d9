"""Plans for matrices that a team of threads holds in its registers, a column or less to each."""

from __future__ import annotations

from typing import NamedTuple

from solvers.kernels.gpu.launch import Grid, Launch
from solvers.kernels.gpu.sizing import power_of_two, resident_blocks, round_up
from solvers.kernels.gpu.source import Kernel
from solvers.layout import DType, real_dtype
from solvers.problems import ERROR_FLAG, Evd
from solvers.runtime import GpuRuntime

_LEAST_THREADS = 64  # of a block, which holds several teams if each is within a wave


class SizeClass(NamedTuple):
    """The constants of team.cuh, register_tile.cuh and vectors.cuh for matrices up to `size`."""

    size: int
    parts: int
    columns_per_thread: int
    stages: int
    chunk: int
    registers: int  # the most for a thread

    def team(self, lanes: int) -> int:
        """Threads to a matrix: a power of two within a wave, or whole waves."""
        needed = self.size * self.parts
        return min(power_of_two(needed), round_up(needed, lanes))

    def threads(self, lanes: int) -> int:
        return max(self.team(lanes), _LEAST_THREADS)

    def workspace_bytes(self, lanes: int, dtype: DType, *, vectors: bool) -> int:
        """The size of `Workspace` in team.cuh, which asserts it."""
        size, real, team = self.size, real_dtype(dtype).itemsize, self.team(lanes)
        eigenvectors = size * (size * real + 16) if vectors else 4 * real
        reflectors = size * (size + size // self.stages) // 2 if vectors else size
        reals = 7 * team // self.parts + 8 * -(-team // (4 * lanes))
        return eigenvectors + (reflectors + size) * dtype.itemsize + reals * real + 16

    def kernel(self, file: str, lanes: int, dtype: DType, *, vectors: bool) -> Kernel:
        return Kernel.of(
            file,
            dtype,
            N=self.size,
            PARTS=self.parts,
            COLUMNS_PER_THREAD=self.columns_per_thread,
            STAGES=self.stages,
            CHUNK=self.chunk,
            TEAM=self.team(lanes),
            BLOCK_THREADS=self.threads(lanes),
            LEAST_BLOCKS=resident_blocks(self.threads(lanes), self.registers),
            VECTORS=vectors,
            WORKSPACE_BYTES=self.workspace_bytes(lanes, dtype, vectors=vectors),
        )


#: By the size of an element; the fastest of those tried on an H100. Columns are split into parts
#: only where one would take over half a thread's registers, since parts repeat the scalar work.
#: The limit on registers admits as many blocks as shared memory does, where that spills nothing.
#: Beyond the last class a matrix takes more registers than a multiprocessor can spare.
CLASSES = {
    # size, parts, columns per thread, stages, chunk, registers
    4: (
        SizeClass(8, 1, 1, 1, 4, 64),
        SizeClass(16, 1, 1, 2, 8, 64),
        SizeClass(24, 1, 1, 3, 8, 72),
        SizeClass(32, 1, 2, 4, 16, 96),
        SizeClass(48, 1, 2, 3, 16, 96),
        SizeClass(64, 1, 2, 4, 16, 128),
        SizeClass(96, 2, 2, 3, 16, 112),
        SizeClass(128, 2, 2, 4, 16, 128),
    ),
    8: (
        SizeClass(8, 1, 1, 1, 4, 96),
        SizeClass(16, 1, 1, 2, 8, 128),
        SizeClass(24, 1, 1, 3, 8, 96),
        SizeClass(32, 1, 2, 4, 16, 168),
        SizeClass(48, 2, 2, 3, 8, 112),
        SizeClass(64, 2, 2, 4, 16, 168),
        SizeClass(96, 2, 2, 3, 16, 255),
        SizeClass(128, 2, 4, 4, 16, 255),
    ),
    16: (
        SizeClass(8, 1, 1, 1, 4, 128),
        SizeClass(16, 1, 1, 2, 8, 168),
        SizeClass(32, 2, 1, 2, 8, 168),
        SizeClass(48, 2, 2, 3, 8, 168),
        SizeClass(64, 2, 2, 4, 16, 255),
        SizeClass(96, 4, 1, 3, 16, 168),
    ),
}


def plan(runtime: GpuRuntime, problem: Evd) -> Launch | None:
    a, w, v, info, conjugate = problem
    shape = next((each for each in CLASSES[a.dtype.itemsize] if a.rows <= each.size), None)
    if shape is None:
        return None
    lanes, vectors = runtime.limits.lanes, v is not None
    teams = shape.threads(lanes) // shape.team(lanes)
    shared = teams * shape.workspace_bytes(lanes, a.dtype, vectors=vectors)
    if shared > runtime.limits.shared_bytes:
        return None
    kernel = shape.kernel("eigen/eigh_per_team.cu", lanes, a.dtype, vectors=vectors)
    operands, scalars = (a, w, v, info, ERROR_FLAG), (a.batch, a.rows, conjugate)
    blocks, path = Grid(a.batch, teams), f"divide and conquer, {shape.team(lanes)} threads a matrix"
    return Launch(runtime, kernel, operands, scalars, blocks, shape.threads(lanes), shared, path)
