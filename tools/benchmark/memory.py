"""The most memory that one call holds at once, results included and inputs not."""

import tracemalloc
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

import solvers

Call = Callable[[], object]


def host_peak(call: Call) -> int:
    """Count what Python and NumPy allocate; LAPACK's own buffers are not seen."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


class _Block:
    def __init__(self, array: Any) -> None:
        self.array = array


class DeviceMeter:
    """Counts device memory by being the allocator of a context."""

    def __init__(self, device: str) -> None:
        self._source = solvers.Context(device)
        self._context = solvers.Context(device, allocator=self._allocate)
        self._held = self._peak = 0

    def peak(self, call: Call) -> int:
        """Make the call once more, untimed."""
        self._peak = self._held
        with self._context:
            call()
        return self._peak

    def _allocate(self, nbytes: int, stream: Any) -> tuple[int, object]:
        array = self._source.on(stream).empty((nbytes,), np.uint8)
        block = _Block(array)
        self._count(nbytes)
        weakref.finalize(block, self._count, -nbytes)
        return array.ptr, block

    def _count(self, nbytes: int) -> None:
        self._held += nbytes
        self._peak = max(self._peak, self._held)
