"""ATen's operators, by our operations. Each function has its operator's name and parameters."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch

from solvers.acceleration import singular
from solvers.acceleration.router import FAILED, MENDED, SERVED, Declined
from solvers.acceleration.torch.tensors import absent, by_columns, by_rows, failed, run
from solvers.interop.torch.arrays import numpy_view
from solvers.layout import Shape, broadcast
from solvers.linalg.cholesky import Cholesky, ChoSolve
from solvers.linalg.eigen import Eigh, Eigvalsh
from solvers.linalg.exponential import Expm
from solvers.linalg.householder import Geqrf, Orgqr, Ormqr, Qr
from solvers.linalg.inverse import Inv
from solvers.linalg.least_squares import Lstsq
from solvers.linalg.lu import LuFactor, LuSolve, SolveTriangular
from solvers.linalg.nonsymmetric import Eig, Eigvals
from solvers.linalg.singular import Svd, Svdvals

_REAL = {
    torch.float32: torch.float32, torch.float64: torch.float64,
    torch.complex64: torch.float32, torch.complex128: torch.float64,
}  # fmt: skip


class Found(NamedTuple):
    """A matrix goes to PyTorch after all if `checked` is not finite, or if it is `doubtful`."""

    results: tuple[Any, ...]
    batch: Shape
    checked: Any
    doubtful: Any = False
    #: How many axes follow the batch in each tensor argument, if that is not two.
    cores: Sequence[int] = (2, 2, 2)


def _split(a: Any) -> tuple[Shape, int, int]:
    *batch, m, n = a.shape
    return tuple(batch), m, n


def _common_batch(a: Any, b: Any) -> Shape:
    _require(b.ndim >= 2)
    try:
        return broadcast(a.shape[:-2], b.shape[:-2])
    except ValueError:
        raise Declined("the shapes do not fit") from None


def _require(holds: bool) -> None:
    if not holds:
        raise Declined("an option or a shape that we do not take")


def _codes(batch: Shape) -> Any:
    return by_rows(batch, torch.int32)


def _is_vector(a: Any, b: Any) -> bool:
    return bool(b.ndim == 1 or b.shape == a.shape[:-1])


def linalg_inv_ex(A: Any, *, check_errors: bool = False) -> Found:
    batch, m, n = _split(A)
    x, info = by_columns(batch, m, n, A.dtype), _codes(batch)
    run(Inv(), batch, A, x, info)
    return Found((x, info), batch, x, singular.by_inverse(numpy_view(A), numpy_view(x)))


def linalg_cholesky_ex(self: Any, *, upper: bool = False, check_errors: bool = False) -> Found:
    batch, m, n = _split(self)
    c, info = by_columns(batch, m, n, self.dtype), _codes(batch)
    run(Cholesky(not upper), batch, self, c, info)
    return Found((c, info), batch, c, singular.by_cholesky(numpy_view(self), numpy_view(c)))


def _cholesky_solve_helper(self: Any, A: Any, upper: bool) -> Found:
    _require(self.ndim >= 2 and self.shape[:-2] == A.shape[:-2])
    batch, n, k = _split(self)
    run(ChoSolve(not upper), batch, A, self, x := by_columns(batch, n, k, A.dtype))
    return Found((x,), batch, x)


def linalg_lu_factor_ex(A: Any, *, pivot: bool = True, check_errors: bool = False) -> Found:
    _require(pivot)
    batch, m, n = _split(A)
    results = by_columns(batch, m, n, A.dtype), _codes((*batch, min(m, n))), _codes(batch)
    run(LuFactor(), batch, A, *results)
    return Found(results, batch, results[0], singular.by_lu(numpy_view(A), numpy_view(results[0])))


def linalg_lu_solve(
    LU: Any, pivots: Any, B: Any, *, left: bool = True, adjoint: bool = False
) -> Found:
    _require(pivots.shape == LU.shape[:-1])
    batch, (rows, cols) = _common_batch(LU, B), B.shape[-2:]
    if left:
        x = by_columns(batch, rows, cols, B.dtype)
        run(LuSolve("C" if adjoint else "N"), batch, LU, pivots, B, x)
    else:
        x = by_rows((*batch, rows, cols), B.dtype)
        run(LuSolve("N" if adjoint else "C"), batch, LU, pivots, B.mH, x.mT)
        x = x.conj()
    return Found((x,), batch, x, cores=(2, 1, 2))


def _linalg_solve_ex(A: Any, B: Any, *, left: bool = True, check_errors: bool = False) -> Found:
    is_vector = _is_vector(A, B)
    _require(left or not is_vector)
    factored = linalg_lu_factor_ex(A)
    lu, pivots, info = factored.results
    (x,), batch, *_ = linalg_lu_solve(lu, pivots, B[..., None] if is_vector else B, left=left)
    if is_vector:  # PyTorch lays out the last two axes by columns, though one is the batch's.
        x = x[..., 0]
        x = (by_columns(*_split(x), x.dtype) if batch else by_rows(x.shape, x.dtype)).copy_(x)
    return Found((x, lu, pivots, info), batch, x, factored.doubtful, (2, 2 - is_vector))


def linalg_solve_triangular(
    self: Any, B: Any, *, upper: bool, left: bool = True, unitriangular: bool = False
) -> Found:
    batch, (rows, cols) = _common_batch(self, B), B.shape[-2:]
    if self.is_conj() and self.expand(*batch, -1, -1).mT.is_contiguous():
        x = by_rows((*batch, rows, cols), B.dtype)
    else:
        x = by_columns(batch, rows, cols, B.dtype)
    _require(not self.is_neg())
    if self.is_conj():
        operation, a = SolveTriangular(upper, left, "C", unitriangular), self.mH
    else:
        operation, a = SolveTriangular(not upper, left, "N", unitriangular), self
    run(operation, batch, a, B, x, None)
    return Found((x,), batch, x)


def _linalg_eigh(A: Any, UPLO: str = "L", compute_v: bool = True) -> Found:
    _require(UPLO in ("L", "U", "l", "u"))
    batch, m, n = _split(A)
    w = by_rows((*batch, n), _REAL[A.dtype])
    v = by_columns(batch, m, n, A.dtype) if compute_v else None
    run((Eigh if compute_v else Eigvalsh)(UPLO in "Ll"), batch, A, w, v, _codes(batch))
    return Found((w, absent(A.dtype) if v is None else v), batch, w)


def linalg_eig(self: Any) -> Found:
    (batch, m, n), dtype = _split(self), self.dtype.to_complex()
    w, v = by_rows((*batch, n), dtype), by_columns(batch, m, n, dtype)
    run(Eig(), batch, self, w, v, _codes(batch))
    return Found((w, v), batch, w)


def _linalg_eigvals(self: Any) -> Found:
    batch, _, n = _split(self)
    w = by_rows((*batch, n), self.dtype.to_complex())
    run(Eigvals(), batch, self, w, None, _codes(batch))
    return Found((w,), batch, w)


def linalg_matrix_exp(self: Any) -> Found:
    _require(self.is_contiguous() and self.shape[-1] > 1)  # Otherwise its strides are the input's.
    batch = _split(self)[0]
    run(Expm(), batch, self, x := by_rows(self.shape, self.dtype), _codes(batch))
    return Found((x,), batch, x)


def _linalg_svd(
    A: Any, full_matrices: bool = False, compute_uv: bool = True, *, driver: str | None = None
) -> Found:
    _require(driver is None)
    batch, m, n = _split(A)
    s = by_rows((*batch, k := min(m, n)), _REAL[A.dtype])
    if not compute_uv:
        run(Svdvals(), batch, A, None, s, None, _codes(batch))
        return Found((absent(A.dtype), s, absent(A.dtype)), batch, s)
    u = by_columns(batch, m, m if full_matrices else k, A.dtype)
    vh = by_columns(batch, n if full_matrices else k, n, A.dtype)
    run(Svd(full_matrices), batch, A, u, s, vh, _codes(batch))
    return Found((u, s, vh), batch, s)


def linalg_qr(A: Any, mode: str = "reduced") -> Found:
    _require(mode in ("reduced", "complete", "r"))
    batch, m, n = _split(A)
    k = m if mode == "complete" else min(m, n)
    q = None if mode == "r" else by_columns(batch, m, k, A.dtype)
    run(Qr(mode), batch, A, q, r := by_columns(batch, k, n, A.dtype))
    return Found((absent(A.dtype) if q is None else q, r), batch, r)


def geqrf(self: Any) -> Found:
    batch, m, n = _split(self)
    results = by_columns(batch, m, n, self.dtype), by_rows((*batch, min(m, n)), self.dtype)
    run(Geqrf(), batch, self, *results)
    return Found(results, batch, results[0])


def linalg_householder_product(input: Any, tau: Any) -> Found:
    batch, m, n = _split(input)
    _require(m >= n and tau.shape[:-1] == batch and tau.ndim > 0 and tau.numel() > 0)
    run(Orgqr(), batch, input, tau, q := by_columns(batch, m, n, input.dtype))
    return Found((q,), batch, q, cores=(2, 1))


def ormqr(self: Any, input2: Any, input3: Any, left: bool = True, transpose: bool = False) -> Found:
    batch, m, n = _split(self)
    _require(input2.shape == (*batch, min(m, n)) and input3.ndim == self.ndim)
    _require(input3.shape[:-2] == batch)
    x = by_columns(*_split(input3), self.dtype)
    run(Ormqr(left, "C" if transpose else "N"), batch, self, input2, input3, x)
    return Found((x,), batch, x, cores=(2, 1, 2))


def linalg_lstsq(
    self: Any, b: Any, rcond: float | None = None, *, driver: str | None = None
) -> Found:
    (batch, m, n), real = _split(self), _REAL[self.dtype]
    driver = "gelsy" if driver is None else driver
    rcond = torch.finfo(real).eps * max(m, n) if rcond is None else rcond
    is_vector = _is_vector(self, b)
    b = b[..., None] if is_vector else b
    _require(driver in ("gels", "gelsy", "gelsd", "gelss") and 0 < rcond < 1)
    _require(b.ndim == self.ndim and b.shape[:-2] == batch)
    x, rank = by_columns(batch, n, b.shape[-1], b.dtype, max(m, n)), _codes(batch)
    squares = by_rows((*batch, b.shape[-1]), real) if m > n and driver != "gelsy" else None
    values = by_rows((*batch, min(m, n)), real) if driver in ("gelsd", "gelss") else None
    run(Lstsq(rcond, driver), batch, self, b, x, squares, rank, values, _codes(batch))
    if failed(batch, x) is not None:  # The others' residuals would depend on its rank.
        raise Declined(FAILED)
    results = (
        x[..., 0] if is_vector else x,
        absent(real) if squares is None or (rank < n).any() else squares,
        absent(torch.int64) if driver == "gels" else rank.long(),
        absent(real) if values is None else values,
    )
    return Found(results, batch, None)


@functools.cache
def _checked(name: str) -> Callable[..., Found] | None:
    """The function, if this PyTorch's operator has the same parameters and conventions."""
    function: Callable[..., Found] = globals()[name]
    operator = getattr(torch.ops.aten, name)
    theirs = [each.name for each in operator.default._schema.arguments]
    if theirs != list(inspect.signature(function).parameters):
        return None
    if function is _linalg_solve_ex:  # Its backward pass may expect the factors of the transpose.
        a = torch.tensor([[2.0, 1.0], [0.0, 1.0]], dtype=torch.float32, device="cpu")
        x, lu, pivots, info = absent(a.dtype), absent(a.dtype), _codes((0,)), _codes((0,))
        operator.result(a, a, result=x, LU=lu, pivots=pivots, info=info)
        return function if torch.equal(lu, a) else None
    return function


