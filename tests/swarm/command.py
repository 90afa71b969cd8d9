"""Judge every operation on very many distinct small matrices, and save those that fail.

On a GPU, PyTorch generates and judges the matrices there. The exit status is 1 if any fails.
"""

import argparse
import concurrent.futures
import itertools
import multiprocessing
import os
import time
from pathlib import Path

import numpy as np

import solvers
from tests.matrices import DTYPES
from tests.swarm.operations import OPERATIONS
from tests.swarm.trial import Outcome, Trial

#: One matrix for each thread (two methods), part of a wave, a wave, a block, and blocked kernels.
SIZES = (3, 6, 12, 29, 64, 130)


def parser():
    parser = argparse.ArgumentParser("python -m tests.swarm", description=__doc__)
    parser.add_argument("device", help="cpu, cuda:0, rocm:0, emulated:0 ...")
    parser.add_argument("--matrices", type=int, default=1_000_000, help="in all")
    parser.add_argument("--op", nargs="+", choices=OPERATIONS, default=list(OPERATIONS))
    parser.add_argument("--dtype", nargs="+", choices=DTYPES, default=DTYPES)
    parser.add_argument("--size", nargs="+", type=int, default=SIZES, help="the shorter side")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=min(len(os.sched_getaffinity(0)), 16))
    parser.add_argument("--output", type=Path, default="output/swarm", help="for the offenders")
    parser.add_argument("--verbose", action="store_true", help="a line for every trial")
    return parser


def trials(options):
    """The largest sizes come first, as they compile slowest. They get the fewest matrices."""
    shares = {n: n**-1.5 for n in sorted(options.size, reverse=True)}
    each = options.matrices / (len(options.op) * len(options.dtype) * sum(shares.values()))
    return [
        Trial(operation, dtype, n, int(np.ceil(each * shares[n])), options.seed)
        for n, dtype, operation in itertools.product(shares, options.dtype, options.op[::-1])
    ]


def run_on(device, trial):
    kind, _, index = device.partition(":")
    start = time.perf_counter()
    if kind in ("cuda", "rocm"):  # PyTorch calls both "cuda".
        return trial.run(f"cuda:{index or 0}"), time.perf_counter() - start
    if kind == "emulated":
        from tests.emulation import backend

        backend.install()
    with solvers.Context(device):
        return trial.run(), time.perf_counter() - start


def outcomes(options):
    """Each trial and its outcome, as it ends. If it raises, all its matrices have failed."""
    spawn = multiprocessing.get_context("spawn")
    with concurrent.futures.ProcessPoolExecutor(options.jobs, spawn) as pool:
        jobs = {pool.submit(run_on, options.device, trial): trial for trial in trials(options)}
        for job in concurrent.futures.as_completed(jobs):
            trial = jobs[job]
            if error := job.exception():
                print(f"{trial}: {error!r} {error.__cause__ or ''}", flush=True)
                yield trial, Outcome(np.inf, trial.count, [])
                continue
            outcome, seconds = job.result()
            if options.verbose:
                print(f"{trial}: worst ratio {outcome.worst:.3g}, {seconds:.1f} s", flush=True)
            yield trial, outcome


def save(folder, trial, outcome):
    """A file with the arrays arr_0 (the matrices) and arr_1 (any right sides)."""
    families, ratios, operands = zip(*outcome.offenders, strict=True)
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{trial}.npz"
    np.savez(path, *map(np.stack, zip(*operands, strict=True)), family=families, ratio=ratios)
    kinds = ", ".join(sorted(set(families)))
    print(f"{path}: {outcome.failures} of {trial.count} failed ({kinds})", flush=True)


def table(results, operations, dtypes):
    yield f"{'Worst ratio':20}{''.join(f'{x:>12}' for x in dtypes)}{'matrices':>12}{'failed':>9}"
    for name in operations:
        row = {trial: outcome for trial, outcome in results.items() if trial.operation == name}
        worst = [np.max([row[t].worst for t in row if t.dtype == dtype]) for dtype in dtypes]
        count, failures = sum(t.count for t in row), sum(o.failures for o in row.values())
        yield f"{name:20}{''.join(f'{x:12.3g}' for x in worst)}{count:12,}{failures:9,}"


def main(arguments=None):
    options, start, results = parser().parse_args(arguments), time.perf_counter(), {}
    for trial, outcome in outcomes(options):
        results[trial] = outcome
        if outcome.offenders:
            save(options.output, trial, outcome)
    print(*table(results, options.op, options.dtype), sep="\n")
    count, failures = sum(t.count for t in results), sum(o.failures for o in results.values())
    seconds = time.perf_counter() - start
    print(f"{failures:,} of {count:,} matrices failed on {options.device}, in {seconds:.0f} s")
    return int(failures > 0)
