"""Measure the lines of solvers/planning/crossovers.py on a GPU: ``python -m tools.crossovers``."""

import argparse
import contextlib
import copy
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, cast

import numpy as np

import solvers
from solvers import problems
from solvers.layout import INT32, DType, Layout, View, real_dtype
from solvers.planning import crossovers
from solvers.planning.crossovers import Crossover
from solvers.planning.engine import Engine
from solvers.planning.gpu import GPU_PATHS
from solvers.planning.job import Job
from solvers.problems import Problem, can_fail, operands_of
from solvers.runtime import Queue

DTYPES = tuple(map(np.dtype, ("float32", "float64", "complex64", "complex128")))
BATCHES = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 64, 128, 256, 512)
#: A search gives up at a batch that takes this many seconds.
PATIENCE = 0.1
REPEATS = 3
#: A batch of about this many elements shows whether the method goes on winning.
FULL = 2**25


def _qr(a: Layout) -> Problem:
    return problems.Qr(a, a, a, positive=False)


def _solve(a: Layout) -> Problem:
    b = Layout.row_major(a.dtype, a.batch, a.rows)
    return problems.Solve(a, b, b, Layout.row_major(INT32, a.batch))


def _potrf(a: Layout) -> Problem:
    return problems.Potrf(a, a, Layout.row_major(INT32, a.batch), clear=True)


