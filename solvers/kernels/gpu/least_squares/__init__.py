"""Fused least squares: QR, a proof of full rank, and an SVD for the matrices that lack one."""

from solvers.kernels.gpu.least_squares.plans import lstsq

__all__ = ["lstsq"]
