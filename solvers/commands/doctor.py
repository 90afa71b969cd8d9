"""Show each library and device, and check a result on each."""

from __future__ import annotations

import os
import platform
import tempfile
import textwrap
from collections.abc import Callable
from typing import Any

import numpy as np

import dynload
import solvers
from solvers import backends
from solvers.kernels.cpu import library as native
from solvers.kernels.gpu import cache

_TOLERANCE = 1e-12


def _show(name: str, text: str) -> None:
    first, _, rest = text.partition("\n")
    print(f"  {name:<10} {first}", flush=True)
    if rest:
        print(textwrap.indent(rest, " " * 13))


def _library(library: dynload.Library) -> str:
    try:
        return f"{library.version} at {library.path} (found by: {library.found_by})"
    except (dynload.LoadError, dynload.StatusError) as error:
        return str(error)


def _cache() -> str:
    folder = cache.directory()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        return f"{error}\nEach process will compile anew: set SOLVERS_CACHE_DIR to another folder."
    return str(folder)


def _worst_error() -> float:
    """Over the four operations, in the current context. NaN if any result has one."""
    rng = np.random.default_rng(0)
    a, b = rng.standard_normal((5, 3, 3)), rng.standard_normal((5, 3, 1))
    a = a @ a.mT + np.eye(3)
    (q, r), (w, v) = solvers.qr(a), solvers.eigh(a)
    errors = [
        q @ r - a,
        v * w[:, None] @ v.mT - a,
        a @ solvers.solve(a, b) - b,
        a @ solvers.lstsq(a, b).solution - b,
    ]
    return float(np.max([np.abs(error).max() for error in errors]))


def _check(device: str, kernels: bool) -> bool:
    try:
        with solvers.Context(device, kernels=kernels):
            error = _worst_error()
        passed = error < _TOLERANCE
        verdict = f"{'ok' if passed else 'WRONG'}, largest error {error:.1e}"
    except Exception as error:  # Whatever it is, the report goes on.
        passed, verdict = False, f"FAILED: {error}"
    _show("", f"qr, eigh, solve and lstsq with kernels={kernels}: {verdict}")
    return passed


def _or_error(describe: Callable[..., str], *arguments: Any) -> str:
    try:
        return describe(*arguments)
    except Exception as error:  # As above.
        return f"FAILED: {error}"


def _hardware(device: str) -> str:
    return backends.engine_for(backends.device_named(device)).runtime.describe()


def run() -> int:
    """The exit status is 1 if a device that is there fails. A missing GPU is no failure."""
    print(f"Python {platform.python_version()}, NumPy {np.__version__}")
    for name, value in sorted(os.environ.items()):
        if name.startswith(("SOLVERS_", "DYNLOAD_")):
            print(f"{name}={value}")

    print("\nLibraries")
    for name in dynload.__all__:
        if isinstance(library := getattr(dynload, name), dynload.Library):
            _show(name, _library(library))

    print("\nKernels")
    _show("cpu", _or_error(native.describe))
    _show("gpu cache", _cache())

    print("\nDevices")
    passed = []
    for device in solvers.devices():
        _show(device, _or_error(_hardware, device))
        passed += [_check(device, kernels) for kernels in (True, False)]
    for kind in backends.GPU_KINDS:
        count, reason = backends.survey(kind)
        if count == 0:
            _show(kind, f"none: {reason}")
    return 0 if all(passed) else 1
