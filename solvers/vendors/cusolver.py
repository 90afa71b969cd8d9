"""cuSOLVER and cuBLAS: a batched routine where a sound one exists, else a loop without waits."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from dynload import Library, StatusError, cublas, cusolver
from solvers.layout import LETTERS, View
from solvers.runtime import Queue
from solvers.runtime.cuda import CudaRuntime
from solvers.runtime.host import address_of
from solvers.vendors import addresses, leading_dimension
from solvers.vendors.handles import HandlePool

#: cuBLAS's batched routines give a matrix one block, so they lose to a loop of whole-device calls
#: once there are more than about this many rows for each matrix in the batch.
_ROWS_PER_MATRIX = {"getrf": 128, "getrs": 128, "trsm": 128}
#: The batched Jacobi routines take no more.
_JACOBI_SIZE = 32
#: XsyevBatched fails at 65,536 matrices, and cuBLAS puts counts in 16-bit grid dimensions.
_MOST_MATRICES = 32768
_MOST_BATCHED_COLUMNS = 65535
_WORKSPACE_BYTES = 128 << 20
#: A handle that cannot be made with less than this free is put down to memory, whatever its status.
_HANDLE_BYTES = 512 << 20

_COMPLEX_NAMES = {"orgqr": "ungqr", "ormqr": "unmqr", "syevjBatched": "heevjBatched"}
_DATA_TYPES = {"s": "CUDA_R_32F", "d": "CUDA_R_64F", "c": "CUDA_C_32F", "z": "CUDA_C_64F"}


def _pointer(address: int) -> Any:
    return cublas.ffi.cast("void *", address)


def _each(*views: View) -> Iterator[tuple[Any, ...]]:
    """The views' pointers, matrix by matrix."""
    return zip(*(map(_pointer, addresses(view)) for view in views), strict=True)


def _parts(*views: View, size: int = _MOST_MATRICES) -> Iterator[list[View]]:
    for start in range(0, views[0].shape[0], size):
        yield [view[start : start + size] for view in views]


def _blas(name: str, view: View) -> Any:
    return getattr(cublas.checked, f"cublas{LETTERS[view.dtype].upper()}{name}")


def _solver(name: str, view: View, suffix: str = "") -> Any:
    if view.dtype.kind == "c":
        name = _COMPLEX_NAMES.get(name, name)
    return getattr(cusolver.checked, f"cusolverDn{LETTERS[view.dtype].upper()}{name}{suffix}")


def _operation(trans: str, view: View) -> int:
    real_adjoint = trans == "C" and view.dtype.kind != "c"
    return int(getattr(cublas, f"CUBLAS_OP_{'T' if real_adjoint else trans}"))


def _data_type(view: View) -> int:
    return int(getattr(cusolver, _DATA_TYPES[LETTERS[view.dtype]]))


def _eig_mode(vectors: bool) -> int:
    return int(getattr(cusolver, f"CUSOLVER_EIG_MODE_{'VECTOR' if vectors else 'NOVECTOR'}"))


def _is_batched(routine: str, a: View, b: View | None = None) -> bool:
    count, rows, _ = a.shape
    few_columns = b is None or b.shape[2] <= _MOST_BATCHED_COLUMNS
    return count > 1 and rows <= _ROWS_PER_MATRIX[routine] * count and few_columns


