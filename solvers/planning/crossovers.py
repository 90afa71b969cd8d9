"""Where one method overtakes another on a GPU: the one table of such choices.

A batched method gives each matrix a few multiprocessors, so more matrices cost it little. A loop of
the vendor's routines gives each the whole device. Each line says from what batch the first wins.
`python -m tools.crossovers` measures them; these are an H100's. Where the method wins a small
batch and loses a large one, the line says never.

The fused kernels have no line: they win wherever registers and shared memory hold the matrix.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from solvers import problems
from solvers.layout import Layout
from solvers.runtime import Limits

_MEASURED_MULTIPROCESSORS = 132
#: With less, our panels are half as wide, and their chain of launches is twice as long.
_ROOMY_BYTES = 128 * 1024
_DTYPES = "fdFD"
ANY_SIZE = 2**31


class Crossover(NamedTuple):
    method: str
    #: By the most rows, in rising order: the least batch in float32, float64, complex64 and
    #: complex128. None, and more rows than the last, mean never.
    batches: Mapping[int, Sequence[int | None]]
    has_panels: bool = False
    #: From this many rows for each multiprocessor, and for each column, one matrix is enough.
    tall: tuple[int, int] | None = None
    #: What the sizes of `batches` count, if not rows.
    by_columns: bool = False

    def size(self, a: Layout) -> int:
        return a.cols if self.by_columns else a.rows

    def least_batch(self, limits: Limits, a: Layout) -> int | None:
        """None if no batch is enough."""
        if self.tall and a.rows >= max(
            self.tall[0] * limits.multiprocessors, self.tall[1] * a.cols
        ):
            return 1
        line = next((line for most, line in self.batches.items() if self.size(a) <= most), None)
        if not line or not (measured := line[_DTYPES.index(a.dtype.char)]):
            return None
        more = measured - 1
        if self.has_panels and limits.shared_bytes < _ROOMY_BYTES:
            more *= 2
        # The loop's speed is proportional to the device's size if arithmetic bounds it, and
        # independent of that if latency does. The root errs least either way.
        return 1 + round(more * math.sqrt(limits.multiprocessors / _MEASURED_MULTIPROCESSORS))

    def is_reached(self, limits: Limits, a: Layout) -> bool:
        least = self.least_batch(limits, a)
        return least is not None and a.batch >= least

    def describe(self, limits: Limits, a: Layout) -> str:
        """For `explain`."""
        least = self.least_batch(limits, a)
        where = f"from a batch of {least}" if least else "at no batch"
        unit = "columns" if self.by_columns else "rows"
        return f"[crossover: at {self.size(a)} {unit}, {self.method} wins {where}]"


# Our blocked kernels, against the vendor.
QR = Crossover(
    "blocked QR",
    {256: (1, 1, 1, 1), 384: (1, 1, 1, 2), 512: (1, 1, 1, 3), ANY_SIZE: (2, 2, 2, 4)},
    has_panels=True,
    tall=(124, 64),
)
REFLECTION = Crossover(
    "blocked ormqr",
    {512: (1, 1, 1, 1), 1024: (3, 3, 3, 6), ANY_SIZE: (4, 4, 8, 8)},
    has_panels=True,
    tall=(124, 64),
)
LU = Crossover(
    "blocked LU", {1024: (1, 1, 1, 1), 1536: (1, 1, 1, None), 2048: (1, None, None, None)}
)
#: For more rows than that line takes. Our panels hold at most 16 KB of a column.
NARROW_LU = Crossover(
    "blocked LU of few columns",
    {32: (1, 1, 1, None), 128: (2, 2, 2, None), 512: (6, 2, 4, None)},
    by_columns=True,
)
SUBSTITUTION = Crossover(
    "blocked substitution", {512: (1, 1, 1, 1), 1024: (2, 2, 2, 2), 2048: (3, 3, 3, 6)}
)
#: With many right-hand sides arithmetic is the bound, and the vendor's trsm has faster products.
WIDE_SUBSTITUTION = Crossover(
    "blocked substitution of many columns",
    {256: (1, 1, 1, 1), 1024: (1, 1, 1, None), 2048: (1, None, None, None)},
)
MANY_COLUMNS = 128
CHOLESKY = Crossover(
    "blocked Cholesky", {512: (2, 2, 1, 2), 1024: (2, 3, 1, 6), ANY_SIZE: (2, 2, 2, 4)}
)
EIGH = Crossover(
    "blocked eigh",
    {
        256: (1, 1, 1, 1),
        384: (1, 1, 1, 2),
        512: (1, 1, 2, 2),
        768: (1, 2, 2, 3),
        1024: (2, 3, 3, 6),
    },
)
SVD = Crossover("blocked SVD", {768: (1, 1, 1, 1), 1536: (1, 2, 2, 2)})
EIG = Crossover(
    "our eig", {160: (1, 1, 1, 1), 256: (2, 2, 2, 2), 384: (4, 4, 5, 6), 512: (6, 8, 8, 10)}
)

# Hopper's kernels for clusters, in place of those. Its QR, ormqr and LU need no line against the
# vendor. They win on a lone matrix of any size that they take, but for a tie in LU of 4096 rows in
# complex128. Each family's `suits` says where the older kernels are faster than these.
STRIP_CHOLESKY = Crossover("Cholesky by strips", {512: (1, 1, 1, 1), 1024: (1, 1, 1, 2)})
#: Past so many elements in the batch, launches no longer bound the older Cholesky, whose products
#: are faster.
STRIP_CHOLESKY_ELEMENTS = {"f": 4.5e6, "d": 1.1e7, "F": 4.5e6, "D": 7e6}
CLUSTER_EIGH = Crossover(
    "eigh by clusters",
    {768: (1, 1, 1, 1), 1280: (1, 1, 1, 2), 1536: (1, 1, 2, 2), 2048: (1, 2, 2, 3)},
)

# NVIDIA's batched routines, against its others.
BATCHED_LU = Crossover(
    "getrfBatched",
    {
        128: (2, 3, None, None),
        256: (16, 16, None, None),
        512: (24, 12, None, None),
        1024: (256, 64, None, None),
    },
)
BATCHED_CHOLESKY = Crossover("potrfBatched", {128: (2, 3, 3, 2), ANY_SIZE: (24, 16, 8, 24)})
BATCHED_SUBSTITUTION = Crossover(
    "getrsBatched and trsmBatched", {1024: (12, 12, 12, 6), 2048: (16,) * 4}
)
BATCHED_WIDE_SUBSTITUTION = Crossover(
    "trsmBatched of many columns", {512: (3, 2, 3, 2), 2048: (2, 2, 2, 2)}
)
#: By the inner length. Only a lone product has that split over the device.
BATCHED_PRODUCT = Crossover(
    "gemmStridedBatched", {4096: (1, 1, 1, 1), 16384: (12, 3, 16, 3), ANY_SIZE: (64, 8, 32, 12)}
)
BATCHED_EIGH = Crossover("XsyevBatched", {256: (2, 6, 8, 6), ANY_SIZE: (8, 8, 8, 8)})

_OURS: dict[type, Crossover] = {
    **dict.fromkeys([problems.Qr, problems.Geqrf, problems.Orgqr], QR),
    problems.Ormqr: REFLECTION,
    **dict.fromkeys([problems.Solve, problems.Getrf, problems.Inv, problems.Det], LU),
    problems.Potrf: CHOLESKY,
    **dict.fromkeys([problems.Getrs, problems.Trsm], SUBSTITUTION),
    problems.Evd: EIGH,
    problems.Svd: SVD,
    problems.Eig: EIG,
}


def _line(limits: Limits, problem: problems.Problem) -> Crossover:
    """The one that decides between our kernels and the vendor."""
    if isinstance(problem, problems.Trsm) and problem.b.cols > MANY_COLUMNS:
        return WIDE_SUBSTITUTION
    a = problem[0]
    if isinstance(problem, problems.Evd) and limits.has_matrix_instruction:
        return CLUSTER_EIGH
    if isinstance(problem, problems.Getrf) and a.rows > a.cols and not LU.least_batch(limits, a):
        return NARROW_LU
    return _OURS[type(problem)]


def is_ours(limits: Limits, problem: problems.Problem) -> bool:
    return _line(limits, problem).is_reached(limits, problem[0])


def is_vendors(limits: Limits, problem: problems.Problem) -> bool:
    """Whether a line leaves it to the vendor. A problem without blocked kernels has no line."""
    return type(problem) in _OURS and not is_ours(limits, problem)


def describe(limits: Limits, problem: problems.Problem) -> str:
    """The line that applies, for `explain`."""
    return _line(limits, problem).describe(limits, problem[0])
