"""Fused LU kernels."""

from solvers.kernels.gpu.lu.plans import getrf, getrs, solve, trsm

__all__ = ["getrf", "getrs", "solve", "trsm"]
