"""Building and using `gate.cpp`, which passes PyTorch's calls on without entering Python."""

from __future__ import annotations

import contextlib
import ctypes
import datetime
import functools
import logging
import multiprocessing
import platform
import threading
from collections.abc import Sequence
from pathlib import Path

import torch

from solvers.acceleration.limits import Shapes
from solvers.kernels.cpu.build import BuildError, opened, shared_library
from solvers.kernels.gpu import cache

#: It takes some ten seconds to build. By so many like calls, Python has cost a third of a second.
WORTH_BUILDING = 10_000
_SOURCE, _TORCH = Path(__file__).with_suffix(".cpp"), Path(torch.__file__).parent
_NAME = "torch_gate"


class _Compiler:
    identity = f"C++ for {platform.machine()} {platform.libc_ver()} and PyTorch {torch.__version__}"
    identity += f" {torch.version.git_version} {torch.compiled_with_cxx11_abi()}"

    def compile(self, source: str) -> bytes:
        abi = f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}"
        flags = "-std=c++20", "-fexceptions", "-frtti", "-DNDEBUG", abi
        libraries = f"-L{_TORCH / 'lib'}", "-lc10", "-ltorch_cpu"
        return shared_library(_SOURCE, [_TORCH / "include"], *flags, *libraries)


def build() -> None:
    """Into the cache, for the next time that PyTorch is hooked."""
    try:
        cache.compiled(_Compiler(), _NAME, _SOURCE.read_text(encoding="utf-8"))
    except (BuildError, OSError) as error:
        logging.getLogger("solvers").info("PyTorch's calls will all enter Python: %s", error)


def start_building() -> None:
    """At most once a day for a cache, as a build may fail, and the program's exit waits for it."""
    if multiprocessing.parent_process():  # A pool's workers are killed without a wait.
        return
    # Another process may have begun, the cache may be read-only, or Python may be exiting.
    with contextlib.suppress(OSError, RuntimeError):
        cache.directory().mkdir(mode=0o700, parents=True, exist_ok=True)
        _path().with_suffix(f".{datetime.date.today()}").touch(exist_ok=False)
        threading.Thread(target=build, name="solvers.compiling", daemon=False).start()


def _path() -> Path:
    return cache.path_of(_Compiler(), _NAME, _SOURCE.read_text(encoding="utf-8"))


def load() -> Gate | None:
    """None unless it has been built."""
    binary = cache.read(_path())
    with contextlib.suppress(OSError):
        return Gate(_opened(binary)) if binary else None
    return None


@functools.cache
def _opened(binary: bytes) -> ctypes.CDLL:
    library = opened(binary, ctypes.PyDLL)
    library.solvers_add.restype = ctypes.c_void_p
    return library


def _words(*values: int) -> tuple[object, int]:
    return (ctypes.c_int64 * len(values))(*values), len(values)


class Gate:
    def __init__(self, library: ctypes.CDLL) -> None:
        self._library = library
        self._numbers: dict[str, int] = {}
        self._added: list[int] = []
        #: For each kind of call that it passes on, its own count and the router's.
        self._counts: list[tuple[ctypes.c_int64, list[int]]] = []

    def add(self, name: str, places: Sequence[int]) -> None:
        """Stand before an operator. The tensors at those places among its arguments decide."""
        number = self._numbers[name] = len(self._numbers)
        if not (added := self._library.solvers_add(name.encode(), number, *_words(*places))):
            raise RuntimeError(f"PyTorch refuses our kernel for {name}")
        self._added.append(added)

    def pass_on(self, name: str, keys: int, shapes: Shapes, count: list[int]) -> None:
        sizes = (x for shape in shapes for x in (len(shape), *shape))
        call, own = _words(self._numbers[name], keys, *sizes), ctypes.c_int64()
        self._library.solvers_pass_on(*call, ctypes.byref(own))
        # In this order, another thread's `forget` cannot free a count that is still in use.
        self._counts.append((own, count))

    def forget(self) -> None:
        counts, self._counts = self._counts, []
        self._library.solvers_forget()
        for own, count in counts:
            count[0] += own.value

    def remove(self) -> None:
        while self._added:
            self._library.solvers_remove(ctypes.c_void_p(self._added.pop()))
        self.forget()
