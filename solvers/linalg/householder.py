"""QR, and its steps in LAPACK's packed form."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, Generic, Literal, NamedTuple, overload

from solvers import problems
from solvers.algebra.base import Algebra
from solvers.algebra.gradients import gradients_of
from solvers.algebra.primitives import minus, plus
from solvers.dispatch.call import call
from solvers.dispatch.operation import Fit, Operation, Sizes, Value, Values, Wanted
from solvers.kinds import A, Each, Input, QrMode, Trans
from solvers.layout import DType
from solvers.linalg.lu import over_upper
from solvers.options import TRANS, choice, flag, refusing_pairs


class QRResult(NamedTuple, Generic[Each]):
    Q: Each
    R: Each


class GeqrfResult(NamedTuple, Generic[Each]):
    h: Each
    tau: Each


class Qr(Operation):
    """The derivative is for a whose leading min(m, n) columns are independent.

    Q^H dQ is skew-Hermitian, and dR R^-1 is upper triangular with a real diagonal. That splits
    their sum, Q^H da R^-1, in one way only. A wide a is a square one with more columns, Q R2,
    beside it.
    """

    problem = problems.Qr
    mode: str = "reduced"
    positive: bool = False

    def fit(self, dtype: DType, size: Sizes) -> Fit:
        inner = size["m" if self.mode == "complete" else "k"]
        return Fit({"p": inner}, omitted=["q"] if self.mode == "r" else ())

    def saves(self) -> Collection[str]:
        return ["a"] if self.mode == "r" else ["q", "r"]

    def _factors(self, xp: Algebra, at: Values) -> tuple[Value, Value]:
        q, r = (
            xp.run(Qr("reduced", self.positive), at["a"])
            if self.mode == "r"
            else (at["q"], at["r"])
        )
        if r.shape[-2] > r.shape[-1]:
            raise NotImplementedError(
                "qr has no derivative in mode 'complete' when m > n, since the last columns of Q "
                "are not unique: use mode 'reduced'"
            )
        return q, r

    def tangent(self, xp: Algebra, at: Values, da: Value) -> list[Value]:
        q, r = self._factors(xp, at)
        k, wide = r.shape[-2], r.shape[-2] < r.shape[-1]
        square = r[..., :k] if wide else r
        b = over_upper(xp, square, da[..., :k] if wide else da)
        c = xp.product(xp.adjoint(q), b)
        s = _upper_half(xp, c + xp.adjoint(c))
        dq, dr = b - xp.product(q, s), xp.product(s, square)
        if wide:
            dr = xp.join(dr, xp.product(xp.adjoint(q), da[..., k:] - xp.product(dq, r[..., k:])))
        return [None if self.mode == "r" else dq, dr]

    def cotangent(
        self, xp: Algebra, at: Values, wanted: Wanted, dq: Value, dr: Value
    ) -> list[Value]:
        q, r = self._factors(xp, at)
        k = r.shape[-2]
        if k == r.shape[-1]:
            if (da := xp.fused_gradient(QrGradient, (q, dq), (r, dr))) is not None:
                return [da]
            da = _tall_cotangent(xp, q, r, dq, dr)
        elif dr is None:
            left = _tall_cotangent(xp, q, r[..., :k], dq, None)
            da = xp.join(left, xp.zeros((*left.shape[:-1], r.shape[-1] - k), left))
        else:
            carried = xp.chain(q, r[..., k:], xp.adjoint(dr[..., k:]))
            left = _tall_cotangent(xp, q, r[..., :k], plus(dq, carried), dr[..., :k])
            da = xp.join(left, xp.product(q, dr[..., k:]))
        return xp.clear_unused([da], dq, dr)


class QrGradient(Operation):
    problem, is_public = problems.QrGradient, False
    has_dq: bool
    has_dr: bool


def _upper_half(xp: Algebra, x: Value) -> Value:
    return x * xp.weights(x.shape[-1], 0, 0.5, 1, x)


def _tall_cotangent(xp: Algebra, q: Value, r: Value, dq: Value, dr: Value) -> Value:
    through_r = None if dr is None else xp.product(dr, xp.adjoint(r))
    through_q = None if dq is None else xp.product(xp.adjoint(q), dq)
    s = _upper_half(xp, minus(through_r, through_q))
    return over_upper(xp, r, plus(dq, xp.product(q, s + xp.adjoint(s))), "C")


@overload
def qr(a: Input[A], mode: QrMode = "reduced", *, positive: bool = False) -> QRResult[A]: ...
@overload
def qr(a: Input[A], mode: Literal["r"], *, positive: bool = False) -> A: ...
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
    q, r = call(Qr(mode, flag("positive", positive)), (a,))
    return r if mode == "r" else QRResult(q, r)


def qr_grad(
    a: Input[A],
    q: Input[A],
    r: Input[A],
    dq: Input[A] | None,
    dr: Input[A] | None,
    *,
    mode: QrMode = "reduced",
) -> A:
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
    if isinstance(mode, str) and str(mode) == "r":
        raise ValueError("mode 'r' has no gradient without Q: use mode 'reduced', with dq=None")
    operation = Qr(choice("mode", mode, ("reduced", "complete")))
    try:
        return gradients_of(operation, {"a": a}, {"q": q, "r": r}, [dq, dr])[0]
    except NotImplementedError as error:  # Here the mode is the caller's own argument.
        raise ValueError(str(error)) from None


class _Step(Operation, abstract=True):
    if_no_derivative = "use qr, which has one"


class Geqrf(_Step):
    problem = problems.Geqrf


def geqrf(a: Input[A]) -> GeqrfResult[A]:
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
    return GeqrfResult(*call(Geqrf(), (a,)))


def _check_reflectors(size: Sizes) -> None:
    m, n, k = size["m"], size["n"], size["k"]
    if k > min(m, n):
        raise ValueError(f"a matrix of shape {m, n} holds {min(m, n)} reflectors, but tau has {k}")


class Orgqr(_Step):
    problem, wider = problems.Orgqr, {"h": "m n"}
    mode: str = "reduced"

    def fit(self, dtype: DType, size: Sizes) -> Fit:
        _check_reflectors(size)
        return Fit({"p": size["m"] if self.mode == "complete" else min(size["m"], size["n"])})


@refusing_pairs
def orgqr(h: Input[A], tau: Input[A], *, mode: QrMode = "reduced") -> A:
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
    return call(Orgqr(choice("mode", mode, ("reduced", "complete"))), (h, tau))[0]


class Ormqr(_Step):
    """From the right, c op(Q) is (op(Q)^T c^T)^T."""

    problem, wider = problems.Ormqr, {"h": "m n"}
    left: bool = True
    trans: str = "N"

    def transposed(self) -> Collection[str]:
        return () if self.left else ("c", "out")

    def fit(self, dtype: DType, size: Sizes) -> Fit:
        _check_reflectors(size)
        if self.trans == "T" and dtype.kind == "c":
            raise ValueError("trans='T' is for real input only: use 'C'")
        return Fit()

    def problem_options(self, dtype: DType, size: Sizes) -> dict[str, Any]:
        conjugate = not self.left and dtype.kind == "c"
        return {"adjoint": (self.trans != "N") == self.left, "conjugate": conjugate}


@refusing_pairs
def ormqr(h: Input[A], tau: Input[A], c: Input[A], *, left: bool = True, trans: Trans = "N") -> A:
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
    return call(Ormqr(flag("left", left), choice("trans", trans, TRANS)), (h, tau, c))[0]
