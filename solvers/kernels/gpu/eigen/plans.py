"""Fused Hermitian eigensolvers: eigh and eigvalsh, one launch each."""

from __future__ import annotations

from typing import Any

from solvers.kernels.gpu.eigen import per_team
from solvers.kernels.gpu.launch import Launch
from solvers.kernels.gpu.per_thread import THREADS, per_thread_launch
from solvers.problems import ERROR_FLAG, Evd
from solvers.runtime import GpuRuntime

#: The largest n, by the size of an element. Beyond it the eigenvectors spill from the registers,
#: or the kernel takes too long to compile.
_LARGEST = {4: 9, 8: 9, 16: 6}
#: Up to here Jacobi's method, which is the more accurate on graded matrices, costs little more.
_LARGEST_FOR_JACOBI = 4
#: Above this n one thread takes up to twice as long over a matrix as a team does, which shows
#: while there are fewer than `_FEW` matrices for each multiprocessor.
_LARGEST_FOR_FEW, _FEW = 6, 32


def evd(runtime: GpuRuntime, problem: Evd) -> Launch | None:
    return _per_thread(runtime, problem) or per_team.plan(runtime, problem)


def _per_thread(runtime: GpuRuntime, problem: Evd) -> Launch | None:
    a, w, v, info, conjugate = problem
    n = a.rows
    shared = THREADS * (n * n | 1) * a.dtype.itemsize
    if n > _LARGEST[a.dtype.itemsize] or shared > runtime.limits.shared_bytes:
        return None
    if n > _LARGEST_FOR_FEW and a.batch < _FEW * runtime.limits.multiprocessors:
        return None
    # Rotations change the vectors inside branches, and Jacobi's change the matrix's triangle too.
    words = a.dtype.itemsize // 4
    vectors, triangle = n * n * words if v else 0, n * (n + 1) // 2 * words
    if not runtime.limits.holds(2 * (vectors + n * words)):
        return None
    jacobi = n <= _LARGEST_FOR_JACOBI and runtime.limits.holds(2 * (vectors + triangle))
    file, path = "eigen/eigh_per_thread.cu", "Jacobi rotations" if jacobi else "implicit QR"
    constants: dict[str, Any] = {"N": n, "VECTORS": v is not None, "JACOBI": jacobi}
    status = (info, ERROR_FLAG)
    return per_thread_launch(runtime, file, (a, w, v), status, [conjugate], path=path, **constants)
