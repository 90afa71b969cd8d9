"""What can be asked of a path, and what a path is.

A problem is a hashable description of one call: its operands' layouts, then its options. It has
been checked, and reduced to a normal form by transposing views, so a path sees few cases. A plan
solves it for any addresses, which it takes in the order of the operands; an operand that is None
has address 0. A problem with an `info` operand takes one more address, the alarm: an int32 that the
host can read, set to 1 if any matrix fails. Either address is 0 when nobody listens.

Where an operand is marked "may be" another, the two are either apart or the very same view.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, cast

from solvers.layout import INT32, Layout
from solvers.runtime import Queue

#: Failure codes. A positive code is the first zero pivot, counted from 1.
NOT_FINITE = -1
NO_CONVERGENCE = -2

ALARM = Layout(INT32, (1, 1, 1), (0, 0, 0))


class Plan(Protocol):
    """A prepared way to solve one problem. It may be called from several threads at once."""

    @property
    def path(self) -> str:
        """What it runs, in a few words."""

    def __call__(self, queue: Queue, pointers: Sequence[int]) -> None:
        """Enqueue the work. The queue's device is current."""


class Geqrf(NamedTuple):
    a: Layout  # m x n
    h: Layout  # m x n, R and the reflectors; may be a
    tau: Layout  # min(m, n)


class Orgqr(NamedTuple):
    h: Layout  # m x k; only the part below the diagonal is read
    tau: Layout  # k
    q: Layout  # m x n, with k <= n <= m; its first k columns may be h


class Ormqr(NamedTuple):
    """out = Q c, with Q first made its adjoint, then conjugated, as the options say."""

    h: Layout  # m x k; only the part below the diagonal is read
    tau: Layout  # k <= m
    c: Layout  # m x nrhs
    out: Layout  # may be c
    adjoint: bool
    conjugate: bool


class Qr(NamedTuple):
    a: Layout  # m x n
    q: Layout | None  # m x p
    r: Layout  # p x n, where p is min(m, n) or m
    positive: bool


class Getrf(NamedTuple):
    """A singular matrix keeps its factors. One that is not finite gets NaN and valid pivots."""

    a: Layout  # m x n
    lu: Layout  # may be a
    pivots: Layout  # min(m, n), int32, from 1
    info: Layout
    keep_singular: bool = True  # False allows any factors past the first zero pivot


class Getrs(NamedTuple):
    """x is NaN for a matrix that has a pivot outside 1..n."""

    lu: Layout  # n x n
    pivots: Layout  # n
    b: Layout  # n x nrhs
    x: Layout  # may be b
    trans: str  # "N", "T" or "C"


class Trsm(NamedTuple):
    """Solve a x = b, or conj(a) x = b. Without `info`, nothing is checked and nothing fails."""

    a: Layout  # n x n; the other triangle is not read, nor the diagonal if it is `unit`
    b: Layout  # n x nrhs
    x: Layout  # may be b
    info: Layout | None
    lower: bool
    conjugate: bool
    unit: bool


class Solve(NamedTuple):
    a: Layout  # n x n
    b: Layout  # n x nrhs
    x: Layout
    info: Layout


class Evd(NamedTuple):
    """The eigensystem of the Hermitian matrix whose lower triangle is that of a, or of conj(a)."""

    a: Layout  # n x n; neither the upper triangle nor the diagonal's imaginary part is read
    w: Layout  # n, real, ascending
    v: Layout | None  # may be a or its transpose
    info: Layout
    conjugate: bool


class Lstsq(NamedTuple):
    a: Layout  # m x n
    b: Layout  # m x nrhs
    x: Layout  # n x nrhs
    residuals: Layout | None  # nrhs, real; only where m > n
    rank: Layout | None  # int32
    singular_values: Layout | None  # min(m, n), real, descending
    info: Layout
    rcond: float | None  # None assumes full rank, and fails on a zero in diag(R)
    equilibrate: bool  # passing the rank test with columns of unit norm also counts as full rank


class Product(NamedTuple):
    a: Layout  # m x k
    b: Layout  # k x n
    c: Layout  # m x n, packed in either order
    negative: bool = False


class Pinv(NamedTuple):
    """The pseudo-inverse, at the rank that Lstsq finds with the same options."""

    a: Layout  # m x n
    p: Layout  # n x m, packed in either order
    rank: Layout  # int32
    rcond: float | None
    equilibrate: bool


class QrSides(NamedTuple):
    """QR's gradient times R^H, in one kernel. Posed only on a GPU, for m in `QR_SIDES_ROWS`."""

    q: Layout  # m x n, with n <= m
    r: Layout  # n x n
    dq: Layout  # not read unless `has_dq`
    dr: Layout  # not read unless `has_dr`
    sides: Layout  # m x n
    has_dq: bool
    has_dr: bool


#: A smaller matrix leaves most of a block idle, and a larger one outgrows 64 KB of shared memory.
QR_SIDES_ROWS = range(5, 33)

Problem = (
    Geqrf | Orgqr | Ormqr | Qr | Getrf | Getrs | Trsm | Solve | Evd | Lstsq
    | Product | Pinv | QrSides
)  # fmt: skip

#: How many of each problem's leading fields are operands.
OPERAND_COUNTS: dict[type, int] = {
    Geqrf: 3, Orgqr: 3, Ormqr: 4, Qr: 3, Getrf: 4, Getrs: 4, Trsm: 4, Solve: 4, Evd: 4, Lstsq: 7,
    Product: 3, Pinv: 3, QrSides: 5,
}  # fmt: skip
#: How many of those are read. They come first.
INPUT_COUNTS: dict[type, int] = {
    Geqrf: 1, Orgqr: 2, Ormqr: 3, Qr: 1, Getrf: 1, Getrs: 3, Trsm: 2, Solve: 2, Evd: 1, Lstsq: 2,
    Product: 2, Pinv: 1, QrSides: 4,
}  # fmt: skip


def operands_of(problem: Problem) -> tuple[Layout | None, ...]:
    return cast("tuple[Layout | None, ...]", problem[: OPERAND_COUNTS[type(problem)]])


def can_fail(kind: type[Problem]) -> bool:
    """Whether plans for this kind of problem take an alarm."""
    return "info" in kind._fields
