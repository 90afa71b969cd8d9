"""Fill the on-disk kernel cache for some rows, in parallel processes."""

import concurrent.futures
import dataclasses
import functools
import multiprocessing
import sys
import time
from collections.abc import Sequence

import numpy as np

import solvers
from tools.benchmark.arrays import NumPyArrays
from tools.benchmark.machine import cores
from tools.benchmark.rows import Row
from tools.benchmark.runner import describe


def warm(device: str, rows: Sequence[Row]) -> None:
    """Call each row once. A failure is only reported: the timed run will meet it again."""
    start = time.perf_counter()
    # A forked child could not use a GPU that this process has touched.
    spawn = multiprocessing.get_context("spawn")
    with concurrent.futures.ProcessPoolExecutor(min(cores(), len(rows)), spawn) as pool:
        # The largest take longest to compile, so they go first.
        ordered = sorted(rows, key=lambda row: -row.m * row.n)
        jobs = {pool.submit(_call_once, device, row): row for row in ordered}
        for done, job in enumerate(concurrent.futures.as_completed(jobs), 1):
            if error := job.exception():
                print(f"warming {jobs[job]} failed: {describe(error)}", file=sys.stderr)
            if done % 10 == 0 or done == len(rows):
                elapsed = time.perf_counter() - start
                print(f"warmed {done}/{len(rows)} in {elapsed:.1f} s", file=sys.stderr, flush=True)


@functools.cache
def _context(device: str) -> solvers.Context:
    return solvers.Context(device)


def _call_once(device: str, row: Row) -> None:
    context = _context(device)
    # Repeating a few matrices is much faster than drawing a million.
    operands = NumPyArrays().inputs(dataclasses.replace(row, batch=min(row.batch, 64)))
    if row.batch > 64:
        repeats = -(-row.batch // 64)
        operands = [np.tile(x, (repeats, 1, 1))[: row.batch] for x in operands]
    getattr(solvers, row.function)(*map(context.asarray, operands[: 1 + row.has_b]))
    context.synchronize()
