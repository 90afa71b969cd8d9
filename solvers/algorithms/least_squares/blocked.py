"""lstsq on a GPU beyond the fused sizes: the general algorithm, with two of its steps batched."""

from __future__ import annotations

import numpy as np

from solvers.algorithms.householder import blocked as blocked_qr
from solvers.algorithms.least_squares import general, truncation
from solvers.kernels.gpu.eigen import blocked as blocked_eigh
from solvers.layout import Layout
from solvers.planning.engine import Engine
from solvers.problems import Lstsq, Plan

#: In units of eps. Below it, the rounding of an eigenvalue could pass for a singular value.
_LEAST_RCOND = 64


def lstsq(engine: Engine, problem: Lstsq) -> Plan:
    tall, methods = general.factored(problem), general.general_methods(engine, problem)
    dtype, (count, _, k), _ = tall
    if carrying := blocked_qr.reduction(engine, tall, general.sides_at_once(problem)):
        methods = methods._replace(reduction=carrying)
    group = 1  # The vendor takes the matrices in turn anyway.
    if problem.rcond and problem.rcond >= _LEAST_RCOND * np.finfo(dtype).eps:
        methods = methods._replace(decompose=truncation.by_eigh, decomposition="batched eigh")
        limits, doubled = engine.gpu.limits, Layout.row_major(dtype, count, 2 * k, 2 * k)
        if blocked_eigh.suits(limits, doubled):
            group = limits.multiprocessors  # Our kernels take about as long on these as on one.
    return general.plan(engine, problem, methods._replace(group=group))
