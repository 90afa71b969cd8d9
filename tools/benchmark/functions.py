"""Time what is made of eigh or of the SVD, and hard input, as multiples of our own plain call."""

import argparse
import dataclasses
import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

import solvers
from tools.benchmark import report, rows
from tools.benchmark.arrays import NumPyArrays

_DRAWN = 2**19


class Table(NamedTuple):
    """Its calls all take what `inputs` makes. Each has the greatest multiple that passes."""

    rows: Callable[[str], list[rows.Row]]
    inputs: Callable[[rows.Row], list[Any]]
    plain: Callable[..., Any]
    calls: dict[str, tuple[Callable[..., Any], float]]


def _batched(op: str, kind: str) -> list[rows.Row]:
    return [row for row in rows.targets(kind) if row.op == op and row.batch > 1]


def _square_svds(kind: str) -> list[rows.Row]:
    return [row for row in _batched("svd", kind) if row.m == row.n]


def _least_squares(kind: str) -> list[rows.Row]:
    listed = _batched("lstsq", kind)
    return listed + [dataclasses.replace(row, batch=8, m=1400, n=700) for row in listed[-2:]]


def _two_definite(row: rows.Row) -> list[Any]:
    host, shift, shape = NumPyArrays(), 6 * row.n**0.5 + 12, (row.batch, row.n, row.n)
    return [host.shifted(host.normal(shape, row.dtype, seed, True) / shift, 1) for seed in range(2)]


def _random_graded_deficient(row: rows.Row) -> list[Any]:
    (a,) = NumPyArrays().inputs(row)
    scales = np.geomspace(1, 10 * np.finfo(a.dtype).eps, row.n, dtype=a.dtype)
    return [a, a * scales, a.take(np.arange(row.n) // 2, -1)]


def _system_and_deficient(row: rows.Row) -> list[Any]:
    a, b = NumPyArrays().inputs(row)
    return [a, b, a.take(np.arange(row.n).clip(1), -1)]


TABLES = {
    "eigh": Table(
        lambda kind: _batched("eigh", kind),
        _two_definite,
        lambda a, b: solvers.eigh(a),
        {
            "`sqrtmh`": (lambda a, b: solvers.sqrtmh(a), 1.3),
            "`logmh`": (lambda a, b: solvers.logmh(a), 1.3),
            "`expmh`": (lambda a, b: solvers.expmh(a), 1.3),
            "`powmh`": (lambda a, b: solvers.powmh(a, -0.25), 1.3),
            "`eigh` with `b`": (lambda a, b: solvers.eigh(a, b=b), 1.6),
        },
    ),
    "svd": Table(
        _square_svds,
        _random_graded_deficient,
        lambda a, *_: solvers.svd(a),
        {
            "`pinv`": (lambda a, *_: solvers.pinv(a), 1.25),
            "`polar`": (lambda a, *_: solvers.polar(a), 1.25),
            "`nearest_rotation`": (lambda a, *_: solvers.nearest_rotation(a), 1.25),
            "Graded": (lambda a, graded, _: solvers.svd(graded), 3),
            "Half the rank": (lambda a, _, deficient: solvers.svd(deficient), 3),
        },
    ),
    "lstsq": Table(
        _least_squares,
        _system_and_deficient,
        lambda a, b, _: solvers.lstsq(a, b),
        {"A repeated column": (lambda a, b, deficient: solvers.lstsq(deficient, b), 23)},
    ),
}


def multiples(table: Table, row: rows.Row, context: solvers.Context, rounds: int) -> list[float]:
    """Measure one row, with a figure for each of the table's calls."""
    # Drawing every matrix would take far longer than the calls do.
    few = dataclasses.replace(row, batch=min(row.batch, max(_DRAWN // (row.m * row.n), 2)))
    inputs = [context.asarray(np.resize(x, (row.batch, *x.shape[1:]))) for x in table.inputs(few)]

    def seconds(function: Callable[..., Any]) -> float:
        start = time.perf_counter()
        function(*inputs)
        context.synchronize()
        return time.perf_counter() - start

    functions = [table.plain, *(function for function, _ in table.calls.values())]
    # The calls take turns, so that a change in the machine's load reaches all of them. The first
    # round compiles.
    _, *times = (list(map(seconds, functions)) for _ in range(1 + rounds))
    plain, *others = zip(*times, strict=True)
    return [statistics.median(x / y for x, y in zip(each, plain, strict=True)) for each in others]


def main(argv: Sequence[str] | None = None) -> None:
    """Print the table, in float32 / float64. A star marks a miss."""
    parser = argparse.ArgumentParser(prog=f"python -m {__spec__.name}", description=__doc__)
    parser.add_argument("--of", choices=TABLES, default="eigh", help="the plain call")
    parser.add_argument("--device", default="cpu", help="such as cuda:0; default: cpu")
    parser.add_argument("--rounds", type=int, default=51, help="calls of each function")
    parser.add_argument("--size", type=rows.parse_sizes, default=":", help="N, or LOW:HIGH")
    options = parser.parse_args(argv)
    table, (low, high), cells = TABLES[options.of], options.size, dict[str, list[list[str]]]()
    with solvers.Context(options.device) as context:
        for row in table.rows("cpu" if context.device == "cpu" else "gpu"):
            if low <= row.n <= high:
                found = multiples(table, row, context, options.rounds)
                pairs = zip(found, table.calls.values(), strict=True)
                texts = [f"{x:.2f}" + r"\*" * (x > most) for x, (_, most) in pairs]
                cells.setdefault(row.shape.replace("x", " x "), []).append(texts)
    lines = [[shape, *map(" / ".join, zip(*each, strict=True))] for shape, each in cells.items()]
    header = [["Batch x m x n", *table.calls], ["---"] + ["--:"] * len(table.calls)]
    print(report.table([*header, *lines]))


if __name__ == "__main__":
    main()
