"""lstsq on a GPU beyond the fused sizes: the general algorithm, with two of its steps batched."""

from __future__ import annotations

import numpy as np

from solvers.algorithms.householder import blocked as blocked_qr
from solvers.algorithms.householder import strips
from solvers.algorithms.householder import tall as tall_qr
from solvers.algorithms.least_squares import general, truncation
from solvers.kernels.gpu.singular import blocked as blocked_svd
from solvers.layout import Layout
from solvers.planning.engine import Engine
from solvers.problems import Lstsq, Plan

#: In units of eps. Below it, the rounding of our SVD could pass for a singular value.
_LEAST_RCOND = 64


def lstsq(engine: Engine, problem: Lstsq) -> Plan:
    tall, methods = general.factored(problem), general.general_methods(engine, problem)
    dtype, (count, _, k), _ = tall
    wanted = engine, tall, general.sides_at_once(problem)
    carrying = strips.reduction(*wanted) or tall_qr.reduction(engine, tall, problem.b.cols)
    if carrying := carrying or blocked_qr.reduction(*wanted):
        methods = methods._replace(reduction=carrying)
    group, limits = 1, engine.gpu.limits  # The vendor takes the matrices in turn anyway.
    is_coarse = problem.rcond and problem.rcond >= _LEAST_RCOND * np.finfo(dtype).eps
    if is_coarse and blocked_svd.suits(limits, Layout.row_major(dtype, count, k, k)):
        methods = methods._replace(decompose=truncation.by_kernels, decomposition="batched SVD")
        group = limits.multiprocessors  # Our kernels take about as long on these as on one.
    return general.plan(engine, problem, methods._replace(group=group))
