"""The launch of a kernel with one thread per matrix: the host's side of include/per_thread.cuh."""

from __future__ import annotations

from solvers.kernels.gpu.launch import Grid, Launch, Operands, Scalars
from solvers.kernels.gpu.source import Kernel
from solvers.runtime import GpuRuntime

THREADS = 64


def per_thread_launch(
    runtime: GpuRuntime,
    file: str,
    matrices: Operands,
    status: Operands = (),
    options: Scalars = (),
    *,
    slot: int = 0,
    path: str = "one thread per matrix",
    **constants: int,
) -> Launch:
    """A thread's shared memory holds any one of the `matrices`, and at least `slot` elements."""
    present = [each for each in matrices if each]
    dtype, (count, _, _), _ = present[0]
    slot = max(slot, *(each.rows * each.cols for each in present)) | 1
    constants.setdefault("IS_PACKED", all(each.is_packed for each in present))
    kernel = Kernel.of(file, dtype, BLOCK_THREADS=THREADS, SLOT_SIZE=slot, **constants)
    operands, blocks = (*matrices, *status), Grid(count, THREADS)
    shared = THREADS * slot * dtype.itemsize
    return Launch(runtime, kernel, operands, (count, *options), blocks, THREADS, shared, path)
