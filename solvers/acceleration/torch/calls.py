"""ATen's operators, by our operations.

Each function has its operator's name, and its parameters after that of the device.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch

from solvers.acceleration import singular
from solvers.acceleration.router import (
    FAILED,
    MENDED,
    OTHER_PIVOTS,
    SERVED,
    Declined,
    Function,
    Unavailable,
    require,
)
from solvers.acceleration.torch.tensors import Device, device_at, failed
from solvers.acceleration.unchecked import DetOfFactors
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
    """On the CPU, a matrix goes to PyTorch after all if `checked` is not finite, or in a doubt."""

    results: tuple[Any, ...]
    batch: Shape
    checked: Any
    #: A function of singular.py, and its arguments.
    doubt: tuple[Callable[[Any, Any], Any], Any, Any] | None = None
    #: How many axes follow the batch in each tensor argument, if that is not two.
    cores: Sequence[int] = (2, 2, 2)


def _split(a: Any) -> tuple[Shape, int, int]:
    *batch, m, n = a.shape
    return tuple(batch), m, n


def _common_batch(a: Any, b: Any) -> Shape:
    require(b.ndim >= 2)
    first, second = _split(a)[0], _split(b)[0]
    try:
        return first if first == second else broadcast(first, second)
    except ValueError:
        raise Declined("the shapes do not fit") from None


def _is_vector(a: Any, b: Any) -> bool:
    return bool(b.ndim == 1 or b.shape == a.shape[:-1])


def linalg_inv_ex(on: Device, A: Any, *, check_errors: bool = False) -> Found:
    batch, m, n = _split(A)
    x, info = on.by_columns(batch, m, n, A.dtype), on.codes(batch)
    on.run(Inv(), batch, A, x, info, waits=check_errors)
    return Found((x, info), batch, None, (singular.by_inverse, A, x))


def linalg_cholesky_ex(
    on: Device, self: Any, *, upper: bool = False, check_errors: bool = False
) -> Found:
    batch, m, n = _split(self)
    c, info = on.by_columns(batch, m, n, self.dtype), on.codes(batch)
    on.run(Cholesky(not upper), batch, self, c, info, waits=check_errors)
    return Found((c, info), batch, None, (singular.by_cholesky, self, c))


def _cholesky_solve_helper(on: Device, self: Any, A: Any, upper: bool) -> Found:
    require(self.ndim >= 2 and self.shape[:-2] == A.shape[:-2])
    batch, n, k = _split(self)
    on.run(ChoSolve(not upper), batch, A, self, x := on.by_columns(batch, n, k, A.dtype))
    return Found((x,), batch, x)


def linalg_lu_factor_ex(
    on: Device, A: Any, *, pivot: bool = True, check_errors: bool = False
) -> Found:
    require(pivot)
    if on.is_gpu and A.is_complex():
        raise Declined(OTHER_PIVOTS)
    return _lu(on, A, check_errors)


def _lu(on: Device, A: Any, check_errors: bool) -> Found:
    batch, m, n = _split(A)
    lu = on.by_columns(batch, m, n, A.dtype)
    results = lu, on.codes((*batch, min(m, n))), on.codes(batch)
    on.run(LuFactor(), batch, A, *results, waits=check_errors)
    return Found(results, batch, None, (singular.by_lu, A, lu))


def linalg_lu_solve(
    on: Device, LU: Any, pivots: Any, B: Any, *, left: bool = True, adjoint: bool = False
) -> Found:
    require(pivots.shape == LU.shape[:-1])
    batch, (rows, cols) = _common_batch(LU, B), B.shape[-2:]
    if left:
        x = on.by_columns(batch, rows, cols, B.dtype)
        on.run(LuSolve("C" if adjoint else "N"), batch, LU, pivots, B, x)
    else:
        x = on.by_rows((*batch, rows, cols), B.dtype)
        on.run(LuSolve("N" if adjoint else "C"), batch, LU, pivots, B.mH, x.mT)
        x = x.conj()
    return Found((x,), batch, x, cores=(2, 1, 2))


@functools.cache
def _factors_the_transpose(name: str) -> bool:
    """Some versions do for a real, contiguous matrix, and their backward pass expects that."""
    a = torch.tensor([[2.0, 1.0], [0.0, 1.0]], dtype=torch.float32, device="cpu")
    inputs = (a, a) if name == "_linalg_solve_ex" else (a,)
    # The forms with outputs do not come back to us.
    operator = getattr(torch.ops.aten, name)
    (form,) = (getattr(operator, x) for x in operator.overloads() if x != "default")
    outputs = {
        x.name: a.new_empty(0, dtype=torch.int32 if x.name in ("pivots", "info") else None)
        for x in form._schema.arguments
        if x.is_out
    }
    form(*inputs, **outputs)
    return not torch.equal(outputs["LU"], a)


def _factored(on: Device, name: str, A: Any, check_errors: bool = False) -> tuple[Found, bool]:
    """As that operator does it, and whether those are the factors of the transpose."""
    require(A.shape[-1] == A.shape[-2])
    is_transposed = _factors_the_transpose(name) and A.is_contiguous() and not A.is_complex()
    return _lu(on, A.mT if is_transposed else A, check_errors), is_transposed


def _linalg_solve_ex(
    on: Device, A: Any, B: Any, *, left: bool = True, check_errors: bool = False
) -> Found:
    is_vector = _is_vector(A, B)
    require(left or not is_vector)
    factored, adjoint = _factored(on, "_linalg_solve_ex", A, check_errors)
    lu, pivots, info = factored.results
    sides = B[..., None] if is_vector else B
    (x,), batch, *_ = linalg_lu_solve(on, lu, pivots, sides, left=left, adjoint=adjoint)
    if is_vector:  # PyTorch lays out the last two axes by columns, though one is the batch's.
        x = x[..., 0]
        x = (on.by_columns(*_split(x), x.dtype) if batch else on.by_rows(x.shape, x.dtype)).copy_(x)
    return Found((x, lu, pivots, info), batch, x, factored.doubt, (2, 2 - is_vector))


def _determinant(on: Device, name: str, A: Any, has_log: bool) -> Found:
    (lu, pivots, _), batch, _, doubt, _ = _factored(on, name, A)[0]
    if on.is_gpu:
        found = on.by_rows(batch, A.dtype), on.by_rows(batch, _REAL[A.dtype]) if has_log else None
        on.run(DetOfFactors(), batch, lu, pivots, *found)
    else:
        diagonal = lu.diagonal(0, -2, -1)
        unmoved = torch.arange(1, A.shape[-1] + 1, dtype=pivots.dtype, device=pivots.device)
        x = diagonal.where(pivots == unmoved, -diagonal)
        found = (x.sgn().prod(-1), x.abs().log_().sum(-1)) if has_log else (x.prod(-1), None)
    return Found((*found[: 1 + has_log], lu, pivots), batch, None, doubt)


def _linalg_det(on: Device, A: Any) -> Found:
    return _determinant(on, "_linalg_det", A, False)


def _linalg_slogdet(on: Device, A: Any) -> Found:
    return _determinant(on, "_linalg_slogdet", A, True)


def linalg_solve_triangular(
    on: Device, self: Any, B: Any, *, upper: bool, left: bool = True, unitriangular: bool = False
) -> Found:
    batch, (rows, cols) = _common_batch(self, B), B.shape[-2:]
    if self.is_conj() and self.expand(*batch, -1, -1).mT.is_contiguous():
        x = on.by_rows((*batch, rows, cols), B.dtype)
    else:
        x = on.by_columns(batch, rows, cols, B.dtype)
    require(not self.is_neg())
    if self.is_conj():
        operation, a = SolveTriangular(upper, left, "C", unitriangular), self.mH
    else:
        operation, a = SolveTriangular(not upper, left, "N", unitriangular), self
    on.run(operation, batch, a, B, x, None)
    return Found((x,), batch, x)


def _linalg_eigh(on: Device, A: Any, UPLO: str = "L", compute_v: bool = True) -> Found:
    require(UPLO in ("L", "U", "l", "u"))
    batch, m, n = _split(A)
    w = on.by_rows((*batch, n), _REAL[A.dtype])
    v = on.by_columns(batch, m, n, A.dtype) if compute_v else None
    operation = (Eigh if compute_v else Eigvalsh)(UPLO in "Ll")
    on.run(operation, batch, A, w, v, on.codes(batch), waits=True)
    return Found((w, on.absent(A.dtype) if v is None else v), batch, w)


def linalg_eig(on: Device, self: Any) -> Found:
    (batch, m, n), dtype = _split(self), self.dtype.to_complex()
    w = on.by_rows((*batch, n), dtype)
    v = on.by_rows(self.shape, dtype) if self.is_cuda else on.by_columns(batch, m, n, dtype)
    on.run(Eig(), batch, self, w, v, on.codes(batch), waits=True)
    return Found((w, v), batch, w)


def _linalg_eigvals(on: Device, self: Any) -> Found:
    batch, _, n = _split(self)
    w = on.by_rows((*batch, n), self.dtype.to_complex())
    on.run(Eigvals(), batch, self, w, None, on.codes(batch), waits=True)
    return Found((w,), batch, w)


def linalg_matrix_exp(on: Device, self: Any) -> Found:
    require(self.is_contiguous() and self.shape[-1] > 1)  # Otherwise its strides are the input's.
    batch, x = _split(self)[0], on.by_rows(self.shape, self.dtype)
    on.run(Expm(), batch, self, x, on.codes(batch), waits=True)
    return Found((x,), batch, x)


def _linalg_svd(
    on: Device,
    A: Any,
    full_matrices: bool = False,
    compute_uv: bool = True,
    *,
    driver: str | None = None,
) -> Found:
    require(driver is None)
    batch, m, n = _split(A)
    s = on.by_rows((*batch, k := min(m, n)), _REAL[A.dtype])
    if not compute_uv:
        on.run(Svdvals(), batch, A, None, s, None, on.codes(batch), waits=True)
        return Found((on.absent(A.dtype), s, on.absent(A.dtype)), batch, s)
    u, rows = on.by_columns(batch, m, m if full_matrices else k, A.dtype), n if full_matrices else k
    # cuSOLVER finds V, so PyTorch's Vh is then the adjoint of a matrix that lies by columns.
    has_v = A.is_cuda and torch.backends.cuda.preferred_linalg_library().name != "Magma"
    vh = on.by_rows((*batch, rows, n), A.dtype) if has_v else on.by_columns(batch, rows, n, A.dtype)
    on.run(Svd(full_matrices), batch, A, u, s, vh, on.codes(batch), waits=True)
    if has_v and vh.is_complex():
        vh = vh.conj_physical_().conj()
    return Found((u, s, vh), batch, s)


def linalg_qr(on: Device, A: Any, mode: str = "reduced") -> Found:
    require(mode in ("reduced", "complete", "r"))
    batch, m, n = _split(A)
    k = m if mode == "complete" else min(m, n)
    q = None if mode == "r" else on.by_columns(batch, m, k, A.dtype)
    on.run(Qr(mode), batch, A, q, r := on.by_columns(batch, k, n, A.dtype))
    return Found((on.absent(A.dtype) if q is None else q, r), batch, r)


def geqrf(on: Device, self: Any) -> Found:
    batch, m, n = _split(self)
    results = on.by_columns(batch, m, n, self.dtype), on.by_rows((*batch, min(m, n)), self.dtype)
    on.run(Geqrf(), batch, self, *results)
    return Found(results, batch, results[0])


def linalg_householder_product(on: Device, input: Any, tau: Any) -> Found:
    batch, m, n = _split(input)
    require(m >= n and tau.shape[:-1] == batch and tau.ndim > 0 and tau.numel() > 0)
    on.run(Orgqr(), batch, input, tau, q := on.by_columns(batch, m, n, input.dtype))
    return Found((q,), batch, q, cores=(2, 1))


def ormqr(
    on: Device, self: Any, input2: Any, input3: Any, left: bool = True, transpose: bool = False
) -> Found:
    batch, m, n = _split(self)
    require(input2.shape == (*batch, min(m, n)) and input3.ndim == self.ndim)
    require(input3.shape[:-2] == batch)
    x = on.by_columns(*_split(input3), self.dtype)
    on.run(Ormqr(left, "C" if transpose else "N"), batch, self, input2, input3, x)
    return Found((x,), batch, x, cores=(2, 1, 2))


def linalg_lstsq(
    on: Device, self: Any, b: Any, rcond: float | None = None, *, driver: str | None = None
) -> Found:
    (batch, m, n), real = _split(self), _REAL[self.dtype]
    drivers = ("gels",) if self.is_cuda else ("gelsy", "gels", "gelsd", "gelss")
    driver = drivers[0] if driver is None else driver
    rcond = torch.finfo(real).eps * max(m, n) if rcond is None else rcond
    is_vector = _is_vector(self, b)
    b = b[..., None] if is_vector else b
    require(driver in drivers and 0 < rcond < 1 and (driver == "gels" or not on.is_gpu))
    require(b.ndim == self.ndim and b.shape[:-2] == batch)
    x = on.by_columns(batch, n, b.shape[-1], b.dtype, max(m, n))
    rank = None if driver == "gels" else on.codes(batch)
    squares = on.by_rows((*batch, b.shape[-1]), real) if m > n and driver != "gelsy" else None
    values = on.by_rows((*batch, min(m, n)), real) if driver in ("gelsd", "gelss") else None
    operands = self, b, x, squares, rank, values, on.codes(batch)
    on.run(Lstsq(rcond, driver), batch, *operands, waits=True)
    # The others' residuals would depend on its rank.
    if not on.is_gpu and failed(batch, x) is not None:
        raise Declined(FAILED)
    has_lost_rank = rank is not None and (rank < n).any()
    results = (
        x[..., 0] if is_vector else x,
        on.absent(real) if squares is None or has_lost_rank else squares,
        on.absent(torch.int64) if rank is None else rank.long(),
        on.absent(real) if values is None else values,
    )
    return Found(results, batch, None)


@functools.cache
def _checked(name: str) -> Callable[..., Found] | None:
    """The function, if this PyTorch's operator has the same parameters."""
    function: Callable[..., Found] = globals()[name]
    theirs = [each.name for each in getattr(torch.ops.aten, name).default._schema.arguments]
    return function if theirs == list(inspect.signature(function).parameters)[1:] else None


