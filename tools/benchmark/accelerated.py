"""Time other people's programs with and without solvers.accelerate."""

import argparse
import contextlib
import importlib
import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any
from unittest import mock

import numpy as np

import solvers
from solvers.acceleration.router import Router
from tools.benchmark import report
from tools.benchmark.programs import PROGRAMS, Program, Run, on_host, placed
from tools.benchmark.replayed import linear_algebra_of
from tools.timing import Timing, measure

Wait = Callable[[], object]


def waiter(framework: str, device: str) -> Wait:
    """What waits for the device. A JAX program does that itself."""
    if device == "cpu" or framework == "jax":
        return lambda: None
    cuda = importlib.import_module(framework).cuda
    wait: Wait = cuda.synchronize if framework == "torch" else cuda.runtime.deviceSynchronize
    return wait


def _in_linear_algebra(run: Run, wait: Wait, is_ours: bool, budget: float) -> float:
    """The median seconds that a run spends in the functions that we hook, and in their kernels."""
    call, totals = Router.call, list[float]()

    def timed(router: Router, function: Any, shapes: Any, original: Any, *given: Any) -> Any:
        wait()
        start = time.perf_counter()
        try:
            if is_ours:
                return call(router, function, shapes, original, *given)
            return original(*given[0], **given[1])
        finally:
            wait()
            totals[-1] += time.perf_counter() - start

    def counted() -> None:
        totals.append(0)
        run()

    with solvers.accelerate(), mock.patch.multiple(Router, call=timed, passes_on=lambda *_: None):
        measure(counted, budget)
    return statistics.median(totals[1:])


def _whole(run: Run, wait: Wait, is_ours: bool, budget: float) -> Timing:
    with solvers.accelerate() if is_ours else contextlib.nullcontext():
        return measure(lambda: (run(), wait())[0], budget)


def disagreement(ours: Sequence[Any], theirs: Sequence[Any]) -> float:
    """The largest difference in any result, in roundings of its largest element."""
    pairs = [(on_host(x), on_host(y)) for x, y in zip(ours, theirs, strict=True)]
    return float(
        np.max([abs(x - y).max() / abs(y).max() / np.finfo(y.dtype).eps for x, y in pairs])
    )


def _figures(program: Program, device: str, budget: float, rounds: int) -> list[float]:
    """The milliseconds without us and the speed-up, of the whole and of its linear algebra."""
    framework = program.frameworks[device]
    run, wait, found = program.make(program.problems, device), waiter(framework, device), []
    if device == "gpu":
        with solvers.accelerate(always=True):  # This waits until the kernels have compiled.
            run()
    if framework == "torch":  # A machine has this after one long run.
        importlib.import_module("solvers.acceleration.torch.gate").build()
    alone = linear_algebra_of(run) if framework == "jax" else None
    for _ in range(rounds):
        theirs, ours = (_whole(run, wait, is_ours, budget) for is_ours in (False, True))
        if not disagreement(ours.result, theirs.result) < program.roundings:
            raise ArithmeticError(f"{program.library} gives other results")
        before, after = (
            _whole(alone, wait, is_ours, budget).seconds
            if alone
            else _in_linear_algebra(run, wait, is_ours, budget)
            for is_ours in (False, True)
        )
        whole = theirs.seconds / ours.seconds
        found.append((1e3 * theirs.seconds, whole, 1e3 * before, before / after))
    return list(map(statistics.median, zip(*found, strict=True)))


def main(argv: Sequence[str] | None = None) -> None:
    """Print the table. It needs the dependency group `programs`, and CuPy for a GPU."""
    parser = argparse.ArgumentParser(prog=f"python -m {__spec__.name}", description=__doc__)
    parser.add_argument("libraries", nargs="*", help="by default, all that run on the device")
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu")
    parser.add_argument("--budget", type=float, default=0.5, help="seconds for each measurement")
    parser.add_argument("--rounds", type=int, default=5, help="turns that each side takes")
    options = parser.parse_args(argv)
    programs = [x for x in PROGRAMS if options.device in x.frameworks]
    programs = [x for x in programs if x.library in (options.libraries or [x.library])]
    found = []
    for program in programs:
        with placed(program, options.device):
            found.append(_figures(program, options.device, options.budget, options.rounds))
    lines = [
        [x.library, x.what.format(x.problems), *map(report.figure, figures)]
        for x, figures in zip(programs, found, strict=True)
    ]
    means = [report.figure(statistics.geometric_mean(row[i] for row in found)) for i in (1, 3)]
    header = ["Library", "Program", "Without us, ms", "Speed-up", "Linear algebra, ms", "Speed-up"]
    rule, last = ["---"] * 2 + ["--:"] * 4, ["", "Geometric mean", "", means[0], "", means[1]]
    print(report.table([header, rule, *lines, last]))


if __name__ == "__main__":
    main()
