"""Work of many launches, worked out once and then only replayed.

Slicing views and looking up plans costs several times as much as the launches that they lead to,
and bounds a small batch. So a routine runs once against made-up addresses, on a queue that only
takes notes. It may go by whether its addresses are null, equal or aligned, and by nothing else
that differs between calls. One that reads values back cannot be recorded, and runs as it is.
"""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable, Sequence
from typing import Any

from solvers.kernels.gpu.launch import Launch
from solvers.layout import View
from solvers.runtime import ALIGNMENT, Queue, Routine
from solvers.vendors.protocol import Vendor

#: A made-up address is an operand's number in the bits from here up, plus a signed offset.
_OFFSET_BITS = 52
#: The widest access that a kernel makes, in bytes.
VECTOR = 16
_KEPT_TAPES = 512
#: A recording numbers its bases: null, the scratch, then the routine's own addresses.
NULL, SCRATCH, FIRST_ADDRESS = range(3)

#: For each address, None if it is null; else the first one that equals it, and its alignment.
_Pattern = tuple[tuple[int, int] | None, ...]


class ReadsBack(Exception):
    """What a plan raises on a queue that takes notes, if its steps depend on values."""


def replay(routine: Routine, queue: Queue, pointers: Sequence[int]) -> None:
    """The same as `routine(queue, pointers)`, on a GPU. Equal routines share their recording."""
    if queue.record:
        routine(queue, pointers)
        return
    pattern = tuple([(pointers.index(p), p % VECTOR) if p else None for p in pointers])
    _tape(routine, pattern)(queue, pointers)


class _Block:
    """Stands for scratch while it is in use."""

    def __init__(self, end: int) -> None:
        self.end = end


class Recording:
    def __init__(self) -> None:
        #: With each address as a base and an offset.
        self.steps: list[tuple[Routine, list[tuple[int, int]]]] = []
        self.scratch_bytes = 0
        self._blocks: weakref.WeakSet[_Block] = weakref.WeakSet()

    def allocate(self, nbytes: int, stream: int) -> tuple[int, object]:
        """Scratch is taken and dropped in nested scopes, so a stack wastes none."""
        top = max((block.end for block in self._blocks), default=0)
        start = -(-top // ALIGNMENT) * ALIGNMENT
        self._blocks.add(block := _Block(start + nbytes))
        self.scratch_bytes = max(self.scratch_bytes, block.end)
        return (SCRATCH << _OFFSET_BITS) + start, block

    def add(self, step: Routine, pointers: Sequence[int]) -> None:
        half = 1 << (_OFFSET_BITS - 1)
        parts = (divmod(pointer + half, 2 * half) for pointer in pointers)
        self.steps.append((step, [(base, offset - half) for base, offset in parts]))


def record(routine: Routine, queue: Queue, pattern: _Pattern) -> Recording | None:
    """Its kernels are compiled and loaded. None if the routine reads values back."""
    recording = Recording()
    made_up = [((FIRST_ADDRESS + at[0]) << _OFFSET_BITS) + at[1] if at else 0 for at in pattern]
    try:
        routine(
            Queue(queue.runtime, queue.stream, recording.allocate, record=recording.add), made_up
        )
    except ReadsBack:
        return None
    Launch.prepare_all(step for step, _ in recording.steps)
    return recording


class _Tape:
    def __init__(self, routine: Routine, pattern: _Pattern) -> None:
        self._routine = routine
        self._pattern = pattern
        self._recording: Recording | None = None
        self._is_tried = False

    def __call__(self, queue: Queue, pointers: Sequence[int]) -> None:
        if not self._is_tried:
            self._recording, self._is_tried = record(self._routine, queue, self._pattern), True
        if (recording := self._recording) is None:
            self._routine(queue, pointers)
            return
        scratch, _owner = queue.allocate(recording.scratch_bytes)
        bases = [0, scratch, *[pointer & -VECTOR for pointer in pointers]]
        for step, addresses in recording.steps:
            step(queue, [bases[base] + offset for base, offset in addresses])


_tape = functools.lru_cache(_KEPT_TAPES)(_Tape)


class RecordedVendor:
    """Notes each call on the queue. Handles and workspaces are found when it is replayed."""

    def __init__(self, vendor: Vendor) -> None:
        self._vendor = vendor

    def __getattr__(self, name: str) -> Callable[..., None]:
        def note(queue: Queue, *views: View, **options: Any) -> None:
            layouts = [view.layout for view in views]

            def step(queue: Queue, pointers: Sequence[int]) -> None:
                getattr(self._vendor, name)(queue, *map(View, pointers, layouts), **options)

            assert queue.record
            queue.record(step, [view.ptr for view in views])

        return note
