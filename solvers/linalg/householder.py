"""QR, and LAPACK's steps toward it."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

from solvers import problems
from solvers.layout import DType, Shape
from solvers.linalg.call import call
from solvers.linalg.operation import MATRIX, VECTOR, Axes, Result, Signature, matrix_shape, sides
from solvers.options import TRANS, choice, flag, reflector_options


class QRResult(NamedTuple):
    Q: Any
    R: Any


class GeqrfResult(NamedTuple):
    h: Any
    tau: Any


def qr_signature(dtype: DType, a: Shape, mode: str, positive: bool) -> Signature:
    m, n = matrix_shape(a)
    inner = m if mode == "complete" else min(m, n)
    q = None if mode == "r" else Result(MATRIX, (m, inner), dtype)
    problem = functools.partial(problems.Qr, positive=positive)
    return Signature([MATRIX], [q, Result(MATRIX, (inner, n), dtype)], problem)


def qr(a: Any, mode: str = "reduced", *, positive: bool = False) -> Any:
    """Factor each matrix as ``Q @ R``, with orthonormal columns in Q and R upper triangular.

    Parameters
    ----------
    a : array, shape (..., m, n)
    mode : {"reduced", "complete", "r"}
        With k = min(m, n): Q is (m, k) and R is (k, n); Q is (m, m) and R is (m, n); or R alone.
    positive : bool
        Make the diagonal of R non-negative. Otherwise it has LAPACK's signs. It is always real.

    Returns
    -------
    (Q, R) as a named tuple, or R alone in mode "r".

    Examples
    --------
    >>> import solvers
    >>> q, r = solvers.qr([[3.0, 5.0], [4.0, 0.0]], positive=True)
    >>> r
    array([[5., 3.],
           [0., 4.]])
    """
    mode = choice("mode", mode, ("reduced", "complete", "r"))
    q, r = call(qr_signature, (a,), (mode, flag("positive", positive)))
    return r if mode == "r" else QRResult(q, r)


def geqrf_signature(dtype: DType, a: Shape) -> Signature:
    m, n = matrix_shape(a)
    results = [Result(MATRIX, (m, n), dtype), Result(VECTOR, (min(m, n),), dtype)]
    return Signature([MATRIX], results, problems.Geqrf)


def geqrf(a: Any) -> GeqrfResult:
    """QR in LAPACK's packed form.

    Parameters
    ----------
    a : array, shape (..., m, n)

    Returns
    -------
    h : array, shape (..., m, n)
        R on and above the diagonal, and a Householder vector below each diagonal element.
    tau : array, shape (..., min(m, n))
        The reflectors' scalar factors.

    Examples
    --------
    >>> import solvers
    >>> solvers.geqrf([[3.0], [4.0]])
    GeqrfResult(h=array([[-5. ], [ 0.5]]), tau=array([1.6]))
    """
    return GeqrfResult(*call(geqrf_signature, (a,)))


def _reflectors(h: Shape, tau: Shape) -> tuple[int, int, Axes]:
    m, n = matrix_shape(h, "h")
    if not tau or tau[-1] > min(m, n):
        raise ValueError(f"h of shape {h} holds {min(m, n)} reflectors, but tau has shape {tau}")
    return m, n, Axes("rc", cols=tau[-1])


def orgqr_signature(dtype: DType, h: Shape, tau: Shape, mode: str) -> Signature:
    m, n, reflectors = _reflectors(h, tau)
    q = Result(MATRIX, (m, m if mode == "complete" else min(m, n)), dtype)
    return Signature([reflectors, VECTOR], [q], problems.Orgqr)


def orgqr(h: Any, tau: Any, *, mode: str = "reduced") -> Any:
    """Form Q from the results of `geqrf`.

    Parameters
    ----------
    h : array, shape (..., m, n)
    tau : array, shape (..., k)
        The first k reflectors are used, where k <= min(m, n).
    mode : {"reduced", "complete"}
        Q has min(m, n) columns, or m.

    Examples
    --------
    >>> import solvers
    >>> solvers.orgqr(*solvers.geqrf([[3.0], [4.0]]))
    array([[-0.6],
           [-0.8]])
    """
    return call(orgqr_signature, (h, tau), (choice("mode", mode, ("reduced", "complete")),))[0]


def ormqr_signature(
    dtype: DType, h: Shape, tau: Shape, c: Shape, left: bool, trans: str
) -> Signature:
    m, _, reflectors = _reflectors(h, tau)
    axes, shape = sides(h, c, m, left, "c")
    adjoint, conjugate = reflector_options(dtype, left, trans)
    problem = functools.partial(problems.Ormqr, adjoint=adjoint, conjugate=conjugate)
    return Signature([reflectors, VECTOR, axes], [Result(axes, shape, dtype)], problem)


def ormqr(h: Any, tau: Any, c: Any, *, left: bool = True, trans: str = "N") -> Any:
    """Multiply by the full m x m Q of `geqrf`, without forming it.

    Parameters
    ----------
    h : array, shape (..., m, n)
    tau : array, shape (..., k)
    c : array, shape (..., m, p), or (..., p, m) from the right, or (m,)
    left : bool
        ``op(Q) @ c``, or ``c @ op(Q)``.
    trans : {"N", "T", "C"}
        Q, its transpose (for real input only), or its conjugate transpose.

    Examples
    --------
    >>> import solvers
    >>> h, tau = solvers.geqrf([[3.0], [4.0]])
    >>> solvers.ormqr(h, tau, [1.0, 0.0])
    array([-0.6, -0.8])
    """
    options = flag("left", left), choice("trans", trans, TRANS)
    return call(ormqr_signature, (h, tau, c), options)[0]
