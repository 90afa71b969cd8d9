"""The kernels of the blocked eigensolver."""

from solvers.kernels.gpu.eigen.blocked.plans import Launches, Scratch, Step, reflects_by_strips
from solvers.kernels.gpu.eigen.blocked.reduction import scratch, steps, suits

__all__ = ["Launches", "Scratch", "Step", "reflects_by_strips", "scratch", "steps", "suits"]
