"""Plans that run an algorithm of several steps, on chunks of the batch that bound its scratch."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import TypeVar

from solvers.layout import Layout
from solvers.planning import crossovers
from solvers.planning.engine import Engine, general
from solvers.planning.job import Job, views_at
from solvers.planning.replay import ReadsBack, replay
from solvers.problems import Plan, Problem, operands_of
from solvers.runtime import HOST, Queue

Algorithm = TypeVar("Algorithm", bound=Callable[..., None])

#: A call may use 256 MB of scratch plus the size of its input. Half the 256 is the vendor's.
_SCRATCH_BYTES = 120_000_000
#: An allowance for each matrix's codes, exponents and entries in pointer tables.
_BOOKKEEPING_BYTES = 64
#: What a plan declares that holds two vectors while its nested plans keep to the bound themselves.
#: They are counted so many times that they stay a small part of what those leave over.
NESTED_VECTORS = 2 * 32


def matrices_at_once(a: Layout, scratch: int) -> int:
    """How many of them the bound has room for, if each takes so many elements."""
    budget = _SCRATCH_BYTES + (0 if a.is_shared else a.size * a.dtype.itemsize)
    return budget // (scratch * a.dtype.itemsize + _BOOKKEEPING_BYTES)


class Steps:
    """A plan that calls `algorithm(job, *operands, **options)` on each chunk of the batch.

    `scratch` bounds the elements of scratch that one matrix needs, nested steps included. On a
    GPU, a batch of one chunk is recorded and replayed, unless the algorithm `reads_back` values.

    `parts` are the main problems that the algorithm poses. Planning them now refuses a size that
    one of them cannot take, before anything is allocated. Their paths fill the {} in `path`.
    """

    def __init__(
        self,
        engine: Engine,
        problem: Problem,
        algorithm: Callable[..., None],
        scratch: int,
        *,
        parts: Sequence[Problem] = (),
        path: str = "{}",
        reads_back: bool = False,
    ) -> None:
        self.parts = [engine.plan(part) for part in parts]
        self.path = path.format(", then ".join(part.path for part in self.parts))
        self._engine = engine
        self.algorithm = algorithm
        self.scratch = scratch
        self._layouts = operands_of(problem)
        self._options = problem.options
        a = problem[0]
        self._count = a.batch
        most = max(matrices_at_once(a, scratch), 1)
        # They differ by one at most, since a much smaller one might take another path.
        self._chunks = -(-a.batch // most)
        self._reads_back = reads_back
        self._is_replayed = self._chunks == 1 and not reads_back and engine.runtime.device != HOST

    def __call__(self, queue: Queue, pointers: Sequence[int]) -> None:
        if self._reads_back and queue.record:
            raise ReadsBack
        if self._is_replayed:
            replay(self._run, queue, pointers)
        else:
            self._run(queue, pointers)

    def _run(self, queue: Queue, pointers: Sequence[int]) -> None:
        views = views_at(pointers, self._layouts)
        can_report = len(pointers) > len(views)
        job = Job(self._engine, queue, pointers[-1] if can_report else 0)
        edges = (-(-i * self._count // self._chunks) for i in range(self._chunks + 1))
        for start, end in itertools.pairwise(edges):
            chunk = views
            if self._chunks > 1:
                chunk = [view and view[start:end] for view in views]
            try:
                if can_report and chunk[-1] and not pointers[-2]:
                    chunk[-1] = job.scratch_like(chunk[-1])  # The steps need `info` themselves.
                self.algorithm(job, *chunk, **self._options)
            finally:
                job.release()


def scratch_of(engine: Engine, part: Problem) -> int:
    """The elements that its plan takes for each matrix."""
    plan = engine.plan(part)
    return plan.scratch if isinstance(plan, Steps) else 0


def blocked_steps(
    engine: Engine, problem: Problem, algorithm: Callable[..., None], method: str, scratch: int
) -> Steps | None:
    """A plan of our blocked GPU kernels, or None on the vendor's side of their crossover."""
    if not crossovers.is_ours(engine.gpu.limits, problem):
        return None
    path = f"blocked kernels: {method} {crossovers.describe(engine.gpu.limits, problem)}"
    return Steps(engine, problem, algorithm, scratch, path=path)


def by_vendor(kind: type[Problem], copies: int = 1) -> Callable[[Algorithm], Algorithm]:
    """Make `algorithm(job, *operands, **options)` the general path of a problem.

    It may take scratch for `copies` of the largest operand, for any right-hand sides, and for a
    few vectors. It also gets the problems whose matrices are empty, which no vendor takes.
    """
    has_sides = any("nrhs" in operand.dims for operand in kind.operands.values())

    def register(algorithm: Algorithm) -> Algorithm:
        @general(kind)
        def plan(engine: Engine, problem: Problem) -> Plan:
            layouts = [layout for layout in operands_of(problem) if layout]
            for layout in layouts:
                engine.vendor.check_size(layout.rows, layout.cols)
            first, *others = (layout.rows * layout.cols for layout in layouts)
            largest = first + max(others) if has_sides else max(first, *others)
            scratch = copies * (largest + 3 * layouts[0].cols)
            path = f"{engine.vendor.name} {kind.__name__.lower()}"
            if engine.has_gpu_paths and crossovers.is_vendors(engine.gpu.limits, problem):
                path += f" {crossovers.describe(engine.gpu.limits, problem)}"
            return Steps(engine, problem, algorithm, scratch, path=path)

        return algorithm

    return register
