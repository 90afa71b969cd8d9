"""Operations for a GPU that treat a bad matrix as a vendor's routine does, and wait for nothing.

Ours make all of a failed matrix's results NaN, and count NaN and Inf as a failure. A framework lets
them spread, and reports only a bad pivot. So a second launch computes the failed matrices again in
that way. The factorisations must be given `info`, and no result may overwrite an input.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from solvers import problems
from solvers.dispatch.operation import Operation
from solvers.kernels.gpu.launch import Launch
from solvers.kernels.gpu.passes import unchecked
from solvers.kernels.gpu.passes.unchecked import Triangle
from solvers.layout import Layout
from solvers.linalg.cholesky import Cholesky, ChoSolve
from solvers.linalg.inverse import Inv
from solvers.linalg.lu import LuFactor, LuSolve, Solve, SolveTriangular
from solvers.planning.engine import Engine, general
from solvers.problems import Plan, Problem, reads, writes
from solvers.runtime import Queue


class UncheckedCholesky(Cholesky):
    class Potrf(problems.Potrf): ...

    problem, is_public = Potrf, False


class UncheckedLuFactor(LuFactor):
    class Getrf(problems.Getrf): ...

    problem, is_public = Getrf, False


class UncheckedInv(Inv):
    class Inv(problems.Inv): ...

    problem, is_public = Inv, False


class UncheckedSolve(Solve):
    class Solve(problems.Solve): ...

    problem, is_public = Solve, False


class UncheckedChoSolve(ChoSolve):
    class Potrs(problems.Potrs): ...

    problem, is_public = Potrs, False


class UncheckedLuSolve(LuSolve):
    class Getrs(problems.Getrs): ...

    problem, is_public = Getrs, False


class UncheckedSolveTriangular(SolveTriangular):
    class Trsm(problems.Trsm): ...

    problem, is_public = Trsm, False


class DetOfFactors(Operation):
    """With `logabsdet`, `det` gets only the sign."""

    class Product(Problem):
        lu: Layout = reads("n n")
        pivots: Layout = reads("n", "int")
        det: Layout = writes("")
        logabsdet: Layout | None = writes("", "real", optional=True)

    problem, is_public = Product, False


general(DetOfFactors.problem)(lambda engine, problem: unchecked.det(engine.gpu, *problem))

_VARIANTS: dict[type, type[Operation]] = {
    Cholesky: UncheckedCholesky,
    LuFactor: UncheckedLuFactor,
    Inv: UncheckedInv,
    Solve: UncheckedSolve,
    ChoSolve: UncheckedChoSolve,
    LuSolve: UncheckedLuSolve,
    SolveTriangular: UncheckedSolveTriangular,
}


def variant(operation: Operation) -> Operation:
    """The others either check nothing, or give NaN where a framework does."""
    kind: Any = _VARIANTS.get(type(operation))
    return kind(*operation[:-1]) if kind else operation


class _Repeated:
    """A plan, and then a launch that takes some of its addresses. The last stands for scratch."""

    def __init__(self, first: Plan, again: Launch, scratch_bytes: int = 0) -> None:
        self.path, self.parts = f"{first.path}, then {again.path}", [first, again]
        self._scratch_bytes = scratch_bytes

    def __call__(self, queue: Queue, pointers: Sequence[int]) -> None:
        first, again = self.parts
        first(queue, pointers)
        scratch, _owner = queue.allocate(self._scratch_bytes)
        again(queue, [*pointers, scratch])


def _checked(engine: Engine, kind: Any, problem: Problem) -> Plan:
    return engine.plan(kind(*problem))


@general(UncheckedCholesky.problem)
def _potrf(engine: Engine, problem: problems.Potrf) -> Plan:
    again = unchecked.potrf(engine.gpu, problem.a, problem.c, problem.info)
    return _Repeated(_checked(engine, problems.Potrf, problem), again.rearranged([0, 1, 2]))


@general(UncheckedLuFactor.problem)
def _getrf(engine: Engine, problem: problems.Getrf) -> Plan:
    a, lu, pivots, info, _ = problem
    again = unchecked.getrf(engine.gpu, a, None, lu, None, pivots, info)
    places = 0, None, 1, None, 2, 3
    return _Repeated(_checked(engine, problems.Getrf, problem), again.rearranged(places))


@general(UncheckedInv.problem)
@general(UncheckedSolve.problem)
def _solve(engine: Engine, problem: problems.Solve | problems.Inv) -> Plan:
    a, b = problem.a, getattr(problem, "b", None)
    lu = Layout.column_major(a.dtype, unchecked.blocks(engine.gpu, a), a.rows, a.cols)
    again = unchecked.getrf(engine.gpu, a, b, lu, problem.x, None, problem.info)
    places = (0, 1, -1, 2, None, 3) if b else (0, None, -1, 1, None, 2)
    first = _checked(engine, problems.Solve if b else problems.Inv, problem)
    return _Repeated(first, again.rearranged(places), lu.size * a.dtype.itemsize)


@general(UncheckedChoSolve.problem)
def _potrs(engine: Engine, problem: problems.Potrs) -> Plan:
    c, b, x, conjugate = problem
    steps = Triangle(c, conjugate), Triangle(c.transposed, not conjugate)
    again = unchecked.substitution(engine.gpu, *steps, b, x).rearranged([0, 0, 1, 2, None])
    return _Repeated(_checked(engine, problems.Potrs, problem), again)


@general(UncheckedLuSolve.problem)
def _getrs(engine: Engine, problem: problems.Getrs) -> Plan:
    lu, pivots, b, x, trans = problem
    is_turned = trans != "N"
    lu = lu.transposed if is_turned else lu
    steps = Triangle(lu, trans == "C", not is_turned), Triangle(lu, trans == "C", is_turned)
    again = unchecked.substitution(engine.gpu, *steps, b, x, pivots, interchanges_last=is_turned)
    return _Repeated(_checked(engine, problems.Getrs, problem), again.rearranged([0, 0, 2, 3, 1]))


@general(UncheckedSolveTriangular.problem)
def _trsm(engine: Engine, problem: problems.Trsm) -> Plan:
    a, b, x, _, is_lower, conjugate, unit = problem
    order = 1 if is_lower else -1
    lower, upper = (Triangle(a, conjugate, unit), Triangle())[::order]
    again = unchecked.substitution(engine.gpu, lower, upper, b, x)
    places = *(0, None)[::order], 1, 2, None
    return _Repeated(_checked(engine, problems.Trsm, problem), again.rearranged(places))
