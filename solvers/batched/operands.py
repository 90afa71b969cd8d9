"""Checking a driver's operands, and handing them to a plan."""

from __future__ import annotations

import itertools
from typing import Any

from solvers.backends import name_of
from solvers.batched.batch import Batch
from solvers.context import Context
from solvers.layout import LETTERS, DType, View, real_dtype
from solvers.options import brief
from solvers.problems import Problem, can_fail
from solvers.runtime import HOST

_KINDS = {1: "(count,)", 2: "(count, length)", 3: "(count, rows, cols)"}


class Operands:
    """Checks each operand against the first, `main`, which sets the dtype and the count."""

    def __init__(self, context: Context, name: str, main: Batch, *, written: bool = False) -> None:
        if not isinstance(context, Context):
            raise TypeError(f"the first argument must be a solvers.Context, not {brief(context)}")
        self._context = context
        self._streams: list[int] = []
        #: Each operand's name, the addresses that it is sure to fill, and whether it is written.
        self._seen: list[tuple[str, int, int, bool]] = []
        self.main = self._admit(name, main, 3, written)
        self.dtype, (self._count, self.rows, self.cols) = self.main.dtype, self.main.shape
        if self.dtype not in LETTERS:
            raise TypeError(f"{name} must be float32, float64, complex64 or complex128")
        self.real = real_dtype(self.dtype)

    def square(self) -> int:
        if self.rows != self.cols:
            raise ValueError(f"{self._seen[0][0]} must be square, not {self.rows} x {self.cols}")
        return self.rows

    def reads_only(self, part: View) -> None:
        """The rest of `main` is not read, so an output may lie there."""
        if part.shape != self.main.shape:
            _, start, stop = Batch(part.ptr, part.dtype, part.shape, part.strides)._footprint
            self._seen[0] = (self._seen[0][0], part.ptr + start, part.ptr + stop, False)

    def _admit(self, name: str, batch: Batch, ndim: int, written: bool) -> View:
        if not isinstance(batch, Batch):
            raise TypeError(f"{name} must be a Batch, not {type(batch).__name__}: see Batch.of")
        if batch._ndim != ndim:
            raise ValueError(f"{name} must have shape {_KINDS[ndim]}, not {batch.shape}")
        view, device = View(batch._ptr, batch._layout), self._context._engine.runtime.device
        if batch._source:
            framework, owner, form = batch._source
            if form.device != device:
                raise ValueError(
                    f"{name} is on {name_of(form.device)}, but the context is on {name_of(device)}"
                )
            if written and not form.writable:
                raise ValueError(f"{name} would be written, but its array is read-only")
            self._streams.append(framework.stream(owner))
        # A GPU moves a complex number in one access.
        alignment = view.dtype.alignment if device == HOST else view.dtype.itemsize
        if view.ptr % alignment:
            raise ValueError(f"{name} must be aligned to {alignment} bytes, not at {view.ptr:#x}")
        repeats, start, stop = batch._footprint
        if written and repeats:
            raise ValueError(f"{name} would be written, but strides {batch.strides} overlap")
        self._seen.append((name, view.ptr + start, view.ptr + stop, written))
        return view

    def take(
        self,
        name: str,
        batch: Batch,
        *core: int | None,
        dtype: DType | None = None,
        written: bool = False,
    ) -> View:
        """`core` is the shape that follows the count, with None for any length."""
        view = self._admit(name, batch, 1 + len(core), written)
        wanted = self.dtype if dtype is None else dtype
        if view.dtype != wanted:
            raise TypeError(f"{name} must be {wanted}, not {view.dtype}")
        shape = (self._count, *core)
        if any(n not in (None, found) for n, found in zip(shape, batch.shape, strict=True)):
            described = ", ".join("any" if n is None else str(n) for n in shape)
            raise ValueError(f"{name} must have shape ({described}), not {batch.shape}")
        return view

    def output(
        self, name: str, batch: Batch | None, *core: int | None, dtype: DType | None = None
    ) -> View | None:
        """One that may be None."""
        return None if batch is None else self.take(name, batch, *core, dtype=dtype, written=True)

    def run(self, kind: type[Problem], *views: View | None, **options: Any) -> None:
        for first, second in itertools.combinations(self._seen, 2):
            (one, start, stop, written), (other, begin, end, too) = first, second
            if (written or too) and start < end and begin < stop and start < stop and begin < end:
                raise ValueError(f"{one} and {other} must not share memory")
        layouts: list[Any] = [view.layout if view else None for view in views]
        plan = self._context._engine.plan(kind(*layouts, **options))
        with self._context._working(self._streams) as queue:
            plan(queue, [view.ptr if view else 0 for view in views] + [0] * can_fail(kind))
