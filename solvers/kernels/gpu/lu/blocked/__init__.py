"""The kernels of the blocked LU."""

from solvers.kernels.gpu.lu.blocked.plans import (
    back_substitution,
    elimination,
    getrs,
    inversion,
    moves_layout,
    panel_depth,
    reordering,
    trsm,
)

__all__ = [
    "back_substitution",
    "elimination",
    "getrs",
    "inversion",
    "moves_layout",
    "panel_depth",
    "reordering",
    "trsm",
]
