"""CuPy's private part: the functions to which `cupy.linalg` hands a batch.

The public functions stay CuPy's, with their checks, so every spelling of them meets us.
"""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any

import cupy

from solvers.acceleration.imports import Watcher
from solvers.acceleration.router import Function, Router

#: For each function, the module in which CuPy looks it up, and its parameters.
_PLACES = {
    "_potrf_batched": ("cupy.linalg._decomposition", "a"),
    "_qr_batched": ("cupy.linalg._decomposition", "a mode"),
    "_svd_batched": ("cupy.linalg._decomposition", "a full_matrices compute_uv"),
    "_lu_factor": ("cupy.linalg._decomposition", "a_t dtype"),
    "_geev": ("cupy.linalg._eigenvalue", "a with_eigen_vector"),
    "_batched_inv": ("cupy.linalg._solve", "a"),
    "batched_gesv": ("cupy.cublas", "a b"),
    "syevj": ("cupyx.cusolver", "a UPLO with_eigen_vector"),
}
#: CuPy imports these at their first use, since they load NVIDIA's libraries.
_LATE = ("cupy.cublas", "cupyx.cusolver")


def _routed(
    router: Router, name: str, original: Callable[..., Any], is_hooked: list[bool]
) -> Callable[..., Any]:
    """Two of them are public, so a program may pass anything, and may keep one past `undo`."""
    function, count = Function(name, True), len(_PLACES[name][1].split())
    place = int(name == "batched_gesv")

    @functools.wraps(original)
    def routed(*arguments: Any, **options: Any) -> Any:
        if is_hooked and len(arguments) == count and not options:
            a, b = arguments[0], arguments[place]
            if type(a) is type(b) is cupy.ndarray:
                shapes = (a.shape, b.shape) if place else (a.shape,)
                if not router.passes_on(function, shapes):
                    return router.call(function, shapes, original, arguments, options)
        return original(*arguments, **options)

    return routed


def hook(router: Router) -> Callable[[], None]:
    if cupy.cuda.runtime.is_hip:
        return lambda: None
    for name, (module, parameters) in _PLACES.items():
        if module not in _LATE:
            found = inspect.signature(getattr(sys.modules[module], name)).parameters
            if " ".join(found) != parameters:
                raise TypeError(f"{name} has other parameters")
    is_hooked, originals = [True], dict[str, Any]()

    def cover(module: str) -> None:
        for name, (place, _) in _PLACES.items():
            if place == module and (original := getattr(sys.modules.get(module), name, None)):
                originals[name] = original
                setattr(sys.modules[module], name, _routed(router, name, original, is_hooked))

    for module in {module for module, _ in _PLACES.values()}:
        cover(module)
    sys.meta_path.insert(0, watcher := Watcher(_LATE, cover))

    def restore() -> None:
        is_hooked.clear()
        if watcher in sys.meta_path:
            sys.meta_path.remove(watcher)
        for name, original in originals.items():
            setattr(sys.modules[_PLACES[name][0]], name, original)

    return restore
