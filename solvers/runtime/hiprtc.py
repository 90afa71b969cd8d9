"""HIP C++ to machine code, through hipRTC. It needs no GPU."""

from __future__ import annotations

import functools
import os

from dynload import Library, LoadError, enforce, hip, hiprtc
from dynload.system import names
from solvers.runtime import CompileError
from solvers.runtime.programs import Program

#: The LLVM behind hipRTC, which loads it: the search then finds that very copy.
_comgr = Library(
    "amd_comgr",
    names("libamd_comgr.so", windows="amd_comgr*.dll"),
    """
    int amd_comgr_get_isa_count(size_t *count);
    int amd_comgr_get_isa_name(size_t index, const char **name);
    """,
)


def _known_processors() -> list[str]:
    with Program(hiprtc, "\n", "kernel.hip"):  # The first one makes hipRTC load its compiler.
        count, name = _comgr.ffi.new("size_t *"), _comgr.ffi.new("const char **")
        _comgr.amd_comgr_get_isa_count(count)
        found = (i for i in range(count[0]) if _comgr.amd_comgr_get_isa_name(i, name) == 0)
        return [_comgr.ffi.string(name[0]).decode().partition("--")[2] for _ in found]


class Hiprtc:
    """Compiles for one architecture, named as HIP names it: "gfx90a:sramecc+:xnack-"."""

    def __init__(self, architecture: str, *options: str) -> None:
        # Code built without a word on the features runs with any setting of them.
        self._processor = architecture.partition(":")[0]
        self._options = [f"--offload-arch={self._processor}", "-std=c++17", "-O3", *options]

    @functools.cached_property
    def identity(self) -> str:
        # hipRTC does not reject a processor that it does not know: it crashes the process.
        if self._processor not in _known_processors():
            raise LoadError(
                f"{hiprtc.path} cannot compile for {self._processor}: "
                "install a ROCm that supports this GPU, and set ROCM_PATH to it"
            )
        # hipRTC's version is in its file's name or nowhere, so more is needed to tell an upgrade.
        # It also compiles where the runtime does not load.
        runtime = hip.version if hip.available() else None
        release = f"{hiprtc.version} of {os.path.getsize(hiprtc.path)} bytes, HIP {runtime}"
        return f"hipRTC {release} {' '.join(self._options)}"

    def compile(self, source: str) -> bytes:
        return self.compile_with_log(source)[0]

    def compile_with_log(self, source: str) -> tuple[bytes, str]:
        identity = self.identity
        with Program(hiprtc, source, "kernel.hip") as program:
            status, log = program.compile(self._options)
            if status in (hiprtc.HIPRTC_ERROR_COMPILATION, hiprtc.HIPRTC_ERROR_LINKING):
                raise CompileError(f"{identity} failed:\n{log}")
            enforce.hiprtc(status, "hiprtcCompileProgram")
            return program.fetch("Code"), log
