"""A call on a GPU as a list of launches, which native code can repeat for any buffers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from solvers.context import context_for
from solvers.dispatch.call import request_for
from solvers.dispatch.operation import Operation
from solvers.interop.jax.callback import Place
from solvers.kernels.gpu.launch import Launch
from solvers.planning.replay import NULL, VECTOR, record
from solvers.runtime import Queue


class BareLaunch(NamedTuple):
    function: Any
    geometry: tuple[int, int, int]
    #: The words of the kernel's argument. Each is an offset from the buffer that `bases` names.
    words: list[int]
    bases: list[int]


def launches_for(
    operation: Operation, operands: Sequence[Place], results: Sequence[Place | None]
) -> tuple[list[BareLaunch], int] | None:
    """With the bytes of scratch. None if the plan calls the vendor, or reads values back."""
    request = request_for(operation, operands)
    context, buffers = context_for(request.device), [*operands, *filter(None, results)]
    if context._engine.runtime.device != request.device:
        return None

    def routine(queue: Queue, pointers: Sequence[int]) -> None:
        remaining = iter(pointers[len(operands) :])
        outputs = [next(remaining) if each else 0 for each in results]
        request.enqueue(context._engine, queue, list(pointers[: len(operands)]), outputs)

    offsets = [address % VECTOR for address, _ in buffers]
    with context._working(()) as queue:
        recording = record(routine, queue, tuple(enumerate(offsets)))
    if recording is None:
        return None
    launches = []
    for step, addresses in recording.steps:
        if not isinstance(step, Launch):
            return None
        function, words, places = step.spelled_out()
        bases = [NULL] * len(words)
        for index, place in places.items():
            bases[index], words[index] = addresses[place]
            words[index] -= [0, 0, *offsets][bases[index]]  # A base was rounded down.
        launches.append(BareLaunch(function, step.geometry, words, bases))
    return launches, recording.scratch_bytes
