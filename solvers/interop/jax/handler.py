"""The native handler of `handler.cpp`: building it, and answering its questions."""

from __future__ import annotations

import atexit
import contextvars
import ctypes
import functools
import json
import logging
import platform
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np

from dynload.library import lock
from solvers.dispatch.call import request_for
from solvers.dispatch.operation import CATALOGUE
from solvers.interop.jax.callback import Call, Place, place_on
from solvers.interop.jax.launches import launches_for
from solvers.kernels.cpu import build, library
from solvers.kernels.gpu.cache import compiled
from solvers.planning.cpu import launch_of
from solvers.planning.replay import FIRST_ADDRESS, NULL, SCRATCH
from solvers.runtime import DLPACK_CUDA, HOST, DeviceId

#: The names under which XLA knows the handler, on the CPU and on NVIDIA's GPUs.
TARGET, GPU_TARGET = "solvers_cpu", "solvers_cuda"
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
        handler = build.opened(binary, ctypes.CDLL)
        in_python = ctypes.c_void_p(int(self._ffi.cast("uintptr_t", self._in_python)))
        handler.solvers_connect(in_python, ctypes.CDLL(native.path).solvers_run)
        _AfterExitHooks(handler.solvers_disconnect)
        self._add_launch = self._ffi.cast(
            "void (*)(Recorded *, const Launch *)", _address(handler.solvers_add_launch)
        )
        jax.ffi.register_ffi_target(TARGET, jax.ffi.pycapsule(handler.solvers_cpu), "cpu")
        jax.ffi.register_ffi_target(GPU_TARGET, jax.ffi.pycapsule(handler.solvers_cuda), "CUDA")
        jax.ffi.register_ffi_target_as_batch_partitionable(TARGET)

    def _answer(self, question: Any, plan: Any, message: Any) -> None:
        try:
            call, operand_dtypes, result_dtypes = _parse(self._ffi.string(question.text))
            buffers = list(question.buffers[0 : question.count])
            if (device := _gpu_of(buffers) if question.is_on_gpu else HOST) is None:
                return
            place = functools.partial(_next_place, iter(buffers), device)
            operands = list(map(place, operand_dtypes))
            results = [place(dtype) if dtype else None for dtype in result_dtypes]
            if not plan:
                call.run(question.stream, operands, [each[0] if each else 0 for each in results])
            # With numbers among the operands, the plan depends on their values.
            elif len(operands) == len(call.operation.problem.inputs):
                fill = self._plan_launches if question.is_on_gpu else self._plan
                contextvars.Context().run(fill, plan, call, operands, results)
        except BaseException as error:  # XLA raises it again, as its own.
            found = f"{type(error).__name__}: {error}".encode(errors="backslashreplace")
            found = found[: self._constants.MESSAGE_BYTES - 1] + b"\0"
            self._ffi.memmove(message, found, len(found))

    def _plan(
        self, plan: Any, call: Call, operands: list[Place], results: list[Place | None]
    ) -> None:
        """`plan` comes zeroed, which leaves the call to Python."""
        kind, absent = call.operation.problem, self._constants.NO_BUFFER
        direct = self._ffi.cast("Direct *", plan)
        with call.context():
            launch = launch_of(request_for(call.operation, operands).plan())
        # One matrix that needs the fallback makes Python repeat the call, so it must be short.
        if launch is None or (launch.has_fallback and launch.is_long):
            return
        sources, index = list(range(len(kind.inputs))), len(kind.inputs)
        for result in results:
            sources.append(index if result and 0 not in result[1].shape else absent)
            index += result is not None
        sources += [absent] * (launch.task.address_count - len(sources))
        if launch.has_fallback:
            sources[-1] = self._constants.FALLBACK_MARKS
        direct.task, direct.count, direct.threads = launch.task[0], launch.count, launch.threads()
        direct.sources = sources
        direct.pivots = absent if kind.pivots_at is None else kind.pivots_at

    def _plan_launches(
        self, plan: Any, call: Call, operands: list[Place], results: list[Place | None]
    ) -> None:
        """The same for a GPU."""
        with call.context():
            found = launches_for(call.operation, operands, results)
        if found is None or any(len(x.words) > self._constants.MOST_WORDS for x in found[0]):
            return
        recorded, constants = self._ffi.cast("Recorded *", plan), self._constants
        for function, geometry, words, bases in found[0]:
            named = {NULL: constants.NO_BUFFER, SCRATCH: constants.SCRATCH}
            fields = (
                *geometry,
                len(words),
                words,
                [named.get(x, x - FIRST_ADDRESS) for x in bases],
            )
            self._add_launch(recorded, self._ffi.new("Launch *", (int(function), *fields)))
        recorded.scratch_bytes, recorded.launch_kernel = found[1], _launch_kernel()


def _launch_kernel() -> int:
    return _address(ctypes.CDLL("libcuda.so.1").cuLaunchKernel)


def _address(function: Any) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0


def _gpu_of(buffers: Sequence[Any]) -> DeviceId | None:
    """None if all are empty."""
    from solvers.runtime.cuda import device_of

    return next(((DLPACK_CUDA, device_of(x.address)) for x in buffers if x.address), None)


@functools.lru_cache(maxsize=1024)
def _parse(text: bytes) -> tuple[Call, list[str], list[str | None]]:
    """Undo `describe`."""
    name, options, with_info, setting, variables, operands, results = json.loads(text)
    call = Call(CATALOGUE[name](*options), with_info, setting and tuple(setting), tuple(variables))
    return call, operands, results


def _next_place(buffers: Iterator[Any], device: DeviceId, dtype: str) -> Place:
    buffer = next(buffers)
    return place_on(device, buffer.address, np.dtype(dtype), tuple(buffer.dims[0 : buffer.rank]))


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
