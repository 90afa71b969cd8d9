"""The problems that plans solve, each with its named operands and options.

A problem is a hashable description of one call: its operands' layouts, then its options. It has
been checked, and reduced to a normal form by transposing views, so a path sees few cases.

A plan solves it for any addresses, which it takes in the order of the operands. An operand that is
None has address 0. A problem with an `info` operand takes one more address, that of the error flag:
an int32 that the host can read, set to 1 if any matrix fails. Pass 0 to skip `info` or the flag.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import (
    TYPE_CHECKING,
    Any,
    ClassVar,
    Literal,
    NamedTuple,
    Protocol,
    Self,
    dataclass_transform,
    overload,
)

import numpy as np

from solvers.layout import INT32, DType, Layout, real_dtype
from solvers.records import Record
from solvers.runtime import Queue

NDArray = np.ndarray[Any, Any]

#: The failure codes that mean the same for every problem.
NOT_FINITE = -1
NO_CONVERGENCE = -2
OUTSIDE_DOMAIN = -3

ERROR_FLAG = Layout(INT32, (1, 1, 1), (0, 0, 0))


class Plan(Protocol):
    """A prepared way to solve one problem. It may be called from several threads at once.

    A plan that runs other plans lists them in an attribute `parts`.
    """

    @property
    def path(self) -> str:
        """What it runs, in a few words."""

    def __call__(self, queue: Queue, pointers: Sequence[int]) -> None:
        """Enqueue the work. The queue's device is current."""


class Operand(NamedTuple):
    #: The names of its lengths, after the batch. "nrhs" counts right-hand sides, and "k" is
    #: min(m, n) unless an input gives it.
    dims: tuple[str, ...]
    #: "scalar" for the problem's dtype, "real" or "complex" for that precision, or "int" for int32.
    kind: str
    is_output: bool
    #: Whether it may be None.
    optional: bool = False
    #: The input that this output may overwrite. The two are either apart or the very same view.
    over: str | None = None
    #: "columns" if each is determined only up to a sign or phase, and "rows" if each makes up for
    #: that of an earlier output's column.
    free_phase: str = ""

    def dtype(self, scalar: DType) -> DType:
        if self.kind == "complex":
            return np.dtype(scalar.char.upper())
        return {"scalar": scalar, "real": real_dtype(scalar), "int": INT32}[self.kind]


def reads(dims: str, kind: str = "scalar") -> Any:
    """Declare an input. Inputs come first."""
    return Operand(tuple(dims.split()), kind, False)


def writes(dims: str, kind: str = "scalar", **traits: Any) -> Any:
    """Declare an output. `info` is the last, and the options follow it."""
    return Operand(tuple(dims.split()), kind, True, **traits)


@dataclass_transform(frozen_default=True, field_specifiers=(reads, writes))
class Problem(Record, abstract=True):
    operands: ClassVar[dict[str, Operand]]
    inputs: ClassVar[tuple[str, ...]]
    outputs: ClassVar[tuple[str, ...]]
    integers: ClassVar[frozenset[str]]
    #: For each input, and then for each output, whether it is not among those.
    are_floats: ClassVar[list[list[bool]]]
    #: The position of an input of pivots, whose values are checked if they are on the host.
    pivots_at: ClassVar[int | None]
    #: These finish the sentence "the matrix ...", for a positive code k, for NOT_FINITE and for
    #: OUTSIDE_DOMAIN.
    failure: ClassVar[str] = "failed with code {k}"
    not_finite: ClassVar[str] = "contains NaN or Inf"
    outside: ClassVar[str] = "has a result that overflows"
    #: Whether some path for it reads values back, and so cannot be part of a captured graph.
    reads_back: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        cls.operands = {name: x for name, x in cls.declared.items() if isinstance(x, Operand)}
        cls.inputs = tuple(name for name, x in cls.operands.items() if not x.is_output)
        cls.outputs = tuple(name for name, x in cls.operands.items() if x.is_output)
        cls.integers = frozenset(name for name, x in cls.operands.items() if x.kind == "int")
        cls.are_floats = [[x not in cls.integers for x in xs] for xs in (cls.inputs, cls.outputs)]
        cls.pivots_at = cls.inputs.index("pivots") if "pivots" in cls.inputs else None

    @classmethod
    def cores(cls, names: Sequence[str] | None = None) -> list[int]:
        """For each of those operands, by default the inputs, how many axes follow its batch."""
        return [len(cls.operands[name].dims) for name in (cls.inputs if names is None else names)]

    @staticmethod
    def fields_of(name: str, declared: dict[str, Any]) -> dict[str, Any]:
        return {field: ... if isinstance(x, Operand) else x for field, x in declared.items()}

    @property
    def options(self) -> dict[str, Any]:
        count = len(self.operands)
        return dict(zip(self._fields[count:], self[count:], strict=True))

    def adapt_sample(self, *inputs: NDArray) -> None:
        """Change random inputs in place, if the self-check needs other ones.

        The first has a dominant positive diagonal, which leaves no doubt about any pivot, sign or
        eigenvalue.
        """

    def for_sample(self) -> Self:
        """The same problem, with options whose results on the sample are beyond doubt."""
        return self

    if TYPE_CHECKING:  # The first operand is always the main matrix.

        @overload  # type: ignore[override]
        def __getitem__(self, index: Literal[0]) -> Layout: ...
        @overload
        def __getitem__(self, index: slice) -> tuple[Any, ...]: ...
        def __getitem__(self, index: Any) -> Any: ...


