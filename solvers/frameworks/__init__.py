"""One small adapter for each kind of array. A framework is imported only by its own adapter, and
that only once an array of its kind has come in."""

from __future__ import annotations

import importlib
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple, Protocol, cast

from solvers.array import Array, new_result
from solvers.layout import DType, Shape
from solvers.runtime import Allocator, DeviceId, Queue


class Form(NamedTuple):
    """All about an array but its address. Strides are in bytes."""

    dtype: DType
    shape: Shape
    strides: Shape
    device: DeviceId
    writable: bool = True


class Framework(Protocol):
    """Each adapter is a module. An `owner` is always one that its `describe` returned."""

    def describe(self, array: Any, in_place: bool) -> tuple[Any, int, Hashable]:
        """(owner, address, signature). This runs on every call, so it does the least it can.

        The memory may be a copy, unless `in_place` is set.
        """

    def form(self, signature: Any) -> Form: ...

    def stream(self, owner: Any) -> int:
        """The stream on which the array is ready, and its user's next work will run."""

    def allocator(self, device: DeviceId) -> Allocator | None:
        """The framework's own, good for that stream alone."""

    def empty(self, shape: Shape, dtype: DType, owners: Any, queue: Queue) -> tuple[Any, int]:
        """A C-contiguous array on the device of `owners[0]`, and its address."""

    def adopt(self, array: Array) -> Any:
        """The same memory as the framework's own kind of array."""


#: The adapter for each array class, by its top-level package and its name.
_ADAPTERS = {
    ("numpy", "ndarray"): "numpy",
    ("torch", "Tensor"): "torch",
    ("cupy", "ndarray"): "cupy",
    ("solvers", "Array"): "own",
    ("solvers", "Window"): "window",
}


def adapter(name: str) -> Framework:
    return cast("Framework", importlib.import_module(f"{__name__}.{name}"))


_known: dict[type, Framework] = {}


def framework_of(array: object) -> Framework:
    kind = type(array)
    if framework := _known.get(kind):
        return framework
    for base in kind.__mro__:
        if name := _ADAPTERS.get((base.__module__.partition(".")[0], base.__name__)):
            _known[kind] = adapter(name)
            return _known[kind]
    foreign = hasattr(array, "__dlpack__") or hasattr(array, "__cuda_array_interface__")
    return adapter("foreign" if foreign else "numpy")


def leader(frameworks: Sequence[Framework]) -> int:
    """Results are of the first kind that is not NumPy's, which lists count as too."""
    return next((i for i, each in enumerate(frameworks) if each is not adapter("numpy")), 0)


def adopted(
    framework: Framework, shape: Shape, dtype: DType, owners: Any, queue: Queue
) -> tuple[Any, int]:
    """As `framework.empty`, but in memory from the queue's allocator."""
    array = new_result(queue, shape, dtype, owners)
    return framework.adopt(array), array.ptr
