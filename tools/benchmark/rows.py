"""What is timed: the rows of each suite, and the time or the speed-up that each must reach."""

import csv
import functools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

OPS = (
    "qr",
    "solve",
    "eigh",
    "lstsq",
    "cholesky",
    "inv",
    "slogdet",
    "svd",
    "svdvals",
    "expm",
    "eig",
)
# A forward and a backward pass together.
GRADIENT_OPS = ("qr+grad", "solve+grad", "eigh+grad")
REAL = ("float32", "float64")
COMPLEX = ("complex64", "complex128")

# No shape may be slower than this against the best peer.
LEAST_SPEEDUP = {"gpu": 0.95, "cpu": 0.9}


@dataclass(frozen=True)
class Row:
    """One problem. `against` names the peer that `must` refers to; empty means the fastest.

    `limit` is the most milliseconds that it may take on an H100, or 0 for no limit.
    """

    op: str
    batch: int
    m: int
    n: int
    nrhs: int
    dtype: str
    must: float = field(compare=False)
    against: str = field(default="", compare=False)
    limit: float = field(default=0.0, compare=False)

    @property
    def shape(self) -> str:
        """The shape as `--shape` takes it."""
        return f"{self.batch}x{self.m}x{self.n}" + (f"x{self.nrhs}" if self.nrhs > 1 else "")

    @property
    def function(self) -> str:
        """The name of the array function."""
        return self.op.removesuffix("+grad")

    @property
    def has_b(self) -> bool:
        """Whether the operation takes right-hand sides."""
        return self.function in ("solve", "lstsq")

    @property
    def options(self) -> dict[str, bool]:
        """What our call takes besides the arrays."""
        return {"full_matrices": False} if self.op == "svd" else {}

    @property
    def target(self) -> str:
        """What it must reach, for a table."""
        return f"{self.limit:g} ms" if self.limit else f"{self.must:g}x {self.against}".strip()

    def __str__(self) -> str:
        return f"{self.op} {self.shape} {self.dtype}"


def targets(kind: str, dtypes: Sequence[str] = ()) -> list[Row]:
    """Read the table for "gpu" or "cpu". Its limits and minimums are for real input."""
    with Path(__file__).with_name(f"{kind}.csv").open(newline="") as file:
        table, least = list(csv.DictReader(file)), LEAST_SPEEDUP[kind]
    return [
        Row(
            line["op"],
            int(line["batch"]),
            int(line["m"]),
            int(line["n"]),
            1,
            dtype,
            float(line.get("must", least)) if dtype in REAL else least,
            line.get("against", "") if dtype in REAL else "",
            float(line.get(dtype, 0)),
        )
        for line in table
        for dtype in dtypes or REAL
        # A single call on the CPU is allowed to lose, and only the table says by how much.
        if dtype in REAL or float(line.get("must", least)) >= least
    ]


