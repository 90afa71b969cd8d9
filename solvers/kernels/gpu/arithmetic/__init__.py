"""Small products, elementwise operators and fused steps of gradients."""

from solvers.kernels.gpu.arithmetic.plans import (
    Operator,
    clear_unused,
    combine,
    eigh_core,
    product,
    solve_gradients,
)

__all__ = [
    "Operator",
    "clear_unused",
    "combine",
    "eigh_core",
    "product",
    "solve_gradients",
]
