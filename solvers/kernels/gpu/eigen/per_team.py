"""Plans for matrices that a team of threads holds in its registers, a column or less to each."""

from __future__ import annotations

from typing import NamedTuple

from solvers.kernels.gpu.cholesky import by_group
from solvers.kernels.gpu.launch import Grid, Launch, Operands, Scalars
from solvers.kernels.gpu.sizing import power_of_two, resident_blocks, round_up
from solvers.kernels.gpu.source import Kernel
from solvers.layout import DType, real_dtype
from solvers.problems import ERROR_FLAG, Evd, Funm, Gvd
from solvers.runtime import GpuRuntime

_LEAST_THREADS = 64  # of a block, which holds several teams if each is within a wave
#: By the size of an element, the registers that a pencil's Cholesky factor needs for panels of 8
#: columns in place of 4.
_WIDE_PANEL_REGISTERS = {4: 100, 8: 152, 16: 256}
#: By the size of an element. With fewer, a pencil's kernel spills.
_LEAST_REGISTERS = {4: 72, 8: 128, 16: 128}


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

    def constants(self, lanes: int, dtype: DType, *, vectors: bool) -> dict[str, int]:
        return {
            "N": self.size,
            "PARTS": self.parts,
            "COLUMNS_PER_THREAD": self.columns_per_thread,
            "STAGES": self.stages,
            "CHUNK": self.chunk,
            "TEAM": self.team(lanes),
            "VECTORS": vectors,
            "WORKSPACE_BYTES": self.workspace_bytes(lanes, dtype, vectors=vectors),
        }

    def kernel(
        self, file: str, lanes: int, dtype: DType, *, vectors: bool, **others: int
    ) -> Kernel:
        return Kernel.of(
            file,
            dtype,
            BLOCK_THREADS=self.threads(lanes),
            LEAST_BLOCKS=resident_blocks(self.threads(lanes), self.registers),
            **self.constants(lanes, dtype, vectors=vectors),
            **others,
        )

    def launch(
        self,
        runtime: GpuRuntime,
        kernel: Kernel,
        operands: Operands,
        scalars: Scalars,
        count: int,
        nbytes: int,
    ) -> Launch | None:
        """A team takes `nbytes` of shared memory."""
        team, threads = self.team(runtime.limits.lanes), self.threads(runtime.limits.lanes)
        blocks, shared = Grid(count, threads // team), threads // team * nbytes
        if shared > runtime.limits.shared_bytes:
            return None
        path = f"divide and conquer, {team} threads per matrix"
        return Launch(runtime, kernel, operands, scalars, blocks, threads, shared, path)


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
        SizeClass(96, 2, 2, 6, 16, 255),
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
#: By dtype and size, classes that `plan` takes in their place. With so many stages a pencil's
#: kernel spills, and in complex64 the longer code costs more than the shorter loops save.
_SHORT_STAGES = {
    ("d", 64): SizeClass(64, 2, 2, 8, 16, 168),
    ("d", 128): SizeClass(128, 2, 2, 8, 16, 255),
}


def class_of(dtype: DType, n: int) -> SizeClass | None:
    return next((each for each in CLASSES[dtype.itemsize] if n <= each.size), None)


def plan(
    runtime: GpuRuntime,
    problem: Evd | Funm,
    name: str,
    matrices: Operands,
    options: Scalars,
    has_vectors: bool,
) -> Launch | None:
    a, lanes = problem.a, runtime.limits.lanes
    if (shape := class_of(a.dtype, a.rows)) is None:
        return None
    shape = _SHORT_STAGES.get((a.dtype.char, shape.size), shape)
    kernel = shape.kernel(f"eigen/{name}_per_team.cu", lanes, a.dtype, vectors=has_vectors)
    nbytes = shape.workspace_bytes(lanes, a.dtype, vectors=has_vectors)
    operands, scalars = (*matrices, problem.info, ERROR_FLAG), (a.batch, a.rows, *options)
    return shape.launch(runtime, kernel, operands, scalars, a.batch, nbytes)


def gvd(runtime: GpuRuntime, problem: Gvd, *, is_factored: bool = False) -> Launch | None:
    """If `is_factored`, b is its Cholesky factor, and `info` holds the code of that."""
    (dtype, (count, n, _), _), limits, vectors = problem.a, runtime.limits, problem.v is not None
    if (shape := class_of(dtype, n)) is None:
        return None
    shape = shape._replace(registers=max(shape.registers, _LEAST_REGISTERS[dtype.itemsize]))
    panel = 8 if shape.registers >= _WIDE_PANEL_REGISTERS[dtype.itemsize] else 4
    team = by_group.Shape(shape.team(limits.lanes), panel)
    square = shape.size * (shape.size * dtype.itemsize + 16)
    nbytes = max(
        by_group.workspace_bytes(limits, dtype, team, n, 0) + square,
        shape.workspace_bytes(limits.lanes, dtype, vectors=vectors),
    )
    file, teams = "eigen/gvd_per_team.cu", shape.threads(limits.lanes) // team.threads
    kernel = shape.kernel(file, limits.lanes, dtype, vectors=vectors, PANEL=panel)
    scalars = (problem.conjugate, is_factored, count, n, teams, nbytes)
    return shape.launch(runtime, kernel, (*problem[:5], ERROR_FLAG), scalars, count, nbytes)
