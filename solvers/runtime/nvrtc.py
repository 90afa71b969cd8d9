"""CUDA C++ to machine code, through NVRTC. It needs no GPU."""

from __future__ import annotations

import functools

from dynload import LoadError
from dynload.libraries.nvrtc import STATUSES, nvrtc
from solvers.runtime import CompileError
from solvers.runtime.programs import Program

_USE_CUDA_12 = 'In the checkout, run: pip install ".[cuda12]"'


def _known_capabilities() -> list[int]:
    count = nvrtc.ffi.new("int *")
    nvrtc.checked.nvrtcGetNumSupportedArchs(count)
    capabilities = nvrtc.ffi.new("int[]", count[0])
    nvrtc.checked.nvrtcGetSupportedArchs(capabilities)
    return list(capabilities)


class Nvrtc:
    """Compiles for one compute capability, given as 90 for 9.0."""

    def __init__(self, capability: int, *options: str, driver_release: int | None = None) -> None:
        self._capability = capability
        self._extra = options
        self._driver_release = driver_release

    @functools.cached_property
    def _version(self) -> str:
        version = str(nvrtc.version)
        if self._driver_release and int(version.partition(".")[0]) > self._driver_release:
            raise LoadError(
                f"{nvrtc.path} is NVRTC {version}, whose kernels this driver for CUDA "
                f"{self._driver_release} cannot run. {_USE_CUDA_12}, or update the driver"
            )
        return version

    @functools.cached_property
    def _target(self) -> str:
        """Machine code, or for a GPU newer than this NVRTC the PTX that its driver finishes."""
        known = _known_capabilities()
        if self._capability in known:
            return f"sm_{self._capability}"
        older = [capability for capability in known if capability < self._capability]
        if not older:
            raise CompileError(
                f"{nvrtc.path} is NVRTC {self._version}, which does not support compute "
                f"capability {self._capability / 10}. {_USE_CUDA_12}"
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
        identity = self.identity
        with Program(nvrtc, source, "kernel.cu") as program:
            status, log = program.compile(self._options)
            if status != 0:
                name = STATUSES.names().get(status, status)
                raise CompileError(f"{identity} failed with {name}:\n{log}")
            return program.fetch("CUBIN" if self._target.startswith("sm_") else "PTX"), log
