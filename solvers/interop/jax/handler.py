"""The native handler of `handler.cpp`: building it, and answering its questions."""

from __future__ import annotations

import atexit
import contextvars
import ctypes
import functools
import json
import logging
import platform
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np

from dynload.library import lock
from solvers.dispatch.call import request_for
from solvers.dispatch.operation import CATALOGUE
from solvers.interop.jax.callback import Call, Place, place_on_host
from solvers.kernels.cpu import build, library
from solvers.kernels.gpu.cache import compiled
from solvers.planning.cpu import launch_of

#: The name under which XLA knows the handler.
TARGET = "solvers_cpu"
_FOLDER = Path(__file__).parent


def describe(call: Call, operands: Sequence[Any]) -> str:
    """The handler's one attribute. It holds no address, as JAX may cache a program on disk."""
    dtypes = [x.dtype.name for x in operands], [x and x[1].name for x in call.results(operands)]
    return json.dumps([call.operation.name, *call, *dtypes], separators=(",", ":"))


class _Compiler:
    identity = f"C++ for {platform.machine()} {platform.libc_ver()}"

    def compile(self, source: str) -> bytes:
        """`source` is the text of all its files, and serves only as the cache's key."""
        return build.shared_library(_FOLDER / "handler.cpp", [build.SOURCES, jax.ffi.include_dir()])


class _AfterExitHooks:
    """atexit drops its hooks' arguments when all have run, so any of them may still use JAX."""

    def __init__(self, function: Callable[[], object]) -> None:
        self._function = function
        atexit.register(id, self)

    def __del__(self) -> None:
        self._function()


class _Handler:
    def __init__(self, native: library.Native) -> None:
        from cffi import FFI

        self._ffi: Any = FFI()
        self._ffi.include(native.ffi)
        self._ffi.cdef((_FOLDER / "handler.h").read_text(encoding="utf-8"))
        self._constants: Any = self._ffi.dlopen(None)
        self._in_python = self._ffi.callback("InPython", self._answer)

    def register(self, binary: bytes, native: library.Native) -> None:
        """ctypes never unloads a library, so XLA's threads may use both while Python exits."""
        with tempfile.NamedTemporaryFile(suffix=".so") as file:
            Path(file.name).write_bytes(binary)
            handler = ctypes.CDLL(file.name)
        in_python = ctypes.c_void_p(int(self._ffi.cast("uintptr_t", self._in_python)))
        handler.solvers_connect(in_python, ctypes.CDLL(native.path).solvers_run)
        _AfterExitHooks(handler.solvers_disconnect)
        jax.ffi.register_ffi_target(TARGET, jax.ffi.pycapsule(handler.solvers_handler), "cpu")
        jax.ffi.register_ffi_target_as_batch_partitionable(TARGET)

    def _answer(self, text: Any, buffers: Any, count: int, direct: Any, message: Any) -> None:
        try:
            call, operand_dtypes, result_dtypes = _parse(self._ffi.string(text))
            remaining = iter(buffers[0:count])
            operands = [_place(next(remaining), dtype) for dtype in operand_dtypes]
            results = [_place(next(remaining), dtype) if dtype else None for dtype in result_dtypes]
            if direct:
                contextvars.Context().run(self._plan, direct, call, operands, results)
            else:
                call.run(0, operands, [each[0] if each else 0 for each in results])
        except BaseException as error:  # XLA raises it again, as its own.
            found = f"{type(error).__name__}: {error}".encode(errors="backslashreplace")
            found = found[: self._constants.MESSAGE_BYTES - 1] + b"\0"
            self._ffi.memmove(message, found, len(found))

    def _plan(
        self, direct: Any, call: Call, operands: list[Place], results: list[Place | None]
    ) -> None:
        """`direct` comes zeroed, which leaves the call to Python."""
        names, absent = call.operation.problem.inputs, self._constants.NO_BUFFER
        if len(operands) > len(names):  # Its plan depends on the numbers' values.
            return
        with call.context():
            launch = launch_of(request_for(call.operation, operands).plan())
        # One matrix that needs the fallback makes Python repeat the call, so it must be short.
        if launch is None or (launch.has_fallback and launch.is_long):
            return
        sources, index = list(range(len(names))), len(names)
        for result in results:
            sources.append(index if result and 0 not in result[1].shape else absent)
            index += result is not None
        sources += [absent] * (launch.task.address_count - len(sources))
        if launch.has_fallback:
            sources[-1] = self._constants.FALLBACK_MARKS
        direct.task, direct.count, direct.threads = launch.task[0], launch.count, launch.threads()
        direct.sources = sources
        direct.pivots = names.index("pivots") if "pivots" in names else absent


@functools.lru_cache(maxsize=1024)
def _parse(text: bytes) -> tuple[Call, list[str], list[str | None]]:
    """Undo `describe`."""
    name, options, with_info, setting, variables, operands, results = json.loads(text)
    call = Call(CATALOGUE[name](*options), with_info, setting and tuple(setting), tuple(variables))
    return call, operands, results


def _place(buffer: Any, dtype: str) -> Place:
    return place_on_host(buffer.address, np.dtype(dtype), tuple(buffer.dims[0 : buffer.rank]))


@functools.cache
def _registered() -> _Handler | None:
    native = library.load()
    if native is None:
        return None
    files = [_FOLDER / "handler.cpp", _FOLDER / "handler.h", build.SOURCES / "interface.h"]
    files.append(Path(jax.ffi.include_dir(), "xla/ffi/api/c_api.h"))
    try:
        source = "".join(file.read_text(encoding="utf-8") for file in files)
        handler = _Handler(native)
        handler.register(compiled(_Compiler(), "xla_handler", source), native)
    except (build.BuildError, OSError, MemoryError) as error:  # The last is cffi's, for SELinux.
        logging.getLogger("solvers").info("JAX will call back into Python: %s", error)
        return None
    return handler


def is_available() -> bool:
    """The first call in a process registers the handler, and the first on a machine builds it."""
    with lock:
        return _registered() is not None
