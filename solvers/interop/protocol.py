"""What the package needs from each kind of array."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from solvers.array import Array
from solvers.layout import DType, Shape
from solvers.runtime import Allocator, DeviceId, Queue

if TYPE_CHECKING:
    from solvers.algebra.base import Algebra
    from solvers.dispatch.operation import Operation

#: From a call's arrays and its queue, a new array on the first one's device, and its address.
Maker = Callable[[Any, Queue], tuple[Any, int]]


class Form(NamedTuple):
    """All about an array but its address. Strides are in bytes."""

    dtype: DType
    shape: Shape
    strides: Shape
    device: DeviceId
    writable: bool = True


class Framework(Protocol):
    """A module that reads and allocates one kind of array.

    An `owner` is always one that its `describe` returned.
    """

    #: Whether all its arrays on one device have the same `stream`.
    HAS_CURRENT_STREAM: bool

    def describe(self, array: Any, in_place: bool) -> tuple[Any, int, Hashable]:
        """(owner, address, signature). This runs on every call, so it does the least it can.

        The memory may be a copy, unless `in_place` is set.
        """

    def form(self, signature: Any) -> Form: ...

    def stream(self, owner: Any) -> int:
        """The stream on which the array is ready, and its user's next work will run."""

    def allocator(self, device: DeviceId) -> Allocator | None:
        """The framework's own, good for that stream alone."""

    def maker(self, shape: Shape, dtype: DType, device: DeviceId) -> Maker:
        """What makes such C-contiguous arrays. A request keeps it, so it should do the least."""

    def adopt(self, array: Array) -> Any:
        """The same memory as the framework's own kind of array."""


class Transform(Protocol):
    """A module through which a framework differentiates, traces, maps or defers a call."""

    ALGEBRA: Algebra

    def claims(self, array: Any, is_first: bool) -> bool:
        """Whether to take the call over. This runs on every call, so it does the least it can.

        Unless it `is_first`, an array of the same class has just been turned down.
        """

    def call(self, operation: Operation, arrays: Sequence[Any], policy: int) -> list[Any]:
        """As `solvers.dispatch.call.call`."""
