"""A device's parts put together: it turns problems into plans."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, cast

from solvers.kernels.passes import Passes
from solvers.problems import Plan, Problem, operands_of
from solvers.runtime import HOST, GpuRuntime, Queue, Runtime
from solvers.vendors import Vendor

#: Plans a problem, or returns None to leave it to the next path.
Path = Callable[["Engine", Any], Plan | None]
Paths = Mapping[type, Sequence[Path]]


class _Nothing:
    path = "nothing: the batch is empty"

    def __call__(self, queue: Queue, pointers: Sequence[int]) -> None:
        pass


class Engine:
    """Tries the `fast` paths in order, then the `general` one, which takes any problem."""

    def __init__(
        self,
        runtime: Runtime,
        vendor: Vendor,
        passes: Callable[[Queue], Passes],
        fast: Paths,
        general: Mapping[type, Callable[[Engine, Any], Plan]],
    ) -> None:
        self.runtime = runtime
        self.vendor = vendor
        self.passes = passes
        #: Alarms that are silent and not in use.
        self.alarms: list[ctypes.c_int32] = []
        #: The same runtime, for the paths that only a GPU takes.
        self.gpu = cast("GpuRuntime", runtime)
        self.has_gpu_paths = bool(fast) and runtime.device != HOST
        self._fast = fast
        self._general = general
        # Problems are tuples, so only `typed` keeps different kinds of them apart.
        self.plan: Callable[[Problem], Plan] = functools.lru_cache(4096, typed=True)(self._choose)
        self._fast_plan = functools.lru_cache(4096, typed=True)(self._choose_fast)

    def sequence(self, *steps: Problem) -> str:
        """The path of several steps. Planning them now also refuses a size that one cannot take."""
        return ", then ".join(self.plan(step).path for step in steps)

    def is_general(self, problem: Problem) -> bool:
        """Whether no fast path takes it."""
        return self._fast_plan(problem) is None

    def _choose_fast(self, problem: Problem) -> Plan | None:
        is_empty = not all(each.size for each in operands_of(problem) if each)
        paths = () if is_empty else self._fast.get(type(problem), ())
        return next(filter(None, (path(self, problem) for path in paths)), None)

    def _choose(self, problem: Problem) -> Plan:
        layouts = [layout for layout in operands_of(problem) if layout]
        if layouts[0].batch == 0:
            return _Nothing()
        plan = self._choose_fast(problem) or self._general[type(problem)](self, problem)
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
