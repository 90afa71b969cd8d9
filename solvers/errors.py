"""What is raised when a matrix cannot be factored."""

from __future__ import annotations

from typing import Any

import numpy as np

from solvers.layout import Shape
from solvers.problems import NO_CONVERGENCE, NOT_FINITE, OUTSIDE_DOMAIN, Problem


class LinAlgError(np.linalg.LinAlgError):
    """Some matrices of a batch failed, or the arrays are not matrices of the right shape.

    Attributes
    ----------
    indices : numpy.ndarray
        The failed matrices' positions in the flattened batch. Empty for a wrong shape.
    info : numpy.ndarray
        Their codes: k > 0 if pivot k is exactly zero, or in a Cholesky factorisation if leading
        minor k is not positive; -1 for NaN or Inf (in the matrix, or by overflow in its
        elimination); -2 for no convergence; -3 for an eigenvalue outside a matrix function's
        domain.

    Examples
    --------
    >>> import numpy as np, solvers
    >>> try:
    ...     solvers.solve([np.eye(2), np.ones((2, 2))], [1.0, 2.0])
    ... except solvers.LinAlgError as error:
    ...     print(error.indices, error.info)
    [1] [2]
    """

    __module__ = "solvers"

    def __init__(self, message: str, indices: Any = (), info: Any = ()) -> None:
        super().__init__(message)
        self.indices = np.asarray(indices, np.intp)
        self.info = np.asarray(info, np.int32)


def failure(function: str, kind: type[Problem], codes: np.ndarray[Any, Any]) -> LinAlgError:
    """The error for a batch of codes, not all zero."""
    indices = np.flatnonzero(codes)
    return failure_at(function, kind, codes.shape, indices, codes.ravel()[indices], str(codes.size))


def failure_at(
    function: str, kind: type[Problem], batch: Shape, indices: Any, info: Any, looked_at: str
) -> LinAlgError:
    causes = {
        NOT_FINITE: kind.not_finite,
        NO_CONVERGENCE: "did not converge",
        OUTSIDE_DOMAIN: kind.outside,
    }
    cause = causes.get(int(info[0]), kind.failure).format(k=info[0])
    if batch:
        index = tuple(map(int, np.unravel_index(indices[0], batch)))
        place = index if len(index) > 1 else index[0]
        cause = f"at batch index {place} {cause}; {len(indices)} of {looked_at} failed"
    advice = "To get results in place of this error, pass check=False or return_info=True"
    return LinAlgError(f"{function}: the matrix {cause}. {advice}", indices, info)
