"""Fused Householder kernels: qr, geqrf, orgqr and ormqr, one launch each."""

from __future__ import annotations

from solvers.kernels.gpu.householder import per_thread
from solvers.problems import Geqrf, Orgqr, Ormqr, Plan, Qr
from solvers.runtime import GpuRuntime


def qr(runtime: GpuRuntime, problem: Qr) -> Plan | None:
    return per_thread.qr(runtime, problem) if per_thread.fits(*problem[:3]) else None
