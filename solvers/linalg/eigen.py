"""The Hermitian eigenproblem."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, Generic, Literal, NamedTuple, overload

from solvers import problems
from solvers.algebra.base import Algebra
from solvers.algebra.gradients import gradients_of
from solvers.dispatch.call import REPORT, call, on_failure
from solvers.dispatch.operation import Fit, Operation, Sizes, Value, Values, Wanted
from solvers.kinds import A, Each, Input, Uplo
from solvers.layout import DType
from solvers.options import choice


class EighResult(NamedTuple, Generic[Each]):
    eigenvalues: Each
    eigenvectors: Each


class Eigh(Operation):
    """The derivative is that of a = V diag(w) V^H, along Hermitian directions.

    With T = V^H da V, the eigenvalues move by diag(T), and vector j turns toward vector i by
    T[i, j] / (w[j] - w[i]). Each vector's phase is held still.
    """

    problem = problems.Evd
    lower: bool = True

    def transposed(self) -> Collection[str]:
        return () if self.lower else ["a"]

    def problem_options(self, dtype: DType, size: Sizes) -> dict[str, Any]:
        return {"conjugate": not self.lower and dtype.kind == "c"}

    def saves(self) -> Collection[str]:
        return "w", "v"

    def tangent(self, xp: Algebra, at: Values, da: Value) -> list[Value]:
        w, v = at["w"], at["v"]
        moved = xp.product(da, v)
        t = xp.product(xp.adjoint(v), moved)
        dv = xp.product(v, (t + xp.adjoint(t)) * _half_reciprocal_gaps(xp, w))
        return [xp.real(xp.conjugate(v) * moved).sum(-2), dv]

    def cotangent(
        self, xp: Algebra, at: Values, wanted: Wanted, dw: Value, dv: Value
    ) -> list[Value]:
        w, v = at["w"], at["v"]
        left = v * dw[..., None, :] if dv is None else _turned(xp, w, v, dw, dv)
        da = xp.product(left, xp.adjoint(v))
        return xp.clear_unused([da], dv, None if dw is None else dw[..., None])


class Eigvalsh(Eigh):
    """Its derivative computes the eigenvectors."""

    def fit(self, dtype: DType, size: Sizes) -> Fit:
        return Fit(omitted=["v"])

    def saves(self) -> Collection[str]:
        return ["a"]

    def tangent(self, xp: Algebra, at: Values, da: Value) -> list[Value]:
        _, v, _ = xp.run(Eigh(self.lower), at["a"])
        return [xp.real(xp.conjugate(v) * xp.product(da, v)).sum(-2), None]

    def cotangent(
        self, xp: Algebra, at: Values, wanted: Wanted, dw: Value, dv: Value
    ) -> list[Value]:
        w, v, _ = xp.run(whole := Eigh(self.lower), at["a"])
        return whole.cotangent(xp, {"w": w, "v": v}, wanted, dw, None)


class EighCore(Operation):
    problem, is_public = problems.EighCore, False
    has_dw: bool


def _half_reciprocal_gaps(xp: Algebra, w: Value) -> Value:
    """Zero on the diagonal. The half is that of taking a Hermitian or a skew part."""
    n = w.shape[-1]
    gaps = w[..., None, :] - w[..., None] + xp.weights(n, 0, 1, 0, w)
    return xp.weights(n, 0.5, 0, 0.5, w) / gaps


def _turned(xp: Algebra, w: Value, v: Value, dw: Value, dv: Value) -> Value:
    """The gradient times V.

    A pair of vectors adds nothing if neither has a cotangent and their values' cotangents are
    equal, for then the loss does not change as they turn into each other. Any other zero gap must
    give Inf or NaN: the gradient of V f(w) V^H would otherwise be finite and wrong.
    """
    t = xp.product(xp.adjoint(v), dv)
    if xp.may_fuse(t, w, w if dw is None else dw):
        return xp.product(v, xp.run(EighCore(dw is not None), t, dv, w, w if dw is None else dw)[0])
    unused = ~(dv != 0).any(-2)
    pairs = unused[..., None] & unused[..., None, :]
    if dw is not None:
        pairs = pairs & (dw[..., None] == dw[..., None, :])
    factors = xp.finite_where(pairs, _half_reciprocal_gaps(xp, w))
    turn = xp.product(v, (t - xp.adjoint(t)) * factors)
    return turn if dw is None else turn + v * dw[..., None, :]


def _is_lower(uplo: object) -> bool:
    return choice("UPLO", uplo, ("L", "U", "l", "u")) in "Ll"


@overload
def eigh(
    a: Input[A], UPLO: Uplo = "L", *, check: bool = True, return_info: Literal[False] = False
) -> EighResult[A]: ...
@overload
def eigh(
    a: Input[A], UPLO: Uplo = "L", *, check: bool = True, return_info: Literal[True]
) -> tuple[EighResult[A], A]: ...
@overload
def eigh(
    a: Input[A], UPLO: Uplo = "L", *, check: bool = True, return_info: bool
) -> EighResult[A] | tuple[EighResult[A], A]: ...
def eigh(a: Any, UPLO: str = "L", *, check: bool = True, return_info: bool = False) -> Any:
    """The eigenvalues and eigenvectors of real symmetric or complex Hermitian matrices.

    Parameters
    ----------
    a : array, shape (..., n, n)
    UPLO : {"L", "U"}
        The triangle that is read. The other has no effect, nor has the diagonal's imaginary part.
    check : bool
        Wait for the device, and raise `LinAlgError` if a matrix is not finite or does not converge.
        Otherwise such a matrix's results are NaN.
    return_info : bool
        Do not check, and return ``(result, info)`` with an int32 code for each matrix: 0 for
        success, -1 for NaN or Inf, -2 for no convergence.

    Returns
    -------
    eigenvalues : real array, shape (..., n)
        Ascending.
    eigenvectors : array, shape (..., n, n)
        Orthonormal columns, free in phase and within a repeated eigenvalue.

    Examples
    --------
    >>> import solvers
    >>> w, v = solvers.eigh([[2.0, 1.0], [1.0, 2.0]])
    >>> w, abs(v[0]).round(3)
    (array([1., 3.]), array([0.707, 0.707]))
    """
    policy = on_failure(check, return_info)
    w, v, info = call(Eigh(_is_lower(UPLO)), (a,), policy)
    return (EighResult(w, v), info) if policy == REPORT else EighResult(w, v)


@overload
def eigvalsh(
    a: Input[A], UPLO: Uplo = "L", *, check: bool = True, return_info: Literal[False] = False
) -> A: ...
@overload
def eigvalsh(
    a: Input[A], UPLO: Uplo = "L", *, check: bool = True, return_info: Literal[True]
) -> tuple[A, A]: ...
@overload
def eigvalsh(
    a: Input[A], UPLO: Uplo = "L", *, check: bool = True, return_info: bool
) -> A | tuple[A, A]: ...
def eigvalsh(a: Any, UPLO: str = "L", *, check: bool = True, return_info: bool = False) -> Any:
    """The eigenvalues alone, ascending. The parameters are those of `eigh`.

    Examples
    --------
    >>> import solvers
    >>> solvers.eigvalsh([[2.0, 1.0], [1.0, 2.0]])
    array([1., 3.])
    """
    policy = on_failure(check, return_info)
    w, _, info = call(Eigvalsh(_is_lower(UPLO)), (a,), policy)
    return (w, info) if policy == REPORT else w


def eigh_grad(w: Input[A], v: Input[A], dw: Input[A] | None, dv: Input[A] | None) -> A:
    """The Hermitian gradient of a real loss, from those with respect to the results of `eigh`.

    Parameters
    ----------
    w : array, shape (..., n)
    v : array, shape (..., n, n)
    dw, dv : arrays of the same shapes, or None for zero
        `dv` is divided by the gaps between eigenvalues, so with it a matrix that has two equal ones
        gets Inf or NaN, unless both of those columns of `dv` are zero and their `dw` are equal. The
        loss must not depend on the eigenvectors' signs or phases.

    Examples
    --------
    >>> import solvers
    >>> w, v = solvers.eigh([[2.0, 1.0], [1.0, 2.0]])
    >>> solvers.eigh_grad(w, v, [0.0, 1.0], None)  # of the larger eigenvalue
    array([[0.5, 0.5],
           [0.5, 0.5]])
    """
    return gradients_of(Eigh(), {"v": v}, {"w": w, "v": v}, [dw, dv])[0]
