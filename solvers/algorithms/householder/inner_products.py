"""The products V^H C of a panel's reflectors, whose inner dimension may be very long.

A vendor's gemm adds its terms one after another. Where they are alike, the rounding errors all
lean one way and grow with the length. So a long product is made in runs of rows, which are then
added up by a kernel of ours.
"""

from __future__ import annotations

from solvers.algorithms import products
from solvers.kernels.gpu import blocked_qr as kernels
from solvers.layout import Layout, View
from solvers.planning.job import Job

_MOST_PLAIN_ROWS = 2048
#: A run has at least this many rows, and four times as many as the partial result that it makes.
_SHORTEST_RUN = 128
_MOST_RUNS = 1024


def _run_length(rows: int, steps: int) -> int:
    if rows <= _MOST_PLAIN_ROWS:
        return rows
    least = max(_SHORTEST_RUN, 4 * steps, -(-rows // _MOST_RUNS))
    # A length that leaves no rows over saves a call.
    return next((n for n in range(least, least * 3 // 2) if rows % n == 0), least)


def scratch_for(rows: int, steps: int, cols: int) -> int:
    """The elements that the partial results of one matrix take."""
    runs = min(rows // max(_SHORTEST_RUN, 4 * steps) + 1, _MOST_RUNS)
    return 0 if rows <= _MOST_PLAIN_ROWS else runs * steps * cols


def compute(job: Job, v: View, c: View, w: View, is_row_major: bool) -> None:
    """w = v^H c, where all three lie in the same order."""

    def multiply(v: View, c: View, w: View) -> None:
        products.gemm(job, v, c, w, "CN", 1, 0, by_rows=is_row_major)

    count, rows, steps = v.shape
    length = _run_length(rows, steps)
    if length == rows:
        multiply(v, c, w)
        return
    whole, runs = rows // length, -(-rows // length)
    with job.scope():
        stored = w.transposed if is_row_major else w
        parts = job.scratch(w.dtype, count * runs, *stored.shape[1:])
        each = parts.transposed if is_row_major else parts
        # The vendor's batch has one axis, so it takes the longer of the two.
        by_matrix = count < whole
        for i in range(count if by_matrix else 0):
            first = i * runs
            sides = (_batch(x[i : i + 1, :length], whole, length * x.strides[1]) for x in (v, c))
            multiply(next(sides), next(sides), each[first : first + whole])
        for run in range(whole if by_matrix else 0, runs):
            span = slice(run * length, (run + 1) * length)
            multiply(v[:, span], c[:, span], _batch(each[run:], count, runs * each.strides[0]))
        add = kernels.add_runs(job.engine.gpu, parts.layout, stored.layout)
        add(job.queue, (parts.ptr, stored.ptr))


def _batch(first: View, count: int, stride: int) -> View:
    """Matrices like the first of a view, `stride` elements apart."""
    shape, strides = first.shape[1:], first.strides[1:]
    return View(first.ptr, Layout(first.dtype, (count, *shape), (stride, *strides)))
