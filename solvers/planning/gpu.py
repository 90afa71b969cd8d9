"""The paths that a GPU tries for each problem, in order, before the vendor's routines."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from solvers import problems
from solvers.algorithms.cholesky import blocked as blocked_cholesky
from solvers.algorithms.eigen import blocked as blocked_eigh
from solvers.algorithms.eigen import pencil
from solvers.algorithms.householder import blocked as blocked_qr
from solvers.algorithms.householder import strips as strip_qr
from solvers.algorithms.householder import tall as tall_qr
from solvers.algorithms.least_squares import blocked as blocked_lstsq
from solvers.algorithms.lu import blocked as blocked_lu
from solvers.algorithms.nonsymmetric import blocked_exponential
from solvers.algorithms.singular import blocked as blocked_svd
from solvers.algorithms.singular import recomposed
from solvers.kernels.gpu import (
    arithmetic,
    cholesky,
    eigen,
    householder,
    least_squares,
    lu,
    singular,
)
from solvers.kernels.gpu.exponential.plans import expm
from solvers.kernels.gpu.gradients.plans import gradient
from solvers.planning.engine import Path, Paths, general
from solvers.problems import Plan
from solvers.runtime import GpuRuntime


def _only_fused(kind: type[problems.Problem], planner: Callable[[GpuRuntime, Any], Plan]) -> None:
    """These steps of gradients have no vendor's routine, so they run with `kernels=False` too."""
    general(kind)(lambda engine, problem: planner(engine.gpu, problem))


_only_fused(problems.EighGradient, gradient)
_only_fused(problems.SvdGradient, gradient)
_only_fused(problems.QrGradient, gradient)
_only_fused(problems.CholeskyGradient, gradient)
_only_fused(problems.InvGradient, gradient)
_only_fused(problems.SolveGradients, arithmetic.solve_gradients)
_only_fused(problems.EighCore, arithmetic.eigh_core)
_only_fused(problems.ClearUnused, arithmetic.clear_unused)


def _fused(planner: Callable[[GpuRuntime, Any], Plan | None]) -> Path:
    """A kernel family declines what does not fit the device's registers and shared memory."""
    return lambda engine, problem: planner(engine.gpu, problem)


GPU_PATHS: Paths = {
    problems.Qr: [
        strip_qr.before_fused,
        _fused(householder.qr),
        tall_qr.qr,
        strip_qr.qr,
        blocked_qr.qr,
    ],
    problems.Geqrf: [_fused(householder.geqrf), tall_qr.geqrf, strip_qr.geqrf, blocked_qr.geqrf],
    problems.Orgqr: [_fused(householder.orgqr), tall_qr.orgqr, strip_qr.orgqr, blocked_qr.orgqr],
    problems.Ormqr: [_fused(householder.ormqr), strip_qr.ormqr, blocked_qr.ormqr],
    problems.Solve: [_fused(lu.solve), blocked_lu.solve],
    problems.Getrf: [_fused(lu.getrf), blocked_lu.getrf],
    problems.Getrs: [_fused(lu.getrs), blocked_lu.getrs],
    problems.Trsm: [_fused(lu.trsm), blocked_lu.trsm],
    problems.Inv: [_fused(lu.inv), blocked_lu.inv],
    problems.Det: [_fused(lu.det), blocked_lu.det],
    problems.Potrf: [_fused(cholesky.potrf), blocked_cholesky.potrf],
    problems.Potrs: [_fused(cholesky.potrs)],
    problems.Posv: [_fused(cholesky.posv)],
    problems.DefiniteInv: [_fused(cholesky.inv)],
    problems.DefiniteDet: [_fused(cholesky.det)],
    problems.Evd: [_fused(eigen.evd), blocked_eigh.evd],
    problems.Gvd: [pencil.with_shared_b, _fused(eigen.gvd)],
    problems.Funm: [_fused(eigen.funm)],
    problems.Svd: [_fused(singular.svd), blocked_svd.svd],
    problems.Pinv: [_fused(singular.pinv), recomposed.pinv],
    problems.Polar: [_fused(singular.polar), recomposed.polar],
    problems.NearestRotation: [_fused(singular.nearest_rotation), recomposed.nearest_rotation],
    problems.Expm: [_fused(expm), blocked_exponential.expm],
    problems.Lstsq: [_fused(least_squares.lstsq), blocked_lstsq.lstsq],
    problems.Product: [_fused(arithmetic.product)],
}
