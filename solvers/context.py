"""The choice of device, stream and allocator."""

from __future__ import annotations

import contextlib
import contextvars
import functools
import operator
import os
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

import numpy as np

from solvers.array import Array, new_array, new_result
from solvers.backends import device_named, engine_for, name_of
from solvers.interop.registry import framework_of
from solvers.interop.streams import handle_of
from solvers.kernels.passes import Strided
from solvers.layout import BFLOAT16, INT32, LETTERS, DType, unsupported
from solvers.options import flag
from solvers.problems import Plan
from solvers.runtime import HOST, Allocator, DeviceId, Queue, refuse_capture
from solvers.runtime.host import address_of, array_at

#: A linked list of the entered contexts, with the innermost first.
_entered: contextvars.ContextVar[tuple[Context, Any] | None] = contextvars.ContextVar(
    "solvers.context", default=None
)


def _storable(dtype: DType) -> DType:
    if dtype.kind not in "biufc" or dtype.char in "gG":
        raise unsupported("bfloat16" if dtype == BFLOAT16 else dtype)
    return dtype.newbyteorder("=") if not dtype.isnative else dtype


class Context:
    """A device, and how to work on it.

    Inside ``with context:``, arrays on the host are computed on its device and come back to the
    host. An array on a GPU is always computed where it lives, with this context's settings if that
    is its device. Entering holds for the thread or task, and nests; leaving does not close.

    Parameters
    ----------
    device : str
        ``"cpu"``, a name from `devices` such as ``"cuda:0"``, or ``"gpu"`` for the first GPU.
    stream : int or a framework's stream, optional
        By default, the current stream of the array's framework, else the default stream (0). A raw
        handle must outlive the context and the arrays made on it.
    allocator : callable, optional
        ``allocator(nbytes, stream)`` returns ``(pointer, owner)``, aligned to 256 bytes, for all
        results and scratch. `owner` is dropped once its last use is ordered on that stream.
    kernels : bool
        False uses the vendor's factorisations in place of ours.

    Examples
    --------
    >>> import solvers
    >>> with solvers.Context("cpu", kernels=False):
    ...     solvers.eigvalsh([[2.0, 0.0], [0.0, 1.0]])
    array([1., 2.])
    """

    __module__ = "solvers"
    __slots__ = ("_allocator", "_closed", "_engine", "_kernels", "_stream", "_stream_owner")

    def __init__(
        self,
        device: str,
        *,
        stream: object = None,
        allocator: Allocator | None = None,
        kernels: bool = True,
    ) -> None:
        if allocator is not None and not callable(allocator):
            raise TypeError(f"allocator must be callable, not {allocator!r}")
        self._kernels = flag("kernels", kernels)
        self._engine = engine_for(device_named(device), self._kernels)
        self._allocator = allocator
        #: Shared with the contexts that `on` makes.
        self._closed = [False]
        self._set_stream(stream)

    def _set_stream(self, stream: object) -> None:
        self._stream = None if stream is None else handle_of(stream)
        self._stream_owner = stream
        if self._stream and self._engine.runtime.device == HOST:
            raise ValueError("the CPU has no streams: use a context on a GPU")

    @property
    def device(self) -> str:
        """The device's name, as `devices` lists it."""
        return self._engine.runtime.name

    @property
    def kernels(self) -> bool:
        return self._kernels

    def __repr__(self) -> str:
        return f"Context({self.device!r}, stream={self._stream}, kernels={self._kernels})"

    def __copy__(self) -> Context:
        return self.on(self._stream_owner)

    def __deepcopy__(self, memo: object) -> Context:
        return self.__copy__()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Context cannot be pickled: pass its .device, and make one in the worker")

    def __enter__(self) -> Context:
        self._refuse_if_closed()
        _entered.set((self, _entered.get()))
        return self

    def __exit__(self, *exception: object) -> None:
        entered = _entered.get()
        if entered is None or entered[0] is not self:
            raise RuntimeError("contexts must be left in the reverse order of entering")
        _entered.set(entered[1])

    def on(self, stream: object) -> Context:
        """The same context on another stream. Closing either closes both."""
        self._refuse_if_closed()
        other = Context.__new__(Context)
        other._engine, other._kernels = self._engine, self._kernels
        other._allocator, other._closed = self._allocator, self._closed
        other._set_stream(stream)
        return other

    def empty(self, shape: int | Sequence[int], dtype: Any) -> Array:
        """An uninitialised array on this device."""
        lengths = tuple(map(operator.index, shape if np.iterable(shape) else (shape,)))
        if min(lengths, default=0) < 0:
            raise ValueError(f"an array cannot have shape {lengths}")
        dtype = _storable(np.dtype(dtype))
        with self._working(()) as queue:
            return new_array(queue, lengths, dtype)

    def asarray(self, array: object) -> Array:
        """A C-contiguous copy, on this device, of an array that is here or on the host."""
        framework = framework_of(array)
        owner, pointer, signature = framework.describe(array, False)
        form = framework.form(signature)
        dtype, source = _storable(form.dtype), Strided(*form[:3])
        if form.device == HOST:
            packed = np.asarray(array_at(pointer, *source), dtype, order="C")
            with self._working(()) as queue:
                refuse_capture(queue.runtime, queue.stream, "the array is on the host")
                copy = new_array(queue, form.shape, dtype)
                if packed.size:
                    queue.runtime.upload(copy.ptr, address_of(packed), packed.nbytes, queue.stream)
            return copy
        if form.device != self._engine.runtime.device:
            raise ValueError(
                f"the array is on {name_of(form.device)}, not {self.device}: "
                "copy it to the host first, as Array.numpy does"
            )
        if dtype not in LETTERS and dtype != INT32:
            raise TypeError(
                f"on a GPU only float, complex and int32 arrays are copied, not {dtype}"
            )
        with self._working([framework.stream(owner)]) as queue:
            copy = new_result(queue, form.shape, dtype, [owner])
            self._engine.passes(queue).gather(pointer, source, copy.ptr, dtype)
        return copy

    def synchronize(self) -> None:
        """Wait for all that is enqueued on this context's stream."""
        with self._working(()) as queue:
            queue.runtime.synchronize(queue.stream)

    def close(self) -> None:
        """Wait, then hand back idle handles and cached memory. Arrays stay valid."""
        if self._closed[0]:
            return
        with self._working(()) as queue:
            self._closed[0] = True
            queue.runtime.synchronize(queue.stream)
            self._engine.vendor.release()
            queue.runtime.trim()

    def _refuse_if_closed(self) -> None:
        if self._closed[0]:
            raise RuntimeError(f"this context on {self.device} is closed: make a new one")

    def _queue(self, streams: Sequence[int], allocator: Allocator | None = None) -> Queue:
        """For arrays that are ready on `streams`. `allocator` is valid only on the first one."""
        if self._closed[0]:
            self._refuse_if_closed()
        theirs = streams[0] if streams else 0
        if self._stream is None or self._stream == theirs:
            chosen = allocator if self._allocator is None else self._allocator
            return Queue(self._engine.runtime, theirs, chosen, self._stream_owner)
        return Queue(self._engine.runtime, self._stream, self._allocator, self._stream_owner)

    def _enqueue(self, plan: Plan, pointers: Sequence[int], streams: Sequence[int]) -> None:
        """Run `plan` as inside `_working`, but without the cost of that context manager."""
        queue = self._queue(streams)
        token = queue.runtime.enter()
        try:
            if streams.count(queue.stream) == len(streams):
                plan(queue, pointers)
            else:
                with between(queue, streams):
                    plan(queue, pointers)
        finally:
            queue.runtime.leave(token)

    @contextlib.contextmanager
    def _working(
        self, streams: Sequence[int], allocator: Allocator | None = None
    ) -> Iterator[Queue]:
        queue = self._queue(streams, allocator)
        token = queue.runtime.enter()
        try:
            if streams.count(queue.stream) == len(streams):
                yield queue
            else:
                with between(queue, streams):
                    yield queue
        finally:
            queue.runtime.leave(token)


