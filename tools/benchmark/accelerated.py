"""Time other people's programs with and without solvers.accelerate, on the CPU."""

import argparse
import contextlib
import statistics
import time
from collections.abc import Sequence
from typing import Any
from unittest import mock

import numpy as np

import solvers
from solvers.acceleration.router import Router
from tools.benchmark import report
from tools.benchmark.programs import PROGRAMS, Program, Run
from tools.timing import Timing, measure


def _in_linear_algebra(run: Run, is_ours: bool, budget: float) -> float:
    """The median seconds that a run spends in the functions that we hook."""
    call, totals = Router.call, list[float]()

    def timed(router: Router, name: str, shapes: Any, original: Any, *given: Any) -> Any:
        start = time.perf_counter()
        try:
            if is_ours:
                return call(router, name, shapes, original, *given)
            return original(*given[0], **given[1])
        finally:
            totals[-1] += time.perf_counter() - start

    def counted() -> None:
        totals.append(0)
        run()

    with solvers.accelerate(), mock.patch.multiple(Router, call=timed, passes_on=lambda *_: False):
        measure(counted, budget)
    return statistics.median(totals[1:])


def _whole(run: Run, is_ours: bool, budget: float) -> Timing:
    with solvers.accelerate() if is_ours else contextlib.nullcontext():
        return measure(run, budget)


def disagreement(ours: Sequence[Any], theirs: Sequence[Any]) -> float:
    """The largest difference in any result, in roundings of its largest element."""
    pairs = [(np.asarray(x), np.asarray(y)) for x, y in zip(ours, theirs, strict=True)]
    return float(
        np.max([abs(x - y).max() / abs(y).max() / np.finfo(y.dtype).eps for x, y in pairs])
    )


def _figures(program: Program, budget: float, rounds: int) -> tuple[float, float, float]:
    """The seconds without us, the speed-up, and that of the linear algebra alone."""
    run, found = program.make(program.problems), []
    for _ in range(rounds):
        theirs, ours = (_whole(run, is_ours, budget) for is_ours in (False, True))
        if not disagreement(ours.result, theirs.result) < program.roundings:
            raise ArithmeticError(f"{program.library} gives other results")
        whole = inner = theirs.seconds / ours.seconds
        if program.framework != "jax":  # Nothing inside a compiled program can be timed.
            before, after = (_in_linear_algebra(run, is_ours, budget) for is_ours in (False, True))
            inner = before / after
        found.append((theirs.seconds, whole, inner))
    seconds, whole, inner = map(statistics.median, zip(*found, strict=True))
    return seconds, whole, inner


def main(argv: Sequence[str] | None = None) -> None:
    """Print the table. It needs the dependency group `programs`."""
    parser = argparse.ArgumentParser(prog=f"python -m {__spec__.name}", description=__doc__)
    parser.add_argument("--budget", type=float, default=0.5, help="seconds for each measurement")
    parser.add_argument("--rounds", type=int, default=5, help="turns that each side takes")
    options = parser.parse_args(argv)
    found = [_figures(program, options.budget, options.rounds) for program in PROGRAMS]
    lines = [
        [x.library, x.what.format(x.problems), *map(report.figure, (1e3 * seconds, whole, inner))]
        for x, (seconds, whole, inner) in zip(PROGRAMS, found, strict=True)
    ]
    means = [report.figure(statistics.geometric_mean(row[i] for row in found)) for i in (1, 2)]
    header = ["Library", "Program", "Without us, ms", "Speed-up", "Of its linear algebra"]
    rule, last = ["---"] * 2 + ["--:"] * 3, ["", "Geometric mean", "", *means]
    print(report.table([header, rule, *lines, last]))


if __name__ == "__main__":
    main()
