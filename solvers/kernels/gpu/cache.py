"""Compiled kernels on disk. Whatever goes wrong here costs a recompile and nothing else."""

from __future__ import annotations

import contextlib
import hashlib
import logging
import os
from pathlib import Path

from solvers.runtime import Compiler

_log = logging.getLogger("solvers.kernels")
_DIGEST_BYTES = hashlib.sha256().digest_size


def directory() -> Path:
    if chosen := os.environ.get("SOLVERS_CACHE_DIR"):
        return Path(chosen)
    base = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(base, "dynload-solvers")


def path_of(compiler: Compiler, name: str, source: str) -> Path:
    key = hashlib.sha256(f"{compiler.identity}\0{source}".encode()).hexdigest()[:40]
    return directory() / f"{name}-{key}.bin"


def compiled(compiler: Compiler, name: str, source: str) -> bytes:
    """The binary of `source`, from the cache if it is there and whole."""
    path = path_of(compiler, name, source)
    binary = read(path)
    if binary is None:
        _log.info("compiling %s with %s", path.name, compiler.identity)
        binary = compiler.compile(source)
        _write(path, binary)
    return binary


def _seal(path: Path, binary: bytes) -> bytes:
    """Drivers trust a binary's own offsets, so a damaged or misplaced one must not reach them."""
    return hashlib.sha256(path.name.encode() + binary).digest()


def read(path: Path) -> bytes | None:
    """None unless it is there and whole."""
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    binary = stored[_DIGEST_BYTES:]
    if stored[:_DIGEST_BYTES] != _seal(path, binary):
        _log.info("ignoring the damaged %s", path)
        return None
    return binary


def _write(path: Path, binary: bytes) -> None:
    partial = path.with_suffix(f".{os.urandom(8).hex()}.partial")
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        partial.write_bytes(_seal(path, binary) + binary)
        partial.replace(path)
    except OSError as error:
        _log.info("cannot cache %s: %s", path, error)
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()
