"""CuPy's functions for a batch, by our operations. Each has the name and parameters of CuPy's.

CuPy's results are often views of larger arrays, and so are ours, for the same strides.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import cupy
import cupyx
import numpy as np

from solvers.acceleration.router import SERVED, Declined, Function, require
from solvers.acceleration.running import Prepared, opened, prepared
from solvers.dispatch.operation import Operation
from solvers.interop import cupy as arrays
from solvers.layout import INT32, LETTERS, DType, Shape, real_dtype
from solvers.linalg.cholesky import Cholesky
from solvers.linalg.eigen import Eigh, Eigvalsh
from solvers.linalg.householder import Geqrf, Qr
from solvers.linalg.inverse import Inv
from solvers.linalg.lu import LuFactor, Solve
from solvers.linalg.nonsymmetric import Eig, Eigvals
from solvers.linalg.singular import Svd, Svdvals
from solvers.problems import can_fail
from solvers.runtime import DLPACK_CUDA

#: Up to this size, CuPy's SVD is cuSOLVER's batched one.
_MOST_BATCHED = 32


class _Runner:
    def __init__(self, index: int, may_compile: bool) -> None:
        self._index, self._may_compile = index, may_compile
        self._engine = opened((DLPACK_CUDA, index))
        self._allocator = arrays.allocator((DLPACK_CUDA, index))

    def __call__(self, operation: Operation, *given: Any, waits: bool = False) -> None:
        """These are the problem's operands in its order. `info` may be left out.

        If CuPy `waits`, or has been told to raise, a matrix that fails declines the call.
        """
        operands, kind, batch = list(given), operation.problem, given[0].shape[:-2]
        if any(x.data.device_id != self._index for x in given[: len(kind.inputs)]):
            raise Declined("an array is not on the current device")
        if len(operands) < len(kind.operands):
            operands.append(cupy.ndarray(batch, INT32))
        call = self._prepared(operation, batch, operands)
        if call.scattered:
            for i in call.scattered:
                operands[i] = operands[i].copy()
            call = self._prepared(operation, batch, operands)
        call.run(
            [0 if x is None else x.data.ptr for x in operands],
            arrays.stream(given[0]),
            self._allocator,
            may_compile=self._may_compile,
            waits=waits or (can_fail(kind) and cupyx._ufunc_config.get_config_linalg() != "ignore"),
        )

    def _prepared(self, operation: Operation, batch: Shape, operands: Sequence[Any]) -> Prepared:
        forms = [None if x is None else _form(x.dtype, x.shape, x.strides) for x in operands]
        return prepared(self._engine, operation, batch, *forms)


_runner = functools.cache(_Runner)


@functools.lru_cache(maxsize=4096)
def _form(dtype: DType, shape: Shape, strides: Shape) -> tuple[DType, Shape, Shape]:
    require(not any(stride % dtype.itemsize for stride in strides))
    return dtype, shape, tuple(stride // dtype.itemsize for stride in strides)


def _by_rows(a: Any, *core: int, dtype: DType | None = None) -> Any:
    """For the batch of `a`, and by default in its dtype."""
    return cupy.ndarray(a.shape[:-2] + core, a.dtype if dtype is None else dtype)


def _by_columns(a: Any, rows: int, cols: int) -> Any:
    return _by_rows(a, cols, rows).swapaxes(-2, -1)


def _potrf_batched(run: _Runner, a: Any) -> Any:
    run(Cholesky(), a, c := _by_rows(a, *a.shape[-2:]))
    return c


def _batched_inv(run: _Runner, a: Any) -> Any:
    """CuPy factors the transpose, which decides where a NaN goes."""
    x = _by_rows(a, *a.shape[-2:])
    run(Inv(), a.swapaxes(-2, -1), x.swapaxes(-2, -1))
    return x


def batched_gesv(run: _Runner, a: Any, b: Any) -> Any:
    require(a.ndim > 2 and a.shape[-1] <= cupy.cublas.get_batched_gesv_limit())
    require(b.shape[: a.ndim - 1] == a.shape[:-1] and b.ndim <= a.ndim)
    if b.ndim < a.ndim:
        run(Solve(), a, b[..., None], (x := _by_rows(a, b.shape[-1]))[..., None])
    else:
        run(Solve(), a, b, x := _by_columns(a, *b.shape[-2:]))
    return x


def _lu_factor(run: _Runner, a_t: Any, dtype: DType) -> Any:
    require(a_t.dtype == dtype)
    m, n = a_t.shape[-2:]
    lu, pivots = _by_rows(a_t, m, n), _by_rows(a_t, n, dtype=INT32)
    info = _by_rows(a_t, dtype=INT32)
    run(LuFactor(), a_t.swapaxes(-2, -1), lu.swapaxes(-2, -1), pivots, info)
    return lu, pivots, info


def syevj(run: _Runner, a: Any, UPLO: str, with_eigen_vector: bool) -> Any:
    require(UPLO in ("L", "U") and a.ndim > 2)
    m, n = a.shape[-2:]
    w = _by_rows(a, n, dtype=real_dtype(a.dtype))
    v = _by_columns(a, m, n) if with_eigen_vector else None
    run((Eigh if with_eigen_vector else Eigvalsh)(UPLO == "L"), a, w, v)
    return (w, v) if with_eigen_vector else w


def _geev(run: _Runner, a: Any, with_eigen_vector: bool) -> Any:
    n, dtype = a.shape[-1], np.dtype(a.dtype.char.upper())
    w = _by_rows(a, n, dtype=dtype)
    v = _by_rows(a, n, n, dtype=dtype) if with_eigen_vector else None
    run(Eig() if with_eigen_vector else Eigvals(), a, w, v, waits=True)
    return w, v


def _qr_batched(run: _Runner, a: Any, mode: str) -> Any:
    m, n = a.shape[-2:]
    h, k = _by_columns(a, m, n), m if mode == "complete" else min(m, n)
    if mode == "raw":
        run(Geqrf(), a, h, tau := _by_rows(a, k))
        return h.swapaxes(-2, -1), tau
    q = None if mode == "r" else _by_columns(a, m, max(k, n))[..., :k]
    run(Qr(mode), a, q, r := h[..., :k, :])
    return r if q is None else (q, r)


def _svd_batched(run: _Runner, a: Any, full_matrices: bool, compute_uv: bool) -> Any:
    m, n = a.shape[-2:]
    s = _by_rows(a, k := min(m, n), dtype=real_dtype(a.dtype))
    if not compute_uv:
        run(Svdvals(), a, None, s, None)
        return s
    p, q = (m, n) if full_matrices else (k, k)
    if max(m, n) <= _MOST_BATCHED:
        u = _by_columns(a, m, m)[..., :p]
    else:
        u = _by_columns(a, m, p) if m > n else _by_rows(a, m, q)[..., :p]
    if a.dtype.kind == "c":  # CuPy's is a new array, made by conjugating.
        vh = _by_rows(a, q, n)
    elif max(m, n) <= _MOST_BATCHED:
        vh = _by_rows(a, n, n)[..., :q, :]
    else:
        vh = _by_columns(a, p, n)[..., :q, :] if m > n else _by_rows(a, q, n)
    run(Svd(bool(full_matrices)), a, u, s, vh)
    return u, s, vh


def serve(
    function: Function,
    original: Callable[..., Any],
    arguments: Sequence[Any],
    options: dict[str, Any],
    may_compile: bool,
) -> tuple[Any, str]:
    if arguments[0].dtype not in LETTERS:
        raise Declined("the dtype")
    run = _runner(cupy.cuda.runtime.getDevice(), may_compile)
    return globals()[function.name](run, *arguments), SERVED
