"""Choosing between our code and a framework's own for each of its calls, and counting them."""

from __future__ import annotations

import importlib
import os
import sys
from collections.abc import Callable, Sequence
from types import CodeType, ModuleType
from typing import Any, NamedTuple

from solvers.acceleration.limits import Shapes, is_worth_compiling, objection_to

#: A framework, a function, the shapes of its arrays, and what became of the call.
Entry = tuple[str, str, Shapes, str]

SERVED = "served"
MENDED = "served, but for the matrices that are singular or not finite"
FAILED = "a matrix is singular or not finite"
OTHER_PIVOTS = "cuBLAS chooses other pivots in a complex matrix"
COMPILING = "our kernel is not compiled yet"
#: Past this many kinds of call, new ones are counted without their shapes.
_MOST_ENTRIES = 4096


class Declined(Exception):
    """We cannot serve a call just as its framework would. The argument says why."""


class Unavailable(Declined):
    """Nor will we be able to serve the next one like it."""


def require(holds: bool) -> None:
    if not holds:
        raise Declined("an option or a shape that we do not take")


def first_line(error: Exception) -> str:
    """As much of an error as a report has room for."""
    return str(error).partition("\n")[0]


class Function(NamedTuple):
    """One of a framework's, on one kind of device."""

    name: str
    is_on_gpu: bool = False


class Router:
    def __init__(self, framework: str) -> None:
        self._framework, self._always = framework, False
        #: For a framework that keeps our choices in its compiled programs, what makes it forget.
        self.on_change: Callable[[], None] | None = None
        #: For one that passes calls on without us, what makes it forget those, and count them.
        self.on_forget: Callable[[], None] = lambda: None
        #: The functions by which the framework enters our code.
        self.entrances: set[CodeType] = set()
        self._calls: ModuleType | None = None
        self._importer = 0
        #: Each count is in a list, which `_passed` shares for the calls that their shapes rule out.
        self._counts: dict[Entry, list[int]] = {}
        self._passed: dict[tuple[Function, Shapes], list[int]] = {}
        #: For the calls that their shapes allow, whether they may wait for a kernel to compile.
        self._allowed: dict[tuple[Function, Shapes], bool] = {}

    def set_always(self, always: bool) -> None:
        if always != self._always:
            self._always, self._passed, self._allowed = always, {}, {}
            self.on_forget()
            if self.on_change:
                self.on_change()

    def take_counts(self) -> dict[Entry, int]:
        counts, self._counts, self._passed, self._allowed = self._counts, {}, {}, {}
        self.on_forget()
        return {entry: n for entry, (n,) in counts.copy().items()}

    def passes_on(self, function: Function, shapes: Shapes) -> list[int] | None:
        """The short way round `call`: the count, if it has already found no gain in the shapes."""
        if count := self._passed.get((function, shapes)):
            count[0] += 1
        return count

    def keeps(self, function: Function, shapes: Shapes, count: list[int]) -> bool:
        """Whether what `passes_on` gave is still in use."""
        return self._passed.get((function, shapes)) is count

    def call(
        self,
        function: Function,
        shapes: Shapes,
        original: Callable[..., Any],
        arguments: Sequence[Any],
        options: dict[str, Any],
    ) -> Any:
        """What `original` gives for those arguments. The first shape is that of the matrix."""
        try:
            if (may_compile := self._allowed.get((function, shapes))) is None:
                may_compile = self._allow(function, shapes)
            serve = (self._calls or self._import()).serve
            results, how = serve(function, original, arguments, options, may_compile)
        except Declined as declined:
            count = self._count(function, shapes, f"passed on: {declined}")
            if isinstance(declined, Unavailable) and len(self._passed) < _MOST_ENTRIES:
                self._passed[function, shapes] = count
        else:
            self._count(function, shapes, how)
            return results
        return original(*arguments, **options)

    def _allow(self, function: Function, shapes: Shapes) -> bool:
        if len(shapes[0]) < 2 or any(0 in shape for shape in shapes):
            raise Unavailable("no matrix")
        if not self._always and (reason := objection_to(self._framework, *function, shapes)):
            raise Unavailable(reason)
        if not function.is_on_gpu and not self._imported("solvers.planning.cpu").has_kernels():
            raise Unavailable("our native library is missing; see python -m solvers doctor")
        may_compile = self._always or is_worth_compiling(function.name, shapes[0])
        if len(self._allowed) < _MOST_ENTRIES:
            self._allowed[function, shapes] = may_compile
        return may_compile

    def _count(self, function: Function, shapes: Shapes, how: str) -> list[int]:
        where = f"{self._framework}/gpu" if function.is_on_gpu else self._framework
        entry = where, function.name, shapes, how
        if entry not in self._counts and len(self._counts) >= _MOST_ENTRIES:
            entry = where, function.name, (), how
        count = self._counts.setdefault(entry, [0])
        count[0] += 1
        return count

    def _import(self) -> ModuleType:
        self._calls = self._imported(f"solvers.acceleration.{self._framework}.calls")
        return self._calls

    def _imported(self, name: str) -> ModuleType:
        """A program that makes no call for us never imports the rest of the package."""
        if self._calls is None:
            # In a child, the imports that another thread had under way would never end.
            self._importer = self._importer or os.getpid()
            if self._importer != os.getpid():
                raise Declined("this process was forked while we were being imported")
            if sys.is_finalizing():
                raise Declined("Python is shutting down")
        try:
            return importlib.import_module(name)
        except ImportError as error:
            raise Declined(f"we cannot be imported: {error}") from None
