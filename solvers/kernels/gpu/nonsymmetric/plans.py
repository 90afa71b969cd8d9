"""Launches of the one kernel, with its workspaces in shared memory or in scratch."""

from __future__ import annotations

from solvers.kernels.gpu.launch import Grid, Launch
from solvers.kernels.gpu.source import Kernel
from solvers.layout import Layout
from solvers.problems import ERROR_FLAG, Eig
from solvers.runtime import GpuRuntime

#: Up to here a thread takes a matrix, since a wave would leave most of its lanes idle.
_LARGEST_ALONE = 6


def workspace_size(problem: Eig) -> int:
    """In elements, as in solver.cuh. An odd size puts neighbouring threads on different banks."""
    n = problem.a.rows
    return n * ((3 if problem.v else 1) * (n | 1) + 6) + 2 | 1


def eig(runtime: GpuRuntime, problem: Eig, scratch: Layout | None = None) -> Launch | None:
    """A scratch's address comes last. Without one, this declines what overfills shared memory."""
    (dtype, (count, n, _), _), limits = problem.a, runtime.limits
    nbytes = 0 if scratch else workspace_size(problem) * dtype.itemsize
    if nbytes > limits.shared_bytes:
        return None
    is_alone = n <= _LARGEST_ALONE and nbytes * limits.lanes <= limits.shared_bytes
    threads, groups = (1, limits.lanes) if is_alone else (limits.lanes, 1)
    kernel = Kernel.of(
        "nonsymmetric/eig.cu",
        dtype,
        THREADS=threads,
        BLOCK_THREADS=limits.lanes,
        IS_SHARED=not scratch,
        VECTORS=problem.v is not None,
    )
    operands, blocks = (*problem[:4], ERROR_FLAG, *[scratch] * bool(scratch)), Grid(count, groups)
    path = f"Francis's QR, a {'thread' if is_alone else 'wave'} a matrix"
    scalars = (*[0] * 4 * (not scratch), count, n, nbytes)  # Four zeros make an absent operand.
    return Launch(runtime, kernel, operands, scalars, blocks, limits.lanes, groups * nbytes, path)
