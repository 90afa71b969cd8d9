"""The kernels of the tall and the blocked QR."""

from solvers.kernels.gpu.blocked_qr.plans import (
    add_runs,
    leaf_count,
    leaf_tiling,
    over_leaves,
    unpack,
    weigh,
)

__all__ = ["add_runs", "leaf_count", "leaf_tiling", "over_leaves", "unpack", "weigh"]
