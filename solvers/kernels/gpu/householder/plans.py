"""Fused Householder kernels: qr, geqrf, orgqr and ormqr, one launch each."""

from __future__ import annotations

from solvers.kernels.gpu.householder import per_group, per_thread
from solvers.layout import Layout
from solvers.problems import Geqrf, Orgqr, Ormqr, Plan, Qr
from solvers.runtime import GpuRuntime


def qr(runtime: GpuRuntime, problem: Qr) -> Plan | None:
    a, q, r, _ = problem
    # The kernel has room for Q even if that is not wanted.
    if per_thread.fits(a, q or Layout.row_major(a.dtype, a.batch, a.rows, r.rows), r):
        return per_thread.qr(runtime, problem)
    return per_group.qr(runtime, problem)


def geqrf(runtime: GpuRuntime, problem: Geqrf) -> Plan | None:
    if per_thread.fits(*problem):
        return per_thread.geqrf(runtime, problem)
    return per_group.geqrf(runtime, problem)


def orgqr(runtime: GpuRuntime, problem: Orgqr) -> Plan | None:
    if per_thread.fits(*problem):
        return per_thread.orgqr(runtime, problem)
    return per_group.orgqr(runtime, problem)


def ormqr(runtime: GpuRuntime, problem: Ormqr) -> Plan | None:
    if per_thread.fits(problem.h, problem.tau, problem.c, problem.out):
        return per_thread.ormqr(runtime, problem)
    return per_group.ormqr(runtime, problem)
