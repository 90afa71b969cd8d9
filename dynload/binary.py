"""The system's dynamic loader.

It is reached through ctypes, which needs no C parser and never unloads a library, so asking
whether a library is there stays cheap. Calls to the routines go through cffi.
"""

from __future__ import annotations

import ctypes
import os
import sys


class Binary:
    """A shared object, open for the life of the process. Its symbols stay out of global scope."""

    def __init__(self, file: str, found_by: str) -> None:
        self._handle = ctypes.CDLL(file, ctypes.RTLD_LOCAL)
        self.path = file if os.path.isabs(file) else _file_of_handle(self._handle) or file
        self.found_by = found_by

    def address(self, symbol: str) -> int | None:
        """Where `symbol` is, in this file or in one that it depends on."""
        try:
            return ctypes.cast(self._handle[symbol], ctypes.c_void_p).value
        except AttributeError:
            return None

    def file_of(self, symbol: str) -> str:
        """The file that defines `symbol`."""
        found = (ctypes.c_char_p * 4)()  # A Dl_info, which starts with the file's name.
        if os.name == "posix":
            ctypes.CDLL(None).dladdr(ctypes.c_void_p(self.address(symbol)), found)
        return _tidy(found[0]) if found[0] else self.path


def is_loaded(soname: str) -> bool:
    if sys.platform == "win32":
        return bool(_kernel32().GetModuleHandleW(soname))
    try:
        ctypes.CDLL(soname, os.RTLD_NOLOAD)
    except OSError:
        return False
    return True


def loaded_files() -> list[str]:
    """Every file mapped into this process, where the system tells."""
    if sys.platform == "win32":
        modules, size = (ctypes.c_void_p * 8192)(), ctypes.c_ulong()
        process, room = ctypes.c_void_p(-1), ctypes.sizeof(modules)  # -1 is this process.
        _kernel32().K32EnumProcessModules(process, modules, room, ctypes.byref(size))
        return [file for module in modules if module and (file := _file_of_module(module))]
    try:
        with open("/proc/self/maps", "rb") as maps:
            paths = dict.fromkeys(line[line.index(b"/") : -1] for line in maps if b"/" in line)
    except OSError:
        return []
    return [os.fsdecode(path) for path in paths]


def _kernel32() -> ctypes.CDLL:
    """One of our own, since the prototypes of the shared one belong to everybody."""
    kernel32 = ctypes.CDLL("kernel32")
    kernel32.GetModuleHandleW.restype = ctypes.c_void_p
    return kernel32


def _file_of_module(handle: int) -> str:
    name = ctypes.create_unicode_buffer(32768)
    _kernel32().GetModuleFileNameW(ctypes.c_void_p(handle), name, len(name))
    return name.value


def _file_of_handle(library: ctypes.CDLL) -> str | None:
    if sys.platform == "win32":
        return _file_of_module(library._handle)
    rtld_di_linkmap = 2
    link_map = ctypes.POINTER(ctypes.c_char_p)()  # Its second field is the file's name.
    dlinfo = getattr(ctypes.CDLL(None), "dlinfo", None)
    handle = ctypes.c_void_p(library._handle)
    if dlinfo is None or dlinfo(handle, rtld_di_linkmap, ctypes.byref(link_map)) != 0:
        return None
    return _tidy(link_map[1])


def _tidy(path: bytes) -> str:
    """Drop the ``..`` that a run path leaves, and keep the file's own name."""
    folder, name = os.path.split(os.fsdecode(path))
    return os.path.join(os.path.realpath(folder), name)
