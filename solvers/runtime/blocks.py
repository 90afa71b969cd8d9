"""A cache of plain device allocations, for GPUs whose memory pools are absent or unsound.

A released block is lent again only on the stream that it was lent on. Work on a stream runs in
order, so the block needs no event and no wait. Only handing it back to the driver waits.
"""

from __future__ import annotations

import bisect
import threading
from collections import deque
from collections.abc import Callable, Hashable
from typing import NamedTuple

from solvers.runtime.per_thread import identity

#: A block serves a request that it exceeds by at most this factor.
_SLACK = 1.25


class _Block(NamedTuple):
    nbytes: int
    address: int
    stream: Hashable


class _Loan:
    __slots__ = ("block", "release")

    def __init__(self, block: _Block, release: Callable[[_Block], None]) -> None:
        self.block, self.release = block, release

    def __del__(self) -> None:
        self.release(self.block)


class BlockCache:
    """`new(nbytes)` gives an address or raises MemoryError. `delete(addresses)` waits for the
    whole device, and then frees them. Every method wants the device current."""

    def __init__(
        self, new: Callable[[int], int], delete: Callable[[list[int]], None], kept_bytes: int
    ) -> None:
        self._new, self._delete, self._kept_bytes = new, delete, kept_bytes
        #: A finaliser may run at any moment, even under the lock, so it only appends to this.
        self._released: deque[_Block] = deque()
        self._lock = threading.Lock()
        self._idle: dict[int, _Block] = {}  # By address, the longest idle first.
        self._by_size: dict[Hashable, list[_Block]] = {}  # For each stream.
        self._idle_bytes = 0

    def take(self, nbytes: int, stream: int) -> tuple[int, object]:
        key = identity(stream)
        block = self._reuse(nbytes, key) or _Block(nbytes, self._allocate(nbytes), key)
        return block.address, _Loan(block, self._released.append)

    def shrink(self, kept_bytes: int | None = None) -> None:
        """Free the blocks that have been idle longest, until no more than this is idle."""
        kept_bytes = self._kept_bytes if kept_bytes is None else kept_bytes
        surplus = []
        with self._lock:
            self._shelve_released()
            while self._idle_bytes > kept_bytes:
                surplus.append(self._remove(next(iter(self._idle.values()))).address)
        if surplus:
            self._delete(surplus)

    def _allocate(self, nbytes: int) -> int:
        self.shrink()
        try:
            return self._new(nbytes)
        except MemoryError:
            self.shrink(0)
        return self._new(nbytes)

    def _reuse(self, nbytes: int, stream: Hashable) -> _Block | None:
        with self._lock:
            self._shelve_released()
            shelf = self._by_size.get(stream, [])
            best = bisect.bisect_left(shelf, (nbytes,))
            if best < len(shelf) and shelf[best].nbytes <= _SLACK * nbytes:
                return self._remove(shelf[best])
        return None

    def _shelve_released(self) -> None:
        while self._released:
            block = self._released.popleft()
            bisect.insort(self._by_size.setdefault(block.stream, []), block)
            self._idle[block.address] = block
            self._idle_bytes += block.nbytes

    def _remove(self, block: _Block) -> _Block:
        shelf = self._by_size[block.stream]
        del shelf[bisect.bisect_left(shelf, block)], self._idle[block.address]
        if not shelf:
            del self._by_size[block.stream]
        self._idle_bytes -= block.nbytes
        return block
