"""Batched QR, least squares, eigh and solve on CPUs and GPUs."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from solvers import batched
    from solvers.array import Array
    from solvers.backends import devices
    from solvers.batched import Batch
    from solvers.context import Context
    from solvers.errors import LinAlgError
    from solvers.gradients.functions import eigh_grad, lstsq_grad, qr_grad, solve_grad
    from solvers.linalg.call import explain
    from solvers.linalg.eigen import eigh, eigvalsh
    from solvers.linalg.householder import geqrf, orgqr, ormqr, qr
    from solvers.linalg.least_squares import lstsq
    from solvers.linalg.lu import lu_factor, lu_solve, solve, solve_triangular

__all__ = [
    "Array",
    "Batch",
    "Context",
    "LinAlgError",
    "batched",
    "devices",
    "eigh",
    "eigh_grad",
    "eigvalsh",
    "explain",
    "geqrf",
    "lstsq",
    "lstsq_grad",
    "lu_factor",
    "lu_solve",
    "orgqr",
    "ormqr",
    "qr",
    "qr_grad",
    "solve",
    "solve_grad",
    "solve_triangular",
]

#: Each name is imported on its first use, so a program that embeds us pays nothing until then.
_HOMES = {
    "array": ("Array",),
    "backends": ("devices",),
    "batched": ("Batch",),
    "context": ("Context",),
    "errors": ("LinAlgError",),
    "gradients.functions": ("eigh_grad", "lstsq_grad", "qr_grad", "solve_grad"),
    "linalg.call": ("explain",),
    "linalg.eigen": ("eigh", "eigvalsh"),
    "linalg.householder": ("geqrf", "orgqr", "ormqr", "qr"),
    "linalg.least_squares": ("lstsq",),
    "linalg.lu": ("lu_factor", "lu_solve", "solve", "solve_triangular"),
}


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:  # A type checker would take any misspelt name for one of these.

    def __getattr__(name: str) -> object:
        if name == "batched":
            return importlib.import_module("solvers.batched")
        for module, names in _HOMES.items():
            if name in names:
                globals()[name] = getattr(importlib.import_module(f"solvers.{module}"), name)
                return globals()[name]
        raise AttributeError(f"module 'solvers' has no attribute {name!r}")
