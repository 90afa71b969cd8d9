"""The public names of `solvers`, one on each line."""

from solvers import batched as batched
from solvers.array import Array as Array
from solvers.backends import devices as devices
from solvers.batched import Batch as Batch
from solvers.context import Context as Context
from solvers.dispatch.explain import explain as explain
from solvers.errors import LinAlgError as LinAlgError
from solvers.linalg.eigen import eigh as eigh
from solvers.linalg.eigen import eigh_grad as eigh_grad
from solvers.linalg.eigen import eigvalsh as eigvalsh
from solvers.linalg.householder import geqrf as geqrf
from solvers.linalg.householder import orgqr as orgqr
from solvers.linalg.householder import ormqr as ormqr
from solvers.linalg.householder import qr as qr
from solvers.linalg.householder import qr_grad as qr_grad
from solvers.linalg.least_squares import lstsq as lstsq
from solvers.linalg.least_squares import lstsq_grad as lstsq_grad
from solvers.linalg.lu import lu_factor as lu_factor
from solvers.linalg.lu import lu_solve as lu_solve
from solvers.linalg.lu import solve as solve
from solvers.linalg.lu import solve_grad as solve_grad
from solvers.linalg.lu import solve_triangular as solve_triangular