def operands_of(problem: Problem) -> tuple[Layout | None, ...]:
    return problem[: len(problem.operands)]


def with_count(problem: Problem, count: int) -> Problem:
    """The same problem for another number of matrices. The constructors would be slower."""
    new = tuple.__new__
    fields = [
        new(Layout, (x[0], (count, x[1][1], x[1][2]), x[2])) if type(x) is Layout else x
        for x in problem
    ]
    return new(type(problem), fields)


def can_fail(kind: type[Problem]) -> bool:
    """Whether plans for this kind of problem take an error flag."""
    return "info" in kind.operands


def _make_reflectors(self: Problem, *inputs: NDArray) -> None:
    h, tau = inputs[:2]
    tau[..., 0] = 2 / (1 + (np.abs(np.tril(h, -1)) ** 2).sum(axis=1))


def _shuffle_rows(self: Problem, *inputs: NDArray) -> None:
    a, steps = inputs[0], min(inputs[0].shape[1:])
    a[:, :steps] = a[:, np.random.default_rng(0).permutation(steps)]


_INDEFINITE = "is not positive definite (leading minor {k} is not positive)"
_SINGULAR = "is singular (pivot {k} is exactly zero)"
_OVERFLOWED = f"{Problem.not_finite}, or its elimination overflowed"


class Geqrf(Problem):
    a: Layout = reads("m n")
    h: Layout = writes("m n", over="a")  # R and the reflectors
    tau: Layout = writes("k")


class Orgqr(Problem):
    """The first p columns of Q, with k <= p <= m."""

    h: Layout = reads("m k")  # Only the part below the diagonal is read.
    tau: Layout = reads("k")
    q: Layout = writes("m p", over="h")  # Its first k columns may be h.

    adapt_sample = _make_reflectors


class Ormqr(Problem):
    """out = Q c, with Q first made its adjoint, then conjugated, as the options say."""

    h: Layout = reads("m k")  # Only the part below the diagonal is read.
    tau: Layout = reads("k")
    c: Layout = reads("m nrhs")
    out: Layout = writes("m nrhs", over="c")
    adjoint: bool
    conjugate: bool

    adapt_sample = _make_reflectors


class Qr(Problem):
    """p is min(m, n), or m for the complete factorisation."""

    a: Layout = reads("m n")
    q: Layout | None = writes("m p", optional=True)
    r: Layout = writes("p n")
    positive: bool


class Getrf(Problem):
    """A singular matrix keeps its factors. One that is not finite gets NaN and valid pivots."""

    a: Layout = reads("m n")
    lu: Layout = writes("m n", over="a")
    pivots: Layout = writes("k", "int")  # They count from 1.
    info: Layout = writes("", "int")
    keep_singular: bool = True  # False allows any factors past the first zero pivot.

    failure, not_finite, adapt_sample = _SINGULAR, _OVERFLOWED, _shuffle_rows


