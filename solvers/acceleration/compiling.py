"""Compiling a GPU's kernels in the background, while the framework takes the calls."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Sequence

from solvers.acceleration.router import COMPILING, Declined, first_line
from solvers.kernels.gpu.launch import Launch
from solvers.planning.replay import ReadsBack, Recording
from solvers.runtime import Queue, Routine, Runtime

#: The program's own threads need the cores too.
_turns = threading.Semaphore(4)


class _Job:
    """The compiling of one kernel. If it fails, or Python is exiting, it is never done."""

    def __init__(self, launch: Launch) -> None:
        self._launch, self._is_started = launch, False
        self.is_done, self.error = launch.is_compiled(), ""

    def start(self) -> None:
        """NVRTC can crash if the process ends under it, so the thread is no daemon."""
        if not (self.is_done or self._is_started):
            self._is_started = True
            with contextlib.suppress(RuntimeError):
                threading.Thread(target=self._run, name="solvers.compiling", daemon=False).start()

    def _run(self) -> None:
        with _turns:
            if threading.main_thread().is_alive():
                try:
                    self._launch.compile()
                    self.is_done = True
                except Exception as error:
                    self.error = first_line(error)


_jobs: dict[object, _Job] = {}


def launches_of(
    plan: Callable[[Queue, Sequence[int]], None], runtime: Runtime, pointers: Sequence[int]
) -> list[Launch]:
    """Nothing is compiled, allocated or run."""
    steps: list[Routine] = []
    try:
        plan(Queue(runtime, 0, Recording().allocate, record=lambda x, _: steps.append(x)), pointers)
    except ReadsBack:
        raise Declined("our method would read values back") from None
    return [step for step in steps if isinstance(step, Launch)]


def require(launches: Sequence[Launch], runtime: Runtime, *, will_recur: bool = False) -> None:
    """Decline unless all are compiled. A kernel is started when it is wanted a second time."""
    jobs = []
    for kernel, launch in {x.kernel: x for x in launches if not x.is_loaded}.items():
        is_new = (key := (runtime, kernel)) not in _jobs
        jobs.append(job := _jobs.setdefault(key, _Job(launch)) if is_new else _jobs[key])
        if job.error:
            raise Declined(f"our kernel did not compile: {job.error}")
        if will_recur or not is_new:
            job.start()
    if not all(job.is_done for job in jobs):
        raise Declined(COMPILING)
