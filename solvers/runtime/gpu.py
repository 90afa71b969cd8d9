"""What the GPU runtimes share: a stream-ordered pool of memory, and the refusal after a fork."""

from __future__ import annotations

import abc
import contextlib
import functools
import os
import sys
from typing import Any

from solvers.runtime.per_thread import PER_THREAD, stream_of, this_thread

#: The share of the device's memory that the pool may keep while it is idle.
_POOLED_SHARE = 1 / 32


class ForkGuard:
    """A vendor's driver does not survive a fork, once it has started."""

    def __init__(self, vendor: str) -> None:
        self._vendor = vendor
        self.forked = False

    def watch(self) -> None:
        os.register_at_fork(after_in_child=lambda: setattr(self, "forked", True))

    def check(self) -> None:
        if self.forked:
            raise RuntimeError(
                f"{self._vendor} cannot be used in a process forked after its parent used it: "
                "start workers with multiprocessing's 'spawn' or 'forkserver' method"
            )


class PooledRuntime(abc.ABC):
    """Allocates from a pool of our own: the default one's settings belong to the application."""

    name: str
    _memory_bytes: int

    @abc.abstractmethod
    def enter(self) -> object: ...

    @abc.abstractmethod
    def leave(self, token: object) -> None: ...

    @abc.abstractmethod
    def free_bytes(self) -> int: ...

    @abc.abstractmethod
    def _new_pool(self, kept_bytes: int) -> object | None:
        """None if the device has no pools."""

    @abc.abstractmethod
    def _take(self, nbytes: int, stream: int) -> int:
        """An address in the pool, or MemoryError."""

    @abc.abstractmethod
    def free(self, address: int, stream: int) -> None: ...

    @abc.abstractmethod
    def _empty_pool(self) -> None: ...

    @functools.cached_property
    def _pool(self) -> object:
        pool = self._new_pool(int(self._memory_bytes * _POOLED_SHARE))
        if pool is None:
            raise RuntimeError(f"{self.name} has no memory pools: give the Context an allocator")
        return pool

    def allocate(self, nbytes: int, stream: int) -> tuple[int, object]:
        if nbytes <= self._memory_bytes:
            try:
                address = self._take(nbytes, stream)
            except MemoryError:
                pass
            else:
                return address, _Allocation(self, address, stream)
        raise MemoryError(
            f"{self.name} is out of memory: {nbytes:,} bytes are needed "
            f"and {self.free_bytes():,} are free. Use a smaller batch, or pass host arrays in a "
            "Context, which go through in chunks"
        )

    def trim(self) -> None:
        if "_pool" in vars(self):
            self._empty_pool()


class _Allocation:
    __slots__ = ("address", "runtime", "stream", "thread")

    def __init__(self, runtime: PooledRuntime, address: int, stream: int) -> None:
        self.runtime, self.address, self.stream = runtime, address, stream
        self.thread = this_thread() if stream == PER_THREAD else None

    def __del__(self, is_finalizing: Any = sys.is_finalizing) -> None:
        # At exit the driver may be gone already. In a forked child, `enter` refuses.
        if is_finalizing():
            return
        with contextlib.suppress(RuntimeError):
            token = self.runtime.enter()
            try:
                stream = stream_of(self.thread) if self.thread else self.stream
                self.runtime.free(self.address, stream)
            finally:
                self.runtime.leave(token)
