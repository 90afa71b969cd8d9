"""Drivers over raw pointers, for embedding under another library's tensors.

They take any strides, enqueue on the context's stream, and return. Outputs may not overlap.
"""

from solvers.batched.batch import Batch
from solvers.batched.drivers import (
    evd,
    geev,
    geqrf,
    getrf,
    getrs,
    gvd,
    inv,
    lstsq,
    orgqr,
    ormqr,
    potrf,
    potrs,
    qr,
    solve,
    svd,
    trsm,
)

__all__ = [
    "Batch",
    "evd",
    "geev",
    "geqrf",
    "getrf",
    "getrs",
    "gvd",
    "inv",
    "lstsq",
    "orgqr",
    "ormqr",
    "potrf",
    "potrs",
    "qr",
    "solve",
    "svd",
    "trsm",
]
