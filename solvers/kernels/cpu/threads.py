"""How many threads a call may use."""

from __future__ import annotations

import ctypes
import functools
import os
from collections.abc import Callable

from dynload.libraries.lapack import symbol_address
from solvers.kernels.cpu import quota

#: OpenBLAS has buffers for a fixed number of callers at once, in common builds 50 or more.
_MOST_LAPACK_CALLERS = 32

_quota = functools.cache(quota.cores)


def allowed() -> int:
    """The cores that this thread may run on, up to any quota and to SOLVERS_NUM_THREADS."""
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    cores = min(cores, _quota() or cores)
    text = os.environ.get("SOLVERS_NUM_THREADS", "").strip()
    if not text:
        return cores
    if not (text.isascii() and text.isdigit() and int(text) > 0):
        raise ValueError(f"SOLVERS_NUM_THREADS must be a positive integer, not {text!r}")
    return min(cores, int(text))


@functools.cache
def _query(*names: str) -> Callable[[], int]:
    """A function of the BLAS that has no arguments. If it is missing, the answer is 1."""
    symbols = [f"{a}{name}{z}" for name in names for a in ("", "scipy_") for z in ("", "64_")]
    address = next(filter(None, map(symbol_address, symbols)), None)
    return ctypes.CFUNCTYPE(ctypes.c_int)(address) if address else lambda: 1


def blas_threads() -> int:
    """The BLAS's present setting. It belongs to the user's whole process, so we only read it."""
    getters = ("openblas_get_num_threads", "MKL_Get_Max_Threads", "flexiblas_get_num_threads")
    return max(_query(*getters, "bli_thread_get_num_threads")(), 1)


def allowed_in_lapack() -> int:
    """How many callers fill the cores, when each has the BLAS's own threads."""
    callers = min(max(allowed() // blas_threads(), 1), _MOST_LAPACK_CALLERS)
    # An OpenBLAS built without threads may also have been built without locks.
    return callers if _query("openblas_get_parallel")() else 1
