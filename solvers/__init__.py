"""Batched QR, least squares, eigh and solve on CPUs and GPUs."""

from solvers import batched
from solvers.array import Array
from solvers.backends import devices
from solvers.batched import Batch
from solvers.context import Context
from solvers.errors import LinAlgError
from solvers.gradients.functions import eigh_grad, lstsq_grad, qr_grad, solve_grad
from solvers.linalg.call import explain
from solvers.linalg.eigen import eigh, eigvalsh
from solvers.linalg.householder import geqrf, orgqr, ormqr, qr
from solvers.linalg.least_squares import lstsq
from solvers.linalg.lu import lu_factor, lu_solve, solve, solve_triangular

__all__ = [
    "Array",
    "Batch",
    "Context",
    "LinAlgError",
    "batched",
    "devices",
    "eigh",
    "eigh_grad",
    "eigvalsh",
    "explain",
    "geqrf",
    "lstsq",
    "lstsq_grad",
    "lu_factor",
    "lu_solve",
    "orgqr",
    "ormqr",
    "qr",
    "qr_grad",
    "solve",
    "solve_grad",
    "solve_triangular",
]