def gradients(kind: str, dtypes: Sequence[str] = ()) -> list[Row]:
    """List the rows with a backward pass. Their minimums are for real input on a GPU."""
    table = [("qr+grad", 16384, 32, 5), ("solve+grad", 65536, 16, 2), ("eigh+grad", 1048576, 3, 5)]
    return [
        Row(op, batch, n, n, 1, dtype, must if dtype in REAL else LEAST_SPEEDUP[kind])
        if kind == "gpu"
        else Row(op, batch // 16, n, n, 1, dtype, LEAST_SPEEDUP[kind])
        for op, batch, n, must in table
        for dtype in dtypes or REAL
    ]


@functools.cache
def next_larger(kind: str, op: str, n: int) -> Row | None:
    """Find the batched square target row of `op` that comes next above size `n`."""
    rows = (row for row in targets(kind) if row.op == op and row.batch > 1 and row.m == row.n > n)
    return min(rows, key=lambda row: row.n, default=None)


def between(kind: str, dtypes: Sequence[str] = ()) -> list[Row]:
    """List shapes that the targets leave out. `dtypes` replaces each group's own."""
    return [
        Row(op, batch, m, n, nrhs, dtype, LEAST_SPEEDUP[kind])
        for op, (batch, m, n, nrhs), own in _between(kind)
        if not (op == "eig" and kind == "gpu" and n > 512)  # Those are the vendor's.
        for dtype in dtypes or own
    ]


def _between(kind: str) -> Iterator[tuple[str, tuple[int, int, int, int], Sequence[str]]]:
    def full(batch: int) -> int:
        return batch if kind == "gpu" else max(2, batch // 16)

    for op in (op for op in OPS if op not in ("lstsq", "svdvals")):
        # Odd sizes take the batch of the next target row, so that a cliff shows per matrix.
        for n in (2, 5, 6, 12, 33, 75, 140, 200, 300, 700):
            larger = next_larger(kind, op, n)
            yield op, (larger.batch if larger else 2, n, n, 1), REAL
        for batch, n in ((262144, 3), (16384, 12), (2048, 32), (256, 75), (16, 200)):
            yield op, (full(batch), n, n, 1), COMPLEX
        for batch, n in ((100, 6), (100, 33), (100, 100), (2, 140)):
            yield op, (batch, n, n, 1), REAL
    for op in ("qr", "lstsq", "svd"):
        for batch, m, n in ((65536, 25, 3), (4096, 75, 12), (16384, 6, 20), (256, 300, 33)):
            yield op, (full(batch), m, n, 1), REAL
        yield op, (100, 50, 6, 1), REAL
        yield op, (full(8192), 40, 10, 1), COMPLEX
    for batch, n, nrhs in ((65536, 6, 6), (1024, 12, 500), (2048, 33, 33), (256, 75, 200)):
        yield "solve", (full(batch), n, n, nrhs), REAL
        yield "lstsq", (full(batch), 2 * n, n, nrhs), REAL
    if kind == "gpu":
        yield from _beyond_fused()


def _beyond_fused() -> Iterator[tuple[str, tuple[int, int, int, int], Sequence[str]]]:
    """List the smallest and largest batches of the blocked sizes, and very long matrices."""
    ops = [op for op in OPS if op != "svdvals"]
    for op in ops:
        height = 2 if op == "lstsq" else 1
        for batch, n in ((2, 200), (2, 300), (2, 700), (500, 140), (500, 300), (500, 700)):
            yield op, (batch, height * n, n, 1), REAL
        for batch, n in ((2, 140), (2, 300), (2, 700), (64, 300)):
            yield op, (batch, height * n, n, 1), COMPLEX
    for batch, m, n in ((2, 300, 140), (16, 1400, 700), (16, 200, 200), (2, 140, 300)):
        yield "lstsq", (batch, m, n, 1), REAL
    for op in ops:
        yield op, (1, 300, 140 if op == "lstsq" else 300, 1), REAL
    for op in ("qr", "lstsq"):
        for batch, m, n in ((64, 256, 1024), (1, 32, 1048576), (3, 20000, 200)):
            yield op, (batch, m, n, 1), REAL


def parse_shape(text: str, kind: str, dtypes: Sequence[str] = ()) -> list[Row]:
    """Read ``OP:BATCHxMxN`` or ``OP:BATCHxMxNxNRHS``, as a row for each dtype."""
    size = r"([1-9][0-9]*)"
    ops = OPS + GRADIENT_OPS
    found = re.fullmatch(
        rf"({'|'.join(map(re.escape, ops))}):{size}x{size}x{size}(?:x{size})?", text
    )
    if not found:
        raise ValueError(
            f"a shape is OP:BATCHxMxN or OP:BATCHxMxNxNRHS, with positive sizes and OP one of "
            f"{', '.join(ops)}; got {text!r}"
        )
    op, (batch, m, n, nrhs) = found[1], map(int, found.groups("1")[1:])
    if not op.startswith(("qr", "lstsq", "svd")) and m != n:
        raise ValueError(f"{op} takes square matrices; got {text!r}")
    if not op.startswith(("solve", "lstsq")) and found[5]:
        raise ValueError(f"{op} takes no right-hand sides; got {text!r}")
    listed = {row: row for row in targets(kind) + gradients(kind)}
    rows = (Row(op, batch, m, n, nrhs, dtype, LEAST_SPEEDUP[kind]) for dtype in dtypes or REAL)
    return [listed.get(row, row) for row in rows]


def parse_sizes(text: str) -> tuple[float, float]:
    """Read ``N``, ``LOW:HIGH``, ``LOW:`` or ``:HIGH`` as inclusive bounds."""
    found = re.fullmatch(r"([0-9]*):([0-9]*)", text if ":" in text else f"{text}:{text}")
    if not found:
        raise ValueError(f"a size range is N, LOW:HIGH, LOW: or :HIGH; got {text!r}")
    return float(found[1] or 0), float(found[2] or "inf")
