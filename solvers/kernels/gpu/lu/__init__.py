"""Fused LU kernels."""

from solvers.kernels.gpu.lu.plans import det, getrf, getrs, inv, solve, trsm

__all__ = ["det", "getrf", "getrs", "inv", "solve", "trsm"]
