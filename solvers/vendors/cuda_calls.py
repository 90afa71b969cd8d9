"""What a call of cuSOLVER or cuBLAS needs around it: handles, workspaces and side streams."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, cast

import numpy as np

from dynload import Library, StatusError, cublas, cusolver
from solvers.layout import View
from solvers.runtime import Queue, refuse_capture
from solvers.runtime.cuda import CudaRuntime
from solvers.runtime.host import address_of
from solvers.vendors.handles import HandlePool, creating_handle
from solvers.vendors.protocol import addresses

#: The vendor's share of a call's scratch.
WORKSPACE_BYTES = 128 << 20
#: A routine for one matrix leaves most of the device idle. Eight at once ran 2.3 to 3.5 times as
#: fast as one, and sixteen no faster. Small matrices wait on the host's calls instead.
_SIDE_STREAMS = 8
_FEWEST_ELEMENTS_TO_SPREAD = 64 * 64

#: `pointer_array(queue, view, table)` writes the address of each matrix into device memory.
PointerArray = Callable[[Queue, View, int], None]


def pointer(address: int) -> Any:
    return cublas.ffi.cast("void *", address)


def each(*views: View) -> Iterator[tuple[Any, ...]]:
    """The views' pointers, matrix by matrix."""
    return zip(*(map(pointer, addresses(view)) for view in views), strict=True)


class Resources:
    """What lasts from call to call on one device."""

    def __init__(self, runtime: CudaRuntime, pointer_array: PointerArray) -> None:
        self._runtime = runtime
        self.pointer_array = pointer_array
        self.blas_handles = self._pool(cublas, "cublas")
        self.solver_handles = self._pool(cusolver, "cusolverDn")
        # Handles refer to these streams, which hold no memory, so they are kept for good.
        self.side_streams: list[list[int]] = []

    def _pool(self, library: Library, prefix: str) -> HandlePool[Any]:
        def create(stream: int) -> Any:
            handle = library.ffi.new(f"{prefix}Handle_t *")
            with creating_handle(self._runtime):
                getattr(library.checked, f"{prefix}Create")(handle)
            getattr(library.checked, f"{prefix}SetStream")(handle[0], pointer(stream))
            return handle[0]

        return HandlePool(create, lambda handle: getattr(library, f"{prefix}Destroy")(handle))

    def take_streams(self) -> list[int]:
        with contextlib.suppress(IndexError):
            return self.side_streams.pop()
        return [self._runtime.new_stream() for _ in range(_SIDE_STREAMS)]

    def release(self) -> None:
        self.blas_handles.shrink()
        self.solver_handles.shrink()


class PerStream(NamedTuple):
    """One stream's own handle, workspace and `info`."""

    handle: Any
    work: Any
    info: Any


class Call:
    """One routine's resources. Leaving the `with` block frees them, in the stream's order."""

    def __init__(self, resources: Resources, queue: Queue) -> None:
        self._resources = resources
        self._queue = queue
        self._stack = contextlib.ExitStack()
        self._memory: list[object] = []
        self._capturing = bool(queue.stream) and queue.runtime.is_capturing(queue.stream)

    def __enter__(self) -> Call:
        if self._capturing:
            self._stack.enter_context(cast("CudaRuntime", self._queue.runtime).relaxed_capture())
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._stack.close()
        self._memory.clear()
        if isinstance(error, StatusError) and error.name.endswith("ALLOC_FAILED"):
            raise MemoryError(f"{self._queue.runtime.name} is out of memory: {error}") from error

    def blas(self) -> Any:
        pool = self._resources.blas_handles
        return self._stack.enter_context(pool.borrow(self._queue.stream, self._capturing))

    def solver(self, stream: int | None = None) -> Any:
        stream = self._queue.stream if stream is None else stream
        pool = self._resources.solver_handles
        return self._stack.enter_context(pool.borrow(stream, self._capturing))

    def options(self, kind: str, c_type: str) -> Any:
        """One of cuSOLVER's option objects, at its defaults."""
        cell = cusolver.ffi.new(f"{c_type} *")
        getattr(cusolver.checked, f"cusolverDnCreate{kind}")(cell)
        self._stack.callback(getattr(cusolver, f"cusolverDnDestroy{kind}"), cell[0])
        return cell[0]

    def parameters(self) -> Any:
        """The options that every 64-bit routine takes."""
        return self.options("Params", "cusolverDnParams_t")

    def memory(self, nbytes: int) -> Any:
        address, owner = self._queue.allocate(max(nbytes, 1))
        self._memory.append(owner)
        return pointer(address)

    def table(self, view: View) -> Any:
        """The matrices' addresses, on the device."""
        table = self.memory(8 * view.shape[0])
        self._resources.pointer_array(self._queue, view, int(cublas.ffi.cast("uintptr_t", table)))
        return table

    def workspaces(self, sizes: tuple[int, int]) -> tuple[Any, int, Any, int]:
        """The device and host workspaces of a 64-bit routine."""
        host = np.empty(max(sizes[1], 1), np.uint8)
        if sizes[1]:  # The routine may go on using it after it has returned.
            refuse_capture(self._queue.runtime, self._queue.stream, "cuSOLVER works on the host")
            self._stack.callback(self._queue.runtime.synchronize, self._queue.stream)
        self._memory.append(host)
        return self.memory(sizes[0]), sizes[0], pointer(address_of(host)), sizes[1]

    def spread(self, handle: Any, nbytes: int, *views: View) -> Iterator[tuple[PerStream, Any]]:
        """Share the matrices among streams with `nbytes` of workspace each, as `each` gives them.

        Side streams start after the queue's work so far, and it waits for them when the call ends.
        """
        count, rows, cols = views[0].shape
        width = min(count, _SIDE_STREAMS, max(WORKSPACE_BYTES // max(nbytes, 1), 1))
        # ormqr may write to its reflectors as it works, so the users of a shared matrix take turns.
        # A side stream that joined a capture would stay in it, and be useless to the next call.
        in_turn = views[0].layout.is_shared or self._capturing
        if width == 1 or rows * cols < _FEWEST_ELEMENTS_TO_SPREAD or in_turn:
            resources = [PerStream(handle, self.memory(nbytes), self.memory(4))]
        else:
            runtime, main = self._queue.runtime, self._queue.stream
            streams = self._resources.take_streams()
            self._stack.callback(self._resources.side_streams.append, streams)
            resources = [
                PerStream(self.solver(stream), self.memory(nbytes), self.memory(4))
                for stream in streams[:width]
            ]
            for stream in streams[:width]:
                runtime.order(main, stream)
                self._stack.callback(runtime.order, stream, main)
        return zip(itertools.cycle(resources), each(*views))
