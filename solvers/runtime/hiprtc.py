"""HIP C++ to machine code, through hipRTC. It needs no GPU."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Iterator
from typing import Any

from dynload import Library, LoadError, enforce, hip, hiprtc
from solvers.runtime import CompileError

#: The LLVM behind hipRTC, which loads it: the search then finds that very copy.
_comgr = Library(
    "amd_comgr",
    ["libamd_comgr.so"],
    """
    int amd_comgr_get_isa_count(size_t *count);
    int amd_comgr_get_isa_name(size_t index, const char **name);
    """,
)


@contextlib.contextmanager
def _program(source: str) -> Iterator[Any]:
    program, null = hiprtc.ffi.new("hiprtcProgram *"), hiprtc.ffi.NULL
    hiprtc.checked.hiprtcCreateProgram(program, source.encode(), b"kernel.hip", 0, null, null)
    try:
        yield program[0]
    finally:
        hiprtc.hiprtcDestroyProgram(program)


def _fetch(program: object, what: str) -> bytes:
    size = hiprtc.ffi.new("size_t *")
    getattr(hiprtc.checked, f"hiprtcGet{what}Size")(program, size)
    buffer = hiprtc.ffi.new("char[]", size[0] + 1)
    getattr(hiprtc.checked, f"hiprtcGet{what}")(program, buffer)
    return bytes(hiprtc.ffi.buffer(buffer, size[0]))


def _known_processors() -> list[str]:
    with _program("\n"):  # The first program makes hipRTC load its compiler.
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
        release = f"{hiprtc.version} of {os.path.getsize(hiprtc.path)} bytes, HIP {hip.version}"
        return f"hipRTC {release} {' '.join(self._options)}"

    def compile(self, source: str) -> bytes:
        return self.compile_with_log(source)[0]

    def compile_with_log(self, source: str) -> tuple[bytes, str]:
        identity = self.identity
        options = [hiprtc.ffi.new("char[]", option.encode()) for option in self._options]
        with _program(source) as program:
            status = hiprtc.hiprtcCompileProgram(program, len(options), options)
            log = _fetch(program, "ProgramLog").rstrip(b"\0").decode(errors="replace")
            if status in (hiprtc.HIPRTC_ERROR_COMPILATION, hiprtc.HIPRTC_ERROR_LINKING):
                raise CompileError(f"{identity} failed:\n{log}")
            enforce.hiprtc(status, "hiprtcCompileProgram")
            return _fetch(program, "Code"), log
