"""What the GPU runtimes share: memory in a stream's order, and the refusal after a fork."""

from __future__ import annotations

import abc
import contextlib
import sys
from typing import Any

from solvers.runtime.blocks import BlockCache
from solvers.runtime.fork import in_forked_child
from solvers.runtime.per_thread import PER_THREAD, stream_of, this_thread

#: The share of the device's memory that may be kept while it is idle.
_KEPT_SHARE = 1 / 32


class ForkGuard:
    """A vendor's driver does not survive a fork, once it has started."""

    def __init__(self, vendor: str) -> None:
        self._vendor = vendor
        self.forked = False

    def watch(self) -> None:
        in_forked_child(lambda: setattr(self, "forked", True))

    def check(self) -> None:
        if self.forked:
            raise RuntimeError(
                f"{self._vendor} cannot be used in a process forked after its parent used it: "
                "start workers with multiprocessing's 'spawn' or 'forkserver' method"
            )


class PooledRuntime(abc.ABC):
    """Memory comes from the driver's stream-ordered allocator, or from a cache of plain blocks.

    A graph that is being captured always needs the first, since it must own its memory.
    """

    name: str

    def __init__(self, memory_bytes: int, *, has_sound_pools: bool) -> None:
        self._memory_bytes = memory_bytes
        self._kept_bytes = int(memory_bytes * _KEPT_SHARE)
        self._blocks = None
        if not has_sound_pools:
            self._blocks = BlockCache(self._new_block, self._delete_blocks, self._kept_bytes)

    @abc.abstractmethod
    def enter(self) -> object: ...

    @abc.abstractmethod
    def leave(self, token: object) -> None: ...

    @abc.abstractmethod
    def is_capturing(self, stream: int) -> bool: ...

    @abc.abstractmethod
    def free_bytes(self) -> int: ...

    @abc.abstractmethod
    def _take(self, nbytes: int, stream: int) -> int:
        """An address that is valid in the stream's order, or MemoryError."""

    @abc.abstractmethod
    def free(self, address: int, stream: int) -> None:
        """Undo `_take`, in the stream's order."""

    @abc.abstractmethod
    def _new_block(self, nbytes: int) -> int:
        """A plain allocation, or MemoryError."""

    @abc.abstractmethod
    def _delete_blocks(self, addresses: list[int]) -> None:
        """Wait for the device, and free plain allocations."""

    def allocate(self, nbytes: int, stream: int) -> tuple[int, object]:
        if nbytes <= self._memory_bytes:
            try:
                if self._blocks and not (stream and self.is_capturing(stream)):
                    return self._blocks.take(nbytes, stream)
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
        if self._blocks:
            self._blocks.shrink(0)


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
