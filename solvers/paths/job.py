"""Plans that take several steps: their scratch memory, and their batch in chunks."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from solvers import crossovers
from solvers.kernels.passes import WHOLE
from solvers.layout import INT32, DType, Layout, View
from solvers.paths.engine import Engine
from solvers.paths.replay import RecordedVendor, replay
from solvers.problems import Problem, can_fail, operands_of
from solvers.runtime import HOST, Queue, refuse_capture
from solvers.runtime.host import address_of
from solvers.vendors import Vendor

NDArray = np.ndarray[Any, Any]

#: A call may use 256 MB of scratch plus the size of its input. Half the 256 is the vendor's.
_SCRATCH_BYTES = 120_000_000
#: An allowance for each matrix's codes, exponents and entries in pointer tables.
_BOOKKEEPING_BYTES = 64


class Job:
    """The work on one chunk. Its scratch lasts until `release`."""

    def __init__(self, engine: Engine, queue: Queue, alarm: int) -> None:
        self.engine = engine
        self.queue = queue
        self.alarm = alarm
        self.vendor = (
            cast("Vendor", RecordedVendor(engine.vendor)) if queue.record else engine.vendor
        )
        self.passes = engine.passes(queue)
        self._owners: list[object] = []

    def release(self) -> None:
        self._owners.clear()

    @contextlib.contextmanager
    def scope(self) -> Iterator[None]:
        """The scratch that is taken inside lasts only until the end."""
        kept = len(self._owners)
        try:
            yield
        finally:
            del self._owners[kept:]

    def run(self, kind: type[Problem], *views: View | None, alarm: int = 0, **options: Any) -> None:
        """Solve a smaller problem by whichever path suits it."""
        layouts: list[Any] = [view.layout if view else None for view in views]
        pointers = [view.ptr if view else 0 for view in views] + [alarm] * can_fail(kind)
        self.engine.plan(kind(*layouts, **options))(self.queue, pointers)

    def enqueue(self, algorithm: Callable[..., None], *views: View | None, **options: Any) -> None:
        """Call `algorithm(job, *views, **options)`, which reads nothing back, in a scope."""
        layouts = tuple([view.layout if view else None for view in views])
        stage = _Stage(self.engine, algorithm, layouts, tuple(options.items()))
        pointers = [view.ptr if view else 0 for view in views] + [self.alarm]
        if self.engine.runtime.device == HOST:
            stage(self.queue, pointers)
        else:
            replay(stage, self.queue, pointers)

    def scratch(self, dtype: DType, count: int, rows: int = 1, cols: int = 1) -> View:
        """Packed and column-major."""
        pointer, owner = self.queue.allocate(count * rows * cols * dtype.itemsize)
        self._owners.append(owner)
        return View(pointer, Layout.column_major(dtype, count, rows, cols))

    def scratch_like(self, view: View) -> View:
        return self.scratch(view.dtype, *view.shape)

    def taken(self, source: View, indices: View) -> View:
        """A packed copy of some of the matrices."""
        part = self.scratch(source.dtype, indices.shape[0], *source.shape[1:])
        self.passes.select(source, part, take=indices)
        return part

    def clear_exponents(self, exponents: View, dtype: DType) -> None:
        """Make them the least that there are, for `scan` to raise."""
        self.passes.fill(exponents, np.finfo(dtype).minexp)

    def exponents(self, a: View, info: View | None = None, *, by_column: bool = True) -> View:
        """The powers of two that bring each column, or each whole matrix, to a size near 1."""
        exponents = self.scratch(INT32, a.shape[0], 1, a.shape[2] if by_column else 1)
        self.clear_exponents(exponents, a.dtype)
        self.passes.scan(a, WHOLE, exponents, info)
        return exponents

    def set_identity(self, a: View) -> None:
        self.passes.fill(a, 0)
        self.passes.fill(a.diagonal, 1)

    def spoil(self, info: View, *results: View | None) -> None:
        """Make the results of failed matrices NaN."""
        for result in results:
            if result:
                self.passes.fill(result, np.nan, where=info)

    def upload(self, values: NDArray) -> View:
        """One number or one vector for each matrix."""
        assert not self.queue.record
        values = np.ascontiguousarray(values)
        view = self.scratch(values.dtype, *values.shape)
        if values.size:
            self.queue.runtime.upload(
                view.ptr, address_of(values), values.nbytes, self.queue.stream
            )
        return view

    def download(self, view: View) -> NDArray:
        """A row for each matrix, which runs down its columns. This waits for the device."""
        assert not self.queue.record
        refuse_capture(self.queue.runtime, self.queue.stream, "this path reads values back")
        if not view.layout.transposed.is_packed:
            view, scattered = self.scratch_like(view), view
            self.passes.copy(scattered, view)
        values = np.empty((view.shape[0], view.shape[1] * view.shape[2]), view.dtype)
        if values.size:
            runtime = self.queue.runtime
            runtime.download(address_of(values), view.ptr, values.nbytes, self.queue.stream)
        return values


def _views(pointers: Sequence[int], layouts: Sequence[Layout | None]) -> list[View | None]:
    return [
        View(pointer, layout) if layout else None
        for pointer, layout in zip(pointers, layouts, strict=False)
    ]


class _Stage(NamedTuple):
    """Its addresses are those of the views, and the alarm."""

    engine: Engine
    algorithm: Callable[..., None]
    layouts: tuple[Layout | None, ...]
    options: tuple[tuple[str, Any], ...]

    def __call__(self, queue: Queue, pointers: Sequence[int]) -> None:
        job = Job(self.engine, queue, pointers[-1])
        with job.scope():
            self.algorithm(job, *_views(pointers, self.layouts), **dict(self.options))


class Steps:
    """A plan that calls `algorithm(job, *operands, **options)` on each chunk of the batch.

    `scratch` bounds the elements of scratch that one matrix needs, nested steps included. On a
    GPU, a batch of one chunk is recorded and replayed, unless the algorithm `reads_back` values.
    """

    def __init__(
        self,
        engine: Engine,
        problem: Problem,
        algorithm: Callable[..., None],
        path: str,
        scratch: int,
        *,
        reads_back: bool = False,
    ) -> None:
        self.path = path
        self._engine = engine
        self._algorithm = algorithm
        self._layouts = operands_of(problem)
        self._options = dict(list(problem._asdict().items())[len(self._layouts) :])
        a = problem[0]
        self._count = a.batch
        budget = _SCRATCH_BYTES + (0 if a.is_shared else a.size * a.dtype.itemsize)
        most = max(budget // (scratch * a.dtype.itemsize + _BOOKKEEPING_BYTES), 1)
        chunks = -(-a.batch // most)
        self._chunk = -(-a.batch // chunks)
        self._is_replayed = chunks == 1 and not reads_back and engine.runtime.device != HOST

    def __call__(self, queue: Queue, pointers: Sequence[int]) -> None:
        if self._is_replayed:
            replay(self._run, queue, pointers)
        else:
            self._run(queue, pointers)

    def _run(self, queue: Queue, pointers: Sequence[int]) -> None:
        views = _views(pointers, self._layouts)
        can_report = len(pointers) > len(views)
        job = Job(self._engine, queue, pointers[-1] if can_report else 0)
        for start in range(0, self._count, self._chunk):
            chunk = views
            if self._chunk < self._count:
                chunk = [view and view[start : start + self._chunk] for view in views]
            try:
                if can_report and chunk[-1] and not pointers[-2]:
                    chunk[-1] = job.scratch_like(chunk[-1])  # The steps need `info` themselves.
                self._algorithm(job, *chunk, **self._options)
            finally:
                job.release()


def blocked_steps(
    engine: Engine, problem: Problem, algorithm: Callable[..., None], method: str, scratch: int
) -> Steps | None:
    """A plan of our blocked GPU kernels, or None on the vendor's side of their crossover."""
    if not crossovers.is_ours(engine.gpu.limits, problem):
        return None
    path = f"blocked kernels: {method} {crossovers.describe(engine.gpu.limits, problem)}"
    return Steps(engine, problem, algorithm, path, scratch)
