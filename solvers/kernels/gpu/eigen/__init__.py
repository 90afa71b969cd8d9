"""Fused Hermitian eigensolvers."""

from solvers.kernels.gpu.eigen.plans import evd

__all__ = ["evd"]
