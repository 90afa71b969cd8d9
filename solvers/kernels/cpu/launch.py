"""Plans that run a native kernel over the batch."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Sequence

from solvers.kernels.cpu.library import Native
from solvers.problems import Problem, can_fail, operands_of
from solvers.runtime import Queue

#: The least work, in seconds, that is worth starting a thread for.
_THREAD_SECONDS = 100e-6
#: Python handles Ctrl-C between native calls, so each returns after this time on the clock.
_CALL_SECONDS = 0.1
#: The estimated work between two readings of the clock. It is small because the true cost depends
#: on the values: a matrix that needs an SVD takes up to ten times as long as its estimate.
_CHUNK_SECONDS = 0.002


class Launch:
    """A thread takes `group` matrices at once, and needs about `seconds` for them.

    `threads` is asked at each long call, since affinity and the BLAS's setting can change. A kernel
    can use `per_matrix` of them on one matrix. If it `has_fallback`, it takes one more address
    after the plan's, where it marks the matrices that the general path must solve.
    """

    def __init__(
        self,
        native: Native,
        family: str,
        problem: Problem,
        path: str,
        *,
        group: int,
        seconds: float,
        threads: Callable[[], int],
        per_matrix: int = 1,
        has_fallback: bool,
    ) -> None:
        threads()  # A bad setting is refused whatever the size of the call.
        self.path, self.has_fallback = path, has_fallback
        self.task = native.new_task(family, type(problem).__name__.lower(), problem[0].dtype)
        self.task.seconds = _CALL_SECONDS
        self.task.chunk = group * max(int(_CHUNK_SECONDS / seconds), 1)
        self._exports, self._run = native.exports, native.exports.solvers_run
        self._threads, self._work = threads, (group, per_matrix, seconds)
        self._set_count(problem[0].batch)
        self._describe(problem)

    def _set_count(self, count: int) -> None:
        group, per_matrix, seconds = self._work
        self.count, groups = count, -(-count // group)
        self._useful_threads = min(groups * per_matrix, int(groups * seconds / _THREAD_SECONDS))
        #: Whether there is work enough for a second thread.
        self.is_long = self._useful_threads > 1

    def between(self, low: int, high: int, other: Launch) -> Callable[[Problem], Launch] | None:
        """See `planning.counts`. A task holds no count, so they all share one."""
        return self._resized if other.path == self.path else None

    def _resized(self, problem: Problem) -> Launch:
        launch = Launch.__new__(Launch)
        vars(launch).update(vars(self))
        launch._set_count(problem[0].shape[0])
        return launch

    def with_costlier_threads(self, times: float) -> Launch:
        """The same, but a thread is started only for so many times as much work."""
        launch = copy.copy(self)
        launch._work = (*self._work[:2], self._work[2] / times)
        launch._set_count(self.count)
        return launch

    def threads(self) -> int:
        """How many a call that starts now should use."""
        return min(self._threads(), self._useful_threads) if self.is_long else 1

    def _describe(self, problem: Problem) -> None:
        """Fills the task by name. cffi refuses a name or a type that interface.h does not have."""
        task, names = self.task, [*problem.operands]
        names += ["error_flag"] * can_fail(type(problem)) + ["fallback"] * self.has_fallback
        task.address_count = len(names)
        task.names = slots = [getattr(self._exports, name.upper()) for name in names]
        for slot, layout in zip(slots, operands_of(problem), strict=False):
            if layout:
                task.operands[slot] = (layout.rows, layout.cols, *layout.strides)
        for name, value in problem.options.items():
            # cffi would round a NumPy float to an integer, but it refuses a Python float.
            value = value.item() if hasattr(value, "item") else value
            value = value.encode() if isinstance(value, str) else value
            setattr(task.options, name, math.nan if value is None else value)

    def __call__(self, queue: Queue, pointers: Sequence[int]) -> None:
        self.run(pointers)

    def run(self, pointers: Sequence[int]) -> bool:
        """Returns whether any matrix is marked for the fallback."""
        threads, first, needs_fallback = self.threads(), 0, False
        while status := self._run(self.task, pointers, first, self.count, threads):
            if status & self._exports.OUT_OF_MEMORY:
                raise MemoryError(f"there is no memory for the scratch of {self.path}")
            if status & self._exports.BAD_ARGUMENT:
                raise RuntimeError(f"LAPACK refused an argument in {self.path}: please report this")
            needs_fallback |= bool(status & self._exports.NEEDS_FALLBACK)
            first = self.count - (status >> self._exports.STATUS_BITS)
            if first == self.count:
                break
        return needs_fallback
