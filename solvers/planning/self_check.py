"""Our kernels on a kind of device where they have never run: each proves itself on first use.

A family is one kernel source, or one blocked algorithm, in one dtype. The first problem to reach
it is shrunk to a small known case, which as a rule needs the very kernel that the call does.
"""

from __future__ import annotations

import functools
import threading
import warnings
from collections.abc import Callable, Sequence

from dynload import StatusError
from solvers.kernels.gpu.launch import Launch
from solvers.layout import DType
from solvers.planning import trial
from solvers.planning.engine import Engine, Path, Paths
from solvers.problems import Plan, Problem
from solvers.runtime import CompileError, Queue, Routine, refuse_capture

Family = tuple[Path, str, DType]


def _family(path: Path, problem: Problem, plan: Plan) -> Family:
    return path, plan.kernel.file if isinstance(plan, Launch) else "", problem[0].dtype


class SelfCheck:
    """The verdicts of one device.

    `unchecked` is the device with our kernels. Known cases run on it, so a check starts no other.
    `vendor` is the device without them, and `reference` gives the host without them.
    """

    def __init__(self, unchecked: Engine, vendor: Engine, reference: Callable[[], Engine]) -> None:
        self.vendor = vendor
        #: Whether each family that has been tried may be used.
        self.verdicts: dict[Family, bool] = {}
        self._unchecked = unchecked
        self._reference = reference
        self._lock = threading.RLock()

    def around(self, paths: Paths) -> Paths:
        return {
            kind: [functools.partial(self._plan, path) for path in options]
            for kind, options in paths.items()
        }

    def _plan(self, path: Path, engine: Engine, problem: Problem) -> Plan | None:
        plan = path(engine, problem)
        return plan and _Checked(self, _family(path, problem, plan), problem, plan)

    def passes(self, family: Family, problem: Problem, queue: Queue) -> bool:
        with self._lock:
            if family not in self.verdicts:
                refuse_capture(queue.runtime, queue.stream, "a kernel's first use checks it")
                # The caller's allocator is for the caller's own work.
                if fault := self._fault(family, problem, Queue(queue.runtime, queue.stream)):
                    self.condemn(family, problem, fault)
                else:
                    self.verdicts[family] = True
            return self.verdicts[family]

    def condemn(self, family: Family, problem: Problem, fault: str) -> None:
        self.verdicts[family] = False
        name = family[1] or f"for {type(problem).__name__.lower()}"
        warnings.warn(
            f"{self.vendor.runtime.name} will use {self.vendor.vendor.name} in place of the "
            f"{family[2]} kernel {name}, because {fault}",
            RuntimeWarning,
            stacklevel=2,
        )

    def _fault(self, family: Family, problem: Problem, queue: Queue) -> str:
        path, host = family[0], self._reference()
        for small in trial.cases(problem):
            plan = path(self._unchecked, small)
            if plan and _family(path, small, plan) == family:
                break
        else:
            # No case of a bearable size leads to this family, so the path answers for it.
            small = next(trial.cases(problem))
            plan = path(self._unchecked, small)
        if plan is None:
            return "it takes no case that is small enough to check"
        try:
            found = trial.results(plan, queue, small)
        except (CompileError, StatusError) as error:
            return f"it could not be compiled or run: {error}"
        expected = trial.results(host.plan(small), Queue(host.runtime), small)
        return trial.discrepancy(small, found, expected)


def _compiling_at_once(queue: Queue) -> Queue:
    """A recording compiles at its end, which is too late to tell whose kernel has failed."""

    def record(step: Routine, pointers: Sequence[int]) -> None:
        Launch.prepare_all([step])
        assert queue.record
        queue.record(step, pointers)

    return Queue(queue.runtime, queue.stream, queue.allocator, record=record)


class _Checked:
    """A plan that gives way to the vendor's if its family fails."""

    def __init__(self, check: SelfCheck, family: Family, problem: Problem, plan: Plan) -> None:
        self._check = check
        self._family = family
        self._problem = problem
        self._plan = plan

    @property
    def parts(self) -> tuple[Plan]:
        trusted = self._check.verdicts.get(self._family, True)
        return (self._plan if trusted else self._check.vendor.plan(self._problem),)

    @property
    def path(self) -> str:
        return self.parts[0].path

    def __call__(self, queue: Queue, pointers: Sequence[int]) -> None:
        check, family = self._check, self._family
        if check.verdicts.get(family) or check.passes(family, self._problem, queue):
            try:
                self._plan(_compiling_at_once(queue) if queue.record else queue, pointers)
                return
            except CompileError as error:
                # Another size of a family may fail. A plan of several steps cannot start again,
                # since it may have overwritten its input.
                check.condemn(family, self._problem, f"it could not be compiled: {error}")
                if not isinstance(self._plan, Launch):
                    raise
        check.vendor.plan(self._problem)(queue, pointers)
