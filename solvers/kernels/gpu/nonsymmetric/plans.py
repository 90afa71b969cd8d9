"""Launches of the one kernel, with its workspaces in shared memory or in scratch."""

from __future__ import annotations

from solvers.kernels.gpu.launch import Grid, Launch
from solvers.kernels.gpu.sizing import odd_multiple, power_of_two
from solvers.kernels.gpu.source import Kernel
from solvers.layout import Layout
from solvers.problems import ERROR_FLAG, Eig
from solvers.runtime import GpuRuntime

#: A thread takes a matrix whose workspace is no larger, since a group's threads would all repeat
#: each step's scalar work. With more, shared memory would admit too few waves.
_MOST_BYTES_ALONE = 1100
#: Any other has a thread for each row, up to this many.
_MOST_THREADS = 256


def workspace_size(problem: Eig) -> int:
    """In elements, as in solver.cuh."""
    n = problem.a.rows
    return n * ((n | 1) + (n + 3 | 1) * (problem.v is not None) + 6) + 2


def eig(runtime: GpuRuntime, problem: Eig, scratch: Layout | None = None) -> Launch | None:
    """A scratch's address comes last. Without one, this declines what overfills shared memory."""
    (dtype, (count, n, _), _), limits = problem.a, runtime.limits
    is_alone = workspace_size(problem) * dtype.itemsize <= _MOST_BYTES_ALONE
    size = n if is_alone else power_of_two(n)
    threads = 1 if is_alone else min(size, _MOST_THREADS)
    nbytes = odd_multiple(workspace_size(problem), min(threads, 8)) * dtype.itemsize
    block = max(threads, limits.lanes)
    if scratch:
        size, threads, nbytes = 0, block, 0
    elif (block // threads) * nbytes > limits.shared_bytes:
        size, threads = power_of_two(n), block
    if nbytes > limits.shared_bytes:
        return None
    kernel = Kernel.of(
        "nonsymmetric/eig.cu",
        dtype,
        N=size,
        THREADS=threads,
        BLOCK_THREADS=block,
        VECTORS=problem.v is not None,
    )
    groups, path = block // threads, f"Francis's QR, in groups of {threads}"
    operands, blocks = (*problem[:4], ERROR_FLAG, scratch), Grid(count, groups)
    launch = Launch(
        runtime, kernel, operands, (count, n, nbytes), blocks, block, groups * nbytes, path
    )
    return launch if scratch else launch.rearranged([*range(5), None])