@contextlib.contextmanager
def between(queue: Queue, streams: Sequence[int]) -> Iterator[None]:
    """Order the queue's work after all that is on `streams` now, and before all that comes later.

    The second half makes results ready there, and keeps inputs from being reused too soon.
    """
    others = set(streams) - {queue.stream}
    if outside := [each for each in others if not (each and queue.runtime.is_capturing(each))]:
        for stream in {queue.stream, *others}.difference(outside):
            refuse_capture(queue.runtime, stream, "an array is on a stream outside the capture")
    for stream in others:
        queue.runtime.order(stream, queue.stream)
    try:
        yield
    finally:
        for stream in others:
            queue.runtime.order(queue.stream, stream)


@functools.cache
def _default(device: DeviceId) -> Context:
    return Context(name_of(device))


@functools.cache
def _from_environment(name: str) -> Context:
    try:
        return Context(name)
    except (ValueError, OSError) as error:
        raise type(error)(f"SOLVERS_DEVICE={name}: {error}") from None


def entered_context() -> Context | None:
    entered = _entered.get()
    return entered[0] if entered else None


#: A miss in `os.environ` raises two exceptions, which take a tenth of a small call.
_VARIABLES = os.environ._data  # type: ignore[attr-defined]
_DEVICE_KEY = os.environ.encodekey("SOLVERS_DEVICE")


def variable(name: str) -> str | None:
    """`os.environ.get`, but quick if it is not set."""
    return os.environ.get(name) if os.environ.encodekey(name) in _VARIABLES else None


def context_for(device: DeviceId) -> Context:
    """The context in which an array on `device` is computed."""
    entered = _entered.get()
    if entered and (device == HOST or device == entered[0]._engine.runtime.device):
        return entered[0]
    if device == HOST and _DEVICE_KEY in _VARIABLES and (name := os.environ.get("SOLVERS_DEVICE")):
        return _from_environment(name)
    return _default(device)
