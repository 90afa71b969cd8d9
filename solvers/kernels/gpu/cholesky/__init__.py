"""The Cholesky kernels."""

from solvers.kernels.gpu.cholesky.by_group import factor_square, panel_width, solve_below
from solvers.kernels.gpu.cholesky.plans import det, inv, posv, potrf, potrs

__all__ = ["det", "factor_square", "inv", "panel_width", "posv", "potrf", "potrs", "solve_below"]
