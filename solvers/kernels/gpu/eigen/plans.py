"""Fused Hermitian eigensolvers: eigh and eigvalsh, one launch each."""

from __future__ import annotations

from solvers.kernels.gpu.eigen import per_team, per_thread
from solvers.problems import Evd, Plan
from solvers.runtime import GpuRuntime


def evd(runtime: GpuRuntime, problem: Evd) -> Plan | None:
    return per_thread.plan(runtime, problem) or per_team.plan(runtime, problem)
