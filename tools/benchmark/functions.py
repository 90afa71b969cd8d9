"""Time the matrix functions and the generalised eigenproblem, as multiples of our own eigh."""

import argparse
import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any

import solvers
from tools.benchmark import report, rows
from tools.benchmark.arrays import NumPyArrays

#: Each call, and the greatest multiple that passes.
CALLS: dict[str, tuple[Callable[[Any, Any], Any], float]] = {
    "`sqrtmh`": (lambda a, b: solvers.sqrtmh(a), 1.3),
    "`logmh`": (lambda a, b: solvers.logmh(a), 1.3),
    "`expmh`": (lambda a, b: solvers.expmh(a), 1.3),
    "`powmh`": (lambda a, b: solvers.powmh(a, -0.25), 1.3),
    "`eigh` with `b`": (lambda a, b: solvers.eigh(a, b=b), 1.6),
}


def _definite(row: rows.Row, seed: int) -> Any:
    host, shift = NumPyArrays(), 6 * row.n**0.5 + 12
    return host.shifted(host.normal((row.batch, row.n, row.n), row.dtype, seed, True) / shift, 1)


def multiples(row: rows.Row, context: solvers.Context, rounds: int) -> list[float]:
    """Measure one row of eigh, with a figure for each of `CALLS`."""
    a, b = (context.asarray(_definite(row, seed)) for seed in range(2))

    def seconds(function: Callable[[Any, Any], Any]) -> float:
        start = time.perf_counter()
        function(a, b)
        context.synchronize()
        return time.perf_counter() - start

    functions = [lambda a, b: solvers.eigh(a), *(function for function, _ in CALLS.values())]
    # The calls take turns, so that a change in the machine's load reaches all of them. The first
    # round compiles.
    _, *times = (list(map(seconds, functions)) for _ in range(1 + rounds))
    plain, *others = zip(*times, strict=True)
    return [statistics.median(x / y for x, y in zip(each, plain, strict=True)) for each in others]


def main(argv: Sequence[str] | None = None) -> None:
    """Print the table, in float32 / float64. A star marks a miss."""
    parser = argparse.ArgumentParser(prog=f"python -m {__spec__.name}", description=__doc__)
    parser.add_argument("--device", default="cpu", help="such as cuda:0; default: cpu")
    parser.add_argument("--rounds", type=int, default=51, help="calls of each function")
    parser.add_argument("--size", type=rows.parse_sizes, default=":", help="N, or LOW:HIGH")
    options = parser.parse_args(argv)
    (low, high), cells = options.size, dict[str, list[list[str]]]()
    with solvers.Context(options.device) as context:
        for row in rows.targets("cpu" if context.device == "cpu" else "gpu"):
            if row.op == "eigh" and row.batch > 1 and low <= row.n <= high:
                found = zip(multiples(row, context, options.rounds), CALLS.values(), strict=True)
                texts = [f"{x:.2f}" + r"\*" * (x > most) for x, (_, most) in found]
                cells.setdefault(row.shape.replace("x", " x "), []).append(texts)
    lines = [[shape, *map(" / ".join, zip(*each, strict=True))] for shape, each in cells.items()]
    print(report.table([["Batch x n x n", *CALLS], ["---"] + ["--:"] * len(CALLS), *lines]))


if __name__ == "__main__":
    main()
