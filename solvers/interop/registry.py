"""Finds the adapter and the transform for an array, and imports them on first use."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Sequence
from typing import Any, cast

from solvers.array import new_result
from solvers.interop.protocol import Framework, Maker, Transform
from solvers.layout import DType, Shape
from solvers.runtime import DeviceId, Queue

#: The adapter for each array class, by its top-level package and its name.
_NAMES = {
    ("numpy", "ndarray"): "numpy",
    ("torch", "Tensor"): "torch.arrays",
    ("cupy", "ndarray"): "cupy",
    ("solvers", "Array"): "own",
}


@functools.cache
def adapter(name: str) -> Framework:
    return cast("Framework", importlib.import_module(f"solvers.interop.{name}"))


#: By class, those that have been found. Looking here first saves a call of `framework_of`.
ADAPTERS: dict[type, Framework] = {}


def framework_of(array: object) -> Framework:
    kind = type(array)
    if framework := ADAPTERS.get(kind):
        return framework
    for base in kind.__mro__:
        if name := _NAMES.get((base.__module__.partition(".")[0], base.__name__)):
            ADAPTERS[kind] = adapter(name)
            return ADAPTERS[kind]
    foreign = hasattr(array, "__dlpack__") or hasattr(array, "__cuda_array_interface__")
    return adapter("foreign" if foreign else "numpy")


def leader(frameworks: Sequence[Framework]) -> int:
    """Results are of the first kind that is not NumPy's, which lists count as too."""
    return next((i for i, each in enumerate(frameworks) if each is not adapter("numpy")), 0)


def adopting(framework: Framework, shape: Shape, dtype: DType, device: DeviceId) -> Maker:
    """As `framework.maker`, but in memory from the queue's allocator."""

    def make(owners: Any, queue: Queue) -> tuple[Any, int]:
        array = new_result(queue, shape, dtype, owners)
        return framework.adopt(array), array.ptr

    return make


def _import_transform(package: str, name: str) -> Any:
    """By import statements, since a compiler that traces this cannot follow importlib."""
    if (package, name) == ("torch", "Tensor"):
        from solvers.interop.torch import autograd

        return autograd
    if package in ("jax", "jaxlib") and name in ("Array", "ArrayImpl", "Tracer"):
        from solvers.interop.jax import autodiff

        return autodiff
    if (package, name) == ("paddle", "Tensor"):
        from solvers.interop import paddle

        return paddle
    if (package, name) == ("dask", "Array"):
        from solvers.interop import dask

        return dask
    return None


def _find_transform(kind: type) -> Transform | None:
    found = None
    for base in kind.__mro__:
        found = found or _import_transform(base.__module__.partition(".")[0], base.__name__)
    return found


_transforms: dict[type, Transform | None] = {}


def transform_of(kind: type) -> Transform | None:
    # A traced look at the table would make the function compile again whenever the table grew.
    if kind.__module__[:5] == "torch":
        try:
            # A traced `sys.modules` would have the compiler look at every module.
            import solvers.interop.torch.arrays as tensors

            if tensors.is_being_compiled(kind):
                from solvers.interop.torch import autograd, compiling  # noqa: F401

                return cast("Transform", autograd)
        except ImportError:  # It is absent, or too old, as importing its transform will say.
            pass
    if kind not in _transforms:
        _transforms[kind] = _find_transform(kind)
    return _transforms[kind]