class _Call:
    """One routine's resources. Leaving the `with` block frees them, in the stream's order."""

    def __init__(self, vendor: Cusolver, queue: Queue) -> None:
        self._vendor = vendor
        self._queue = queue
        self._stack = contextlib.ExitStack()
        self._memory: list[object] = []

    def __enter__(self) -> _Call:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._stack.close()
        self._memory.clear()
        if isinstance(error, StatusError) and error.name.endswith("ALLOC_FAILED"):
            raise MemoryError(f"{self._queue.runtime.name} is out of memory: {error}") from error

    def blas(self) -> Any:
        return self._stack.enter_context(self._vendor.blas_handles.borrow(self._queue.stream))

    def solver(self) -> Any:
        return self._stack.enter_context(self._vendor.solver_handles.borrow(self._queue.stream))

    def options(self, kind: str, c_type: str) -> Any:
        """One of cuSOLVER's option objects, at its defaults."""
        cell = cusolver.ffi.new(f"{c_type} *")
        getattr(cusolver.checked, f"cusolverDnCreate{kind}")(cell)
        self._stack.callback(getattr(cusolver, f"cusolverDnDestroy{kind}"), cell[0])
        return cell[0]

    def memory(self, nbytes: int) -> Any:
        pointer, owner = self._queue.allocate(max(nbytes, 1))
        self._memory.append(owner)
        return _pointer(pointer)

    def table(self, view: View) -> Any:
        """The matrices' addresses, on the device."""
        table = self.memory(8 * view.shape[0])
        self._vendor.tabulate(self._queue, view, int(cublas.ffi.cast("uintptr_t", table)))
        return table

    def workspace(self, name: str, view: View, *arguments: object, last: Any = ()) -> Any:
        """(work, lwork) for a routine that counts in elements."""
        length = cusolver.ffi.new("int *")
        _solver(name, view, "_bufferSize")(*arguments, length, *last)
        if length[0] < 0:
            raise ValueError(
                f"a {view.shape[1]} x {view.shape[2]} {name} is too large for cuSOLVER"
            )
        return self.memory(length[0] * view.dtype.itemsize), length[0]

    def workspaces(self, sizes: tuple[int, int]) -> tuple[Any, int, Any, int]:
        """The device and host workspaces of a 64-bit routine."""
        host = cusolver.ffi.new("char[]", max(sizes[1], 1))
        if sizes[1]:  # The routine may go on using it after it has returned.
            self._stack.callback(self._queue.runtime.synchronize, self._queue.stream)
        self._memory.append(host)
        return self.memory(sizes[0]), sizes[0], host, sizes[1]


def _sizes(name: str, *arguments: object, last: Any = ()) -> tuple[int, int]:
    """The bytes of device and of host workspace that a 64-bit routine wants."""
    sizes = cusolver.ffi.new("size_t[2]")
    getattr(cusolver.checked, f"cusolverDn{name}_bufferSize")(*arguments, sizes, sizes + 1, *last)
    return sizes[0], sizes[1]


