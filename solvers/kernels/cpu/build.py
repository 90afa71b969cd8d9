"""Builds the native library: ``python -m solvers.kernels.cpu.build``.

setup.py and tools/run use this before anything is installed, so it needs the standard library only.
The library's name holds a digest of its sources, and one built from other sources is never loaded.
"""

from __future__ import annotations

import hashlib
import os
import platform
import sys
from collections.abc import Iterator, Sequence
from ctypes import CDLL
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
SOURCES = FOLDER / "native"
#: The non-symmetric eigensolver is built from these of the GPUs' headers.
_GPU = FOLDER.parent / "gpu"
_GPU_HEADERS = ("include/*.cuh", "nonsymmetric/*.cuh")
_PREFIX = "libsolvers-"
NOT_BUILT = "The CPU's native library was not built, so LAPACK will do its work"
NOT_ON_WINDOWS = "it needs POSIX threads, so on Windows use WSL for the fast path"

# These come after CXXFLAGS, so that it cannot switch off NaN or subnormals. The kernels fuse
# products explicitly, and they do not use the C++ run-time library.
FLAGS = (
    *("-std=c++17", "-fPIC", "-pthread", "-fvisibility=hidden", "-fno-fast-math"),
    *("-ffp-contract=off", "-fno-math-errno", "-fno-exceptions", "-fno-rtti"),
    "-fno-strict-aliasing",
)
# The tuning selects no instructions. Without it GCC copies structures in half vectors, and a load
# of the whole then waits for both stores to reach the cache. Unaligned, a function's speed moves
# by a few percent with every change to the code before it.
_AVX2 = ("-mavx2", "-mfma", "-mtune=skylake-avx512", "-falign-functions=64")
_BLOCKED = (*_AVX2, "-ffp-contract=fast", "-fopenmp-simd")
_NONSYMMETRIC = ("-ffp-contract=fast", "-O3")
_AVX512 = ("-mavx512f", "-mprefer-vector-width=512")


class BuildError(RuntimeError):
    """There is no compiler, or it failed."""


def library_name() -> str:
    digest = hashlib.sha256(repr((FLAGS, [*units(True)], platform.machine())).encode())
    own = [path for suffix in ("h", "cpp", "cuh") for path in SOURCES.rglob(f"*.{suffix}")]
    for path in sorted(own + [path for pattern in _GPU_HEADERS for path in _GPU.glob(pattern)]):
        digest.update(path.name.encode() + path.read_bytes())
    return f"{_PREFIX}{digest.hexdigest()[:12]}.so"


def _compiler() -> list[str]:
    import shlex
    import shutil

    if sys.platform == "win32":
        raise BuildError(NOT_ON_WINDOWS)
    named = shlex.split(os.environ.get("CXX", ""))
    for command in [named] if named else [["c++"], ["g++"], ["clang++"]]:
        if shutil.which(command[0]):
            return [*command, "-O2", *shlex.split(os.environ.get("CXXFLAGS", "")), *FLAGS]
    if named:
        raise BuildError(f"CXX names {named[0]}, which is missing")
    raise BuildError(
        "no C++ compiler: install g++ or clang++ (or set CXX), "
        "then run: python -m solvers.kernels.cpu.build"
    )


def _run(command: Sequence[str | Path]) -> str:
    import subprocess

    done = subprocess.run(command, input="", capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise BuildError(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return done.stdout


def units(is_x86: bool) -> Iterator[tuple[str, list[str]]]:
    """The source and the extra flags of each object file."""
    yield "threads.cpp", []
    for letter in "sdcz":
        dtype = [f"-DIS_DOUBLE={int(letter in 'dz')}", f"-DIS_COMPLEX={int(letter in 'cz')}"]
        yield "lanes/kernels.cpp", [*dtype, f"-DLOOKUP=solvers_baseline_{letter}"]
        if is_x86:
            yield "lanes/kernels.cpp", [*dtype, f"-DLOOKUP=solvers_avx2_{letter}", *_AVX2]
        yield "lapack/kernels.cpp", [*dtype, f"-DLOOKUP=solvers_lapack_{letter}"]
        real = f"-DREAL={'double' if letter in 'dz' else 'float'}"
        for name, extra in [("baseline", ()), ("avx2", _AVX2)][: 1 + is_x86]:
            lookup = f"-DLOOKUP=solvers_nonsymmetric_{name}_{letter}"
            yield "nonsymmetric/kernels.cpp", [real, dtype[1], lookup, *_NONSYMMETRIC, *extra]
        if is_x86 and letter in "sd":
            for name, extra in (("avx2", ()), ("avx512", _AVX512)):
                lookup = f"-DLOOKUP=solvers_blocked_{name}_{letter}"
                yield "blocked/kernels.cpp", [*dtype, lookup, *_BLOCKED, *extra]


def build(folder: Path = FOLDER) -> Path:
    """Builds the library in `folder` unless it is there, and removes those of other sources."""
    import tempfile
    from concurrent.futures import ThreadPoolExecutor

    library = folder / library_name()
    if not library.exists():
        compiler = _compiler()
        is_x86 = "__x86_64__" in _run([*compiler, "-dM", "-E", "-x", "c++", "-"])
        print(f"Building {library} (a minute or two, once)", file=sys.stderr, flush=True)
        folder.mkdir(parents=True, exist_ok=True)
        # A rename within one folder is atomic, so two builds can run at once.
        with tempfile.TemporaryDirectory(prefix=".build-", dir=folder) as name:
            folders = f"-I{SOURCES / 'nonsymmetric'}", f"-I{_GPU}"
            commands = [
                [*compiler, *flags, *folders, "-c", str(SOURCES / source), "-o", f"{name}/{i}.o"]
                for i, (source, flags) in enumerate(units(is_x86))
            ]
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                list(pool.map(_run, commands))
            objects, linked = [command[-1] for command in commands], Path(name, library.name)
            _run([*compiler, "-shared", *objects, "-o", linked])
            linked.replace(library)
    for other in set(folder.glob(f"{_PREFIX}*.so")) - {library}:
        other.unlink(missing_ok=True)
    return library


def shared_library(source: Path, folders: Sequence[str | Path], *flags: str) -> bytes:
    """A library of one more file, whose headers lie in `folders`."""
    import shutil
    import tempfile

    # A child that was forked meanwhile would remove a `TemporaryDirectory` as it exits.
    linked = Path(tempfile.mkdtemp(), "library.so")
    try:
        includes = (f"-I{each}" for each in folders)
        _run([*_compiler(), *includes, "-shared", source, *flags, "-o", linked])
        return linked.read_bytes()
    finally:
        shutil.rmtree(linked.parent)


def opened(binary: bytes, kind: type[CDLL]) -> CDLL:
    """Load what `shared_library` gave. ctypes never unloads it."""
    import tempfile

    with tempfile.NamedTemporaryFile(suffix=".so") as file:
        Path(file.name).write_bytes(binary)
        return kind(file.name)


if __name__ == "__main__":
    try:
        print(build())
    except (BuildError, OSError) as error:
        sys.exit(f"{NOT_BUILT}: {error}")