def _tall_getrf(square: Layout) -> Problem:
    """Take as many rows as our panels hold."""
    dtype, (count, _, n), _ = square
    a = Layout.row_major(dtype, count, 2**14 // dtype.itemsize, n)
    return problems.Getrf(a, a, Layout.row_major(INT32, count, n), Layout.row_major(INT32, count))


def _trsm(a: Layout, nrhs: int = 1) -> Problem:
    b = Layout.row_major(a.dtype, a.batch, a.rows, nrhs)
    return problems.Trsm(a, b, b, None, lower=False, conjugate=False, unit=False)


def _wide_trsm(a: Layout) -> Problem:
    return _trsm(a, a.rows)


def _ormqr(a: Layout, nrhs: int = 1) -> Problem:
    tau, c = (Layout.row_major(a.dtype, a.batch, a.rows, cols) for cols in (1, nrhs))
    return problems.Ormqr(a, tau, c, c, adjoint=True, conjugate=False)


def _gram(a: Layout) -> Problem:
    """Take the product that a blocked QR does, of a panel with itself."""
    panel, square = (Layout.row_major(a.dtype, a.batch, rows, 64) for rows in (a.rows, 64))
    return problems.Product(panel.transposed, panel, square)


def _evd(a: Layout) -> Problem:
    w = Layout.row_major(real_dtype(a.dtype), a.batch, a.rows)
    return problems.Evd(a, w, a, Layout.row_major(INT32, a.batch), conjugate=False)


def _svd(a: Layout) -> Problem:
    s = Layout.row_major(real_dtype(a.dtype), a.batch, a.rows)
    return problems.Svd(a, a, s, a, Layout.row_major(INT32, a.batch), hermitian=False)


def _eig(a: Layout) -> Problem:
    whole = np.dtype(a.dtype.char.upper())
    w, v = (Layout.row_major(whole, a.batch, a.rows, cols) for cols in (1, a.rows))
    return problems.Eig(a, w, v, Layout.row_major(INT32, a.batch))


class Case(NamedTuple):
    """A line, and how to make a problem that it decides from a batch of squares."""

    line: Crossover
    title: str
    problem: Callable[[Layout], Problem]
    sizes: Sequence[int]
    kernels: bool = True
    dtypes: Sequence[DType] = DTYPES


#: Hopper has other kernels for these lines, so they are measured with its own switched off.
_BEFORE_HOPPER = (
    crossovers.QR,
    crossovers.REFLECTION,
    crossovers.LU,
    crossovers.NARROW_LU,
    crossovers.CHOLESKY,
    crossovers.EIGH,
)

CASES = (
    Case(crossovers.QR, "qr", _qr, (256, 384, 512, 1024, 2048)),
    Case(crossovers.REFLECTION, "one column", _ormqr, (384, 512, 1024, 2048)),
    Case(crossovers.REFLECTION, "n columns", lambda a: _ormqr(a, a.rows), (384, 512, 1024, 2048)),
    Case(crossovers.LU, "solve", _solve, (1024, 1536, 2048)),
    Case(crossovers.NARROW_LU, "tall getrf", _tall_getrf, (32, 128, 512), dtypes=DTYPES[:3]),
    Case(crossovers.SUBSTITUTION, "one column", _trsm, (512, 1024, 2048)),
    Case(crossovers.WIDE_SUBSTITUTION, "trsm", _wide_trsm, (256, 512, 1024, 2048)),
    Case(crossovers.CHOLESKY, "cholesky", _potrf, (512, 1024, 2048)),
    Case(crossovers.EIGH, "eigh", _evd, (256, 384, 512, 768, 1024)),
    Case(crossovers.STRIP_CHOLESKY, "cholesky", _potrf, (512, 1024)),
    Case(crossovers.CLUSTER_EIGH, "eigh", _evd, (768, 1280, 1536, 2048)),
    Case(crossovers.SVD, "svd", _svd, (768, 1024)),
    Case(crossovers.EIG, "eig", _eig, (160, 256, 384, 512)),
    Case(crossovers.BATCHED_LU, "solve", _solve, (128, 256, 512, 1024), False, DTYPES[:2]),
    Case(crossovers.BATCHED_CHOLESKY, "cholesky", _potrf, (128, 512), kernels=False),
    Case(crossovers.BATCHED_SUBSTITUTION, "one column", _trsm, (256, 1024, 2048), kernels=False),
    Case(crossovers.BATCHED_WIDE_SUBSTITUTION, "trsm", _wide_trsm, (512, 1024, 2048), False),
    Case(crossovers.BATCHED_PRODUCT, "panels", _gram, (2048, 8192, 32768), False),
    Case(crossovers.BATCHED_EIGH, "eigh", _evd, (256, 1024), kernels=False),
)


@contextlib.contextmanager
def forced(engine: Engine, line: Crossover, *, wins: bool) -> Iterator[None]:
    """Move a line so that its method takes every batch, or none."""
    batches = cast("dict[int, object]", line.batches)
    measured = dict(batches)
    batches.clear()
    batches.update({crossovers.ANY_SIZE: (1, 1, 1, 1)} if wins else {})
    try:
        yield
    finally:
        batches.clear()
        batches.update(measured)
        cast("Any", engine.plan).cache_clear()


def seconds(engine: Engine, problem: Problem) -> float:
    """Time a problem whose operands all start as random numbers."""
    queue = Queue(engine.runtime)
    job, pointers = Job(engine, queue, 0), []
    for layout in operands_of(problem):
        pointers.append(job.scratch(layout.dtype, *layout.shape).ptr if layout else 0)
        if layout and len(pointers) <= 2:
            one = np.random.default_rng(0).random((1, *layout.shape[1:])) - 0.5
            if isinstance(problem, problems.Potrf):
                one += layout.rows * np.eye(layout.rows)
            source = job.upload(one.astype(layout.dtype)).spread(layout.shape)
            job.passes.copy(source, View(pointers[-1], layout))
    plan, times = engine.plan(problem), []
    for _ in range(REPEATS + 1):
        engine.runtime.synchronize(queue.stream)
        start = time.perf_counter()
        plan(queue, pointers + [0] * can_fail(type(problem)))
        engine.runtime.synchronize(queue.stream)
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def both_times(engine: Engine, case: Case, a: Layout) -> tuple[float, float]:
    """Time the line's method, and the other one."""
    with forced(engine, case.line, wins=True):
        ours = seconds(engine, case.problem(a))
    with forced(engine, case.line, wins=False):
        return ours, seconds(engine, case.problem(a))


def least_batch(engine: Engine, case: Case, dtype: DType, n: int) -> str:
    """Find the first batch at which the method wins, and its speed-up there and on a full batch."""
    # The vendor's batched routines are never given a lone matrix.
    for batch in BATCHES[not case.kernels :]:
        ours, other = both_times(engine, case, Layout.row_major(dtype, batch, n, n))
        if ours < other or ours > PATIENCE:
            break
    found = f"{'' if ours < other else 'over '}{batch} ({other / ours:.2f}"
    if case.kernels and (full := min(FULL // n**2, 32)) > batch:
        ours, other = both_times(engine, case, Layout.row_major(dtype, full, n, n))
        found += f"; {other / ours:.2f} at {full}"
    return found + ")"


def engine_for(device: str, case: Case) -> Engine:
    """Open the device with the kernels that the case's line is about."""
    engine = solvers.Context(device, kernels=case.kernels)._engine
    if case.line not in _BEFORE_HOPPER:
        return engine
    runtime = copy.copy(engine.gpu)
    runtime.limits = runtime.limits._replace(has_matrix_instruction=False)
    return Engine(runtime, engine.vendor, engine.passes, GPU_PATHS)


def main(arguments: Sequence[str] | None = None) -> None:
    """Print a table for each line."""
    parser = argparse.ArgumentParser(prog="python -m tools.crossovers", description=__doc__)
    parser.add_argument("--device", default="gpu")
    parser.add_argument("--only", default="", metavar="TEXT", help="lines whose method has this")
    options = parser.parse_args(arguments)
    for case in (case for case in CASES if options.only in case.line.method):
        engine = engine_for(options.device, case)
        print(f"\n{case.line.method}, {case.title}: the least batch that wins (its speed-up)")
        print("size".rjust(5), *(str(dtype).rjust(26) for dtype in case.dtypes))
        token = engine.runtime.enter()
        try:
            for n in case.sizes:
                cells = (least_batch(engine, case, dtype, n).rjust(26) for dtype in case.dtypes)
                print(str(n).rjust(5), *cells, flush=True)
        finally:
            engine.runtime.leave(token)


if __name__ == "__main__":
    main()
