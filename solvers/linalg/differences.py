"""The divided differences and derivatives of a scalar function, at a matrix's eigenvalues."""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import Any

import numpy as np

from solvers.algebra.base import Algebra
from solvers.dispatch.operation import Operation, Sizes, Value, Values, Wanted
from solvers.kernels.passes import ScalarFunction
from solvers.layout import DType, Layout, View
from solvers.planning.engine import Engine, general
from solvers.planning.job import Job
from solvers.planning.steps import Steps
from solvers.problems import Plan, Problem, reads, writes


def function_options(
    kind: str, p: float | None, floor: float | None, dtype: DType
) -> dict[str, Any]:
    """A `ScalarFunction`'s fields, rounded so that all paths agree on whether p is whole."""
    limits = np.finfo(dtype)

    def rounded(value: float) -> float:
        return float(limits.dtype.type(min(max(value, float(limits.min)), float(limits.max))))

    # A traced number comes here unchecked. This function always overflows, so its matrices fail.
    if not math.isfinite(p or 0) or not math.isfinite(floor or 0):
        return ScalarFunction("E", 0.0, float(limits.max))._asdict()
    least = -math.inf if floor is None else rounded(floor)
    return ScalarFunction(kind, rounded(p or 0.0), least)._asdict()


class AtEigenvalues(Problem):
    w: Layout = reads("n")  # real and ascending
    y: Layout = writes("n")
    order: int
    kind: str
    p: float
    floor: float


def _derivatives(job: Job, w: View, y: View, *, order: int, **f: Any) -> None:
    job.passes.derivatives(ScalarFunction(**f), order, w, y)


@general(AtEigenvalues)
def _plan_derivatives(engine: Engine, problem: AtEigenvalues) -> Plan:
    return Steps(engine, problem, _derivatives, 0, path="a scalar function's derivative")


class ScalarDerivative(Operation):
    problem, is_public, numbers = AtEigenvalues, False, ["p", "floor"]
    kind: str
    p: Any
    floor: Any
    order: int

    def problem_options(self, dtype: DType, size: Sizes) -> dict[str, Any]:
        return {"order": self.order, **function_options(self.kind, self.p, self.floor, dtype)}

    def saves(self) -> Collection[str]:
        return ["w"]

    def tangent(self, xp: Algebra, at: Values, dw: Value) -> list[Value]:
        return [xp.run(self._replace(order=self.order + 1), at["w"])[0] * dw]

    def cotangent(self, xp: Algebra, at: Values, wanted: Wanted, dy: Value) -> list[Value]:
        return self.tangent(xp, at, dy)


class AtPairs(Problem):
    w: Layout = reads("n")  # real and ascending
    d: Layout = writes("n n")
    kind: str
    p: float
    floor: float


def _differences(job: Job, w: View, d: View, **f: Any) -> None:
    job.passes.divided_differences(ScalarFunction(**f), w, d)


@general(AtPairs)
def _plan_differences(engine: Engine, problem: AtPairs) -> Plan:
    return Steps(engine, problem, _differences, 0, path="divided differences")


class DividedDifferences(Operation):
    """Its derivative is NaN where two eigenvalues are close, and so is a matrix function's second.

    That one goes through the eigenvectors' derivative, and would be finite and wrong there.
    """

    problem, is_public, numbers = AtPairs, False, ["p", "floor"]
    kind: str
    p: Any
    floor: Any

    def problem_options(self, dtype: DType, size: Sizes) -> dict[str, Any]:
        return function_options(self.kind, self.p, self.floor, dtype)

    def saves(self) -> Collection[str]:
        return "w", "d"

    def _slopes(self, xp: Algebra, at: Values) -> Value:
        """The derivative of d[i, j] in its first argument."""
        w, n = at["w"], at["w"].shape[-1]
        first, second = (
            xp.run(ScalarDerivative(self.kind, self.p, self.floor, order), w)[0][..., None]
            for order in (1, 2)
        )
        gaps = w[..., None] - w[..., None, :] + xp.weights(n, 0, 1, 0, w)
        apart = (first - at["d"]) / gaps * xp.weights(n, 1, 0, 1, w)
        return apart + second * xp.weights(n, 0, 0.5, 0, w)

    def tangent(self, xp: Algebra, at: Values, dw: Value) -> list[Value]:
        change = self._slopes(xp, at) * dw[..., None]
        return [change + change.mT]

    def cotangent(self, xp: Algebra, at: Values, wanted: Wanted, dd: Value) -> list[Value]:
        return [(self._slopes(xp, at) * (dd + dd.mT)).sum(-1)]
