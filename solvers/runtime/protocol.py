"""What every device's runtime provides, and the queue on which work is enqueued."""

from __future__ import annotations

import contextlib
import ctypes
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol

#: `allocator(nbytes, stream)` gives an address and the object that keeps it alive.
Allocator = Callable[[int, int], tuple[int, object]]
#: `launch(stream, parameters)`, where `parameters` is the address of the argument pointers.
Launcher = Callable[[int, int], None]

ALIGNMENT = 256
#: DLPack's device type and index.
DeviceId = tuple[int, int]
HOST: DeviceId = (1, 0)
DLPACK_CUDA, DLPACK_ROCM = 2, 10


class CompileError(RuntimeError):
    """The run-time compiler rejected a kernel."""


class Runtime(Protocol):
    """One device. Every method but `enter` wants it current on the calling thread."""

    name: str
    device: DeviceId

    def __hash__(self) -> int: ...

    def describe(self) -> str:
        """The hardware, for people."""

    def enter(self) -> object:
        """Make the device current, and return what `leave` needs to undo that: false if nothing."""

    def leave(self, token: object) -> None: ...

    def allocate(self, nbytes: int, stream: int) -> tuple[int, object]:
        """Memory for use on `stream`, freed in that stream's order once the owner is dropped."""

    def upload(self, target: int, source: int, nbytes: int, stream: int) -> None:
        """Copy from the host. The source may be changed as soon as this returns."""

    def download(self, target: int, source: int, nbytes: int, stream: int) -> None:
        """Copy to the host, and wait for it."""

    def order(self, first: int, then: int) -> None:
        """Make the stream `then` wait for all that is now enqueued on `first`."""

    def synchronize(self, stream: int) -> None: ...

    def is_capturing(self, stream: int) -> bool:
        """Whether work on the stream is being recorded into a graph, and not run."""

    def new_error_flag(self) -> ctypes.c_int32:
        """A cell that kernels write and the host reads at one address. It is never freed."""

    def trim(self) -> None:
        """Hand cached memory back to the system."""


@contextlib.contextmanager
def current(runtime: Runtime) -> Iterator[None]:
    """Make the device current for a block. What runs on every call spells this out instead."""
    token = runtime.enter()
    try:
        yield
    finally:
        runtime.leave(token)


def refuse_capture(runtime: Runtime, stream: int, what: str) -> None:
    """Call this before work that would invalidate a capture. The default stream has none."""
    if stream and runtime.is_capturing(stream):
        raise RuntimeError(f"this cannot be captured in a graph: {what}")


class Limits(NamedTuple):
    """What a kernel may count on."""

    lanes: int  # of a warp or wavefront
    shared_bytes: int  # the most that one block can have
    multiprocessors: int
    #: A thread's registers that a planner may fill, where the compiler fits less into them than
    #: NVRTC, for which the tilings are made. An array that changes inside a branch counts twice.
    register_budget: int | None = None
    #: The most blocks that can run as a cluster, and so wait for each other.
    cluster: int = 1
    #: Whether it is Hopper's, in double precision; see platform.cuh.
    has_matrix_instruction: bool = False

    def holds(self, registers: int) -> bool:
        return self.register_budget is None or registers <= self.register_budget


class Compiler(Protocol):
    @property
    def identity(self) -> str:
        """All that a binary depends on besides its source: version, options, architecture."""

    def compile(self, source: str) -> bytes: ...


class GpuRuntime(Runtime, Protocol):
    limits: Limits

    @property
    def compiler(self) -> Compiler: ...

    def load(self, binary: bytes, entry: str) -> object:
        """The kernel called `entry`, which stays loaded for the life of the process."""

    def launcher(self, function: object, blocks: int, threads: int, shared: int) -> Launcher: ...


class Routine(Protocol):
    def __hash__(self) -> int: ...

    def __call__(self, queue: Queue, pointers: Sequence[int]) -> None:
        """Enqueue work on the memory at those addresses."""


class Queue:
    """Where work is enqueued: a device, a stream, and the source of its memory.

    `stream_owner` keeps the stream alive for as long as memory may have to be freed on it. A
    queue with `record` runs nothing: each launch is handed to that, with its addresses.
    """

    __slots__ = ("allocator", "record", "runtime", "stream", "stream_owner")

    def __init__(
        self,
        runtime: Runtime,
        stream: int = 0,
        allocator: Allocator | None = None,
        stream_owner: object = None,
        record: Callable[[Routine, Sequence[int]], None] | None = None,
    ) -> None:
        self.runtime = runtime
        self.stream = stream
        self.allocator = allocator
        self.stream_owner = stream_owner
        self.record = record

    def allocate(self, nbytes: int) -> tuple[int, object]:
        if nbytes == 0:
            return 0, None
        if self.allocator is None:
            return self.runtime.allocate(nbytes, self.stream)
        block = self.allocator(nbytes, self.stream)
        try:
            pointer, owner = block
        except (TypeError, ValueError):
            raise TypeError(f"the allocator must return (pointer, owner), not {block!r}") from None
        if not pointer:
            raise MemoryError(f"the allocator gave a null pointer for {nbytes:,} bytes")
        if pointer % ALIGNMENT:
            raise ValueError(f"the allocator gave {pointer:#x}, not a multiple of {ALIGNMENT}")
        return int(pointer), owner
