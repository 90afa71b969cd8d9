"""The exponential in one launch."""

from __future__ import annotations

from solvers.kernels.gpu.launch import Grid, Launch
from solvers.kernels.gpu.sizing import power_of_two, round_up
from solvers.kernels.gpu.source import Kernel
from solvers.problems import ERROR_FLAG, Expm
from solvers.runtime import GpuRuntime

#: Up to the first a thread takes a whole matrix, and up to the second it takes 2 x 2 entries.
_LARGEST_ALONE, _LARGEST_BY_PAIRS = 4, 16
_MOST_THREADS = 256


def expm(runtime: GpuRuntime, problem: Expm) -> Launch | None:
    (dtype, (count, n, _), _), limits = problem.a, runtime.limits

    def nbytes(tile: int) -> int:
        """An odd size puts neighbouring threads on different banks."""
        order = round_up(n, tile)
        return (5 * order * (order | 1) + order | 1) * dtype.itemsize

    if n <= _LARGEST_ALONE and nbytes(n) * limits.lanes <= limits.shared_bytes:
        tile, threads, groups = n, 1, limits.lanes
    else:
        tile, groups = 2 if n <= _LARGEST_BY_PAIRS else 4, 1
        threads = min(max(power_of_two((-(-n // tile)) ** 2), limits.lanes), _MOST_THREADS)
    if (shared := groups * nbytes(tile)) > limits.shared_bytes:
        return None
    block = threads * groups
    kernel = Kernel.of(
        "exponential/expm.cu", dtype, TILE=tile, THREADS=threads, BLOCK_THREADS=block
    )
    operands, scalars = (*problem[:3], ERROR_FLAG), (count, n, problem.halvings, nbytes(tile))
    path = "scaling and squaring"
    return Launch(runtime, kernel, operands, scalars, Grid(count, groups), block, shared, path)
