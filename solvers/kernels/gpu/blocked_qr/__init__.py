"""The kernels of the tall and the blocked QR."""

from solvers.kernels.gpu.blocked_qr.plans import leaf_count, leaf_tiling, over_leaves, unpack, weigh

__all__ = ["leaf_count", "leaf_tiling", "over_leaves", "unpack", "weigh"]
