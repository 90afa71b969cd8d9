"""PyTorch's private part: a kernel for each of ATen's operators, just above the devices' own.

That lies under autograd, vmap, autocast and compiled graphs, so every public spelling meets it.
Replacing the CPU's kernel would do too, but PyTorch holds the GIL while it runs a replaced one.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Any

import torch

from solvers.acceleration.limits import LIMITS
from solvers.acceleration.router import Function, Router
from solvers.acceleration.torch import gate
from solvers.acceleration.torch.compiler import keep_out_of

_KEY = torch._C.DispatchKey.BackendSelect
#: Behind the native gate, our kernels have a key that no tensor has, and only the gate adds.
_BEHIND_GATE = "TESTING_ONLY_GenericWrapper"
_BELOW = torch._C._dispatch_keyset_full_after(_KEY)
#: For the keys of each kind of tensor that we take, whether it is on a GPU. A build for ROCm uses
#: CUDA's key too, and is left to itself there.
_IS_ON_GPU = {torch._C.DispatchKeySet(torch._C.DispatchKey.CPU).raw_repr(): False}
if not torch.version.hip:
    _IS_ON_GPU[torch._C.DispatchKeySet(torch._C.DispatchKey.CUDA).raw_repr()] = True
#: The places of the matrix and of any right-hand side, where that is not just the first.
_PLACES = {
    "_linalg_solve_ex": (0, 1), "linalg_solve_triangular": (0, 1), "linalg_lstsq": (0, 1),
    "_cholesky_solve_helper": (1, 0), "linalg_lu_solve": (0, 2), "ormqr": (0, 2),
}  # fmt: skip


def _routed(router: Router, name: str, native: gate.Gate | None) -> Callable[..., Any]:
    """The first argument of a kernel is the set of dispatch keys."""
    original = getattr(torch.ops.aten, name).default._handle.redispatch_boxed
    matrix, side = _PLACES.get(name, (0, None))
    functions = {bits: Function(name, is_on_gpu) for bits, is_on_gpu in _IS_ON_GPU.items()}
    #: For each set of keys that has been met, what is left of it below ours, and its function.
    known: dict[int, tuple[Any, Function | None]] = {}

    def routed(keys: Any, *arguments: Any, **options: Any) -> Any:
        try:
            below, function = known[keys.raw_repr()]
        except KeyError:
            below = keys & _BELOW
            below, function = known[keys.raw_repr()] = below, functions.get(below.raw_repr())
        if function:
            shape = arguments[matrix].shape
            shapes = (shape,) if side is None else (shape, arguments[side].shape)
            if not (count := router.passes_on(function, shapes)):
                return router.call(function, shapes, original, (below, *arguments), options)
            if native:
                native.pass_on(name, below.raw_repr(), shapes, count)
                if not router.keeps(function, shapes, count):  # Another thread has just taken it.
                    native.forget()
            elif count[0] == gate.WORTH_BUILDING:
                gate.start_building()
        return original(below, *arguments, **options)

    router.entrances.add(routed.__code__)
    return routed


def hook(router: Router) -> Callable[[], None]:
    native = gate.load()
    kernels = {name: _routed(router, name, native) for name in LIMITS["torch"]}
    if any(torch._C._dispatch_has_kernel_for_dispatch_key(f"aten::{x}", _KEY) for x in kernels):
        raise RuntimeError("something else has a kernel in the place of ours")
    keep_out_of(router.entrances)
    library = torch.library.Library("aten", "IMPL")
    # PyTorch destroys a library as Python exits. The gate needs it, and so must go first.
    remove_gate = weakref.finalize(library, native.remove if native else lambda: None)

    def restore() -> None:
        remove_gate()
        library._destroy()

    if native:
        router.on_forget = native.forget
    try:
        for name, kernel in kernels.items():
            library.impl(name, kernel, _BEHIND_GATE if native else _KEY.name, with_keyset=True)
            if native:
                native.add(name, _PLACES.get(name, (0,)))
    except BaseException:
        restore()
        raise
    return restore
