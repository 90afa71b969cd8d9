"""The QR of a least-squares problem, which takes the right-hand sides along."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from solvers.layout import Layout, View
from solvers.planning.job import Job
from solvers.problems import Geqrf, Ormqr, Problem


class Reduction(NamedTuple):
    """`run(job, work, tau)` is geqrf of the first columns of `work`, one for each element of `tau`.
    The other columns are multiplied by Q^H."""

    run: Callable[[Job, View, View], None]
    #: What it runs besides its `parts`.
    path: str
    #: The most elements that one matrix needs.
    scratch: int
    parts: Sequence[Problem] = ()
    #: Whether it is faster on a row-major `work`.
    by_rows: bool = False


def _reduce(job: Job, work: View, tau: View) -> None:
    h, c = work[:, :, : tau.shape[1]], work[:, :, tau.shape[1] :]
    job.run(Geqrf, h, h, tau)
    if c.shape[2]:
        job.run(Ormqr, h, tau, c, c, adjoint=True, conjugate=False)


def by_steps(h: Layout, nrhs: int, *, adjoint: bool) -> Reduction:
    tau, c = (Layout.column_major(h.dtype, h.batch, *s) for s in ((h.cols, 1), (h.rows, nrhs)))
    parts = Geqrf(h, h, tau), Ormqr(h, tau, c, c, adjoint, False)
    return Reduction(_reduce, "", h.rows * h.cols + 3 * h.cols, parts)
