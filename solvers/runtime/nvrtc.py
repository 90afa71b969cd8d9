"""CUDA C++ to machine code, through NVRTC. It needs no GPU."""

from __future__ import annotations

import functools
from typing import Any

from cuda.bindings import nvrtc

from dynload import LoadError
from solvers.runtime import CompileError


def _value(result: tuple[Any, ...]) -> Any:
    status, *values = result
    if status != 0:
        raise CompileError(f"NVRTC failed with {status.name}")
    return values[0] if len(values) == 1 else values


class Nvrtc:
    """Compiles for one compute capability, given as 90 for 9.0."""

    def __init__(self, capability: int, *options: str) -> None:
        self._capability = capability
        self._extra = options

    @functools.cached_property
    def _version(self) -> str:
        try:
            return "{}.{}".format(*_value(nvrtc.nvrtcVersion()))
        except (RuntimeError, OSError) as error:
            raise LoadError(
                f"NVRTC, which compiles the GPU kernels, could not be opened: {error}\n"
                'In the checkout, run: pip install ".[cuda13]" '
                "(cuda12, if nvidia-smi shows CUDA 12)"
            ) from error

    @functools.cached_property
    def _target(self) -> str:
        """Machine code, or for a GPU newer than this NVRTC the PTX that its driver finishes."""
        known = _value(nvrtc.nvrtcGetSupportedArchs())
        if self._capability in known:
            return f"sm_{self._capability}"
        older = [capability for capability in known if capability < self._capability]
        if not older:
            raise CompileError(
                f"NVRTC {self._version} does not support compute capability "
                f"{self._capability / 10}: install this package's cuda12 extra instead."
            )
        return f"compute_{max(older)}"

    @property
    def _options(self) -> list[str]:
        return [f"-arch={self._target}", "--std=c++17", "-default-device", *self._extra]

    @property
    def identity(self) -> str:
        return f"NVRTC {self._version} {' '.join(self._options)}"

    def compile(self, source: str) -> bytes:
        return self.compile_with_log(source)[0]

    def compile_with_log(self, source: str) -> tuple[bytes, str]:
        options = [option.encode() for option in self._options]
        program = _value(nvrtc.nvrtcCreateProgram(source.encode(), b"kernel.cu", 0, [], []))
        try:
            (status,) = nvrtc.nvrtcCompileProgram(program, len(options), options)
            log = _fetch(program, nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog)
            text = log.rstrip(b"\0").decode(errors="replace")
            if status != 0:
                raise CompileError(f"{self.identity} failed with {status.name}:\n{text}")
            if self._target.startswith("sm_"):
                return _fetch(program, nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN), text
            return _fetch(program, nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX), text
        finally:
            nvrtc.nvrtcDestroyProgram(program)


def _fetch(program: object, get_size: Any, get: Any) -> bytes:
    buffer = bytearray(_value(get_size(program)))
    _value(get(program, buffer))
    return bytes(buffer)