def serve(
    function: Function,
    kernel: Callable[..., Any],
    arguments: Sequence[Any],
    options: dict[str, Any],
    may_compile: bool,
) -> tuple[Any, str]:
    keys, *given = arguments
    if (ours := _checked(function.name)) is None:
        raise Unavailable("this version of PyTorch has other conventions")
    if given[0].dtype not in _REAL:
        raise Declined("the dtype")
    # A kernel that compiles in the background takes over at a call that varies between runs.
    may_compile = may_compile or torch.are_deterministic_algorithms_enabled()
    on = device_at(given[0].get_device(), may_compile)
    found, bad = ours(on, *given, **options), None
    if not on.is_gpu:
        doubtful = found.doubt is not None and found.doubt[0](*map(numpy_view, found.doubt[1:]))
        if (bad := failed(found.batch, found.checked, doubtful)) is not None:
            _mend(functools.partial(kernel, keys, **options), given, found, bad)
    results = found.results
    return results if len(results) > 1 else results[0], SERVED if bad is None else MENDED


def _mend(kernel: Callable[..., Any], given: list[Any], found: Found, bad: Any) -> None:
    """PyTorch computes the bad matrices. If it raises, it gets them all, for the right index."""
    batch, results = found.batch, found.results
    if not batch or any(x.numel() and x.shape[: len(batch)] != batch for x in results):
        raise Declined(FAILED)

    def chosen(x: Any, core: int) -> Any:
        part = x.expand(*batch, *x.shape[x.ndim - core :])[bad]
        # Whether a matrix is contiguous can decide which factors come back.
        return part.contiguous() if x.is_contiguous() or core < 2 else part.mT.contiguous().mT

    count = sum(isinstance(x, torch.Tensor) for x in given)
    try:
        parts = kernel(*map(chosen, given[:count], found.cores), *given[count:])
    except RuntimeError:
        raise Declined(FAILED) from None
    for result, part in zip(results, parts if len(results) > 1 else [parts], strict=True):
        if result.numel():
            result[bad] = part