class Getrs(Problem):
    """x is NaN for a matrix that has a pivot outside 1..n, or whose last pivot is not n."""

    lu: Layout = reads("n n")
    pivots: Layout = reads("n", "int")
    b: Layout = reads("n nrhs")
    x: Layout = writes("n nrhs", over="b")
    trans: str  # "N", "T" or "C"

    def adapt_sample(self, *inputs: NDArray) -> None:
        n = self.lu.rows
        inputs[1][..., 0] = np.random.default_rng(0).integers(np.arange(n) + 1, n + 1)


class Trsm(Problem):
    """Solve a x = b, or conj(a) x = b. Without `info`, nothing is checked and nothing fails."""

    a: Layout = reads("n n")  # The other triangle is not read, nor the diagonal if it is `unit`.
    b: Layout = reads("n nrhs")
    x: Layout = writes("n nrhs", over="b")
    info: Layout | None = writes("", "int", optional=True)
    lower: bool
    conjugate: bool
    unit: bool

    failure = _SINGULAR


class Solve(Problem):
    a: Layout = reads("n n")
    b: Layout = reads("n nrhs")
    x: Layout = writes("n nrhs")
    info: Layout = writes("", "int")

    failure, not_finite, adapt_sample = _SINGULAR, _OVERFLOWED, _shuffle_rows


class Laswp(Problem):
    """Interchange rows as getrf did, or undo that. A pivot that names no row is passed over."""

    swaps: Layout = reads("k", "int")
    b: Layout = reads("m n")
    x: Layout = writes("m n")
    undo: bool


class Inv(Problem):
    a: Layout = reads("n n")
    x: Layout = writes("n n")
    info: Layout = writes("", "int")

    failure, not_finite, adapt_sample = _SINGULAR, _OVERFLOWED, _shuffle_rows


class Det(Problem):
    """With `logabsdet`, `det` gets only the sign. A matrix that is not finite gets NaN."""

    a: Layout = reads("n n")
    det: Layout = writes("")
    logabsdet: Layout | None = writes("", "real", optional=True)

    def adapt_sample(self, *inputs: NDArray) -> None:
        inputs[0][...] *= np.e / 4  # The diagonal's geometric mean was 4 / e.
        _shuffle_rows(self, *inputs)


class Adjugate(Problem):
    """det(a) times the inverse, or the limit of that for a singular matrix."""

    a: Layout = reads("n n")
    x: Layout = writes("n n")


# The next five read only a lower triangle. Of a Hermitian diagonal they read the real part.


class Potrf(Problem):
    """a = c c^H."""

    a: Layout = reads("n n")
    c: Layout = writes("n n", over="a")
    info: Layout = writes("", "int")
    clear: bool  # Whether the upper triangle of c is written too.

    failure = _INDEFINITE

    def for_sample(self) -> Self:
        return self._replace(clear=True)


class Potrs(Problem):
    """Solve c c^H x = b, or conj(c c^H) x = b. Nothing is checked."""

    c: Layout = reads("n n")
    b: Layout = reads("n nrhs")
    x: Layout = writes("n nrhs", over="b")
    conjugate: bool


class Posv(Problem):
    """Solve a x = b, or conj(a) x = b, for positive definite a."""

    a: Layout = reads("n n")
    b: Layout = reads("n nrhs")
    x: Layout = writes("n nrhs")
    info: Layout = writes("", "int")
    conjugate: bool

    failure = _INDEFINITE


class DefiniteInv(Problem):
    a: Layout = reads("n n")
    x: Layout = writes("n n")  # exactly Hermitian
    info: Layout = writes("", "int")

    failure = _INDEFINITE


class DefiniteDet(Problem):
    """Both results are NaN for a matrix that is not positive definite."""

    a: Layout = reads("n n")
    det: Layout = writes("")  # the sign
    logabsdet: Layout = writes("", "real")


class Evd(Problem):
    """The eigensystem of the Hermitian matrix whose lower triangle is that of a, or of conj(a)."""

    a: Layout = reads("n n")  # The upper triangle and the diagonal's imaginary part are not read.
    w: Layout = writes("n", "real")  # ascending
    v: Layout | None = writes("n n", optional=True, over="a", free_phase="columns")  # or over a^T
    info: Layout = writes("", "int")
    conjugate: bool


