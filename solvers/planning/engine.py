"""A device's parts put together: it turns problems into plans."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar, cast

from solvers.kernels.passes import Passes
from solvers.layout import Layout, View
from solvers.planning.counts import Octaves
from solvers.problems import Plan, Problem, operands_of
from solvers.runtime import HOST, GpuRuntime, Queue, Runtime
from solvers.vendors.protocol import Vendor

#: Plans a problem, or returns None to leave it to the next path.
Path = Callable[["Engine", Any], Plan | None]
Paths = Mapping[type, Sequence[Path]]


Planner = TypeVar("Planner", bound=Callable[["Engine", Any], Plan])

_GENERAL: dict[type, Callable[[Engine, Any], Plan]] = {}


def general(kind: type[Problem]) -> Callable[[Planner], Planner]:
    """Make `planner(engine, problem)` the path that takes any such problem, on any device."""

    def register(planner: Planner) -> Planner:
        _GENERAL[kind] = planner
        return planner

    return register


class _Nothing:
    """There are no results to compute, however long the batch is, and nothing can fail."""

    path = "nothing: the batch is empty"

    def __init__(self, engine: Engine, info: Layout | None) -> None:
        self._passes, self._info = engine.passes, info

    def __call__(self, queue: Queue, pointers: Sequence[int]) -> None:
        if self._info and pointers[-2]:
            self._passes(queue).fill(View(pointers[-2], self._info), 0)


class Engine:
    """Tries the `fast` paths in order, then the problem's general one, which never declines."""

    def __init__(
        self, runtime: Runtime, vendor: Vendor, passes: Callable[[Queue], Passes], fast: Paths
    ) -> None:
        self.runtime = runtime
        self.vendor = vendor
        self.passes = passes
        #: Error flags that are clear and not in use.
        self.error_flags: list[ctypes.c_int32] = []
        #: The same runtime, for the paths that only a GPU takes.
        self.gpu = cast("GpuRuntime", runtime)
        self.has_gpu_paths = bool(fast) and runtime.device != HOST
        self._fast = fast
        # Problems are tuples, so only `typed` keeps different kinds of them apart.
        self.plan: Callable[[Problem], Plan] = functools.lru_cache(4096, typed=True)(self._choose)
        self._fast_plan = functools.lru_cache(4096, typed=True)(self._choose_fast)
        self._octaves = Octaves(self._choose_fast)

    def take_error_flag(self) -> ctypes.c_int32:
        """One that is clear. Clear it again before it goes back to `error_flags`."""
        try:
            return self.error_flags.pop()
        except IndexError:
            return self.runtime.new_error_flag()

    def is_general(self, problem: Problem) -> bool:
        """Whether no fast path takes it."""
        return self._fast_plan(problem) is None

    def _choose_fast(self, problem: Problem) -> Plan | None:
        is_empty = not all(each.size for each in operands_of(problem) if each)
        paths = () if is_empty else self._fast.get(type(problem), ())
        return next(filter(None, (path(self, problem) for path in paths)), None)

    def _choose(self, problem: Problem) -> Plan:
        if resized := self._octaves.plan(problem):
            return resized
        info = getattr(problem, "info", None)
        results = [getattr(problem, name) for name in problem.outputs if name != "info"]
        if not any(each and each.size for each in (*results, info and problem[0])):
            return _Nothing(self, info)
        plan = self._choose_fast(problem) or _GENERAL[type(problem)](self, problem)
        self._log(problem, plan)
        return plan

    def _log(self, problem: Problem, plan: Plan) -> None:
        import logging  # Here, since it would be a fifth of the package's import time.

        logging.getLogger("solvers").debug(
            "%s of %s %s on %s: %s",
            type(problem).__name__.lower(),
            problem[0].dtype,
            problem[0].shape,
            self.runtime.name,
            plan.path,
        )
