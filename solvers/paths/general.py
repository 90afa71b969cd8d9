"""The path that takes any problem: the vendor's routines, alone or composed.

Each planner bounds the elements of scratch that one matrix needs, nested steps included.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from solvers import crossovers, problems
from solvers.layout import INT32, Layout
from solvers.paths import composed, least_squares, products, staged, wide_qr
from solvers.paths.engine import Engine
from solvers.paths.job import Steps
from solvers.problems import Plan, Problem, operands_of


def _by_vendor(algorithm: Callable[..., None]) -> Callable[[Engine, Problem], Plan]:
    def plan(engine: Engine, problem: Problem) -> Plan:
        layouts = [layout for layout in operands_of(problem) if layout]
        for layout in layouts:
            engine.vendor.check_size(layout.rows, layout.cols)
        # A copy of the first operand and of the largest other one, and a few vectors.
        first, *others = (layout.rows * layout.cols for layout in layouts)
        both = algorithm in (staged.ormqr, staged.getrs, staged.trsm)
        scratch = (first + max(others) if both else max(first, *others)) + 3 * layouts[0].cols
        if algorithm is staged.evd:
            scratch *= 2  # This leaves more for the eigensolver's own workspace.
        path = f"{engine.vendor.name} {algorithm.__name__}"
        if engine.has_gpu_paths and not crossovers.is_ours(engine.gpu.limits, problem):
            path += f" {crossovers.describe(engine.gpu.limits, problem)}"
        return Steps(engine, problem, algorithm, path, scratch)

    return plan


def _qr(engine: Engine, problem: problems.Qr) -> Plan:
    if engine.has_gpu_paths and wide_qr.suits(problem):
        return wide_qr.qr(engine, problem)
    dtype, (count, m, n), _ = problem.a
    width, k = problem.q.cols if problem.q else 0, min(m, n)
    h, tau = Layout.column_major(dtype, count, m, n), Layout.column_major(dtype, count, k)
    steps: list[Problem] = [problems.Geqrf(problem.a, h, tau)]
    if problem.q:
        reflectors, q = (Layout.column_major(dtype, count, m, cols) for cols in (k, width))
        steps.append(problems.Orgqr(reflectors, tau, q))
    scratch = m * max(n, width) + 3 * n
    return Steps(engine, problem, composed.qr, engine.sequence(*steps), scratch)


def _solve(engine: Engine, problem: problems.Solve) -> Plan:
    a, b, x, info = problem
    count, n, _ = a.shape
    lu, pivots = Layout.column_major(a.dtype, *a.shape), Layout.column_major(INT32, count, n)
    steps = (problems.Getrf(a, lu, pivots, info, False), problems.Getrs(lu, pivots, b, x, "N"))
    scratch = (0 if a.is_shared else n * n) + n * b.cols + 3 * n
    return Steps(engine, problem, composed.solve, engine.sequence(*steps), scratch)


GENERAL: Mapping[type, Callable[[Engine, Any], Plan]] = {
    problems.Geqrf: _by_vendor(staged.geqrf),
    problems.Orgqr: _by_vendor(staged.orgqr),
    problems.Ormqr: _by_vendor(staged.ormqr),
    problems.Getrf: _by_vendor(staged.getrf),
    problems.Getrs: _by_vendor(staged.getrs),
    problems.Trsm: _by_vendor(staged.trsm),
    problems.Evd: _by_vendor(staged.evd),
    problems.Qr: _qr,
    problems.Solve: _solve,
    problems.Lstsq: least_squares.plan,
    problems.Product: products.product,
    problems.Pinv: products.pinv,
    problems.QrSides: products.qr_sides,
}
