"""Fused LU kernels: solve, getrf, getrs, trsm, inv and det, one launch each.

A thread takes a tiny system, with a kernel for its size. Larger ones go to by_team.py.
"""

from __future__ import annotations

from solvers.kernels.gpu.launch import Grid, Launch, Operands, Scalars
from solvers.kernels.gpu.lu import by_team
from solvers.kernels.gpu.per_thread import per_thread_launch
from solvers.kernels.gpu.source import Kernel
from solvers.layout import Layout
from solvers.problems import ERROR_FLAG, Det, Getrf, Getrs, Inv, Solve, Trsm
from solvers.runtime import GpuRuntime

_COLUMN_THREADS = 256
#: The largest order, by the size of an element. Beyond it registers run out, or compiling is slow.
_LARGEST = {4: 9, 8: 8, 16: 5}
_LARGEST_INVERSE = {4: 8, 8: 7, 16: 5}
#: Up to this order, reading a matrix for one column alone wastes little of the cache's bandwidth.
_TINY = 4
#: With this many columns, a wave's lanes read few different matrices.
_SEVERAL_COLUMNS = 4


def solve(runtime: GpuRuntime, problem: Solve) -> Launch | None:
    _, n, nrhs = problem.b.shape
    if n > _LARGEST[problem.a.dtype.itemsize] or nrhs > (_TINY if n <= _TINY else 1):
        return by_team.solve(runtime, problem)
    matrices, status = (problem.a, problem.b, problem.x), (problem.info, ERROR_FLAG)
    return per_thread_launch(runtime, "lu/solve_per_thread.cu", matrices, status, N=n, NRHS=nrhs)


def getrf(runtime: GpuRuntime, problem: Getrf) -> Launch | None:
    _, m, n = problem.a.shape
    if m != n or n > _LARGEST[problem.a.dtype.itemsize]:
        return by_team.getrf(runtime, problem)
    matrices, status = (problem.a, problem.lu, problem.pivots), (problem.info, ERROR_FLAG)
    return per_thread_launch(runtime, "lu/getrf_per_thread.cu", matrices, status, N=n)


def inv(runtime: GpuRuntime, problem: Inv) -> Launch | None:
    a, x, info = problem
    if a.rows > _LARGEST_INVERSE[a.dtype.itemsize]:
        return by_team.of_square(runtime, "inv", (a, x, info, ERROR_FLAG), a)
    return per_thread_launch(runtime, "lu/inv_per_thread.cu", (a, x), (info, ERROR_FLAG), N=a.rows)


def det(runtime: GpuRuntime, problem: Det) -> Launch | None:
    a, *results = problem
    if a.rows > _LARGEST[a.dtype.itemsize]:
        return by_team.of_square(runtime, "det", (a, *results), a)
    return per_thread_launch(runtime, "lu/det_per_thread.cu", (a,), results, N=a.rows)


def getrs(runtime: GpuRuntime, problem: Getrs) -> Launch | None:
    lu, pivots, b, x, trans = problem
    operands = (lu if trans == "N" else lu.transposed, pivots, b, x)
    plan = _by_column if _is_tiny(b) else by_team.substitution
    return plan(runtime, "getrs", operands, b, [trans == "C"], TRANSPOSED=trans != "N")


def trsm(runtime: GpuRuntime, problem: Trsm) -> Launch | None:
    a, b, x, info, lower, conjugate, unit = problem
    operands, options = (a, b, x, info, ERROR_FLAG), (conjugate, info is not None)
    if _is_tiny(b):
        return _by_column(runtime, "trsm", operands, b, (*options, unit), IS_LOWER=lower)
    return by_team.substitution(runtime, "trsm", operands, b, options, IS_LOWER=lower, IS_UNIT=unit)


def _is_tiny(b: Layout) -> bool:
    return b.rows <= (_LARGEST[b.dtype.itemsize] if b.cols >= _SEVERAL_COLUMNS else _TINY)


def _by_column(
    runtime: GpuRuntime, name: str, operands: Operands, b: Layout, options: Scalars, **flags: bool
) -> Launch:
    (count, n, nrhs), threads = b.shape, _COLUMN_THREADS
    kernel = Kernel.of(f"lu/{name}_per_thread.cu", b.dtype, N=n, BLOCK_THREADS=threads, **flags)
    scalars, blocks = (count, nrhs, *options), Grid(count * nrhs, threads)
    return Launch(runtime, kernel, operands, scalars, blocks, threads, path="a thread per column")
