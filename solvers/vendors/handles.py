"""A pool of vendor handles. Each serves one thread at a time, and one stream for life."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Hashable, Iterator
from typing import Generic, TypeVar

from dynload import StatusError
from solvers.runtime.gpu import PooledRuntime
from solvers.runtime.per_thread import identity

Handle = TypeVar("Handle")

#: A handle holds megabytes of device memory, and programs may make streams without end.
_MOST_IDLE = 24
#: A handle that cannot be made with less than this free is put down to memory, whatever its status.
_HANDLE_BYTES = 512 << 20


@contextlib.contextmanager
def creating_handle(runtime: PooledRuntime) -> Iterator[None]:
    """On a full device, the vendors' libraries report an internal error or a failure to start."""
    try:
        yield
    except StatusError as error:
        if runtime.free_bytes() < _HANDLE_BYTES:
            raise MemoryError(f"{runtime.name} is out of memory: {error}") from error
        raise


class HandlePool(Generic[Handle]):
    def __init__(self, create: Callable[[int], Handle], destroy: Callable[[Handle], None]) -> None:
        self._create = create
        self._destroy = destroy
        self._idle: list[tuple[Hashable, Handle]] = []
        #: Those that a captured graph has used. It may point into their memory, so they stay.
        self._captured: list[tuple[Hashable, Handle]] = []
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def borrow(self, stream: int, capturing: bool = False) -> Iterator[Handle]:
        home, entry = self._captured if capturing else self._idle, None
        key = identity(stream)
        with self._lock:
            for shelf in (home, self._idle):
                found = [i for i, (own, _) in enumerate(shelf) if own == key]
                entry = entry or (shelf.pop(found[-1]) if found else None)
        entry = entry or (key, self._create(stream))
        try:
            yield entry[1]
        finally:
            with self._lock:
                home.append(entry)
            if not capturing:  # Destroying a handle waits for the device.
                self.shrink(_MOST_IDLE)

    def shrink(self, keep: int = 0) -> None:
        """Destroy the handles that have been idle longest."""
        with self._lock:
            surplus = max(len(self._idle) - keep, 0)
            dropped, self._idle[:surplus] = self._idle[:surplus], []
        for _, handle in dropped:
            self._destroy(handle)
