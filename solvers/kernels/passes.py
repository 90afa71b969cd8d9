"""The simple passes over memory that go around a vendor's routines: copy, scale and mask."""

from __future__ import annotations

from typing import NamedTuple, Protocol

from solvers.layout import DType, Shape, View


class Band(NamedTuple):
    """The elements whose column minus row lies in `first..last`."""

    first: int
    last: int


_FAR = 2**62
WHOLE = Band(-_FAR, _FAR)
UPPER = Band(0, _FAR)
LOWER = Band(-_FAR, 0)
ABOVE_DIAGONAL = Band(1, _FAR)
BELOW_DIAGONAL = Band(-_FAR, -1)

#: Vendors multiply by a pivot's reciprocal, or by a block's inverse, and some skip a subnormal
#: pivot. So a pivot is *extreme* if it is not zero, and either it or its reciprocal is not at least
#: this many times the smallest normal number. NaN and Inf are extreme.
SAFE_MARGIN = 1024


class Strided(NamedTuple):
    """An array of any rank, dtype and alignment, without its address. Strides are in bytes."""

    dtype: DType
    shape: Shape
    strides: Shape


class ScalarFunction(NamedTuple):
    """The f of a matrix function, which first raises an eigenvalue to `floor`.

    A *root* is a positive power that is not whole. For it, an eigenvalue that is negative by less
    than sqrt(eps) of the largest counts as 0, so its derivative has a floor of at least 0.
    """

    kind: str  # "E" for the exponential, "L" for the logarithm, or "P" for the power p
    p: float
    floor: float


class Passes(Protocol):
    """Bound to a queue. All take any strides, and do nothing to an empty view.

    Exponents, `info`, indices and pivots are int32. An axis of length one in a secondary operand
    is repeated to fit.
    """

    def gather(self, source: int, form: Strided, target: int, dtype: DType) -> None:
        """Convert into a C-contiguous array. A value too large for int32 saturates."""

    def copy(
        self,
        source: View,
        target: View,
        band: Band = WHOLE,
        *,
        clear: bool = False,
        conjugate: bool = False,
        up: View | None = None,
        down: View | None = None,
    ) -> None:
        """target = source * 2^(up - down) within the band; outside it, zero if `clear`."""

    def select(
        self, source: View, target: View, *, take: View | None = None, put: View | None = None
    ) -> None:
        """target[put[i]] = source[take[i]], where at least one is None, which stands for i."""

    def fill(self, target: View, value: float, *, where: View | None = None) -> None:
        """With `where`, only the matrices whose code there is not 0."""

    def multiply(self, target: View, factors: View, *, signs: bool = False) -> None:
        """By real factors, or with `signs` by -1 where the factor is negative."""

    def add(self, source: View, target: View, factor: float) -> None:
        """target += factor * source."""

    def scan(
        self,
        source: View,
        band: Band,
        exponents: View | None,
        info: View | None,
        *,
        only_failed: bool = False,
    ) -> None:
        """Raise `exponents`, per column or per matrix, to the largest exponent within the band.

        An exponent e is clamped so that 2^e and 2^-e are normal. A matrix with NaN or Inf in the
        band gets NOT_FINITE in `info`. With `only_failed`, one whose code is 0 may be skipped.
        """

    def scale_up(self, source: View, target: View, shifts: View) -> None:
        """Copy, and multiply each column near underflow by 1 / eps^2. `shifts` gets the exponents.

        A column is near underflow if all its parts are below the smallest normal number over eps.
        Underflow would cost an elimination more than rounding does. The scaling is exact, takes
        even the last subnormal past that bound, and changes no choice of a pivot. The price is that
        the solution for such a column of b can overflow from 2^82 on, or 2^920 in double, and is
        then Inf or NaN with no code.
        """

    def unscale(
        self,
        x: View,
        shifts: View,
        failed: View | None,
        band: Band = WHOLE,
        *,
        of_matrix: bool = False,
    ) -> None:
        """Undo `scale_up` on x's own columns, within the band.

        With `of_matrix`, x is a whole solution, and its rows make up for the shifts of the
        matrix's columns. A matrix whose code in `failed` is not 0 becomes NaN.
        """

    def square_norms(self, source: View, norms: View, *, up: View | None = None) -> None:
        """Of each column of source * 2^up, as a real vector. `up` is as `scan` leaves it.

        The scaling comes before the squaring, so only a norm that is out of range is lost.
        """

    def check_pivots(self, pivots: View, valid: View, info: View) -> None:
        """Copy, but replace a pivot that no square LU gives by n, and set `info` to 1.

        Pivots lie in 1..n, and the last is n. Those counted from 0 always break the second rule.
        """

    def finish_info(
        self,
        info: View,
        error_flag: int,
        *,
        diagonal: View | None = None,
        unconverged: View | None = None,
        definite: bool = False,
    ) -> None:
        """Where `info` is still 0, record the first zero of `diagonal` or a lack of convergence.

        If `definite`, the diagonal is a Cholesky factor's, and its first element that is not a
        positive number is recorded, unless `info` names an earlier one.

        Then set the error flag if any matrix has failed. Pass 0 to skip the flag.
        """

    def interchange(self, x: View, pivots: View, *, undo: bool) -> None:
        """Of the rows, in place. A pivot that names no row is skipped."""

    def set_permutation(self, x: View, pivots: View) -> None:
        """The identity after `interchange`. An invalid pivot affects only its own matrix."""

    def moderate(self, source: View, target: View, shifts: View) -> None:
        """As `scale_up`, but also divide a column that is within 2^16 of overflow by that much."""

    def determinant(
        self, factors: View, pivots: View | None, shifts: View | None, det: View, log: View | None
    ) -> None:
        """From LU factors of moderated columns, or without `pivots` from a Cholesky factor.

        With `log`, which gets the logarithm of its modulus, `det` gets only the sign.
        """

    def adjugate(self, lu: View, pivots: View, x: View) -> None:
        """Multiply the inverse x by the determinant. Where that product would not be finite, find
        its limit from the factors, without a division."""

    def apply_function(self, f: ScalarFunction, w: View, values: View, info: View) -> None:
        """f at each eigenvalue. Where that is not finite, a code of 0 becomes OUTSIDE_DOMAIN.

        The eigenvalues ascend, here and in the next two.
        """

    def divided_differences(self, f: ScalarFunction, w: View, d: View) -> None:
        """d[i, j] = (f(w[i]) - f(w[j])) / (w[i] - w[j]), or its limit, without cancellation."""

    def derivatives(self, f: ScalarFunction, order: int, w: View, values: View) -> None:
        """That derivative of f at each eigenvalue.

        A matrix function's derivative of this order divides `order - 1` times by the gaps between
        eigenvalues. Where that would cost half the digits, the value is NaN.
        """

    # These follow a vendor's routine, and repeat its work, slowly but with safe divisions, for
    # the matrices with an extreme element on the diagonal. Results do not overlap the inputs.
    # `shifts` is what `scale_up` did to the copy of a or b that the vendor was given.

    def getrf_safe_division(self, a: View, lu: View, pivots: View, shifts: View | None) -> None:
        """Also where a zero pivot has anything but zeros below it, or NaN or Inf above it."""

    def getrs_safe_division(
        self, lu: View, pivots: View, b: View, x: View, shifts: View, *, trans: str
    ) -> None:
        """The pivots lie in 1..n."""

    def trsm_safe_division(
        self, a: View, b: View, x: View, shifts: View, *, lower: bool, conjugate_b: bool
    ) -> None:
        """The diagonal is not a unit one."""
