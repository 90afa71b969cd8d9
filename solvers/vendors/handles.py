"""A pool of vendor handles. Each serves one thread at a time, and one stream for life."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

Handle = TypeVar("Handle")

#: A handle holds megabytes of device memory, and programs may make streams without end.
_MOST_IDLE = 24


class HandlePool(Generic[Handle]):
    def __init__(self, create: Callable[[int], Handle], destroy: Callable[[Handle], None]) -> None:
        self._create = create
        self._destroy = destroy
        self._idle: list[tuple[int, Handle]] = []
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def borrow(self, stream: int) -> Iterator[Handle]:
        with self._lock:
            found = [i for i, (own, _) in enumerate(self._idle) if own == stream]
            entry = self._idle.pop(found[-1]) if found else None
        entry = entry or (stream, self._create(stream))
        try:
            yield entry[1]
        finally:
            with self._lock:
                self._idle.append(entry)
            self.shrink(_MOST_IDLE)

    def shrink(self, keep: int = 0) -> None:
        """Destroy the handles that have been idle longest."""
        with self._lock:
            surplus = max(len(self._idle) - keep, 0)
            dropped, self._idle[:surplus] = self._idle[:surplus], []
        for _, handle in dropped:
            self._destroy(handle)
