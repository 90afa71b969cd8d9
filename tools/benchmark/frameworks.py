"""Time small calls inside PyTorch and JAX, each beside that framework's own function."""

import argparse
import importlib
import json
import os
import statistics
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

import solvers
from tools.benchmark import machine, report
from tools.benchmark.arrays import TorchArrays, ordinal
from tools.benchmark.gradients import SEVERAL, by_torch
from tools.timing import measure

OPS = ("solve", "qr", "eigh", "svd", "cholesky", "inv", "det")
BACKWARD, SCAN = "PyTorch, forward and backward", "JAX, a step of `scan`"
_STEPS = {"cpu": 2000, "gpu": 100}
#: Ours and theirs take turns this often, so that a change in the machine's load reaches both.
_ROUNDS = 15


class Case(NamedTuple):
    """`most` is the greatest ratio of our time to the framework's that passes."""

    inside: str
    op: str
    batch: int
    n: int
    most: float


def cases(kind: str) -> Iterator[Case]:
    """List the rows for "cpu" or "gpu"."""
    if kind == "cpu":
        yield from (Case(BACKWARD, op, 1, 3, 1.5) for op in OPS)
        yield from (Case(SCAN, op, 1, 6, 2) for op in OPS)
        return
    yield Case(BACKWARD, "solve", 65536, 16, 1 / 2.5)
    yield from (Case(BACKWARD, op, 256, 6, 1 / 1.3) for op in OPS)
    yield from (Case(SCAN, op, 256, 6, 1 / 2) for op in OPS)


def _inputs(case: Case, *leading: int) -> list[Any]:
    shape = (*leading, case.batch, case.n) if case.batch > 1 else (*leading, case.n)
    a = np.random.default_rng(0).standard_normal((*shape, case.n), np.float32)
    a = a @ a.mT + case.n * np.eye(case.n, dtype=np.float32)
    return [a, np.ones((*shape, 1), np.float32)][: 1 + (case.op == "solve")]


def _backward(case: Case, device: str) -> tuple[list[Callable[[], Any]], int]:
    home = TorchArrays(device)
    torch = home.torch
    inputs = [torch.from_numpy(x).to(home.device) for x in _inputs(case)]

    def bound(library: ModuleType) -> Callable[[], Any]:
        function = getattr(library, case.op)
        results = function(*inputs)
        cotangents = [torch.rand_like(x) for x in (results if case.op in SEVERAL else [results])]
        both = by_torch(torch, case.op, function)

        def call() -> None:
            both(*inputs, *cotangents)
            home.synchronize()

        return call

    return [bound(solvers), bound(torch.linalg)], 1


def _scan(case: Case, device: str) -> tuple[list[Callable[[], Any]], int]:
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax, kind = importlib.import_module("jax"), "cpu" if device == "cpu" else "gpu"
    steps = _STEPS[kind]
    inputs = jax.device_put(_inputs(case, steps), jax.devices(kind)[ordinal(device)])

    def bound(library: ModuleType) -> Callable[[], Any]:
        function = getattr(library, case.op)
        loop = jax.jit(lambda xs: jax.lax.scan(lambda _, x: (None, function(*x)), None, xs)[1])
        return lambda: jax.block_until_ready(loop(inputs))

    return [bound(solvers), bound(jax.numpy.linalg)], steps


def run(case: Case, device: str, budget: float) -> dict[str, Any]:
    """Measure one row, in microseconds."""
    calls, steps = (_backward if case.inside == BACKWARD else _scan)(case, device)
    rounds = [[measure(call, budget / _ROUNDS).seconds for call in calls] for _ in range(_ROUNDS)]
    ours, theirs = (1e6 * statistics.median(each) / steps for each in zip(*rounds, strict=True))
    ratio = statistics.median(first / second for first, second in rounds)
    return case._asdict() | {"ours_us": ours, "theirs_us": theirs, "ratio": ratio}


def table(runs: Sequence[dict[str, Any]]) -> str:
    """Lay out the results of some runs."""
    header = ["On", "Inside", "Operation", "Batch x n x n", "Ours, µs", "Its own, µs"]
    lines = [[*header, "Ratio", "Aim"], ["---"] * 4 + ["--:"] * 4]
    lines += [
        [
            "CPU" if each["machine"]["device"] == "cpu" else each["machine"]["hardware"],
            row["inside"],
            f"`{row['op']}`",
            f"{row['batch']} x {row['n']} x {row['n']}",
            *(report.figure(row[key]) for key in ("ours_us", "theirs_us", "ratio")),
            f"{row['most']:.2g}" + (", missed" if row["ratio"] > row["most"] else ""),
        ]
        for each in runs
        for row in each["rows"]
    ]
    return report.table(lines)


def main(argv: Sequence[str] | None = None) -> None:
    """Print the table, and store its figures if asked."""
    parser = argparse.ArgumentParser(prog=f"python -m {__spec__.name}", description=__doc__)
    parser.add_argument("--device", default="cpu", help="such as cuda:0; default: cpu")
    parser.add_argument("--budget", type=float, default=1.0, help="seconds for each measurement")
    parser.add_argument("--output", type=Path, help="a JSON file for the results")
    options = parser.parse_args(argv)
    device = solvers.Context(options.device).device
    rows = [run(x, device, options.budget) for x in cases("cpu" if device == "cpu" else "gpu")]
    found = {"machine": machine.describe(device), "rows": rows}
    versions = {name: importlib.import_module(name).__version__ for name in ("torch", "jax")}
    print(table([found]))
    if options.output:
        options.output.write_text(json.dumps(found | {"peers": versions}, indent=1) + "\n")


if __name__ == "__main__":
    main()