class Gvd(Problem):
    """a v = w b v with v^H b v = I, for positive definite b. Both are read as Evd reads a."""

    a: Layout = reads("n n")
    b: Layout = reads("n n")
    w: Layout = writes("n", "real")  # ascending
    v: Layout | None = writes("n n", optional=True, free_phase="columns")
    info: Layout = writes("", "int")
    conjugate: bool

    failure = "has a b that " + _INDEFINITE
    not_finite = "or its b contains NaN or Inf, or their reduction overflowed"

    def adapt_sample(self, *inputs: NDArray) -> None:
        inputs[1][...] = inputs[1] / (8 * self.a.rows**2) + np.eye(self.a.rows)


class Funm(Problem):
    """x = v f(w) v^H, where w and v are as Evd finds them. It is exactly Hermitian.

    The last three options are the fields of a `ScalarFunction`.
    """

    a: Layout = reads("n n")
    x: Layout = writes("n n")
    w: Layout | None = writes("n", "real", optional=True)  # Both of these, or neither.
    v: Layout | None = writes("n n", optional=True, free_phase="columns")
    info: Layout = writes("", "int")
    conjugate: bool
    kind: str
    p: float
    floor: float

    outside = (
        "has an eigenvalue at which the function is undefined or overflows (floor= raises the "
        "small ones)"
    )

    def for_sample(self) -> Self:
        """The caller's own numbers might overflow, or hide every eigenvalue."""
        return self._replace(p=-0.75, floor=1.25)


class Eig(Problem):
    """A real matrix's complex eigenvalues are adjacent conjugates, the upper half plane's first.

    Each vector has unit length, and an entry of the largest modulus is real.
    """

    a: Layout = reads("n n")
    w: Layout = writes("n", "complex")
    v: Layout | None = writes("n n", "complex", optional=True, free_phase="columns")
    info: Layout = writes("", "int")


class Expm(Problem):
    """By scaling and squaring, with Taylor's polynomial as one in the cube of a.

    The scaling brings the larger of |a^2|^(1/2) and |a^3|^(1/3) to 1 or less. That bounds the
    series' tail, and is far below |a| for a matrix such as a twist with a long translation. The
    degree is then 18 in double precision and 12 in single, and 3 less for each further halving, to
    two of them.
    """

    a: Layout = reads("n n")
    x: Layout = writes("n n")
    info: Layout = writes("", "int")
    #: For a derivative, the diagonal repeats a block of order n >> halvings. That alone sets the
    #: scaling, and the degree is the highest, so the result is linear in the block above it.
    halvings: int = 0


class Lstsq(Problem):
    a: Layout = reads("m n")
    b: Layout = reads("m nrhs")
    x: Layout = writes("n nrhs")
    residuals: Layout | None = writes("nrhs", "real", optional=True)  # only where m > n
    rank: Layout | None = writes("", "int", optional=True)
    singular_values: Layout | None = writes("k", "real", optional=True)  # descending
    info: Layout = writes("", "int")
    rcond: float | None  # None assumes full rank, and fails on a zero in diag(R).
    equilibrate: bool  # Passing the rank test with columns of unit norm also counts as full rank.

    failure, reads_back = _SINGULAR, True

    def for_sample(self) -> Self:
        """The caller's own rcond might fall on a singular value."""
        return self._replace(rcond=self.rcond and 1e-3)


class Svd(Problem):
    """a = u diag(s) vh. p is min(m, n) or m, and q is min(m, n) or n."""

    a: Layout = reads("m n")
    u: Layout | None = writes("m p", optional=True, free_phase="columns")
    s: Layout = writes("k", "real")  # descending
    vh: Layout | None = writes("q n", optional=True, free_phase="rows")
    info: Layout = writes("", "int")
    hermitian: bool  # Only the lower triangle is read, and the real part of its diagonal.

    def adapt_sample(self, *inputs: NDArray) -> None:
        steps = np.arange(self.s.rows)
        inputs[0][:, steps, steps] = inputs[0][:, steps[::-1], steps[::-1]]

    def for_sample(self) -> Self:
        """Both sets of vectors, and only those that have values."""
        (dtype, (count, m, n), _), k = self.a, self.s.rows
        u, vh = (Layout.row_major(dtype, count, *shape) for shape in ((m, k), (k, n)))
        return self._replace(u=u, vh=vh) if self.u or self.vh else self


