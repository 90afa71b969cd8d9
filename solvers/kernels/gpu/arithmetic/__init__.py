"""Small products and elementwise operators."""

from solvers.kernels.gpu.arithmetic.plans import (
    ADD,
    CONJUGATE,
    DIVIDE_BY_REAL,
    IS_BELOW,
    MULTIPLY,
    NEGATE,
    SUBTRACT,
    combine,
    product,
    qr_sides,
)

__all__ = [
    "ADD",
    "CONJUGATE",
    "DIVIDE_BY_REAL",
    "IS_BELOW",
    "MULTIPLY",
    "NEGATE",
    "SUBTRACT",
    "combine",
    "product",
    "qr_sides",
]
