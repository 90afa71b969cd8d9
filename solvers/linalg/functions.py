"""Functions of Hermitian matrices: the root, the logarithm, the exponential and powers."""

from __future__ import annotations

from typing import Any, Literal, SupportsFloat, overload

from solvers import problems
from solvers.algebra.base import Algebra
from solvers.algebra.primitives import plus
from solvers.dispatch.call import REPORT, call, on_failure
from solvers.dispatch.operation import Sizes, Value, Values, Wanted
from solvers.kinds import A, Input, Uplo
from solvers.layout import DType
from solvers.linalg.differences import DividedDifferences, function_options
from solvers.linalg.eigen import Eigh, HermitianEigenproblem, VectorsForDerivative
from solvers.options import is_lower, number


class Funm(HermitianEigenproblem, VectorsForDerivative):
    """x = V f(w) V^H changes by V (D * (V^H da V)) V^H, where D has f's divided differences.

    That map is its own adjoint, and divides by no gap. Only a higher derivative needs those of w
    and V, which are results too when a derivative may follow.
    """

    problem, is_public, numbers = problems.Funm, False, ["p", "floor"]
    is_smooth_in_numbers, only_for_derivative = True, ("w", "v")
    p: Any = None
    floor: Any = None
    lower: bool = True
    has_vectors: bool = False
    kind: str = "P"  # As in `ScalarFunction`.

    def problem_options(self, dtype: DType, size: Sizes) -> dict[str, Any]:
        function = function_options(self.kind, self.p, self.floor, dtype)
        return super().problem_options(dtype, size) | function

    def _change(self, xp: Algebra, at: Values, da: Value) -> Value:
        v, (d,) = at["v"], xp.run(DividedDifferences(self.kind, self.p, self.floor), at["w"])
        inner = xp.chain(xp.adjoint(v), da, v) * xp.converted(d, xp.dtype(v))
        return xp.hermitian_part(xp.chain(v, inner, xp.adjoint(v)))

    def tangent(self, xp: Algebra, at: Values, da: Value) -> list[Value]:
        return [self._change(xp, at, da), *Eigh().tangent(xp, at, da)]

    def cotangent(
        self, xp: Algebra, at: Values, wanted: Wanted, dx: Value, dw: Value, dv: Value
    ) -> list[Value]:
        da = None if dx is None else xp.clear_unused([self._change(xp, at, dx)], dx)[0]
        if dw is not None or dv is not None:
            da = plus(da, Eigh().cotangent(xp, at, wanted, dw, dv)[0])
        return [da]


class Sqrtmh(Funm):
    is_public = True
    p: Any = 0.5


class Logmh(Funm):
    is_public = True
    kind: str = "L"


class Expmh(Funm):
    is_public = True
    kind: str = "E"


class Powmh(Funm):
    is_public = True
    p: Any


def _apply(kind: type[Funm], a: Any, p: Any, uplo: str, floor: Any, policy: int) -> Any:
    operation = kind(p, None if floor is None else number("floor", floor), is_lower(uplo))
    for x in (operation.p, operation.floor):
        if x is None or isinstance(x, float):
            continue
        if getattr(x, "requires_grad", False) or not getattr(x, "stop_gradient", True):
            raise operation.numbers_are_constants()
    x, _, _, info = call(operation, (a,), policy)
    return (x, info) if policy == REPORT else x


@overload
def sqrtmh(
    a: Input[A],
    *,
    UPLO: Uplo = "L",
    floor: SupportsFloat | None = None,
    check: bool = True,
    return_info: Literal[False] = False,
) -> A: ...
@overload
def sqrtmh(
    a: Input[A],
    *,
    UPLO: Uplo = "L",
    floor: SupportsFloat | None = None,
    check: bool = True,
    return_info: Literal[True],
) -> tuple[A, A]: ...
@overload
def sqrtmh(
    a: Input[A],
    *,
    UPLO: Uplo = "L",
    floor: SupportsFloat | None = None,
    check: bool = True,
    return_info: bool,
) -> A | tuple[A, A]: ...
def sqrtmh(
    a: Any, *, UPLO: str = "L", floor: Any = None, check: bool = True, return_info: bool = False
) -> Any:
    """The positive semidefinite square root of real symmetric or complex Hermitian matrices.

    An eigenvalue that is negative by less than ``sqrt(eps)`` of the largest counts as 0. The result
    is exactly Hermitian, and its first derivative is right at repeated eigenvalues.

    Parameters
    ----------
    a : array, shape (..., n, n)
    UPLO : {"L", "U"}
        The triangle that is read.
    floor : number, optional
        Smaller eigenvalues are first raised to this.
    check, return_info : bool
        As for `eigh`, with the further code -3 for an eigenvalue at which the function is undefined
        or overflows.

    Examples
    --------
    >>> import solvers
    >>> solvers.sqrtmh([[5.0, 4.0], [4.0, 5.0]])
    array([[2., 1.], [1., 2.]])
    """
    return _apply(Sqrtmh, a, 0.5, UPLO, floor, on_failure(check, return_info))


