"""The kernels of the blocked eigensolver."""

from solvers.kernels.gpu.eigen.blocked.plans import Scratch, Step, scratch, steps, suits

__all__ = ["Scratch", "Step", "scratch", "steps", "suits"]