class Cusolver:
    """`tabulate(queue, view, table)` writes the address of each matrix into device memory."""

    name = "cuSOLVER/cuBLAS"
    scales_itself = False

    def __init__(self, runtime: CudaRuntime, tabulate: Callable[[Queue, View, int], None]) -> None:
        self._runtime = runtime
        self.tabulate = tabulate
        self.blas_handles = self._pool(cublas, "cublas")
        self.solver_handles = self._pool(cusolver, "cusolverDn")

    def _pool(self, library: Library, prefix: str) -> HandlePool[Any]:
        def create(stream: int) -> Any:
            handle = library.ffi.new(f"{prefix}Handle_t *")
            try:
                getattr(library.checked, f"{prefix}Create")(handle)
            except StatusError as error:
                if self._runtime.free_bytes() < _HANDLE_BYTES:
                    raise MemoryError(f"{self._runtime.name} is out of memory: {error}") from error
                raise
            getattr(library.checked, f"{prefix}SetStream")(handle[0], _pointer(stream))
            return handle[0]

        return HandlePool(create, lambda handle: getattr(library, f"{prefix}Destroy")(handle))

    def release(self) -> None:
        self.blas_handles.shrink()
        self.solver_handles.shrink()

    def check_size(self, rows: int, cols: int) -> None:
        if rows * cols >= 2**31:
            raise ValueError(
                f"a {rows} x {cols} matrix is too large for cuSOLVER, which indexes it in 32 bits"
            )

    def geqrf(self, queue: Queue, a: View, tau: View) -> None:
        # Not geqrfBatched: its norms underflow as a rank-deficient matrix's columns decay, which
        # no scaling prevents. For a 32 x 32 matrix of ones, its Q is off orthogonal by 0.1.
        (_, m, n), lda = a.shape, leading_dimension(a)
        with _Call(self, queue) as call:
            # The 32-bit form's workspace length overflows long before the matrix's size does.
            kind = _data_type(a)
            head = (call.solver(), call.options("Params", "cusolverDnParams_t"), m, n, kind)
            sizes = _sizes("Xgeqrf", *head, _pointer(a.ptr), lda, kind, _pointer(tau.ptr), kind)
            tail = (kind, *call.workspaces(sizes), call.memory(4))
            for matrix, scalar in _each(a, tau):
                cusolver.checked.cusolverDnXgeqrf(*head, matrix, lda, kind, scalar, *tail)

    def orgqr(self, queue: Queue, a: View, tau: View) -> None:
        lda = leading_dimension(a)
        with _Call(self, queue) as call:
            head = (call.solver(), *a.shape[1:], tau.shape[1])
            work = call.workspace("orgqr", a, *head, _pointer(a.ptr), lda, _pointer(tau.ptr))
            routine, info = _solver("orgqr", a), call.memory(4)
            for matrix, scalar in _each(a, tau):
                routine(*head, matrix, lda, scalar, *work, info)

    def ormqr(self, queue: Queue, h: View, tau: View, c: View, *, adjoint: bool) -> None:
        ldh, ldc = leading_dimension(h), leading_dimension(c)
        options = (cublas.CUBLAS_SIDE_LEFT, _operation("C" if adjoint else "N", c))
        with _Call(self, queue) as call:
            head = (call.solver(), *options, *c.shape[1:], tau.shape[1])
            first = (_pointer(h.ptr), ldh, _pointer(tau.ptr), _pointer(c.ptr), ldc)
            work = call.workspace("ormqr", c, *head, *first)
            routine, info = _solver("ormqr", c), call.memory(4)
            for reflectors, scalar, matrix in _each(h, tau, c):
                routine(*head, reflectors, ldh, scalar, matrix, ldc, *work, info)

    def getrf(self, queue: Queue, a: View, pivots: View, *, keep_singular: bool) -> None:
        (count, m, n), lda = a.shape, leading_dimension(a)
        with _Call(self, queue) as call:
            info = call.memory(4 * min(count, _MOST_MATRICES))
            # getrfBatched has wrong factors past a zero pivot, and its complex division underflows
            # on a small pivot, which graded rows give however the columns are scaled.
            trusted = not keep_singular and a.dtype.kind != "c"
            if trusted and m == n and _is_batched("getrf", a):
                handle = call.blas()
                for matrices, swaps in _parts(a, pivots):
                    operands = (call.table(matrices), lda, _pointer(swaps.ptr), info)
                    _blas("getrfBatched", a)(handle, n, *operands, matrices.shape[0])
                return
            head = (call.solver(), m, n)
            work, _ = call.workspace("getrf", a, *head, _pointer(a.ptr), lda)
            routine = _solver("getrf", a)
            for matrix, swap in _each(a, pivots):
                routine(*head, matrix, lda, work, swap, info)

    def getrs(self, queue: Queue, lu: View, pivots: View, b: View, *, trans: str) -> None:
        lda, ldb = leading_dimension(lu), leading_dimension(b)
        head = (_operation(trans, b), *b.shape[1:])
        with _Call(self, queue) as call:
            if _is_batched("getrs", lu, b):
                handle, status = call.blas(), cublas.ffi.new("int *")
                for factors, swaps, sides in _parts(lu, pivots, b):
                    operands = (call.table(factors), lda, _pointer(swaps.ptr), call.table(sides))
                    _blas("getrsBatched", b)(handle, *head, *operands, ldb, status, sides.shape[0])
                return
            routine, handle, info = _solver("getrs", b), call.solver(), call.memory(4)
            for factor, swap, side in _each(lu, pivots, b):
                routine(handle, *head, factor, lda, swap, side, ldb, info)

    def trsm(self, queue: Queue, a: View, b: View, *, lower: bool, trans: str, unit: bool) -> None:
        lda, ldb = leading_dimension(a), leading_dimension(b)
        fill = cublas.CUBLAS_FILL_MODE_LOWER if lower else cublas.CUBLAS_FILL_MODE_UPPER
        diagonal = cublas.CUBLAS_DIAG_UNIT if unit else cublas.CUBLAS_DIAG_NON_UNIT
        options = (cublas.CUBLAS_SIDE_LEFT, fill, _operation(trans, b), diagonal)
        one = np.ones(1, b.dtype)
        with _Call(self, queue) as call:
            head = (call.blas(), *options, *b.shape[1:], _pointer(address_of(one)))
            if _is_batched("trsm", a, b):
                for triangles, sides in _parts(a, b):
                    operands = (call.table(triangles), lda, call.table(sides), ldb)
                    _blas("trsmBatched", b)(*head, *operands, sides.shape[0])
                return
            for triangle, side in _each(a, b):
                _blas("trsm", b)(*head, triangle, lda, side, ldb)

    def gemm(
        self, queue: Queue, a: View, b: View, c: View, *, trans: str, alpha: float, beta: float
    ) -> None:
        sizes = (*c.shape[1:], a.shape[2 if trans[0] == "N" else 1])
        scalars = np.array([[alpha], [beta]], c.dtype)
        scale, keep = (_pointer(address_of(scalar)) for scalar in scalars)
        with _Call(self, queue) as call:
            head = (call.blas(), *(_operation(letter, c) for letter in trans), *sizes, scale)
            for part in _parts(a, b, c):
                x, y, z = ((_pointer(v.ptr), leading_dimension(v), v.strides[0]) for v in part)
                _blas("gemmStridedBatched", c)(*head, *x, *y, keep, *z, part[0].shape[0])

    def syevd(self, queue: Queue, a: View, w: View, info: View, *, vectors: bool) -> None:
        (count, n, _), lda = a.shape, leading_dimension(a)
        options = (_eig_mode(vectors), cublas.CUBLAS_FILL_MODE_LOWER, n)
        batchable = count > 1 and a.layout.transposed.is_packed
        with _Call(self, queue) as call:
            handle = call.solver()
            if batchable and n <= _JACOBI_SIZE:
                jacobi = call.options("SyevjInfo", "syevjInfo_t")
                for matrices, values, codes in _parts(a, w, info):
                    head = (handle, *options, _pointer(matrices.ptr), lda, _pointer(values.ptr))
                    last = (jacobi, matrices.shape[0])
                    work = call.workspace("syevjBatched", a, *head, last=last)
                    _solver("syevjBatched", a)(*head, *work, _pointer(codes.ptr), *last)
                return

            front = (handle, call.options("Params", "cusolverDnParams_t"), *options, _data_type(a))

            def arguments(a: View, w: View) -> tuple[object, ...]:
                return *front, _pointer(a.ptr), lda, _data_type(w), _pointer(w.ptr), _data_type(a)

            if not (batchable and cusolver.has("cusolverDnXsyevBatched")):
                work = call.workspaces(_sizes("Xsyevd", *arguments(a, w)))
                for matrix, values, code in _parts(a, w, info, size=1):
                    one = arguments(matrix, values)
                    cusolver.checked.cusolverDnXsyevd(*one, *work, _pointer(code.ptr))
                return

            def needed(size: int) -> tuple[int, int]:
                return _sizes("XsyevBatched", *arguments(a, w), last=[size])

            # It wants at least 265 KB a matrix, whatever n is.
            size = min(count, _WORKSPACE_BYTES >> 18)
            while size > 1 and needed(size)[0] > _WORKSPACE_BYTES:
                size = (size + 1) // 2
            work = call.workspaces(max(needed(size), needed(count % size or size)))
            for matrices, values, codes in _parts(a, w, info, size=size):
                tail = (*work, _pointer(codes.ptr), matrices.shape[0])
                cusolver.checked.cusolverDnXsyevBatched(*arguments(matrices, values), *tail)

    def gesvd(
        self, queue: Queue, a: View, s: View, vectors: tuple[View, View] | None, info: View
    ) -> None:
        n = a.shape[1]
        with _Call(self, queue) as call:
            handle = call.solver()
            job = ord("S" if vectors else "N")
            work = call.workspace("gesvd", a, handle, n, n)
            routine, unconverged = _solver("gesvd", a), call.memory(n * s.dtype.itemsize)
            for matrix, values, u, vh, code in _each(a, s, *(vectors or (a, a)), info):
                factors = (values, u, n, vh, n)
                routine(handle, job, job, n, n, matrix, n, *factors, *work, unconverged, code)
