"""The paths that the CPU tries for each problem, in order, before LAPACK is called from Python."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from solvers import problems
from solvers.kernels.cpu import costs, lanes, library, looped, nonsymmetric
from solvers.kernels.cpu.launch import Launch
from solvers.kernels.host_passes import elements_of
from solvers.layout import Layout, View
from solvers.planning.counts import Resize
from solvers.planning.engine import Engine, Paths
from solvers.problems import Plan, Problem, operands_of
from solvers.runtime import Queue
from solvers.runtime.host import address_of

#: The matrices for the fallback are copied out in chunks of about this size.
_CHUNK_BYTES = 16_000_000


class _WithFallback:
    """A native kernel, and then the general path for the matrices that it marks."""

    def __init__(self, engine: Engine, problem: Problem, launch: Launch) -> None:
        self.path = launch.path
        if isinstance(problem, problems.Lstsq) and problem.rcond is not None:
            self.path += "; SVD where the rank is in doubt"
        self._engine = engine
        self._problem = problem
        self.launch = launch

    def between(self, low: int, high: int, other: _WithFallback) -> Resize | None:
        resize = self.launch.between(low, high, other.launch)
        return resize and (lambda problem: _WithFallback(self._engine, problem, resize(problem)))

    def __call__(self, queue: Queue, pointers: Sequence[int]) -> None:
        marks = np.zeros(self._problem[0].batch, np.bool_)
        if self.launch.run([*pointers, address_of(marks)]):
            marked = np.flatnonzero(marks)
            elements = sum(each.rows * each.cols for each in operands_of(self._problem) if each)
            chunk = max(_CHUNK_BYTES // (elements * self._problem[0].dtype.itemsize), 1)
            for first in range(0, len(marked), chunk):
                self._solve_again(queue, pointers, marked[first : first + chunk])

    def _solve_again(
        self, queue: Queue, pointers: Sequence[int], chosen: np.ndarray[Any, Any]
    ) -> None:
        layouts = operands_of(self._problem)
        wholes = {
            i: elements_of(View(pointer, layout))
            for i, (pointer, layout) in enumerate(zip(pointers, layouts, strict=False))
            if pointer and layout
        }
        parts = {i: np.ascontiguousarray(whole[chosen]) for i, whole in wholes.items()}
        packed: list[Any] = [
            each and Layout.row_major(each.dtype, len(chosen), each.rows, each.cols)
            for each in layouts
        ]
        kind: Any = type(self._problem)
        problem = kind(*packed, *self._problem[len(packed) :])
        addresses = [address_of(parts[i]) if i in parts else 0 for i in range(len(layouts))]
        # This count depends on the neighbours' values, so the choice of path must not depend on it.
        has_steps = isinstance(problem, problems.Lstsq | problems.Adjugate)
        base, steps = self._engine, _STEPS_BY_LAPACK if has_steps else {}
        engine = Engine(base.runtime, base.vendor, base.passes, steps)
        engine.plan(problem)(queue, [*addresses, *pointers[len(layouts) :]])
        for i in wholes.keys() - range(len(problem.inputs)):
            wholes[i][chosen] = parts[i]


def has_kernels() -> bool:
    return library.load() is not None


def launch_of(plan: Plan) -> Launch | None:
    """The one native kernel that does all of a plan's work, unless it asks for the fallback."""
    if isinstance(plan, _WithFallback):
        return plan.launch
    return plan if isinstance(plan, Launch) else None


def beside_a_pool(plan: Plan) -> Plan:
    """For a caller whose own pool of threads spins between its tasks, which ours must displace."""
    return plan.with_costlier_threads(10) if isinstance(plan, Launch) else plan


def _with_fallback(engine: Engine, problem: Problem, launch: Launch | None) -> Plan | None:
    return _WithFallback(engine, problem, launch) if launch and launch.has_fallback else launch


def _fastest(engine: Engine, problem: Problem) -> Plan | None:
    native = library.load()
    if native is None and problem[0].batch > 1:
        library.warn_once_that_it_is_missing()
    # The general path factors a shared matrix once, and its steps come back here.
    is_shared = isinstance(problem, problems.Solve | problems.Posv) and problem.a.is_shared
    if native is None or is_shared:
        return None
    vectors = native.instruction_sets[-1]
    is_blocked = bool(native.blocked_families) and costs.suits_blocked(problem)
    launch = None
    if costs.suits_lanes(problem, lanes.width(problem[0].dtype, vectors), is_blocked):
        launch = lanes.plan(native, problem, vectors)
    family = native.blocked_families[-1] if is_blocked else "lapack"
    return _with_fallback(engine, problem, launch or looped.plan(native, problem, family))


def _in_lanes(engine: Engine, problem: Problem) -> Plan | None:
    native = library.load()
    if native is None:
        return None
    vectors = native.instruction_sets[-1]
    if not costs.suits_lanes(problem, lanes.width(problem[0].dtype, vectors), False):
        return None
    return _with_fallback(engine, problem, lanes.plan(native, problem, vectors))


def _eig(engine: Engine, problem: problems.Eig) -> Plan | None:
    native = library.load()
    return nonsymmetric.plan(native, problem, native.instruction_sets[-1]) if native else None


def _by_lapack(engine: Engine, problem: Problem) -> Plan | None:
    native = library.load()
    return _with_fallback(engine, problem, looped.plan(native, problem)) if native else None


_STEPS = (
    problems.Geqrf, problems.Orgqr, problems.Ormqr, problems.Getrf, problems.Getrs, problems.Trsm,
)  # fmt: skip
_OPERATIONS = (
    problems.Qr, problems.Solve, problems.Evd, problems.Lstsq, problems.Inv, problems.Det,
    problems.Potrf, problems.Potrs, problems.Posv, problems.DefiniteInv, problems.DefiniteDet,
    problems.Svd, problems.Gvd, problems.Funm, problems.Expm,
)  # fmt: skip
_STEPS_BY_LAPACK: Paths = dict.fromkeys(_STEPS, (_by_lapack,))

CPU_PATHS: Paths = {
    **dict.fromkeys(_OPERATIONS + _STEPS, (_fastest,)),
    **dict.fromkeys(costs.IN_LANES_ALONE, (_in_lanes,)),
    problems.Eig: (_eig,),
}
