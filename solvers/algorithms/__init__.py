"""The methods that take several steps, by family.

Each family's `general` module serves any problem on any device, by the vendor's routines. Importing
this package registers those paths.
"""

import solvers.algorithms.cholesky.general
import solvers.algorithms.eigen.functions
import solvers.algorithms.eigen.general
import solvers.algorithms.eigen.pencil
import solvers.algorithms.householder.general
import solvers.algorithms.least_squares.general
import solvers.algorithms.lu.general
import solvers.algorithms.lu.inverse
import solvers.algorithms.nonsymmetric.eigen
import solvers.algorithms.nonsymmetric.exponential
import solvers.algorithms.products
import solvers.algorithms.singular.general  # noqa: F401