class Pinv(Problem):
    a: Layout = reads("m n")
    x: Layout = writes("n m")
    rank: Layout = writes("", "int")
    info: Layout = writes("", "int")
    rcond: float
    hermitian: bool

    def for_sample(self) -> Self:
        """The caller's own rcond might fall on a singular value."""
        return self._replace(rcond=1e-3)


class Polar(Problem):
    """a = u p."""

    a: Layout = reads("m n")
    u: Layout = writes("m n")
    p: Layout = writes("n n")
    info: Layout = writes("", "int")


class NearestRotation(Problem):
    a: Layout = reads("n n")
    r: Layout = writes("n n")
    info: Layout = writes("", "int")


class Product(Problem):
    a: Layout = reads("m k")
    b: Layout = reads("k n")
    c: Layout = writes("m n")  # packed in either order
    negative: bool = False


class ClearUnused(Problem):
    """Zero each matrix of x and y whose two cotangents are all zero. Only a GPU has a plan."""

    first: Layout = reads("i j")
    second: Layout = reads("k l")
    x: Layout = reads("m n")
    y: Layout = reads("p q")
    new_x: Layout = writes("m n", over="x")  # These are always x and y themselves.
    new_y: Layout = writes("p q", over="y")


class SolveGradients(Problem):
    """da = -y x^H and db = y, cleared where dx is zero. Only for small sizes on a GPU."""

    y: Layout = reads("n k")
    x: Layout = reads("n k")
    dx: Layout = reads("n k")
    da: Layout = writes("n n")
    db: Layout = writes("n k", over="y")


class SolveBackward(Problem):
    """SolveGradients, for the y that solves a y = dx. One call costs a host less than two."""

    a: Layout = reads("n n")
    x: Layout = reads("n k")
    dx: Layout = reads("n k")
    da: Layout = writes("n n")
    db: Layout = writes("n k")


#: The vendor's tiles are 32 x 32 or more, and mostly empty up to this many multiplications.
SMALL_PRODUCT = 4096


class EighCore(Problem):
    """eigh's gradient in the basis of the eigenvectors, from t = V^H dv. Only on a GPU."""

    t: Layout = reads("n n")
    dv: Layout = reads("n n")
    w: Layout = reads("n", "real")
    dw: Layout = reads("n", "real")  # It is not read unless `has_dw`.
    core: Layout = writes("n n")
    has_dw: bool


def has_fused_gradient(dtype: DType, rows: int) -> bool:
    """Whether a GPU has the gradients below: two matrices must fit 48 KB of shared memory."""
    return 0 < rows <= (64 if dtype.itemsize == 4 else 32)


# These are whole backward passes. A cotangent is not read unless its option says that it is given.


class EighGradient(Problem):
    v: Layout = reads("n n")
    dv: Layout = reads("n n")
    w: Layout = reads("n", "real")
    dw: Layout = reads("n", "real")
    da: Layout = writes("n n")
    has_dv: bool
    has_dw: bool


class SvdGradient(Problem):
    u: Layout = reads("m n")  # with n <= m
    du: Layout = reads("m n")
    vh: Layout = reads("n n")
    dvh: Layout = reads("n n")
    s: Layout = reads("n", "real")
    ds: Layout = reads("n", "real")
    da: Layout = writes("m n")
    has_du: bool
    has_dvh: bool
    has_ds: bool


class QrGradient(Problem):
    q: Layout = reads("m n")  # with n <= m
    dq: Layout = reads("m n")
    r: Layout = reads("n n")
    dr: Layout = reads("n n")
    da: Layout = writes("m n")
    has_dq: bool
    has_dr: bool


class CholeskyGradient(Problem):
    c: Layout = reads("n n")
    dc: Layout = reads("n n")
    da: Layout = writes("n n")


class InvGradient(Problem):
    x: Layout = reads("n n")
    dx: Layout = reads("n n")
    da: Layout = writes("n n")
