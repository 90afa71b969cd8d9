"""The Hermitian eigenproblem, and the generalised one with a positive definite b."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, NamedTuple, Self, overload

from solvers import problems
from solvers.algebra.base import Algebra
from solvers.algebra.gradients import gradients_of
from solvers.algebra.primitives import minus
from solvers.dispatch.call import REPORT, call, on_failure
from solvers.dispatch.operation import Fit, Operation, Sizes, Value, Values, Wanted
from solvers.kinds import A, Each, Input, Uplo
from solvers.layout import DType
from solvers.options import is_lower


class EighResult(NamedTuple, Generic[Each]):
    eigenvalues: Each
    eigenvectors: Each


class VectorsForDerivative(Operation, abstract=True):
    """It returns the eigenvectors only if its option `has_vectors` is set, for the derivative."""

    only_for_derivative: ClassVar[Collection[str]] = ["v"]
    if TYPE_CHECKING:

        @property
        def has_vectors(self) -> bool: ...

    def fit(self, dtype: DType, size: Sizes) -> Fit:
        return Fit(omitted=() if self.has_vectors else self.only_for_derivative)

    def for_derivative(self) -> Self:
        return self._replace(has_vectors=True)


class HermitianEigenproblem(Operation, abstract=True):
    """An upper triangle is read as the lower one of the transpose, which is the conjugate."""

    if TYPE_CHECKING:

        @property
        def lower(self) -> bool: ...

    def transposed(self) -> Collection[str]:
        return () if self.lower else self.problem.inputs

    def problem_options(self, dtype: DType, size: Sizes) -> dict[str, Any]:
        return {"conjugate": not self.lower and dtype.kind == "c"}

    def saves(self) -> Collection[str]:
        return "w", "v"


class Eigh(HermitianEigenproblem):
    """The derivative is that of a = V diag(w) V^H, along Hermitian directions.

    With T = V^H da V, the eigenvalues move by diag(T), and vector j turns toward vector i by
    T[i, j] / (w[j] - w[i]). Each vector's phase is held still.
    """

    problem = problems.Evd
    lower: bool = True

    def tangent(self, xp: Algebra, at: Values, da: Value) -> list[Value]:
        w, v = at["w"], at["v"]
        moved = xp.product(da, v)
        t = xp.product(xp.adjoint(v), moved)
        dv = xp.product(v, (t + xp.adjoint(t)) * half_reciprocal_gaps(xp, w))
        return [xp.real(xp.conjugate(v) * moved).sum(-2), dv]

    def cotangent(
        self, xp: Algebra, at: Values, wanted: Wanted, dw: Value, dv: Value
    ) -> list[Value]:
        w, v = at["w"], at["v"]
        if (da := xp.fused_gradient(EighGradient, (v, dv), (w, dw))) is not None:
            return [da]
        da = xp.product(_gradient_times_v(xp, w, v, dw, dv), xp.adjoint(v))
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


class GeneralisedEigh(HermitianEigenproblem):
    """The derivative is that of a V = b V diag(w) and V^H b V = I, along Hermitian directions.

    It is that of `Eigh` with T = V^H da V - S diag(w), where S = V^H db V. Each vector also shrinks
    by half its element of diag(S).
    """

    problem, is_public, variant_of = problems.Gvd, False, "eigh"
    lower: bool = True

    def tangent(self, xp: Algebra, at: Values, da: Value, db: Value) -> list[Value]:
        w, v, n = at["w"], at["v"], at["w"].shape[-1]
        t, s = (
            x if x is None else xp.hermitian_part(xp.chain(xp.adjoint(v), x, v)) for x in (da, db)
        )
        t = minus(t, None if s is None else s * w[..., None, :])
        turn = t * (2 * half_reciprocal_gaps(xp, w))
        turn = minus(turn, None if s is None else s * xp.weights(n, 0, 0.5, 0, w))
        return [(xp.real(t) * xp.weights(n, 0, 1, 0, w)).sum(-2), xp.product(v, turn)]

    def cotangent(
        self, xp: Algebra, at: Values, wanted: Wanted, dw: Value, dv: Value
    ) -> list[Value]:
        w, v, (a_shape, b_shape) = at["w"], at["v"], wanted
        left = _gradient_times_v(xp, w, v, dw, dv)
        sides = [left] if a_shape else []
        if b_shape:
            shrunk = None if dv is None else xp.product(v, xp.product(xp.adjoint(v), dv)) * 0.5
            sides.append(minus(-left * w[..., None, :], shrunk))
        found = [xp.hermitian_part(xp.product(x, xp.adjoint(v))) for x in sides]
        found = xp.clear_unused(found, dv, None if dw is None else dw[..., None])
        return [a_shape and xp.reduce(found[0], a_shape), b_shape and xp.reduce(found[-1], b_shape)]


class GeneralisedEigvalsh(GeneralisedEigh, VectorsForDerivative):
    variant_of = "eigvalsh"
    has_vectors: bool = False


class EighGradient(Operation):
    problem, is_public = problems.EighGradient, False
    has_dv: bool
    has_dw: bool


class EighCore(Operation):
    problem, is_public = problems.EighCore, False
    has_dw: bool


def half_reciprocal_gaps(xp: Algebra, w: Value) -> Value:
    """0.5 / (w[j] - w[i]), or 0 where i = j. The half is that of a Hermitian or a skew part."""
    n = w.shape[-1]
    gaps = w[..., None, :] - w[..., None] + xp.weights(n, 0, 1, 0, w)
    return xp.weights(n, 0.5, 0, 0.5, w) / gaps


def zero_columns(x: Value) -> Value:
    return ~(x != 0).any(-2)


def ignored_pairs(dw: Value, unused: Value) -> Value:
    """The pairs of vectors that add nothing to a gradient, even if their values are equal.

    Both are `unused`, with a cotangent of zero, and their values have equal cotangents. Then the
    loss does not change as they rotate into each other. Any other zero gap must give Inf or NaN:
    the gradient of V f(w) V^H would otherwise be finite and wrong.
    """
    pairs = unused[..., None] & unused[..., None, :]
    return pairs if dw is None else pairs & (dw[..., None] == dw[..., None, :])


def _gradient_times_v(xp: Algebra, w: Value, v: Value, dw: Value, dv: Value) -> Value:
    if dv is None:
        return v * dw[..., None, :]
    t = xp.product(xp.adjoint(v), dv)
    if xp.may_fuse(t, w, w if dw is None else dw):
        return xp.product(v, xp.run(EighCore(dw is not None), t, dv, w, w if dw is None else dw)[0])
    factors = xp.finite_where(ignored_pairs(dw, zero_columns(dv)), half_reciprocal_gaps(xp, w))
    turn = xp.product(v, (t - xp.adjoint(t)) * factors)
    return turn if dw is None else turn + v * dw[..., None, :]


def _eigensystem(kinds: Sequence[type[Any]], a: Any, uplo: Any, b: Any, policy: int) -> list[Any]:
    if not isinstance(uplo, str) and (isinstance(uplo, (list, tuple)) or hasattr(uplo, "shape")):
        raise ValueError("the second argument is UPLO, 'L' or 'U': for a second matrix, write b=b")
    if b is None:
        return call(kinds[0](is_lower(uplo)), (a,), policy)
    return call(kinds[1](is_lower(uplo)), (a, b), policy)


@overload
def eigh(
    a: Input[A],
    UPLO: Uplo = "L",
    *,
    b: Input[A] | None = None,
    check: bool = True,
    return_info: Literal[False] = False,
) -> EighResult[A]: ...
@overload
def eigh(
    a: Input[A],
    UPLO: Uplo = "L",
    *,
    b: Input[A] | None = None,
    check: bool = True,
    return_info: Literal[True],
) -> tuple[EighResult[A], A]: ...
@overload
def eigh(
    a: Input[A],
    UPLO: Uplo = "L",
    *,
    b: Input[A] | None = None,
    check: bool = True,
    return_info: bool,
) -> EighResult[A] | tuple[EighResult[A], A]: ...
def eigh(
    a: Any, UPLO: str = "L", *, b: Any = None, check: bool = True, return_info: bool = False
) -> Any:
    """The eigenvalues and eigenvectors of real symmetric or complex Hermitian matrices.

    Parameters
    ----------
    a : array, shape (..., n, n)
    UPLO : {"L", "U"}
        The triangle that is read. The other has no effect, nor has the diagonal's imaginary part.
    b : array, shape (..., n, n), optional
        Hermitian and positive definite, and read as `a` is. Solve ``a @ v = b @ v * w``.
    check : bool
        Wait for the device, and raise `LinAlgError` if a matrix fails. Otherwise such a matrix's
        results are NaN.
    return_info : bool
        Do not check, and return ``(result, info)`` with an int32 code for each matrix: 0 for
        success, -1 for NaN or Inf, -2 for no convergence, k > 0 if leading minor k of `b` is the
        first that is not positive.

    Returns
    -------
    eigenvalues : real array, shape (..., n)
        Ascending.
    eigenvectors : array, shape (..., n, n)
        Orthonormal columns, free in phase and within a repeated eigenvalue. With `b`, it is
        ``v.conj().mT @ b @ v`` that is the identity.

    Examples
    --------
    >>> import solvers
    >>> w, v = solvers.eigh([[2.0, 1.0], [1.0, 2.0]])
    >>> w, abs(v[0]).round(3)
    (array([1., 3.]), array([0.707, 0.707]))
    >>> solvers.eigh([[2.0, 0.0], [0.0, 8.0]], b=[[1.0, 0.0], [0.0, 16.0]]).eigenvalues
    array([0.5, 2. ])
    """
    policy = on_failure(check, return_info)
    w, v, info = _eigensystem((Eigh, GeneralisedEigh), a, UPLO, b, policy)
    return (EighResult(w, v), info) if policy == REPORT else EighResult(w, v)


@overload
def eigvalsh(
    a: Input[A],
    UPLO: Uplo = "L",
    *,
    b: Input[A] | None = None,
    check: bool = True,
    return_info: Literal[False] = False,
) -> A: ...
@overload
def eigvalsh(
    a: Input[A],
    UPLO: Uplo = "L",
    *,
    b: Input[A] | None = None,
    check: bool = True,
    return_info: Literal[True],
) -> tuple[A, A]: ...
@overload
def eigvalsh(
    a: Input[A],
    UPLO: Uplo = "L",
    *,
    b: Input[A] | None = None,
    check: bool = True,
    return_info: bool,
) -> A | tuple[A, A]: ...
def eigvalsh(
    a: Any, UPLO: str = "L", *, b: Any = None, check: bool = True, return_info: bool = False
) -> Any:
    """The eigenvalues alone, ascending. The parameters are those of `eigh`.

    Examples
    --------
    >>> import solvers
    >>> solvers.eigvalsh([[2.0, 1.0], [1.0, 2.0]])
    array([1., 3.])
    """
    policy = on_failure(check, return_info)
    w, _, info = _eigensystem((Eigvalsh, GeneralisedEigvalsh), a, UPLO, b, policy)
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
