"""The kernels that find the values and right vectors of larger matrices."""

from solvers.kernels.gpu.singular.blocked.plans import scratch, steps, suits

__all__ = ["scratch", "steps", "suits"]