@overload
def logmh(
    a: Input[A],
    *,
    UPLO: Uplo = "L",
    floor: SupportsFloat | None = None,
    check: bool = True,
    return_info: Literal[False] = False,
) -> A: ...
@overload
def logmh(
    a: Input[A],
    *,
    UPLO: Uplo = "L",
    floor: SupportsFloat | None = None,
    check: bool = True,
    return_info: Literal[True],
) -> tuple[A, A]: ...
@overload
def logmh(
    a: Input[A],
    *,
    UPLO: Uplo = "L",
    floor: SupportsFloat | None = None,
    check: bool = True,
    return_info: bool,
) -> A | tuple[A, A]: ...
def logmh(
    a: Any, *, UPLO: str = "L", floor: Any = None, check: bool = True, return_info: bool = False
) -> Any:
    """The logarithm of positive definite matrices. The parameters are those of `sqrtmh`.

    Examples
    --------
    >>> import solvers
    >>> solvers.logmh([[1.0, 0.0], [0.0, 0.0]], floor=0.1).round(3)
    array([[ 0.   ,  0.   ], [ 0.   , -2.303]])
    """
    return _apply(Logmh, a, None, UPLO, floor, on_failure(check, return_info))


@overload
def expmh(
    a: Input[A],
    *,
    UPLO: Uplo = "L",
    floor: SupportsFloat | None = None,
    check: bool = True,
    return_info: Literal[False] = False,
) -> A: ...
@overload
def expmh(
    a: Input[A],
    *,
    UPLO: Uplo = "L",
    floor: SupportsFloat | None = None,
    check: bool = True,
    return_info: Literal[True],
) -> tuple[A, A]: ...
@overload
def expmh(
    a: Input[A],
    *,
    UPLO: Uplo = "L",
    floor: SupportsFloat | None = None,
    check: bool = True,
    return_info: bool,
) -> A | tuple[A, A]: ...
def expmh(
    a: Any, *, UPLO: str = "L", floor: Any = None, check: bool = True, return_info: bool = False
) -> Any:
    """The exponential of Hermitian matrices. The parameters are those of `sqrtmh`.

    Examples
    --------
    >>> import solvers
    >>> solvers.expmh([[0.0, 1.0], [1.0, 0.0]]).round(3)
    array([[1.543, 1.175], [1.175, 1.543]])
    """
    return _apply(Expmh, a, None, UPLO, floor, on_failure(check, return_info))


@overload
def powmh(
    a: Input[A],
    p: SupportsFloat,
    *,
    UPLO: Uplo = "L",
    floor: SupportsFloat | None = None,
    check: bool = True,
    return_info: Literal[False] = False,
) -> A: ...
@overload
def powmh(
    a: Input[A],
    p: SupportsFloat,
    *,
    UPLO: Uplo = "L",
    floor: SupportsFloat | None = None,
    check: bool = True,
    return_info: Literal[True],
) -> tuple[A, A]: ...
@overload
def powmh(
    a: Input[A],
    p: SupportsFloat,
    *,
    UPLO: Uplo = "L",
    floor: SupportsFloat | None = None,
    check: bool = True,
    return_info: bool,
) -> A | tuple[A, A]: ...
def powmh(
    a: Any,
    p: Any,
    *,
    UPLO: str = "L",
    floor: Any = None,
    check: bool = True,
    return_info: bool = False,
) -> Any:
    """A real power of Hermitian matrices. The other parameters are those of `sqrtmh`.

    Parameters
    ----------
    p : number
        If it is negative, no eigenvalue may be zero. Unless it is whole, none may be negative,
        though a positive `p` forgives rounding as `sqrtmh` does.

    Examples
    --------
    >>> import solvers
    >>> solvers.powmh([[5.0, 4.0], [4.0, 5.0]], -0.5) * 3
    array([[ 2., -1.], [-1.,  2.]])
    """
    return _apply(Powmh, a, number("p", p, False), UPLO, floor, on_failure(check, return_info))
