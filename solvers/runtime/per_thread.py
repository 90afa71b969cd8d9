"""The per-thread default stream: one handle, in CUDA and in HIP, for another stream in each thread.

No thread can name another's. But the default stream waits for all of them, and they for it, so it
stands in for any.
"""

from __future__ import annotations

import threading
from collections.abc import Hashable

from solvers.runtime import Queue

PER_THREAD = 2

_local = threading.local()


def this_thread() -> object:
    """Unlike a thread's number, this is never handed on to a later thread."""
    return vars(_local).setdefault("mark", object())


def stream_of(thread: object) -> int:
    """The handle through which the calling thread keeps in order with `thread`'s own stream."""
    return PER_THREAD if thread is this_thread() else 0


def identity(stream: int) -> Hashable:
    """Equal for two handles, in whichever threads, only if they are one stream."""
    return this_thread() if stream == PER_THREAD else stream


class _ThreadsQueue(Queue):
    __slots__ = ("_thread",)

    def __init__(self, queue: Queue) -> None:
        self.runtime, self.allocator, self.record = queue.runtime, queue.allocator, queue.record
        self.stream_owner, self._thread = queue.stream_owner, this_thread()

    @property
    def stream(self) -> int:  # type: ignore[override]
        return stream_of(self._thread)


def lasting(queue: Queue) -> Queue:
    """The calling thread's queue, in a form that other threads may use later."""
    return _ThreadsQueue(queue) if queue.stream == PER_THREAD else queue
