"""Fused LU kernels: solve, getrf, getrs and trsm, one launch each."""

from __future__ import annotations

from solvers.kernels.gpu.lu import by_team, per_thread
from solvers.problems import Getrf, Getrs, Plan, Solve, Trsm
from solvers.runtime import GpuRuntime


def solve(runtime: GpuRuntime, problem: Solve) -> Plan | None:
    return per_thread.solve(runtime, problem) or by_team.solve(runtime, problem)


def getrf(runtime: GpuRuntime, problem: Getrf) -> Plan | None:
    return per_thread.getrf(runtime, problem) or by_team.getrf(runtime, problem)


def getrs(runtime: GpuRuntime, problem: Getrs) -> Plan | None:
    return per_thread.getrs(runtime, problem) or by_team.getrs(runtime, problem)


def trsm(runtime: GpuRuntime, problem: Trsm) -> Plan | None:
    return per_thread.trsm(runtime, problem) or by_team.trsm(runtime, problem)
