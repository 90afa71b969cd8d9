"""lstsq on a GPU beyond the fused sizes: the general algorithm, with two of its steps batched."""

from __future__ import annotations

import numpy as np

from solvers.layout import Layout
from solvers.paths import blocked_qr, least_squares, truncation
from solvers.paths.engine import Engine
from solvers.problems import Lstsq, Plan

#: In units of eps. Below it, the rounding of an eigenvalue could pass for a singular value.
_LEAST_RCOND = 64


def lstsq(engine: Engine, problem: Lstsq) -> Plan:
    dtype, (count, m, n), _ = problem.a
    methods = least_squares.general_methods(engine, problem)
    tall = Layout.column_major(dtype, count, max(m, n), min(m, n))
    if carrying := blocked_qr.reduction(engine, tall, least_squares.sides_at_once(problem)):
        methods = methods._replace(reduction=carrying)
    if problem.rcond and problem.rcond >= _LEAST_RCOND * np.finfo(dtype).eps:
        methods = methods._replace(decompose=truncation.by_eigh, decomposition="batched eigh")
    return least_squares.plan(engine, problem, methods)
