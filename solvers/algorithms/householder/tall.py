"""qr, geqrf and orgqr of tall, narrow matrices on a GPU, by a tree of small factorisations (TSQR).

The top square stays as it is, and each leaf of rows below it is replaced by its R. That multiplies
the rows below the top square by a unitary matrix, which Householder's method cannot tell: the short
stack has the same R and tau as the tall matrix, with LAPACK's signs. Its reflectors and its Q are
those of the tall matrix too, once the leaves' own Qs have taken them back.
"""

from __future__ import annotations

import functools
from collections.abc import Callable

from solvers.kernels.gpu import blocked_qr as kernels
from solvers.kernels.gpu.householder.tiling import Tiling
from solvers.layout import View
from solvers.planning.engine import Engine
from solvers.planning.job import Job
from solvers.planning.steps import Steps
from solvers.problems import Geqrf, Orgqr, Plan, Qr


def qr(engine: Engine, problem: Qr) -> Plan | None:
    return _plan(engine, problem, _qr) if problem.r.rows == problem.a.cols else None


def geqrf(engine: Engine, problem: Geqrf) -> Plan | None:
    return _plan(engine, problem, _geqrf)


def orgqr(engine: Engine, problem: Orgqr) -> Plan | None:
    return _plan(engine, problem, _orgqr) if problem.q.cols == problem.h.cols else None


def _plan(
    engine: Engine, problem: Qr | Geqrf | Orgqr, algorithm: Callable[..., None]
) -> Plan | None:
    a = problem[0]
    tiling = kernels.leaf_tiling(engine.gpu.limits, a.dtype, a.cols)
    if tiling is None or a.rows <= tiling.rows:
        return None
    # A stack and its Q on every level of the tree, each level a fraction of the last.
    scratch = 4 * (kernels.leaf_count(tiling, a) + 1) * a.cols * (a.cols + 1)
    path = f"tall kernels: a tree of QRs with leaves of {tiling.rows} rows"
    return Steps(engine, problem, functools.partial(algorithm, tiling), scratch, path=path)


class _Leaves:
    """Reduces `a` to its stack. Until `expand`, the leaves' reflectors wait in `out`."""

    def __init__(self, job: Job, tiling: Tiling, a: View, out: View | None) -> None:
        self._job, self._tiling, self._tall, self._out = job, tiling, a.layout, out
        (count, _, n), leaves = a.shape, kernels.leaf_count(tiling, a.layout)
        self._tau = job.scratch(a.dtype, count * leaves, n)
        self.stack = job.scratch(a.dtype, count, n, (leaves + 1) * n).transposed
        self._launch("reduce_leaves", a, out, self._tau, self.stack)

    def expand(self, stack: View) -> None:
        self._launch("expand_leaves", self._out, self._tau, stack, self._out)

    def _launch(self, name: str, *views: View | None) -> None:
        runtime = self._job.engine.gpu
        layouts = (view.layout if view else None for view in views)
        launch = kernels.over_leaves(runtime, name, self._tiling, *layouts, tall=self._tall)
        launch(self._job.queue, [view.ptr if view else 0 for view in views])


def _qr(tiling: Tiling, job: Job, a: View, q: View | None, r: View, *, positive: bool) -> None:
    leaves = _Leaves(job, tiling, a, q)
    short_q = job.scratch_like(leaves.stack.transposed).transposed if q else None
    job.run(Qr, leaves.stack, short_q, r, positive=positive)
    if short_q:
        leaves.expand(short_q)


def _geqrf(tiling: Tiling, job: Job, a: View, h: View, tau: View) -> None:
    leaves = _Leaves(job, tiling, a, h)
    job.run(Geqrf, leaves.stack, leaves.stack, tau)
    leaves.expand(leaves.stack)


def _orgqr(tiling: Tiling, job: Job, h: View, tau: View, q: View) -> None:
    leaves = _Leaves(job, tiling, h, q)
    job.run(Orgqr, leaves.stack, tau, leaves.stack)
    leaves.expand(leaves.stack)
