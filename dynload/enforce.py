"""Raise `dynload.StatusError` for a status that means failure, and return None otherwise.

Each function takes the status and, optionally, the name of the routine that returned it. None of
them opens a library.
"""

from __future__ import annotations

from dynload.info import check_info as _check_info
from dynload.lazy import module_of as _module_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

__all__ = ["cublas", "cuda", "cusolver", "hip", "hiprtc", "info", "rocblas"]


def cuda(status: int, function: str | None = None) -> None:
    """Check a ``CUresult`` of the CUDA driver API, as an int or as cuda-python's enum.

    Examples
    --------
    >>> cuda(600, "cuStreamQuery")
    Traceback (most recent call last):
    dynload.StatusError: cuStreamQuery failed with CUDA_ERROR_NOT_READY (600)
    """
    if status != 0:
        _module_of("cuda").STATUSES.check(status, function)


def cublas(status: int, function: str | None = None) -> None:
    """Check a ``cublasStatus_t``.

    Examples
    --------
    >>> cublas(11)
    Traceback (most recent call last):
    dynload.StatusError: a cublas call failed with CUBLAS_STATUS_MAPPING_ERROR (11)
    """
    if status != 0:
        _module_of("cublas").STATUSES.check(status, function)


def cusolver(status: int, function: str | None = None) -> None:
    """Check a ``cusolverStatus_t``.

    Examples
    --------
    >>> cusolver(10)
    Traceback (most recent call last):
    dynload.StatusError: a cusolver call failed with CUSOLVER_STATUS_ZERO_PIVOT (10)
    """
    if status != 0:
        _module_of("cusolver").STATUSES.check(status, function)


def hip(status: int, function: str | None = None) -> None:
    """Check a ``hipError_t``.

    Examples
    --------
    >>> hip(600)
    Traceback (most recent call last):
    dynload.StatusError: a hip call failed with hipErrorNotReady (600)
    """
    if status != 0:
        _module_of("hip").STATUSES.check(status, function)


def hiprtc(status: int, function: str | None = None) -> None:
    """Check a ``hiprtcResult``.

    Examples
    --------
    >>> hiprtc(5)
    Traceback (most recent call last):
    dynload.StatusError: a hiprtc call failed with HIPRTC_ERROR_INVALID_OPTION (5)
    """
    if status != 0:
        _module_of("hiprtc").STATUSES.check(status, function)


def rocblas(status: int, function: str | None = None) -> None:
    """Check a ``rocblas_status``, which rocSOLVER returns too.

    Examples
    --------
    >>> rocblas(13)
    Traceback (most recent call last):
    dynload.StatusError: a rocblas call failed with rocblas_status_check_numerics_fail (13)
    """
    if status != 0:
        _module_of("rocblas").STATUSES.check(status, function)


def info(codes: Any, routine: str) -> None:
    """Check a batch of LAPACK-style ``info`` values, naming the first that is not zero.

    Parameters
    ----------
    codes : int, sequence of int, cffi array or NumPy array
        On the host. The index in the message counts in C order.
    routine : str
        The routine that wrote them, by any library's name for it. It decides what a positive
        value means.

    Examples
    --------
    >>> info([0, 2, 0], "dgetrf")
    Traceback (most recent call last):
    dynload.StatusError: dgetrf failed with SINGULAR (2): at batch index 1, pivot 2 is exactly zero
    """
    _check_info(codes, routine)
