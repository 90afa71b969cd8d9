"""The Hermitian eigenproblem."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

from solvers import problems
from solvers.layout import DType, Shape, real_dtype
from solvers.linalg.call import REPORT, call, on_failure
from solvers.linalg.operation import (
    INFO,
    MATRIX,
    TRANSPOSED,
    VECTOR,
    Result,
    Signature,
    square_size,
)
from solvers.options import choice


class EighResult(NamedTuple):
    eigenvalues: Any
    eigenvectors: Any


def _is_lower(uplo: object) -> bool:
    return choice("UPLO", uplo, ("L", "U", "l", "u")) in "Ll"


def eigh_signature(dtype: DType, a: Shape, lower: bool, vectors: bool = True) -> Signature:
    n = square_size(a)
    w, v = Result(VECTOR, (n,), real_dtype(dtype)), Result(MATRIX, (n, n), dtype)
    problem = functools.partial(problems.Evd, conjugate=not lower and dtype.kind == "c")
    return Signature([MATRIX if lower else TRANSPOSED], [w, v if vectors else None, INFO], problem)


def eigvalsh_signature(dtype: DType, a: Shape, lower: bool) -> Signature:
    return eigh_signature(dtype, a, lower, vectors=False)


def eigh(a: Any, UPLO: str = "L", *, check: bool = True, return_info: bool = False) -> Any:
    """The eigenvalues and eigenvectors of real symmetric or complex Hermitian matrices.

    Parameters
    ----------
    a : array, shape (..., n, n)
    UPLO : {"L", "U"}
        The triangle that is read. The other has no effect, nor has the diagonal's imaginary part.
    check : bool
        Wait for the device, and raise `LinAlgError` if a matrix is not finite or does not converge.
        Otherwise such a matrix's results are NaN.
    return_info : bool
        Do not check, and return ``(result, info)`` with an int32 code for each matrix: 0 for
        success, -1 for NaN or Inf, -2 for no convergence.

    Returns
    -------
    eigenvalues : real array, shape (..., n)
        Ascending.
    eigenvectors : array, shape (..., n, n)
        Orthonormal columns, free in phase and within a repeated eigenvalue.

    Examples
    --------
    >>> import solvers
    >>> w, v = solvers.eigh([[2.0, 1.0], [1.0, 2.0]])
    >>> w, abs(v[0]).round(3)
    (array([1., 3.]), array([0.707, 0.707]))
    """
    policy = on_failure(check, return_info)
    w, v, info = call(eigh_signature, (a,), (_is_lower(UPLO),), policy)
    return (EighResult(w, v), info) if policy == REPORT else EighResult(w, v)


def eigvalsh(a: Any, UPLO: str = "L", *, check: bool = True, return_info: bool = False) -> Any:
    """The eigenvalues alone, ascending. The parameters are those of `eigh`.

    Examples
    --------
    >>> import solvers
    >>> solvers.eigvalsh([[2.0, 1.0], [1.0, 2.0]])
    array([1., 3.])
    """
    policy = on_failure(check, return_info)
    w, _, info = call(eigvalsh_signature, (a,), (_is_lower(UPLO),), policy)
    return (w, info) if policy == REPORT else w
