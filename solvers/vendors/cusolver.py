"""cuSOLVER and cuBLAS: a batched routine where a sound one exists, else a loop without waits."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from dynload import cublas, cusolver
from solvers.layout import LETTERS, DType, Layout, View
from solvers.planning import crossovers
from solvers.runtime import Queue, refuse_capture
from solvers.runtime.cuda import CudaRuntime
from solvers.runtime.host import address_of
from solvers.vendors.cuda_calls import Call, PointerArray, Resources, each, pointer
from solvers.vendors.protocol import (
    addresses,
    check_32_bit_size,
    leading_dimension,
    routine_for,
    trans_for,
)

#: The batched Jacobi routines take no more.
_JACOBI_SIZE = 32
#: XsyevBatched fails at 65,536 matrices, and cuBLAS puts counts in 16-bit grid dimensions.
_MOST_MATRICES = 32768
_MOST_BATCHED_COLUMNS = 65535
#: XsyevBatched wants several times the matrices' size, and at least 265 KB for each. It gets
#: nearly all the scratch that a call may use beyond a copy of its input.
_EIGH_WORKSPACE_BYTES = 240_000_000
#: The 32-bit geqrf's workspace length, up to 171 times the matrix's size, overflows from here.
_GEQRF_64_ELEMENTS = 2**31 // 171

_DATA_TYPES = {"s": "CUDA_R_32F", "d": "CUDA_R_64F", "c": "CUDA_C_32F", "z": "CUDA_C_64F"}


def _parts(*views: View, size: int = _MOST_MATRICES) -> Iterator[list[View]]:
    count = views[0].shape[0]
    for start in range(0, count, size):
        yield [view[start : start + size] for view in views] if count > size else list(views)


@functools.cache
def _constant(dtype: DType, value: float) -> tuple[Any, object]:
    """A pointer to a number on the host, and what keeps it there."""
    number = np.array([value], dtype)
    return pointer(address_of(number)), number


def _blas(name: str, view: View) -> Any:
    return getattr(cublas.checked, f"cublas{LETTERS[view.dtype].upper()}{name}")


def _solver(name: str, view: View, suffix: str = "") -> Any:
    name = routine_for(view.dtype, name)
    return getattr(cusolver.checked, f"cusolverDn{LETTERS[view.dtype].upper()}{name}{suffix}")


def _operation(trans: str, view: View) -> int:
    return int(getattr(cublas, f"CUBLAS_OP_{trans_for(view.dtype, trans)}"))


def _data_type(view: View) -> int:
    return int(getattr(cusolver, _DATA_TYPES[LETTERS[view.dtype]]))


def _eig_mode(vectors: bool) -> int:
    return int(getattr(cusolver, f"CUSOLVER_EIG_MODE_{'VECTOR' if vectors else 'NOVECTOR'}"))


def _length(name: str, view: View, *arguments: object, last: Any = ()) -> int:
    """The elements of workspace that a 32-bit routine wants."""
    length = cusolver.ffi.new("int *")
    _solver(name, view, "_bufferSize")(*arguments, length, *last)
    if length[0] < 0:
        raise ValueError(f"a {view.shape[1]} x {view.shape[2]} {name} is too large for cuSOLVER")
    return int(length[0])


def _sizes(name: str, *arguments: object, last: Any = ()) -> tuple[int, int]:
    """The bytes of device and of host workspace that a 64-bit routine wants."""
    sizes = cusolver.ffi.new("size_t[2]")
    getattr(cusolver.checked, f"cusolverDn{name}_bufferSize")(*arguments, sizes, sizes + 1, *last)
    return sizes[0], sizes[1]


@functools.lru_cache(1024)
def _gemm(
    a: Layout, b: Layout, c: Layout, trans: str, alpha: float, beta: float
) -> tuple[Any, ...]:
    """The routine, and its arguments before and after each address. A blocked method has dozens."""
    x, y, z = ((leading_dimension(View(0, each)), each.strides[0]) for each in (a, b, c))
    result, inner = View(0, c), a.cols if trans[0] == "N" else a.rows
    scale, keep = _constant(c.dtype, alpha)[0], _constant(c.dtype, beta)[0]
    head = (*(_operation(letter, result) for letter in trans), c.rows, c.cols, inner, scale)
    return _blas("gemmStridedBatched", result), head, x, (*y, keep), z


def _eigh_chunk(count: int, workspace_bytes: Callable[[int], int]) -> int:
    """How many matrices to give a batched eigensolver at once, in chunks of even size."""
    most = min(max(2 * _EIGH_WORKSPACE_BYTES // max(workspace_bytes(2), 1), 1), _MOST_MATRICES)
    size = -(-count // -(-count // most))
    while size > 1 and workspace_bytes(size) > _EIGH_WORKSPACE_BYTES:
        size = size * 3 // 4
    return size


def _syevj_batched(call: Call, head: tuple[object, ...], a: View, w: View, info: View) -> None:
    count, lda, jacobi = a.shape[0], leading_dimension(a), call.options("SyevjInfo", "syevjInfo_t")

    def length(size: int) -> int:
        operands = (pointer(a.ptr), lda, pointer(w.ptr))
        return _length("syevjBatched", a, *head, *operands, last=(jacobi, size))

    size = _eigh_chunk(count, lambda size: length(size) * a.dtype.itemsize)
    longest = max(length(size), length(count % size or size))
    work = (call.memory(longest * a.dtype.itemsize), longest)
    for matrices, values, codes in _parts(a, w, info, size=size):
        operands = (pointer(matrices.ptr), lda, pointer(values.ptr), *work, pointer(codes.ptr))
        _solver("syevjBatched", a)(*head, *operands, jacobi, matrices.shape[0])


class Cusolver:
    name = "cuSOLVER/cuBLAS"

    def __init__(self, runtime: CudaRuntime, pointer_array: PointerArray) -> None:
        self._resources = Resources(runtime, pointer_array)
        self._limits = runtime.limits

    def release(self) -> None:
        self._resources.release()

    def check_size(self, rows: int, cols: int) -> None:
        check_32_bit_size("cuSOLVER", rows, cols)

    def _is_past(self, line: crossovers.Crossover, a: View) -> bool:
        return a.shape[0] > 1 and line.is_reached(self._limits, a.layout)

    def _substitutes_batch(self, line: crossovers.Crossover, a: View, b: View) -> bool:
        return b.shape[2] <= _MOST_BATCHED_COLUMNS and self._is_past(line, a)

    def geqrf(self, queue: Queue, a: View, tau: View) -> None:
        # Not geqrfBatched: its norms underflow as a rank-deficient matrix's columns decay, which
        # no scaling prevents. For a 32 x 32 matrix of ones, its Q is off orthogonal by 0.1.
        (_, m, n), lda, size = a.shape, leading_dimension(a), a.dtype.itemsize
        with Call(self._resources, queue) as call:
            handle = call.solver()
            if m * n < _GEQRF_64_ELEMENTS:
                length = _length("geqrf", a, handle, m, n, pointer(a.ptr), lda)
                routine = _solver("geqrf", a)
                for own, (matrix, scalar) in call.spread(handle, length * size, a, tau):
                    routine(own.handle, m, n, matrix, lda, scalar, own.work, length, own.info)
                return
            kind = _data_type(a)
            head = (handle, call.parameters(), m, n, kind)
            sizes = _sizes("Xgeqrf", *head, pointer(a.ptr), lda, kind, pointer(tau.ptr), kind)
            tail = (kind, *call.workspaces(sizes), call.memory(4))
            for matrix, scalar in each(a, tau):
                cusolver.checked.cusolverDnXgeqrf(*head, matrix, lda, kind, scalar, *tail)

    def orgqr(self, queue: Queue, a: View, tau: View) -> None:
        sizes, lda = (*a.shape[1:], tau.shape[1]), leading_dimension(a)
        with Call(self._resources, queue) as call:
            handle, routine = call.solver(), _solver("orgqr", a)
            length = _length("orgqr", a, handle, *sizes, pointer(a.ptr), lda, pointer(tau.ptr))
            for own, (matrix, scalar) in call.spread(handle, length * a.dtype.itemsize, a, tau):
                routine(own.handle, *sizes, matrix, lda, scalar, own.work, length, own.info)

    def ormqr(self, queue: Queue, h: View, tau: View, c: View, *, adjoint: bool) -> None:
        ldh, ldc = leading_dimension(h), leading_dimension(c)
        side, trans = cublas.CUBLAS_SIDE_LEFT, _operation("C" if adjoint else "N", c)
        head = (side, trans, *c.shape[1:], tau.shape[1])
        with Call(self._resources, queue) as call:
            handle, routine = call.solver(), _solver("ormqr", c)
            first = (pointer(h.ptr), ldh, pointer(tau.ptr), pointer(c.ptr), ldc)
            length = _length("ormqr", c, handle, *head, *first)
            for own, (packed, scalar, x) in call.spread(
                handle, length * h.dtype.itemsize, h, tau, c
            ):
                routine(own.handle, *head, packed, ldh, scalar, x, ldc, own.work, length, own.info)

    def getrf(self, queue: Queue, a: View, pivots: View, *, keep_singular: bool) -> None:
        (count, m, n), lda = a.shape, leading_dimension(a)
        with Call(self._resources, queue) as call:
            # getrfBatched has wrong factors past a zero pivot, and its complex division underflows
            # on a small pivot, which graded rows give however the columns are scaled.
            trusted = not keep_singular and a.dtype.kind != "c"
            if trusted and m == n and self._is_past(crossovers.BATCHED_LU, a):
                handle, info = call.blas(), call.memory(4 * min(count, _MOST_MATRICES))
                for matrices, swaps in _parts(a, pivots):
                    operands = (call.table(matrices), lda, pointer(swaps.ptr), info)
                    _blas("getrfBatched", a)(handle, n, *operands, matrices.shape[0])
                return
            handle, routine = call.solver(), _solver("getrf", a)
            length = _length("getrf", a, handle, m, n, pointer(a.ptr), lda)
            for own, (matrix, swap) in call.spread(handle, length * a.dtype.itemsize, a, pivots):
                routine(own.handle, m, n, matrix, lda, own.work, swap, own.info)

    def getrs(self, queue: Queue, lu: View, pivots: View, b: View, *, trans: str) -> None:
        lda, ldb = leading_dimension(lu), leading_dimension(b)
        head = (_operation(trans, b), *b.shape[1:])
        with Call(self._resources, queue) as call:
            if self._substitutes_batch(crossovers.BATCHED_SUBSTITUTION, lu, b):
                handle, status = call.blas(), cublas.ffi.new("int *")
                for factors, swaps, sides in _parts(lu, pivots, b):
                    operands = (call.table(factors), lda, pointer(swaps.ptr), call.table(sides))
                    _blas("getrsBatched", b)(handle, *head, *operands, ldb, status, sides.shape[0])
                return
            routine = _solver("getrs", b)
            for own, (factor, swap, side) in call.spread(call.solver(), 0, lu, pivots, b):
                routine(own.handle, *head, factor, lda, swap, side, ldb, own.info)

    def potrf(self, queue: Queue, a: View, info: View) -> None:
        head, lda = (cublas.CUBLAS_FILL_MODE_LOWER, a.shape[1]), leading_dimension(a)
        with Call(self._resources, queue) as call:
            handle = call.solver()
            if self._is_past(crossovers.BATCHED_CHOLESKY, a):
                for matrices, codes in _parts(a, info):
                    operands = (call.table(matrices), lda, pointer(codes.ptr), matrices.shape[0])
                    _solver("potrfBatched", a)(handle, *head, *operands)
                return
            length = _length("potrf", a, handle, *head, pointer(a.ptr), lda)
            for own, (matrix, code) in call.spread(handle, length * a.dtype.itemsize, a, info):
                _solver("potrf", a)(own.handle, *head, matrix, lda, own.work, length, code)

    def trsm(self, queue: Queue, a: View, b: View, *, lower: bool, trans: str, unit: bool) -> None:
        lda, ldb = leading_dimension(a), leading_dimension(b)
        fill = cublas.CUBLAS_FILL_MODE_LOWER if lower else cublas.CUBLAS_FILL_MODE_UPPER
        diagonal = cublas.CUBLAS_DIAG_UNIT if unit else cublas.CUBLAS_DIAG_NON_UNIT
        options = (cublas.CUBLAS_SIDE_LEFT, fill, _operation(trans, b), diagonal)
        is_wide = b.shape[2] > crossovers.MANY_COLUMNS
        line = crossovers.BATCHED_WIDE_SUBSTITUTION if is_wide else crossovers.BATCHED_SUBSTITUTION
        with Call(self._resources, queue) as call:
            head = (call.blas(), *options, *b.shape[1:], _constant(b.dtype, 1)[0])
            if self._substitutes_batch(line, a, b):
                for triangles, sides in _parts(a, b):
                    operands = (call.table(triangles), lda, call.table(sides), ldb)
                    _blas("trsmBatched", b)(*head, *operands, sides.shape[0])
                return
            for triangle, side in each(a, b):
                _blas("trsm", b)(*head, triangle, lda, side, ldb)

    def gemm(
        self, queue: Queue, a: View, b: View, c: View, *, trans: str, alpha: float, beta: float
    ) -> None:
        inner = a.layout.transposed if trans[0] == "N" else a.layout
        is_batched = crossovers.BATCHED_PRODUCT.is_reached(self._limits, inner)
        routine, head, of_a, of_b, of_c = _gemm(a.layout, b.layout, c.layout, trans, alpha, beta)
        with Call(self._resources, queue) as call:
            handle = call.blas()
            for x, y, z in _parts(a, b, c, size=_MOST_MATRICES if is_batched else 1):
                operands = (pointer(x.ptr), *of_a, pointer(y.ptr), *of_b, pointer(z.ptr), *of_c)
                routine(handle, *head, *operands, z.shape[0])

    def syevd(self, queue: Queue, a: View, w: View, info: View, *, vectors: bool) -> None:
        (count, n, _), lda = a.shape, leading_dimension(a)
        refuse_capture(queue.runtime, queue.stream, "cuSOLVER's eigensolvers wait for the device")
        options = (_eig_mode(vectors), cublas.CUBLAS_FILL_MODE_LOWER, n)
        batchable = count > 1 and a.layout.transposed.is_packed
        with Call(self._resources, queue) as call:
            if batchable and n <= _JACOBI_SIZE:
                _syevj_batched(call, (call.solver(), *options), a, w, info)
                return
            front = (call.solver(), call.parameters(), *options, _data_type(a))

            def arguments(a: View, w: View) -> tuple[object, ...]:
                return *front, pointer(a.ptr), lda, _data_type(w), pointer(w.ptr), _data_type(a)

            def needed(size: int) -> tuple[int, int]:
                return _sizes("XsyevBatched", *arguments(a, w), last=[size])

            size = 1
            could_win = batchable and self._is_past(crossovers.BATCHED_EIGH, a)
            if could_win and cusolver.has("cusolverDnXsyevBatched"):
                size = _eigh_chunk(count, lambda size: needed(size)[0])
            if not self._is_past(crossovers.BATCHED_EIGH, a[:size]):
                work = call.workspaces(_sizes("Xsyevd", *arguments(a, w)))
                for matrix, values, code in _parts(a, w, info, size=1):
                    one = arguments(matrix, values)
                    cusolver.checked.cusolverDnXsyevd(*one, *work, pointer(code.ptr))
                return
            work = call.workspaces(max(needed(size), needed(count % size or size)))
            for matrices, values, codes in _parts(a, w, info, size=size):
                tail = (*work, pointer(codes.ptr), matrices.shape[0])
                cusolver.checked.cusolverDnXsyevBatched(*arguments(matrices, values), *tail)

    def gesvd(
        self, queue: Queue, a: View, s: View, u: View, vh: View, info: View, *, vectors: bool
    ) -> None:
        n = a.shape[1]
        refuse_capture(queue.runtime, queue.stream, "cuSOLVER's SVD waits for the device")
        with Call(self._resources, queue) as call:
            handle = call.solver()
            job = ord("S" if vectors else "N")
            length = _length("gesvd", a, handle, n, n)
            work = (call.memory(length * a.dtype.itemsize), length)
            routine, unconverged = _solver("gesvd", a), call.memory(n * s.dtype.itemsize)
            for matrix, values, left, right, code in each(a, s, u, vh, info):
                factors = (values, left, n, right, n)
                routine(handle, job, job, n, n, matrix, n, *factors, *work, unconverged, code)

    def fast_svd(
        self, queue: Queue, a: View, s: View, u: View, vh: View, info: View, *, vectors: bool
    ) -> None:
        """By the polar decomposition. It perturbs a nearly singular matrix, which counts as 1."""
        n, kind, error = a.shape[1], _data_type(a), cusolver.ffi.new("double *")
        refuse_capture(queue.runtime, queue.stream, "cuSOLVER's SVD waits for the device")
        with Call(self._resources, queue) as call:
            head = (call.solver(), call.parameters(), _eig_mode(vectors))
            v = call.memory(n * n * a.dtype.itemsize)

            def arguments(matrix: Any, values: Any, left: Any) -> tuple[object, ...]:
                results = (_data_type(s), values, kind, left, n, kind, v, n)
                return *head, 1, n, n, kind, matrix, n, *results, kind

            work = call.workspaces(_sizes("Xgesvdp", *arguments(*next(each(a, s, u)))))
            adjoint = (call.blas(), _operation("C", a), _operation("N", a), n, n)
            one, zero = (_constant(a.dtype, x)[0] for x in (1, 0))
            for (*operands, right), code in zip(each(a, s, u, vh), addresses(info), strict=True):
                error[0] = 0
                cusolver.checked.cusolverDnXgesvdp(
                    *arguments(*operands), *work, pointer(code), error
                )
                if error[0] != 0:
                    failed = np.ones(1, info.dtype)
                    queue.runtime.upload(code, address_of(failed), failed.nbytes, queue.stream)
                elif vectors:
                    _blas("geam", a)(*adjoint, one, v, n, zero, right, n, right, n)

    @property
    def geev(self) -> Callable[..., None] | None:
        """It came with CUDA 12.6."""
        return self._geev if cusolver.has("cusolverDnXgeev") else None

    def _geev(self, queue: Queue, a: View, w: View, v: View | None, info: View) -> None:
        n, kind, jobs = a.shape[1], _data_type(a), (_eig_mode(False), _eig_mode(v is not None))
        refuse_capture(queue.runtime, queue.stream, "cuSOLVER's eig works on the host too")
        with Call(self._resources, queue) as call:
            head = (call.solver(), call.parameters(), *jobs, n, kind)

            def arguments(matrix: Any, values: Any, right: Any) -> tuple[object, ...]:
                sides = (kind, cusolver.ffi.NULL, 1, kind, right if v else cusolver.ffi.NULL, n)
                return *head, matrix, n, _data_type(w), values, *sides, kind

            work = call.workspaces(_sizes("Xgeev", *arguments(*next(each(a, w, v or a)))))
            for *operands, code in each(a, w, v or a, info):
                cusolver.checked.cusolverDnXgeev(*arguments(*operands), *work, code)
