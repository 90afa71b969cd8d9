"""The SVD in one launch, and what is made of it."""

from solvers.kernels.gpu.singular.plans import nearest_rotation, pinv, polar, svd

__all__ = ["nearest_rotation", "pinv", "polar", "svd"]
