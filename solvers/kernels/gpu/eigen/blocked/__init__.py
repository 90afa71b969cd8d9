"""The kernels of the blocked eigensolver."""

from solvers.kernels.gpu.eigen.blocked.plans import Scratch, Step, Steps, reflects_by_strips
from solvers.kernels.gpu.eigen.blocked.reduction import scratch, steps, suits

__all__ = ["Scratch", "Step", "Steps", "reflects_by_strips", "scratch", "steps", "suits"]
