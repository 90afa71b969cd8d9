"""Show each library and device, and check a result on each."""

from __future__ import annotations

import os
import platform
import re
import tempfile
import textwrap
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

import dynload
import solvers
from solvers import backends
from solvers.kernels.cpu import library as native
from solvers.kernels.cpu import threads
from solvers.kernels.gpu import cache

_TOLERANCE = 1e-12
_VARIABLES = ("SOLVERS_CACHE_DIR", "SOLVERS_DEVICE", "SOLVERS_NUM_THREADS")


def _show(name: str, text: str) -> None:
    first, _, rest = text.partition("\n")
    print(f"  {name:<10} {first}", flush=True)
    if rest:
        print(textwrap.indent(rest, " " * 13))


def _brief(report: str) -> str:
    """A failed search, less the places that held no file. Most machines lack most libraries.

    A device that needs the library gives the whole report when it is checked.
    """
    first, searched, rest = report.partition(" Tried:\n")
    if not searched:
        return report
    *places, fix = rest.splitlines()
    return "\n".join([first, *(x for x in places if re.search(r": (/|\w:\\)|DYNLOAD_", x)), fix])


def _variables() -> bool:
    """Show those that are set. False if host arrays cannot be computed because of one."""
    for name, value in sorted(os.environ.items()):
        if name.startswith("SOLVERS_") and name not in _VARIABLES:
            print(f"{name}={value} has no effect; these do: {', '.join(_VARIABLES)}")
        elif name.startswith(("SOLVERS_", "DYNLOAD_")):
            print(f"{name}={value}")
    readers: dict[str, Callable[[str], object]] = {
        "SOLVERS_DEVICE": solvers.Context,
        "SOLVERS_NUM_THREADS": lambda _: threads.allowed(),  # A small call never reads it.
    }
    passed = True
    for name, read in readers.items():
        try:
            if setting := os.environ.get(name):
                read(setting)
        except Exception as error:  # Whatever it is, the report goes on.
            _show("FAILED", f"{error}\nCorrect {name}, or unset it.")
            passed = False
    return passed


def _library(library: dynload.Library) -> str:
    try:
        return f"{library.version} at {library.path} (found by: {library.found_by})"
    except (dynload.LoadError, dynload.StatusError) as error:
        return _brief(str(error))


def _cache() -> str:
    folder = cache.directory()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        return f"{error}\nEach process will compile anew: set SOLVERS_CACHE_DIR to another folder."
    return str(folder)


def _worst_error() -> float:
    """Over the main operations, in the current context. NaN if any result has one."""
    rng = np.random.default_rng(0)
    a, b = rng.standard_normal((5, 3, 3)), rng.standard_normal((5, 3, 1))
    a = a @ a.mT + np.eye(3)
    (q, r), (w, v), c = solvers.qr(a), solvers.eigh(a), solvers.cholesky(a)
    errors = [
        q @ r - a,
        v * w[:, None] @ v.mT - a,
        a @ solvers.solve(a, b) - b,
        a @ solvers.lstsq(a, b).solution - b,
        c @ c.mT - a,
        a @ solvers.cho_solve(c, b) - b,
        a @ solvers.inv(a) - np.eye(3),
        solvers.slogdet(a).logabsdet - np.log(w).sum(-1),
        solvers.svdvals(a) - w[..., ::-1],
    ]
    return float(np.max([np.abs(error).max() for error in errors]))


def _check(device: str, kernels: bool) -> bool:
    try:
        with solvers.Context(device, kernels=kernels), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The CPU's native library")  # The report says so.
            error = _worst_error()
        passed = error < _TOLERANCE
        verdict = f"{'ok' if passed else 'WRONG'}, largest error {error:.1e}"
        if not passed:
            verdict += "\nUse a device and setting that are ok, and report this output as a bug."
    except Exception as error:  # As above.
        passed, verdict = False, f"FAILED: {error}"
    _show("", f"each factorisation with kernels={kernels}: {verdict}")
    return passed


def _or_error(describe: Callable[..., str], *arguments: Any) -> str:
    try:
        return describe(*arguments)
    except Exception as error:  # As above.
        return f"FAILED: {error}"


def _hardware(device: str) -> str:
    return backends.engine_for(backends.device_named(device)).runtime.describe()


def run() -> int:
    """The exit status is 1 if a device that is there fails, or a variable is wrong."""
    print(f"Python {platform.python_version()}, NumPy {np.__version__}")
    print(f"solvers {solvers.__version__} from {os.path.dirname(solvers.__file__)}")
    passed = [_variables()]

    print("\nLibraries (those of a GPU that you do not have are not needed)")
    for name in dynload.__all__:
        if isinstance(library := getattr(dynload, name), dynload.Library):
            _show(name, _library(library))

    print("\nKernels")
    _show("cpu", _or_error(native.describe))
    _show("gpu cache", _cache())

    print("\nDevices")
    for device in solvers.devices():
        _show(device, _or_error(_hardware, device))
        passed += [_check(device, kernels) for kernels in (True, False)]
    for kind in backends.GPU_KINDS:
        count, reason = backends.survey(kind)
        if count == 0:
            _show(kind, f"none: {_brief(reason)}")

    if not all(passed):
        print("\nNot ready: see FAILED or WRONG above.")
        return 1
    slow = "" if native.load() else " The CPU will be slow: see Kernels above."
    print(f"\nReady on {', '.join(solvers.devices())}.{slow}")
    return 0
