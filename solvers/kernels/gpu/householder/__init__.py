"""Fused Householder kernels: qr, geqrf, orgqr and ormqr, one launch each."""

from __future__ import annotations

from solvers.kernels.gpu.householder import per_group, per_thread
from solvers.kernels.gpu.householder.tiling import choose
from solvers.problems import Geqrf, Orgqr, Ormqr, Plan, Qr
from solvers.runtime import GpuRuntime


def qr(runtime: GpuRuntime, problem: Qr) -> Plan | None:
    a, q, r, _ = problem
    if per_thread.fits(a, q, r):
        return per_thread.qr(runtime, problem)
    tiling = choose(a.dtype, a.rows, max(a.cols, r.rows))
    return per_group.qr(runtime, problem, tiling) if tiling else None


def geqrf(runtime: GpuRuntime, problem: Geqrf) -> Plan | None:
    a = problem.a
    if per_thread.fits(a):
        return per_thread.geqrf(runtime, problem)
    tiling = choose(a.dtype, a.rows, a.cols)
    return per_group.geqrf(runtime, problem, tiling) if tiling else None


def orgqr(runtime: GpuRuntime, problem: Orgqr) -> Plan | None:
    q = problem.q
    if per_thread.fits(q):
        return per_thread.orgqr(runtime, problem)
    tiling = choose(q.dtype, q.rows, q.cols)
    return per_group.orgqr(runtime, problem, tiling) if tiling else None


def ormqr(runtime: GpuRuntime, problem: Ormqr) -> Plan | None:
    h, c = problem.h, problem.c
    if per_thread.fits(h, c):
        return per_thread.ormqr(runtime, problem)
    tiling = choose(h.dtype, h.rows, h.cols)
    if tiling is None:
        return None
    return per_group.ormqr(runtime, problem, tiling, min(tiling.rows, tiling.cols))
