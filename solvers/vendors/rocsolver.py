"""rocSOLVER and rocBLAS: the strided-batched routines, or a loop where there is none.

getri and potri are not used. Before ROCm 7.14 they are wrong for some sizes on 32-lane GPUs, and
they can read stale workspace.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dynload import StatusError, enforce, hip, rocblas, rocsolver
from solvers.kernels.gpu.passes import GpuPasses
from solvers.layout import LETTERS, Layout, View
from solvers.runtime import ALIGNMENT, Queue, refuse_capture
from solvers.runtime.hip import HipRuntime, pointer
from solvers.runtime.host import address_of
from solvers.vendors.handles import HandlePool, creating_handle
from solvers.vendors.protocol import check_32_bit_size, leading_dimension, routine_for, trans_for

#: Counts go into 16-bit grid dimensions: before ROCm 7.14, LU factors are wrong beyond this.
_MOST_MATRICES = 65535
#: A batch that would need more workspace is halved.
_WORKSPACE_BYTES = 64 << 20
#: The columns in each step of the LU and Cholesky factorisations that replace rocSOLVER's own.
_PANEL = 32
#: rocSOLVER of ROCm 7.12. Before it, getrf lacks a barrier and can give wrong factors in silence.
_FIRST_SOUND_GETRF = (3, 33)

_BLAS = ("gemm", "trsm")
_UNBATCHED = ("orgqr", "ormqr")
_OPERATIONS = {"N": "none", "T": "transpose", "C": "conjugate_transpose"}


def _operation(trans: str, view: View) -> int:
    return int(getattr(rocblas, f"rocblas_operation_{_OPERATIONS[trans_for(view.dtype, trans)]}"))


def _matrices(view: View) -> tuple[View, int, int]:
    return view, leading_dimension(view), view.strides[0]


def _vectors(view: View) -> tuple[View, int]:
    return view, view.shape[1]


def _scratch(queue: Queue, like: View, length: int = 1) -> tuple[View, object]:
    """A packed vector for each of `like`, and the owner of the memory."""
    layout = Layout.row_major(like.dtype, like.shape[0], length)
    address, owner = queue.allocate(layout.size * like.dtype.itemsize)
    return View(address, layout), owner


def _private(queue: Queue, tau: View) -> tuple[View, object]:
    """A copy: orgqr and ormqr change the signs in tau while they work, under any other reader."""
    copy, owner = _scratch(queue, tau, tau.shape[1])
    nbytes, kind = tau.layout.size * tau.dtype.itemsize, hip.hipMemcpyDeviceToDevice
    hip.checked.hipMemcpyAsync(
        pointer(copy.ptr), pointer(tau.ptr), nbytes, kind, pointer(queue.stream)
    )
    return copy, owner


def _from_matrix(start: int, arguments: Sequence[object]) -> list[object]:
    """Each view becomes the address of its matrix number `start`."""
    return [pointer(x[start:].ptr) if isinstance(x, View) else x for x in arguments]


def _workspace_bytes(handle: object, query: Callable[[], int], name: str) -> int:
    rocblas.checked.rocblas_start_device_memory_size_query(handle)
    size = rocblas.ffi.new("size_t *")
    try:
        status = query()
    finally:
        rocblas.checked.rocblas_stop_device_memory_size_query(handle, size)
    if status not in (rocblas.rocblas_status_size_increased, rocblas.rocblas_status_size_unchanged):
        enforce.rocblas(status, name)
    return int(size[0])


class Rocsolver:
    """geqrf, syevd and gesvd are not safe near underflow: `vendors.underflow` makes them so."""

    name = "rocSOLVER/rocBLAS"
    fast_svd = geev = None

    def __init__(self, runtime: HipRuntime) -> None:
        self._runtime = runtime
        self._handles: HandlePool[Any] = HandlePool(
            self._create_handle, lambda handle: rocblas.rocblas_destroy_handle(handle)
        )

    def _create_handle(self, stream: int) -> Any:
        handle = rocblas.ffi.new("rocblas_handle *")
        with creating_handle(self._runtime):
            rocblas.checked.rocblas_create_handle(handle)
        try:
            rocblas.checked.rocblas_set_stream(handle[0], pointer(stream))
            # Sums made with atomics differ from one run to the next.
            rocblas.checked.rocblas_set_atomics_mode(handle[0], rocblas.rocblas_atomics_not_allowed)
        except StatusError:
            rocblas.rocblas_destroy_handle(handle[0])
            raise
        return handle[0]

    def release(self) -> None:
        self._handles.shrink()

    def check_size(self, rows: int, cols: int) -> None:
        check_32_bit_size("rocSOLVER", rows, cols)

    def _run(self, queue: Queue, routine: str, *arguments: object) -> None:
        """Call a routine over the batch, in chunks. It gets the handle first and any count last."""
        refuse_capture(queue.runtime, queue.stream, "it calls rocSOLVER or rocBLAS")
        views = [each for each in arguments if isinstance(each, View)]
        dtype, count = views[0].dtype, views[0].shape[0]
        library = rocblas if routine in _BLAS else rocsolver
        batched = routine not in _UNBATCHED
        stem = routine_for(dtype, routine)
        name = f"{library.name}_{LETTERS[dtype]}{stem}{'_strided_batched' * batched}"
        function = getattr(library, name)

        with self._handles.borrow(queue.stream) as handle:

            def call(start: int, size: int) -> int:
                return int(function(handle, *_from_matrix(start, arguments), *[size] * batched))

            @functools.cache
            def needed(size: int) -> int:
                return _workspace_bytes(handle, lambda: call(0, size), name)

            # Nothing promises that a stride may be negative, or that it keeps all of its 64 bits.
            regular = all(0 <= view.strides[0] < 2**31 for view in views)
            size = min(count, _MOST_MATRICES) if batched and regular else 1
            while size > 1 and needed(size) > _WORKSPACE_BYTES:
                size = (size + 1) // 2
            # Given no workspace, the handle would allocate its own, and wait for the device.
            nbytes = max(needed(size), needed(count % size or size), ALIGNMENT)
            workspace, owner = queue.allocate(nbytes)
            rocblas.checked.rocblas_set_workspace(handle, pointer(workspace), nbytes)
            for start in range(0, count, size):
                status = call(start, min(size, count - start))
                if status == rocblas.rocblas_status_memory_error:
                    raise MemoryError(f"{self._runtime.name} is out of memory ({name} failed)")
                if status != rocblas.rocblas_status_perf_degraded:
                    enforce.rocblas(status, name)
            del owner

    def geqrf(self, queue: Queue, a: View, tau: View) -> None:
        self._run(queue, "geqrf", *a.shape[1:], *_matrices(a), *_vectors(tau))

    def orgqr(self, queue: Queue, a: View, tau: View) -> None:
        tau, _owner = _private(queue, tau)
        self._run(queue, "orgqr", *a.shape[1:], tau.shape[1], a, leading_dimension(a), tau)

    def ormqr(self, queue: Queue, h: View, tau: View, c: View, *, adjoint: bool) -> None:
        tau, _owner = _private(queue, tau)
        options = (rocblas.rocblas_side_left, _operation("C" if adjoint else "N", c))
        operands = (h, leading_dimension(h), tau, c, leading_dimension(c))
        self._run(queue, "ormqr", *options, *c.shape[1:], tau.shape[1], *operands)

    @functools.cached_property
    def _release(self) -> tuple[int, ...]:
        """rocSOLVER's major and minor version."""
        return tuple(map(int, re.findall(r"\d+", rocsolver.version or "")[:2]))

    def getrf(self, queue: Queue, a: View, pivots: View, *, keep_singular: bool) -> None:
        if self._release < _FIRST_SOUND_GETRF:
            self._getrf_by_panels(queue, a, pivots)
            return
        # Unlike cuBLAS's, it goes on past a zero pivot as LAPACK does, and divides complex numbers
        # by Smith's method, so the batched routine serves every case.
        info, _owner = _scratch(queue, pivots)
        self._run(queue, "getrf", *a.shape[1:], *_matrices(a), *_vectors(pivots), info)

    def _getrf_by_panels(self, queue: Queue, a: View, pivots: View) -> None:
        passes, (_, rows, cols) = GpuPasses(queue), a.shape
        for first in range(0, pivots.shape[1], _PANEL):
            last = min(first + _PANEL, pivots.shape[1])
            passes.getrf_columns(a, pivots, first, last)
            if last == cols:
                return
            panel, right = a[:, first:, first:last], a[:, first:, last:]
            top = right[:, : last - first]
            self.trsm(queue, panel[:, : last - first], top, lower=True, trans="N", unit=True)
            if last < rows:
                below, rest = panel[:, last - first :], right[:, last - first :]
                self.gemm(queue, below, top, rest, trans="NN", alpha=-1, beta=1)

    def getrs(self, queue: Queue, lu: View, pivots: View, b: View, *, trans: str) -> None:
        operands = (*_matrices(lu), *_vectors(pivots), *_matrices(b))
        self._run(queue, "getrs", _operation(trans, b), *b.shape[1:], *operands)

    def potrf(self, queue: Queue, a: View, info: View) -> None:
        # Not rocSOLVER's, which has a race in ROCm 7.2.4 that gives wrong factors in silence.
        passes = GpuPasses(queue)
        passes.fill(info, 0)
        for start in range(0, a.shape[1], _PANEL):
            done, panel = a[:, start:, :start], a[:, start:, start : start + _PANEL]
            if start:
                top = done[:, :_PANEL]
                self.gemm(queue, done, top, panel, trans="NC", alpha=-1, beta=1)
            passes.potrf_panel(panel)

    def trsm(self, queue: Queue, a: View, b: View, *, lower: bool, trans: str, unit: bool) -> None:
        fill = rocblas.rocblas_fill_lower if lower else rocblas.rocblas_fill_upper
        diagonal = rocblas.rocblas_diagonal_unit if unit else rocblas.rocblas_diagonal_non_unit
        options = (rocblas.rocblas_side_left, fill, _operation(trans, b), diagonal)
        one = np.ones(1, b.dtype)
        operands = (pointer(address_of(one)), *_matrices(a), *_matrices(b))
        self._run(queue, "trsm", *options, *b.shape[1:], *operands)

    def gemm(
        self, queue: Queue, a: View, b: View, c: View, *, trans: str, alpha: float, beta: float
    ) -> None:
        sizes = (*c.shape[1:], a.shape[2 if trans[0] == "N" else 1])
        scalars = np.array([[alpha], [beta]], c.dtype)
        scale, keep = (pointer(address_of(scalar)) for scalar in scalars)
        operands = (scale, *_matrices(a), *_matrices(b), keep, *_matrices(c))
        self._run(queue, "gemm", *(_operation(letter, c) for letter in trans), *sizes, *operands)

    def syevd(self, queue: Queue, a: View, w: View, info: View, *, vectors: bool) -> None:
        job = rocsolver.rocblas_evect_original if vectors else rocsolver.rocblas_evect_none
        off_diagonal, _owner = _scratch(queue, w, w.shape[1])
        operands = (*_matrices(a), *_vectors(w), *_vectors(off_diagonal), info)
        self._run(queue, "syevd", job, rocblas.rocblas_fill_lower, a.shape[1], *operands)

    def gesvd(
        self, queue: Queue, a: View, s: View, u: View, vh: View, info: View, *, vectors: bool
    ) -> None:
        # Not gesvdj, which works on a^H a and so loses the small singular values.
        job = rocsolver.rocblas_svect_singular if vectors else rocsolver.rocblas_svect_none
        off_diagonal, _owner = _scratch(queue, s, s.shape[1])
        factors = (*_vectors(s), *_matrices(u), *_matrices(vh), *_vectors(off_diagonal))
        operands = (*_matrices(a), *factors, rocsolver.rocblas_outofplace, info)
        self._run(queue, "gesvd", job, job, *a.shape[1:], *operands)
