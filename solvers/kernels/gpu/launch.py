"""One kernel launch, with all but the addresses worked out beforehand."""

from __future__ import annotations

import contextlib
import os
import struct
from array import array
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from solvers.kernels.gpu import cache
from solvers.kernels.gpu.source import Kernel
from solvers.layout import Layout
from solvers.problems import Problem
from solvers.runtime import GpuRuntime, Launcher, Queue

Operands = Sequence[Layout | None]
Scalars = Sequence[int | float]
#: The argument's words and their address, what launches it, and the addresses that it now holds.
_Prepared = tuple["array[int]", int, Launcher, list[int]]

#: HIP counts a grid's threads in 32 bits. Kernels cover any more work by looping.
_MOST_THREADS = 2**31


_functions: dict[tuple[GpuRuntime, Kernel], object] = {}
#: What was compiled ahead of its first launch, since the cache on disk may not take it.
_waiting: dict[tuple[GpuRuntime, Kernel], bytes] = {}


def _binary(runtime: GpuRuntime, kernel: Kernel) -> bytes:
    if binary := _waiting.pop((runtime, kernel), None):
        return binary
    return cache.compiled(runtime.compiler, kernel.entry, kernel.source(runtime.limits.lanes))


def _load(wanted: Iterable[tuple[GpuRuntime, Kernel]]) -> None:
    """Kernels compile side by side, and load on this thread, which has entered the device."""
    missing = [each for each in dict.fromkeys(wanted) if each not in _functions]
    binaries = {}
    if len(missing) > 1:
        # Python refuses a pool once its main thread has ended.
        with contextlib.suppress(RuntimeError):
            from concurrent.futures import ThreadPoolExecutor

            with ThreadPoolExecutor() as pool:
                binaries = {each: pool.submit(_binary, *each) for each in missing}
    for runtime, kernel in missing:
        binary = binaries[runtime, kernel].result() if binaries else _binary(runtime, kernel)
        _functions[runtime, kernel] = runtime.load(binary, kernel.entry)


def _word(value: int | float) -> int:
    if isinstance(value, float):
        return int(struct.unpack("q", struct.pack("d", value))[0])
    return int(value)


class Grid(NamedTuple):
    """As many blocks as it takes. With jobs that go by the batch, a launch can serve new counts."""

    jobs: int
    per_block: int


class Launch:
    """A plan that is one launch. The kernel is compiled on the first call.

    The kernel's one argument is a struct of 64-bit words: a `Batch` for each operand (an address
    and three strides; all zero for None), then each scalar as an `Index` or a `double`. The kernel
    must loop over its work, as it may get fewer than `blocks` blocks.
    """

    def __init__(
        self,
        runtime: GpuRuntime,
        kernel: Kernel,
        operands: Operands,
        scalars: Scalars,
        blocks: int | Grid,
        threads: int,
        shared: int = 0,
        path: str = "",
    ) -> None:
        self.path = f"fused kernel {kernel.entry}" + (f": {path}" if path else "")
        self.kernel = kernel
        self._runtime = runtime
        self._grid = blocks if isinstance(blocks, Grid) else Grid(blocks, 1)
        self._block = threads, shared
        self._words = [
            word for layout in operands for word in (0, *(layout.strides if layout else (0, 0, 0)))
        ] + [_word(scalar) for scalar in scalars]
        self._addresses = slice(1, 4 * len(operands) + 1, 4)
        self._places: tuple[int | None, ...] = ()
        self._idle: list[_Prepared] = []

    def __call__(self, queue: Queue, pointers: Sequence[int]) -> None:
        if queue.record:
            queue.record(self, pointers)
            return
        # Each caller takes a buffer of its own, so threads need no lock.
        try:
            prepared = self._idle.pop()
        except IndexError:
            prepared = None
        words, parameters, launch, written = prepared = prepared or self._prepare()
        # In a loop, a caching allocator mostly gives the same addresses again.
        if pointers != written:
            written[:] = pointers
            if self._places:
                pointers = [0 if place is None else pointers[place] for place in self._places]
            words[self._addresses] = array("q", pointers)
        launch(queue.stream, parameters)
        self._idle.append(prepared)

    @property
    def is_loaded(self) -> bool:
        return (self._runtime, self.kernel) in _functions

    def is_compiled(self) -> bool:
        """Whether the cache on disk has the kernel."""
        source = self.kernel.source(self._runtime.limits.lanes)
        return os.path.exists(cache.path_of(self._runtime.compiler, self.kernel.entry, source))

    def compile(self) -> None:
        """Any thread may do this, as it does not touch the device."""
        _waiting[self._runtime, self.kernel] = _binary(self._runtime, self.kernel)

    def rearranged(self, places: Iterable[int | None]) -> Launch:
        """Say where each operand's address is among those of a call. None stands for 0."""
        self._places = tuple(places)
        return self

    def spelled_out(self) -> tuple[object, list[int], dict[int, int]]:
        """The loaded function and its argument, with the address of a call that each word takes."""
        indices = range(*self._addresses.indices(len(self._words) + 1))
        pairs = zip(indices, self._places or range(len(indices)), strict=True)
        places = {index - 1: place for index, place in pairs if place is not None}
        return _functions[self._runtime, self.kernel], self._words.copy(), places

    @property
    def geometry(self) -> tuple[int, int, int]:
        """The blocks, and the threads and the bytes of shared memory of each."""
        blocks = -(-self._grid.jobs // self._grid.per_block)
        return min(blocks, _MOST_THREADS // self._block[0]), *self._block

    def between(self, low: int, high: int, other: Launch) -> Callable[[Problem], Launch] | None:
        """See `planning.counts`. The jobs and some scalars may be multiples of the count."""
        ours, theirs = [*self._words, self._grid.jobs], [*other._words, other._grid.jobs]
        if self._form != other._form:
            return None
        varying = [i for i, (x, y) in enumerate(zip(ours, theirs, strict=True)) if x != y]
        multiples = [(i, ours[i] // low) for i in varying]
        if any((ours[i], theirs[i]) != (k * low, k * high) for i, k in multiples):
            return None
        if len(self._words) not in varying:  # These blocks were rounded, or there is a most.
            return None

        def resized(problem: Problem) -> Launch:
            launch, words, count = Launch.__new__(Launch), ours.copy(), problem[0].shape[0]
            for i, k in multiples:
                words[i] = k * count
            grid = Grid(words.pop(), self._grid.per_block)
            vars(launch).update(vars(self), _words=words, _grid=grid, _idle=[])
            return launch

        return resized

    @property
    def _form(self) -> object:
        return self.kernel, self.path, self._block, self._grid.per_block, self._places

    @staticmethod
    def prepare_all(steps: Iterable[object]) -> None:
        """Compile the launches among them together, so that none fails once the first has run."""
        launches = dict.fromkeys(x for x in steps if isinstance(x, Launch) and not x._idle)
        _load((each._runtime, each.kernel) for each in launches)
        for each in launches:
            each._idle.append(each._prepare())

    def _prepare(self) -> _Prepared:
        """The first word is the list of parameters: it points at the struct that follows it."""
        _load([key := (self._runtime, self.kernel)])
        launch = self._runtime.launcher(_functions[key], *self.geometry)
        words = array("q", [0, *self._words])
        address = words.buffer_info()[0]
        words[0] = address + words.itemsize
        return words, address, launch, []
