"""A program of NVRTC or of hipRTC, whose interfaces differ in their prefix."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from dynload import Library


class Program:
    """A context manager, which destroys the program at its end."""

    def __init__(self, library: Library, source: str, file: str) -> None:
        self._library, self._handle = library, library.ffi.new(f"{library.name}Program *")
        null = library.ffi.NULL
        self._checked("CreateProgram")(self._handle, source.encode(), file.encode(), 0, null, null)

    def __enter__(self) -> Program:
        return self

    def __exit__(self, *_: object) -> None:
        getattr(self._library, f"{self._library.name}DestroyProgram")(self._handle)

    def _checked(self, routine: str) -> Any:
        return getattr(self._library.checked, self._library.name + routine)

    def compile(self, options: Sequence[str]) -> tuple[int, str]:
        """The status and the log."""
        library = self._library
        texts = [library.ffi.new("char[]", option.encode()) for option in options]
        status = getattr(library, f"{library.name}CompileProgram")(
            self._handle[0], len(texts), texts
        )
        return status, self.fetch("ProgramLog").rstrip(b"\0").decode(errors="replace")

    def fetch(self, what: str) -> bytes:
        ffi = self._library.ffi
        size = ffi.new("size_t *")
        self._checked(f"Get{what}Size")(self._handle[0], size)
        buffer = ffi.new("char[]", size[0] + 1)
        self._checked(f"Get{what}")(self._handle[0], buffer)
        return bytes(ffi.buffer(buffer, size[0]))
