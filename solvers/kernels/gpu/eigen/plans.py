"""Fused Hermitian eigensolvers: eigh, the generalised problem and matrix functions."""

from __future__ import annotations

from solvers.kernels.gpu.eigen import per_team
from solvers.kernels.gpu.launch import Launch, Operands, Scalars
from solvers.kernels.gpu.per_thread import THREADS, per_thread_launch
from solvers.problems import ERROR_FLAG, Evd, Funm, Gvd
from solvers.runtime import GpuRuntime

#: The largest n, by the size of an element. Beyond it the eigenvectors spill from the registers,
#: or the kernel takes too long to compile.
_LARGEST, _LARGEST_WITH_B = {4: 9, 8: 9, 16: 6}, {4: 9, 8: 8, 16: 5}
#: Up to here Jacobi's method, which is the more accurate on graded matrices, costs little more.
_LARGEST_FOR_JACOBI = 4
#: Above this n one thread takes up to twice as long over a matrix as a team does, which shows
#: while there are fewer than `_FEW` matrices for each multiprocessor.
_LARGEST_FOR_FEW, _FEW = 6, 32


def evd(runtime: GpuRuntime, problem: Evd) -> Launch | None:
    a, w, v, _, conjugate = problem
    call = (runtime, problem, "eigh", (a, w, v), [conjugate], v is not None)
    return _per_thread(*call) or per_team.plan(*call)


def funm(runtime: GpuRuntime, problem: Funm) -> Launch | None:
    a, x, w, v, _, conjugate, kind, p, floor = problem
    call = (runtime, problem, "funm", (a, x, w, v), [conjugate, ord(kind), p, floor], True)
    return _per_thread(*call) or per_team.plan(*call)


def gvd(runtime: GpuRuntime, problem: Gvd) -> Launch | None:
    a, b, w, v, _, conjugate = problem
    call = (runtime, problem, "gvd", (a, b, w, v), [conjugate], v is not None)
    fits = a.rows <= _LARGEST_WITH_B[a.dtype.itemsize]
    # A shared b is read where it lies, so only the others have to be packed.
    packed = all(x.is_packed for x in (a, None if b.is_shared else b, w, v) if x)
    launch = _per_thread(*call, SHARES_B=b.is_shared, IS_PACKED=packed) if fits else None
    return launch or per_team.gvd(runtime, problem)


def _per_thread(
    runtime: GpuRuntime,
    problem: Evd | Funm | Gvd,
    name: str,
    matrices: Operands,
    options: Scalars,
    has_vectors: bool,
    **constants: int,
) -> Launch | None:
    a = problem.a
    n = a.rows
    shared = THREADS * (n * n | 1) * a.dtype.itemsize
    if n > _LARGEST[a.dtype.itemsize] or shared > runtime.limits.shared_bytes:
        return None
    if n > _LARGEST_FOR_FEW and a.batch < _FEW * runtime.limits.multiprocessors:
        return None
    # Rotations change the vectors inside branches, and Jacobi's change the matrix's triangle too.
    words = a.dtype.itemsize // 4
    vectors, triangle = n * n * words if has_vectors else 0, n * (n + 1) // 2 * words
    if not runtime.limits.holds(2 * (vectors + n * words)):
        return None
    jacobi = n <= _LARGEST_FOR_JACOBI and runtime.limits.holds(2 * (vectors + triangle))
    file, path = f"eigen/{name}_per_thread.cu", "Jacobi rotations" if jacobi else "implicit QR"
    status = (problem.info, ERROR_FLAG)
    constants.update(N=n, VECTORS=has_vectors, JACOBI=jacobi)
    return per_thread_launch(runtime, file, matrices, status, options, path=path, **constants)