def serve(
    name: str, kernel: Callable[..., Any], arguments: Sequence[Any], options: dict[str, Any]
) -> tuple[Any, str]:
    keys, *given = arguments
    if (function := _checked(name)) is None:
        raise Declined("this version of PyTorch has other conventions")
    if given[0].dtype not in _REAL:
        raise Declined("the dtype")
    found = function(*given, **options)
    bad = None if found.checked is None else failed(found.batch, found.checked, found.doubtful)
    if bad is not None:
        _mend(functools.partial(kernel, keys, **options), given, found, bad)
    results = found.results
    return results if len(results) > 1 else results[0], SERVED if bad is None else MENDED


def _mend(kernel: Callable[..., Any], given: list[Any], found: Found, bad: Any) -> None:
    """PyTorch computes the bad matrices. If it raises, it gets them all, for the right index."""
    batch, results = found.batch, found.results
    if not batch or any(x.numel() and x.shape[: len(batch)] != batch for x in results):
        raise Declined(FAILED)

    def chosen(x: Any, core: int) -> Any:
        return x.expand(*batch, *x.shape[x.ndim - core :])[bad]

    count = sum(isinstance(x, torch.Tensor) for x in given)
    try:
        parts = kernel(*map(chosen, given[:count], found.cores), *given[count:])
    except RuntimeError:
        raise Declined(FAILED) from None
    for result, part in zip(results, parts if len(results) > 1 else [parts], strict=True):
        if result.numel():
            result[bad] = part
