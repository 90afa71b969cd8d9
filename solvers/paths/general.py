"""The path that takes any problem: the vendor's routines, alone or composed.

Each planner bounds the elements of scratch that one matrix needs, nested steps included.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from solvers import problems
from solvers.layout import INT32, Layout
from solvers.paths import composed, least_squares, products, staged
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
        return Steps(engine, problem, algorithm, path, scratch)

    return plan


def _sequence(engine: Engine, *steps: Problem) -> str:
    """Planning the steps now also refuses a size before anything is allocated."""
    return ", then ".join(engine.plan(step).path for step in steps)


def _qr(engine: Engine, problem: problems.Qr) -> Plan:
    dtype, (count, m, n), _ = problem.a
    width, k = problem.q.cols if problem.q else 0, min(m, n)
    h, tau = Layout.column_major(dtype, count, m, n), Layout.column_major(dtype, count, k)
    steps: list[Problem] = [problems.Geqrf(problem.a, h, tau)]
    if problem.q:
        reflectors, q = (Layout.column_major(dtype, count, m, cols) for cols in (k, width))
        steps.append(problems.Orgqr(reflectors, tau, q))
    scratch = m * max(n, width) + 3 * n
    return Steps(engine, problem, composed.qr, _sequence(engine, *steps), scratch)


def _solve(engine: Engine, problem: problems.Solve) -> Plan:
    a, b, x, info = problem
    count, n, _ = a.shape
    lu, pivots = Layout.column_major(a.dtype, *a.shape), Layout.column_major(INT32, count, n)
    steps = (problems.Getrf(a, lu, pivots, info, False), problems.Getrs(lu, pivots, b, x, "N"))
    scratch = (0 if a.is_shared else n * n) + n * b.cols + 3 * n
    return Steps(engine, problem, composed.solve, _sequence(engine, *steps), scratch)


def _lstsq(engine: Engine, problem: problems.Lstsq) -> Plan:
    dtype, (count, m, n), _ = problem.a
    k, p, nrhs = min(m, n), max(m, n), problem.b.cols
    h, tau, c, r, y = (
        Layout.column_major(dtype, count, *shape)
        for shape in ((p, k), (k, 1), (p, nrhs), (k, k), (k, nrhs))
    )
    path = _sequence(
        engine,
        problems.Geqrf(h, h, tau),
        problems.Ormqr(h, tau, c, c, m >= n, False),
        problems.Trsm(r, y, y, None, False, False, False),
    )
    scratch = 2 * p * k + (2 * p + k + 1) * nrhs + 4 * k
    if problem.rcond is not None:
        path += f"; {engine.vendor.name} SVD where the rank is in doubt"
        scratch += 5 * k * k + (2 * k + 1) * nrhs + 8 * k
    return Steps(engine, problem, least_squares.lstsq, path, scratch)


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
    problems.Lstsq: _lstsq,
    problems.Product: products.product,
    problems.Pinv: products.pinv,
    problems.QrSides: products.qr_sides,
}
