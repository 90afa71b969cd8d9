"""The array functions where a framework wants a say: to differentiate, trace, map or defer them.

Each framework has a module here, imported only once an array of its kind has come in.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from solvers.gradients.algebra import Algebra


class Transform(Protocol):
    ALGEBRA: Algebra

    def claims(self, array: Any) -> bool:
        """Whether to take the call over. This runs on every call, so it does the least it can."""

    def call(
        self, name: str, arrays: Sequence[Any], options: tuple[Any, ...], policy: int
    ) -> list[Any]:
        """As `solvers.linalg.call.call`, for an operation of the catalogue."""


def _load(package: str, name: str) -> Any:
    """By import statements, since a compiler that traces this cannot follow importlib."""
    if (package, name) == ("torch", "Tensor"):
        from solvers.transforms import torch

        return torch
    if package in ("jax", "jaxlib") and name in ("Array", "ArrayImpl", "Tracer"):
        from solvers.transforms import jax

        return jax
    if (package, name) == ("paddle", "Tensor"):
        from solvers.transforms import paddle

        return paddle
    if (package, name) == ("dask", "Array"):
        from solvers.transforms import dask

        return dask
    return None


_known: dict[type, Transform | None] = {}


def transform_of(kind: type) -> Transform | None:
    if kind not in _known:
        found = None
        for base in kind.__mro__:
            found = found or _load(base.__module__.partition(".")[0], base.__name__)
        _known[kind] = found
    return _known[kind]
