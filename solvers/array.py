"""Our own array: just enough to hold results and hand them on."""

from __future__ import annotations

import contextlib
import math
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Never, NoReturn

import numpy as np

from solvers import dlpack
from solvers.layout import DType, Shape
from solvers.runtime import DLPACK_CUDA, HOST, DeviceId, Queue, current, refuse_capture
from solvers.runtime.host import address_of, array_at
from solvers.runtime.per_thread import PER_THREAD, lasting


class Array:
    """A C-contiguous array on any device, made by `Context.asarray` and `Context.empty`.

    It belongs to the stream it was made on: its contents are ready, and its memory is freed, in
    that stream's order. Other libraries take it without a copy, through DLPack.

    Examples
    --------
    >>> import numpy as np, solvers
    >>> x = solvers.Context("cpu").asarray(np.eye(2))
    >>> x
    Array(shape=(2, 2), dtype=float64, device='cpu')
    >>> np.from_dlpack(x).trace()
    np.float64(2.0)
    """

    __module__ = "solvers"
    # Slots are cleared in alphabetical order, so the memory goes before its stream does.
    __slots__ = ("__weakref__", "_dtype", "_keep", "_owner", "_ptr", "_queue", "_shape")

    _dtype: DType
    _keep: object
    _owner: object
    _ptr: int
    _queue: Queue
    _shape: Shape

    def __init__(self, *arguments: Never, **options: Never) -> None:
        raise TypeError("make an Array with Context.asarray or Context.empty")

    @property
    def ptr(self) -> int:
        """The address of the first element, or 0 if there is none."""
        return self._ptr

    @property
    def shape(self) -> Shape:
        return self._shape

    @property
    def dtype(self) -> DType:
        return self._dtype

    @property
    def device(self) -> str:
        return self._queue.runtime.name

    def numpy(self) -> np.ndarray[Any, Any]:
        """A copy on the host. This waits for the array's stream."""
        copy, runtime = np.empty(self._shape, self._dtype), self._queue.runtime
        if copy.size:
            with current(runtime):
                runtime.download(address_of(copy), self._ptr, copy.nbytes, self._queue.stream)
        return copy

    if TYPE_CHECKING:  # `solvers.kinds` recognises the class by this.

        def _as_result(self) -> Array: ...

    def __repr__(self) -> str:
        return f"Array(shape={self._shape}, dtype={self._dtype}, device={self.device!r})"

    def __reduce__(self) -> NoReturn:
        raise TypeError("an Array cannot be pickled or copied: use its .numpy()")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        if self._queue.runtime.device != HOST:
            raise TypeError(f"this Array is on {self.device}: .numpy() copies it to the host")
        view = array_at(self._ptr, self._dtype, self._shape, owner=self)
        return np.array(view, dtype, copy=copy)

    def __dlpack_device__(self) -> DeviceId:
        return self._queue.runtime.device

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: DeviceId | None = None,
        copy: bool | None = None,
    ) -> object:
        runtime = self._queue.runtime
        target = runtime.device if dl_device is None else tuple(dl_device)
        if copy or target != runtime.device:
            if target != HOST or copy is False:
                raise BufferError(f"an Array on {self.device} can be copied only to the host")
            host = self.numpy()
            return dlpack.lend(host, address_of(host), host.dtype, host.shape, HOST, max_version)
        consumer = 0 if stream is None or stream == 1 else stream
        if stream != -1 and consumer != self._queue.stream:
            with current(runtime):
                runtime.order(self._queue.stream, consumer)
        return dlpack.lend(self, self._ptr, self._dtype, self._shape, runtime.device, max_version)

    @property
    def __cuda_array_interface__(self) -> dict[str, object]:
        if self._queue.runtime.device[0] != DLPACK_CUDA:
            raise AttributeError(f"an Array on {self.device} has no __cuda_array_interface__")
        return {
            "version": 3,
            "data": (self._ptr, False),
            "typestr": self._dtype.str,
            "shape": self._shape,
            "strides": None,
            "stream": self._queue.stream or 1,
        }


class Loan(NamedTuple):
    """Another library's array, whose producer may reuse the memory on a stream we cannot see."""

    keep: object
    stream: int
    device: DeviceId


def new_result(queue: Queue, shape: Shape, dtype: DType, inputs: Sequence[object]) -> Array:
    """A `new_array` for the caller, which keeps alive what it depends on: the stream that it will
    be freed on, and any loans that it may still be computed from."""
    if queue.stream and queue.allocator is None:
        # A graph that allocated it could be launched only once.
        refuse_capture(queue.runtime, queue.stream, "a new Array needs the Context's allocator")
    loans = [each for each in inputs if isinstance(each, Loan)]
    if queue.stream and queue.stream_owner is None:
        homes = [each._queue for each in inputs if isinstance(each, Array)]
        owners = [home.stream_owner for home in homes if home.stream == queue.stream]
        owners += [loan for loan in loans if loan.stream == queue.stream]
        owner = next((each for each in owners if each is not None), None)
        queue = Queue(queue.runtime, queue.stream, queue.allocator, owner)
    return new_array(queue, shape, dtype, loans)


def new_array(queue: Queue, shape: Shape, dtype: DType, keep: object = None) -> Array:
    """An uninitialised array that also keeps `keep` alive. The queue's device is current."""
    array = Array.__new__(Array)
    array._ptr, array._owner = queue.allocate(math.prod(shape) * dtype.itemsize)
    array._queue = lasting(queue) if queue.stream == PER_THREAD else queue
    array._shape, array._dtype, array._keep = shape, dtype, keep
    return array


def hand_over(array: Array, stream: int, stream_owner: object = None) -> Array:
    """Let a framework use a new result on `stream`, and drop it as it would an array of its own:
    at once, with that work still enqueued."""
    if stream != array._queue.stream and array._ptr:
        _deferred.clear()
        user = lasting(Queue(array._queue.runtime, stream, None, stream_owner))
        array._owner = _Fence(array._owner, user, array._queue)
    return array


class _Fence:
    """Drops `owner` only once its home stream waits for all that its user has enqueued."""

    __slots__ = ("_home", "_owner", "_user")

    def __init__(self, owner: object, user: Queue, home: Queue) -> None:
        self._owner, self._user, self._home = owner, user, home

    def __del__(self, is_finalizing: Any = sys.is_finalizing) -> None:
        if is_finalizing():
            return
        runtime, first, then = self._home.runtime, self._user.stream, self._home.stream
        with contextlib.suppress(RuntimeError), current(runtime):  # A forked child is refused.
            if any(stream and runtime.is_capturing(stream) for stream in (first, then)):
                # An event between a graph and a stream outside it would invalidate the capture.
                _deferred.append(_Fence(self._owner, self._user, self._home))
            else:
                runtime.order(first, then)
        self._owner = None  # Before its stream.


#: Fences that were dropped while a graph was captured. The next `hand_over` tries them again.
_deferred: list[_Fence] = []
