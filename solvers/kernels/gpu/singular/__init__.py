"""The SVD in one launch, and what is made of it."""

from solvers.kernels.gpu.singular.plans import invert_values, nearest_rotation, pinv, polar, svd

__all__ = ["invert_values", "nearest_rotation", "pinv", "polar", "svd"]
