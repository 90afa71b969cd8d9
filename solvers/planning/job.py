"""What an algorithm of several steps works with: scratch, passes, the vendor and other plans."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from solvers.kernels.passes import WHOLE
from solvers.layout import INT32, DType, Layout, View
from solvers.planning.engine import Engine
from solvers.planning.replay import RecordedVendor, replay
from solvers.problems import Problem, can_fail
from solvers.runtime import HOST, Queue, refuse_capture
from solvers.runtime.host import address_of
from solvers.vendors.protocol import Vendor

NDArray = np.ndarray[Any, Any]


class Job:
    """The work on one chunk. Its scratch lasts until `release`."""

    def __init__(self, engine: Engine, queue: Queue, error_flag: int) -> None:
        self.engine = engine
        self.queue = queue
        self.error_flag = error_flag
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

    def run(
        self, kind: type[Problem], *views: View | None, error_flag: int = 0, **options: Any
    ) -> None:
        """Solve a smaller problem by whichever path suits it."""
        layouts: list[Any] = [view.layout if view else None for view in views]
        pointers = [view.ptr if view else 0 for view in views] + [error_flag] * can_fail(kind)
        self.engine.plan(kind(*layouts, **options))(self.queue, pointers)

    def enqueue(self, algorithm: Callable[..., None], *views: View | None, **options: Any) -> None:
        """Call `algorithm(job, *views, **options)`, which reads nothing back, in a scope."""
        layouts = tuple([view.layout if view else None for view in views])
        stage = _Stage(self.engine, algorithm, layouts, tuple(options.items()))
        pointers = [view.ptr if view else 0 for view in views] + [self.error_flag]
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

    def fill_nan(self, info: View, *results: View | None) -> None:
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


def views_at(pointers: Sequence[int], layouts: Sequence[Layout | None]) -> list[View | None]:
    return [
        View(pointer, layout) if layout else None
        for pointer, layout in zip(pointers, layouts, strict=False)
    ]


class _Stage(NamedTuple):
    """Its addresses are those of the views, and the error flag."""

    engine: Engine
    algorithm: Callable[..., None]
    layouts: tuple[Layout | None, ...]
    options: tuple[tuple[str, Any], ...]

    def __call__(self, queue: Queue, pointers: Sequence[int]) -> None:
        job = Job(self.engine, queue, pointers[-1])
        with job.scope():
            self.algorithm(job, *views_at(pointers, self.layouts), **dict(self.options))
