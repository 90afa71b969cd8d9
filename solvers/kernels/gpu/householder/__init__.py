"""Fused Householder kernels."""

from solvers.kernels.gpu.householder.plans import geqrf, orgqr, ormqr, qr

__all__ = ["geqrf", "orgqr", "ormqr", "qr"]
