"""Plans that run a native kernel over the batch."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from solvers import problems
from solvers.kernels.cpu.library import Native
from solvers.problems import Problem, operands_of
from solvers.runtime import Queue

#: The least work, in seconds, that repays starting a thread.
_THREAD_SECONDS = 100e-6
#: Python handles Ctrl-C between native calls, so each gives a thread about this much work.
_SLICE_SECONDS = 0.1


def new_task(native: Native, family: str, problem: Problem) -> Any:
    task = native.new_task(family, type(problem).__name__.lower(), problem[0].dtype)
    layouts = operands_of(problem)
    task.operand_count = len(layouts)
    for i, layout in enumerate(layouts):
        if layout:
            task.operands[i] = (layout.rows, layout.cols, *layout.strides)
    for i, option in enumerate(problem[len(layouts) :]):
        task.options[i] = ord(option) if isinstance(option, str) else bool(option)
    if isinstance(problem, problems.Lstsq):
        task.rcond = -1 if problem.rcond is None else problem.rcond
    return task


class Launch:
    """A thread takes `group` matrices at once, and about `seconds` over them.

    `threads` is asked at each long call, since affinity and the BLAS's setting can change. A kernel
    can use up to `team` of them on one matrix. One that `shuns_extreme_pivots` leaves those
    matrices in doubt.
    """

    def __init__(
        self,
        native: Native,
        task: Any,
        path: str,
        count: int,
        *,
        group: int,
        seconds: float,
        threads: Callable[[], int],
        team: int = 1,
        shuns_extreme_pivots: bool = False,
    ) -> None:
        threads()  # A bad setting is refused whatever the size of the call.
        self.path = path
        self.native = native
        self.shuns_extreme_pivots = shuns_extreme_pivots
        self._task = task
        self._run = native.exports.solvers_run
        self._count = count
        self._threads = threads
        groups = -(-count // group)
        self._useful_threads = min(groups * team, int(groups * seconds / _THREAD_SECONDS))
        self._slice = group * max(int(_SLICE_SECONDS / seconds), 1)

    def __call__(self, queue: Queue, pointers: Sequence[int]) -> None:
        self.run(pointers)

    def run(self, pointers: Sequence[int]) -> bool:
        """Returns whether any matrix is left in doubt."""
        if self._useful_threads <= 1:
            outcome = self._run(self._task, pointers, 0, self._count, 1)
        else:
            outcome, threads = 0, min(self._threads(), self._useful_threads)
            for first in range(0, self._count, threads * self._slice):
                last = min(first + threads * self._slice, self._count)
                outcome |= self._run(self._task, pointers, first, last, threads)
        if not outcome:
            return False
        if outcome & self.native.exports.OUT_OF_MEMORY:
            raise MemoryError(f"there is no memory for the scratch of {self.path}")
        if outcome & self.native.exports.REFUSED:
            raise RuntimeError(f"LAPACK refused an argument in {self.path}: please report this")
        return True
