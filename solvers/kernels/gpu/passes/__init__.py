"""Kernels that copy, scale and mask."""

from solvers.kernels.gpu.passes.launches import GpuPasses

__all__ = ["GpuPasses"]
