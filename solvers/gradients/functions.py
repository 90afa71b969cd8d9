"""Reverse-mode derivatives as array functions, for those who bring their own differentiation.

The formulas are imported on first use, to keep them out of the package's import time.
"""

from __future__ import annotations

import functools
from typing import Any

from solvers.options import choice, flag, least_squares_options


def _refuse_none(**arrays: object) -> None:
    for name, array in arrays.items():
        if array is None:
            raise TypeError(f"{name} must be an array, not None")


def qr_grad(a: Any, q: Any, r: Any, dq: Any, dr: Any, *, mode: str = "reduced") -> Any:
    """The gradient with respect to `a` of a real loss, from those with respect to ``qr(a)``.

    Parameters
    ----------
    a : array, shape (..., m, n)
        Its first min(m, n) columns must be independent, or no derivative exists. An exact zero on
        the diagonal of R gives NaN.
    q, r : arrays
        The results of `qr`, with either choice of signs.
    dq, dr : arrays of the same shapes, or None for zero
    mode : {"reduced", "complete"}
        "complete" has a gradient only when m <= n.

    Examples
    --------
    >>> import solvers
    >>> a = [[3.0], [4.0]]
    >>> solvers.qr_grad(a, *solvers.qr(a, positive=True), None, [[1.0]])  # of the norm
    array([[0.6],
           [0.8]])
    """
    from solvers.gradients import checked, evaluate

    if isinstance(mode, str) and mode == "r":
        raise ValueError("mode 'r' has no gradient without Q: use mode 'reduced', with dq=None")
    choice("mode", mode, ("reduced", "complete"))
    _refuse_none(a=a, q=q, r=r)
    return evaluate.evaluate(functools.partial(checked.qr, mode=mode), a, q, r, dq, dr)[0]


def eigh_grad(w: Any, v: Any, dw: Any, dv: Any) -> Any:
    """The Hermitian gradient of a real loss, from those with respect to the results of `eigh`.

    Parameters
    ----------
    w : array, shape (..., n)
    v : array, shape (..., n, n)
    dw, dv : arrays of the same shapes, or None for zero
        `dv` is divided by the gaps between eigenvalues, so with it a matrix that has two equal ones
        gets Inf or NaN. The loss must not depend on the eigenvectors' signs or phases.

    Examples
    --------
    >>> import solvers
    >>> w, v = solvers.eigh([[2.0, 1.0], [1.0, 2.0]])
    >>> solvers.eigh_grad(w, v, [0.0, 1.0], None)  # of the larger eigenvalue
    array([[0.5, 0.5],
           [0.5, 0.5]])
    """
    from solvers.gradients import checked, evaluate

    _refuse_none(w=w, v=v)
    return evaluate.evaluate(checked.eigh, w, v, dw, dv)[0]


def solve_grad(a: Any, b: Any, x: Any, dx: Any, *, left: bool = True) -> tuple[Any, Any]:
    """The gradients with respect to `a` and `b`, from that with respect to ``x = solve(a, b)``.

    Parameters
    ----------
    a, b, left
        As they were given to `solve`. A singular matrix gets NaN.
    x : array
    dx : array of the same shape, or None for zero

    Returns
    -------
    da, db : arrays
        Of the shapes of `a` and `b`: summed over the axes along which those were broadcast.

    Examples
    --------
    >>> import solvers
    >>> solvers.solve_grad([[2.0]], [6.0], [3.0], [1.0])
    (array([[-1.5]]), array([0.5]))
    """
    return _system_grad("solve", (flag("left", left),), a, b, x, dx, None)


def lstsq_grad(
    a: Any,
    b: Any,
    x: Any,
    dx: Any,
    dresiduals: Any = None,
    *,
    rcond: float | None = None,
    driver: str | None = None,
) -> tuple[Any, Any]:
    """The gradients with respect to `a` and `b`, from those with respect to the results of `lstsq`.

    The rank is held constant, so this is the derivative among the matrices of that rank.

    Parameters
    ----------
    a, b, rcond, driver
        As they were given to `lstsq`.
    x : array
        The solution.
    dx, dresiduals : arrays of the shapes of the solution and the residuals, or None for zero

    Returns
    -------
    da, db : arrays
        Of the shapes of `a` and `b`: summed over the axes along which those were broadcast.

    Examples
    --------
    >>> import solvers
    >>> solvers.lstsq_grad([[1.0], [1.0]], [1.0, 3.0], [2.0], [1.0])  # of a mean
    (array([[-1.5], [-0.5]]), array([0.5, 0.5]))
    """
    return _system_grad("lstsq", least_squares_options(rcond, driver), a, b, x, dx, dresiduals)


def _system_grad(name: str, options: tuple[object, ...], *arrays: Any) -> tuple[Any, Any]:
    from solvers.gradients import checked, evaluate

    def formula(xp: Any, a: Any, b: Any, x: Any, dx: Any, dresiduals: Any) -> list[Any]:
        return checked.system(xp, (a, b), x, dx, dresiduals, name, options)

    _refuse_none(a=arrays[0], b=arrays[1], x=arrays[2])
    da, db = evaluate.evaluate(formula, *arrays)
    return da, db
