"""Fused Cholesky kernels: the factorisation, solves, inverses and determinants, one launch each.

A thread takes a tiny matrix, with a kernel for its size. Larger ones go to by_group.py.
"""

from __future__ import annotations

from solvers.kernels.gpu.cholesky import by_group
from solvers.kernels.gpu.launch import Launch, Operands
from solvers.kernels.gpu.per_thread import per_thread_launch
from solvers.layout import Layout
from solvers.problems import ERROR_FLAG, DefiniteDet, DefiniteInv, Posv, Potrf, Potrs
from solvers.runtime import GpuRuntime

#: The largest order, by the size of an element. Beyond it registers run out, or compiling is slow.
_LARGEST = {4: 9, 8: 8, 16: 5}
#: A group reads only the triangle, which pays sooner where there is little else to do.
_LARGEST_FACTOR = {4: 9, 8: 7, 16: 5}
#: The right-hand sides of one thread: each count is one more kernel.
_MOST_COLUMNS = 8


def _is_tiny(a: Layout, nrhs: int = 0) -> bool:
    most = _LARGEST[a.dtype.itemsize]
    return a.rows * (a.cols + max(nrhs, 1)) <= most * (most + 1) and nrhs <= _MOST_COLUMNS


def potrf(runtime: GpuRuntime, problem: Potrf) -> Launch | None:
    a, c, info, clear = problem
    if a.rows > _LARGEST_FACTOR[a.dtype.itemsize]:
        return by_group.potrf(runtime, (a, c, info, ERROR_FLAG), a, clear=clear, is_checked=True)
    file, status = "cholesky/potrf_per_thread.cu", (info, ERROR_FLAG)
    return per_thread_launch(runtime, file, (a, c), status, [clear], N=a.rows)


def posv(runtime: GpuRuntime, problem: Posv) -> Launch | None:
    a, b, x, info, conjugate = problem
    return _solve(runtime, a, b, x, (info, ERROR_FLAG), conjugate)


def potrs(runtime: GpuRuntime, problem: Potrs) -> Launch | None:
    c, b, x, conjugate = problem
    return _solve(runtime, c, b, x, (), conjugate)


def _solve(
    runtime: GpuRuntime, a: Layout, b: Layout, x: Layout, status: Operands, conjugate: bool
) -> Launch | None:
    """Without `status`, a is the factor."""
    if not _is_tiny(a, b.cols):
        return by_group.solve(runtime, (a, b, x, *status), b, conjugate, is_factored=not status)
    file = "cholesky/posv_per_thread.cu"
    return per_thread_launch(
        runtime, file, (a, b, x), status, [conjugate], N=a.rows, NRHS=b.cols, IS_FACTORED=not status
    )


def inv(runtime: GpuRuntime, problem: DefiniteInv) -> Launch | None:
    a, x, info = problem
    if not _is_tiny(a):
        return by_group.inv(runtime, (a, x, info, ERROR_FLAG), a)
    file = "cholesky/definite_inv_per_thread.cu"
    return per_thread_launch(runtime, file, (a, x), (info, ERROR_FLAG), N=a.rows)


def det(runtime: GpuRuntime, problem: DefiniteDet) -> Launch | None:
    a, sign, logabsdet = problem
    if not _is_tiny(a):
        return by_group.det(runtime, (a, sign, logabsdet), a)
    file = "cholesky/definite_det_per_thread.cu"
    return per_thread_launch(runtime, file, (a,), (sign, logabsdet), N=a.rows)
