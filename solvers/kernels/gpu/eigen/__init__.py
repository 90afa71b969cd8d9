"""Fused Hermitian eigensolvers, and the matrix functions."""

from solvers.kernels.gpu.eigen.plans import evd, funm, gvd

__all__ = ["evd", "funm", "gvd"]
