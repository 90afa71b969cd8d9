"""Least squares in one launch, or by a tree of launches when the matrices are few and long."""

from __future__ import annotations

from collections.abc import Sequence

from solvers.kernels.gpu.launch import Grid, Launch
from solvers.kernels.gpu.least_squares.designs import Design, choose
from solvers.kernels.gpu.source import Kernel
from solvers.layout import Layout
from solvers.problems import ERROR_FLAG, Lstsq, Plan, operands_of
from solvers.runtime import GpuRuntime, Queue

#: A split costs a launch and scratch, which about this many steps of reduction would take as well.
_FEWEST_STEPS = 120
#: The rounding of a running triangle builds up with the blocks of rows reduced into it.
_MOST_BLOCKS = 256
#: A part is at least this many times as long as its triangle, which bounds the scratch.
_LEAST_SHRINKAGE = 4
#: The bound in align_parts.cu.
_MOST_ALIGNING_THREADS = 256
#: A wide matrix has no tree, so its blocks' rounding errors add up: to about 9 eps for this many.
_LONGEST_CHAIN = 16


def lstsq(runtime: GpuRuntime, problem: Lstsq) -> Plan | None:
    """None beyond 128 columns (rows, if wide), or where shared memory does not suffice."""
    wide = problem.a.rows < problem.a.cols
    if wide:
        problem = problem._replace(a=problem.a.transposed)
    design = choose(runtime.limits, problem.a, problem.b.cols, wide=wide)
    if not design or (wide and problem.a.rows > _LONGEST_CHAIN * design.block_rows):
        return None
    return _tree(runtime, design, problem, shift=0)


def _tree(runtime: GpuRuntime, design: Design, problem: Lstsq, shift: int) -> Plan | None:
    """One kernel serves every level. The operands a and b count as 2^shift times what they hold."""
    a, nrhs = problem.a, problem.b.cols
    count, m, n = a.shape
    part_rows = m if design.kind == "wide" else _part_rows(runtime, design, a, nrhs)
    if part_rows == m:
        return _launch(runtime, design, problem, m, shift, is_stack=shift > 0)

    # A column's norm may overflow though its entries do not, so the first split scales them down.
    headroom = 0 if shift else m.bit_length() // 2 + 2
    parts = -(-m // part_rows)
    stack = Layout.row_major(a.dtype, count, parts * (n + 2), n + nrhs)  # See stack.cuh.
    reducing = problem._replace(x=stack)
    first = _launch(runtime, design, reducing, part_rows, -headroom, is_stack=shift > 0)
    stacked = problem._replace(
        a=stack._replace(shape=(count, parts * (n + 1), n)),
        b=stack._replace(shape=(count, parts * (n + 1), nrhs)),
    )
    rest = _tree(runtime, design, stacked, shift + headroom)
    align = _alignment(runtime, stack, parts, n)
    return _Split(first, align, stack, n, rest) if first and rest else None


def _alignment(runtime: GpuRuntime, stack: Layout, parts: int, n: int) -> Launch:
    kernel, lanes = Kernel.of("least_squares/align_parts.cu", stack.dtype), runtime.limits.lanes
    threads = min(-(-parts // lanes) * lanes, _MOST_ALIGNING_THREADS)
    scalars, columns = (stack.batch, parts, n + 1, stack.cols), stack.batch * stack.cols
    return Launch(runtime, kernel, [stack], scalars, blocks=columns, threads=threads)


def _part_rows(runtime: GpuRuntime, design: Design, a: Layout, nrhs: int) -> int:
    """How many rows one group takes: all, unless more groups would fill the device better."""
    count, m, n = a.shape
    threads = count * design.runs(n, nrhs)[0] * design.threads
    room = runtime.limits.multiprocessors * design.resident_blocks * design.block_threads
    blocks, steps = -(-m // design.block_rows), n + 3  # a block's load takes about three steps
    fewest = max(_FEWEST_STEPS // (3 * steps), -(-_LEAST_SHRINKAGE * (n + 1) // design.block_rows))
    part = max(min(-(-blocks // max(room // threads, 1)), _MOST_BLOCKS), fewest)
    pays = blocks >= 2 * part - 1 and (blocks - part) * steps >= _FEWEST_STEPS
    return part * design.block_rows if pays else m


def _launch(
    runtime: GpuRuntime, design: Design, problem: Lstsq, part_rows: int, shift: int, is_stack: bool
) -> Launch | None:
    """One launch, on a matrix that is not wide. None if it needs too much shared memory."""
    (count, m, n), dtype, nrhs = problem.a.shape, problem.a.dtype, problem.b.cols
    limits = runtime.limits
    runs, sides = design.runs(n, nrhs)
    group_bytes = design.group_bytes(dtype, m, n, sides)
    if design.threads > limits.lanes:
        groups = 1
    else:
        in_wave = limits.lanes // design.threads
        waves = min(
            design.block_threads // limits.lanes, limits.shared_bytes // (in_wave * group_bytes)
        )
        groups = max(waves, 1) * in_wave
    if (shared := groups * group_bytes) > limits.shared_bytes:
        return None
    parts = -(-m // part_rows)
    rcond = -1.0 if problem.rcond is None else float(problem.rcond)
    equilibrate = problem.equilibrate and design.kind != "wide"
    guarantees = {}
    if design.kind == "narrow":
        is_whole = parts == 1 and shift == 0
        is_packed = problem.a.strides[1:] == (n, 1) and problem.b.is_packed and problem.x.is_packed
        guarantees = {
            "IS_ONE_BLOCK": is_whole and m <= design.block_rows,
            "IS_PACKED": is_whole and is_packed and nrhs == sides,
        }
    work = (count, m, n, nrhs, parts, part_rows, runs, sides)
    kernel, operands = design.kernel(dtype, **guarantees), (*operands_of(problem), ERROR_FLAG)
    scalars = (*work, shift, is_stack, rcond, equilibrate, group_bytes)
    blocks, threads = Grid(count * parts * runs, groups), groups * design.threads
    path = f"{parts} partial triangles" if parts > 1 else f"{design.threads} threads"
    path += " per matrix"
    return Launch(runtime, kernel, operands, scalars, blocks, threads, shared, path)


class _Split:
    """Reduces each part of the rows to a triangle, then solves with the triangles stacked."""

    def __init__(self, first: Launch, align: Launch, stack: Layout, n: int, rest: Plan) -> None:
        self.path = f"{first.path}, then {rest.path}"
        self.parts = (first, align, rest)
        self._nbytes = stack.size * stack.dtype.itemsize
        self._sides_offset = n * stack.dtype.itemsize

    def __call__(self, queue: Queue, pointers: Sequence[int]) -> None:
        a, b, *results = pointers
        stack, owner = queue.allocate(self._nbytes)
        first, align, rest = self.parts
        first(queue, (a, b, stack, 0, 0, 0, 0, 0))
        align(queue, (stack,))
        rest(queue, (stack, stack + self._sides_offset, *results))
        del owner
