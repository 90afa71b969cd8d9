"""The native library, opened on first use."""

from __future__ import annotations

import functools
import sys
import warnings
from typing import Any, cast

from dynload.library import lock
from solvers.kernels.cpu import build
from solvers.layout import LETTERS, DType

#: The bytes in a vector of each instruction set, from worst to best.
VECTOR_BYTES = {"baseline": 16, "avx2": 32}
#: The builds of native/blocked, from worst to best.
BLOCKED_FAMILIES = ("blocked_avx2", "blocked_avx512")
_FIX = "with a C++17 compiler, run: python -m solvers.kernels.cpu.build"


class Native:
    def __init__(self, path: str) -> None:
        from cffi import FFI

        self.path = path
        self.ffi = cast("Any", FFI())
        self.exports = self.ffi.dlopen(path)
        families = (*VECTOR_BYTES, "lapack", *BLOCKED_FAMILIES)
        families += tuple(f"nonsymmetric_{each}" for each in VECTOR_BYTES)
        lookups = [f"solvers_{family}_{letter}" for family in families for letter in "sdcz"]
        self.ffi.cdef(
            (build.SOURCES / "interface.h").read_text(encoding="utf-8")
            + f"typedef Kernel Lookup(const char *); Lookup {', '.join(lookups)};"
        )
        self._task = self.ffi.typeof("Task *")
        level = self.exports.solvers_vector_level()
        #: This processor can run these.
        self.instruction_sets = list(VECTOR_BYTES)[: 1 + level]
        self.blocked_families = BLOCKED_FAMILIES[:level]

    def new_task(self, family: str, name: str, dtype: DType) -> Any:
        """`family` is one of those that build.py names, such as "avx2" for the lanes."""
        task = self.ffi.new(self._task)
        task.kernel = getattr(self.exports, f"solvers_{family}_{LETTERS[dtype]}")(name.encode())
        assert task.kernel, f"{family} has no kernel for {name}"
        return task


@functools.cache
def _open() -> Native | str:
    """The library, or why there is none."""
    try:
        path = build.FOLDER / build.library_name()
        return Native(str(path)) if path.exists() else "not built from these sources"
    except OSError as error:
        return str(error)


def load() -> Native | None:
    with lock:  # cffi's parser is not safe against other threads or a fork.
        native = _open()
    return native if isinstance(native, Native) else None


def describe() -> str:
    """The library's state in one line, with the remedy if it cannot be used."""
    if native := load():
        return f"{native.path} ({native.instruction_sets[-1]})"
    fix = build.NOT_ON_WINDOWS if sys.platform == "win32" else _FIX
    return f"missing, so small matrices are slow ({_open()}); {fix}"


_has_warned = False


def warn_once_that_it_is_missing() -> None:
    global _has_warned
    with lock:
        is_due, _has_warned = not _has_warned, True
    if is_due:
        warnings.warn(f"The CPU's native library is {describe()}", RuntimeWarning, stacklevel=2)
