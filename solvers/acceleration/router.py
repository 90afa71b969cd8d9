"""Choosing between our code and a framework's own for each of its calls, and counting them."""

from __future__ import annotations

import importlib
import os
import sys
from collections.abc import Callable, Sequence
from types import CodeType, ModuleType
from typing import Any

from solvers.acceleration.limits import LIMITS, Shapes, objection

#: A framework, a function, the shapes of its arrays, and what became of the call.
Entry = tuple[str, str, Shapes, str]

SERVED = "served"
MENDED = "served, but for the matrices that are singular or not finite"
FAILED = "a matrix is singular or not finite"
#: Past this many kinds of call, new ones are counted without their shapes.
_MOST_ENTRIES = 4096


class Declined(Exception):
    """We cannot serve a call just as its framework would. The argument says why."""


class Router:
    def __init__(self, framework: str) -> None:
        self._framework, self._always = framework, False
        #: For a framework that keeps our choices in its compiled programs, what makes it forget.
        self.on_change: Callable[[], None] | None = None
        #: The functions by which the framework enters our code.
        self.entrances: set[CodeType] = set()
        self._calls: ModuleType | None = None
        self._importer = 0
        #: Each count is in a list, which `_passed` shares for the calls that their shapes rule out.
        self._counts: dict[Entry, list[int]] = {}
        self._passed: dict[tuple[str, Shapes], list[int]] = {}

    def set_always(self, always: bool) -> None:
        if always != self._always:
            self._always, self._passed = always, {}
            if self.on_change:
                self.on_change()

    def take_counts(self) -> dict[Entry, int]:
        counts, self._counts, self._passed = self._counts, {}, {}
        return {entry: n for entry, (n,) in counts.copy().items()}

    def passes_on(self, name: str, shapes: Shapes) -> bool:
        """The short way round `call`, for shapes that it has already found no gain in."""
        if count := self._passed.get((name, shapes)):
            count[0] += 1
            return True
        return False

    def call(
        self,
        name: str,
        shapes: Shapes,
        original: Callable[..., Any],
        arguments: Sequence[Any],
        options: dict[str, Any],
    ) -> Any:
        """What `original` gives for those arguments. The first shape is that of the matrix."""
        if reason := self._objection(name, shapes):
            count = self._count(name, shapes, f"passed on: {reason}")
            if len(self._passed) < _MOST_ENTRIES:
                self._passed[name, shapes] = count
        else:
            try:
                results, how = self._serve(name, original, arguments, options)
            except Declined as declined:
                self._count(name, shapes, f"passed on: {declined}")
            else:
                self._count(name, shapes, how)
                return results
        return original(*arguments, **options)

    def _objection(self, name: str, shapes: Shapes) -> str:
        if len(shapes[0]) < 2 or any(0 in shape for shape in shapes):
            return "no matrix"
        return "" if self._always else objection(LIMITS[self._framework][name], shapes)

    def _count(self, name: str, shapes: Shapes, how: str) -> list[int]:
        entry = self._framework, name, shapes, how
        if entry not in self._counts and len(self._counts) >= _MOST_ENTRIES:
            entry = self._framework, name, (), how
        count = self._counts.setdefault(entry, [0])
        count[0] += 1
        return count

    def _serve(self, *call: Any) -> tuple[Any, str]:
        """A program that makes no call for us never imports the rest of the package."""
        if self._calls is None:
            # In a child, the imports that another thread had under way would never end.
            self._importer = self._importer or os.getpid()
            if self._importer != os.getpid():
                raise Declined("this process was forked while we were being imported")
            if sys.is_finalizing():
                raise Declined("Python is shutting down")
            try:
                if not importlib.import_module("solvers.planning.cpu").has_kernels():
                    raise Declined("our native library is missing; see python -m solvers doctor")
                self._calls = importlib.import_module(
                    f"solvers.acceleration.{self._framework}.calls"
                )
            except ImportError as error:
                raise Declined(f"we cannot be imported: {error}") from None
        found: tuple[Any, str] = self._calls.serve(*call)
        return found
