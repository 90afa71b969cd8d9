"""Plans for tiny systems, in which a thread works alone. Each size has its own kernel."""

from __future__ import annotations

from collections.abc import Sequence

from solvers.kernels.gpu.launch import Launch
from solvers.kernels.gpu.per_thread import per_thread_launch
from solvers.kernels.gpu.source import Kernel
from solvers.layout import Layout
from solvers.problems import ALARM, Getrf, Getrs, Solve, Trsm
from solvers.runtime import GpuRuntime

_COLUMN_THREADS = 256
#: The largest order, by the size of an element. Beyond it registers run out, or compiling is slow.
_LARGEST = {4: 9, 8: 8, 16: 5}
#: Up to this order, reading a matrix for one column alone wastes little of the cache's bandwidth.
_TINY = 4
#: With this many columns, a wave's lanes read few different matrices.
_SEVERAL_COLUMNS = 4


def solve(runtime: GpuRuntime, problem: Solve) -> Launch | None:
    _, n, nrhs = problem.b.shape
    if n > _LARGEST[problem.a.dtype.itemsize] or nrhs > (_TINY if n <= _TINY else 1):
        return None
    matrices, status = (problem.a, problem.b, problem.x), (problem.info, ALARM)
    return per_thread_launch(runtime, "lu/solve_per_thread.cu", matrices, status, N=n, NRHS=nrhs)


def getrf(runtime: GpuRuntime, problem: Getrf) -> Launch | None:
    _, m, n = problem.a.shape
    if m != n or n > _LARGEST[problem.a.dtype.itemsize]:
        return None
    matrices, status = (problem.a, problem.lu, problem.pivots), (problem.info, ALARM)
    return per_thread_launch(runtime, "lu/getrf_per_thread.cu", matrices, status, N=n)


def getrs(runtime: GpuRuntime, problem: Getrs) -> Launch | None:
    lu, pivots, b, x, trans = problem
    operands = (lu if trans == "N" else lu.transposed, pivots, b, x)
    return _by_column(runtime, "getrs", operands, b, [trans == "C"], TRANSPOSED=trans != "N")


def trsm(runtime: GpuRuntime, problem: Trsm) -> Launch | None:
    a, b, x, info, lower, conjugate, unit = problem
    options = (conjugate, unit, info is not None)
    return _by_column(runtime, "trsm", (a, b, x, info, ALARM), b, options, IS_LOWER=lower)


def _by_column(
    runtime: GpuRuntime,
    name: str,
    operands: Sequence[Layout | None],
    b: Layout,
    options: Sequence[int],
    **constants: int,
) -> Launch | None:
    count, n, nrhs = b.shape
    if n > (_LARGEST[b.dtype.itemsize] if nrhs >= _SEVERAL_COLUMNS else _TINY):
        return None
    threads = _COLUMN_THREADS
    kernel = Kernel.of(f"lu/{name}_per_thread.cu", b.dtype, N=n, BLOCK_THREADS=threads, **constants)
    return Launch(
        runtime,
        kernel,
        operands,
        (count, nrhs, *options),
        blocks=-(-count * nrhs // threads),
        threads=threads,
        path="one column a thread",
    )
