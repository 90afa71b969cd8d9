"""qr, geqrf and orgqr of tall, narrow matrices on a GPU, by a tree of small factorisations (TSQR).

The top square stays as it is, and each leaf of rows below it is replaced by its R. That multiplies
the rows below the top square by a unitary matrix, which Householder's method cannot tell: the short
stack has the same R and tau as the tall matrix, with LAPACK's signs. Its reflectors and its Q are
those of the tall matrix too, once the leaves' own Qs have taken them back.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Protocol

from solvers.algorithms.householder import strips
from solvers.algorithms.householder.reduction import Reduction
from solvers.kernels.gpu import blocked_qr as kernels
from solvers.kernels.gpu import strip_qr
from solvers.kernels.gpu.householder.tiling import Tiling
from solvers.layout import Layout, View
from solvers.planning.engine import Engine
from solvers.planning.job import Job
from solvers.planning.steps import Steps, matrices_at_once
from solvers.problems import Geqrf, Orgqr, Plan, Qr
from solvers.runtime import Limits

#: A leaf of strips is at least this many times as tall as it is wide.
_LEAST_REDUCTION = 4
_MOST_NARROW_COLS = 32
_PATH = "tall kernels: a tree of QRs with leaves of {} rows"


def qr(engine: Engine, problem: Qr) -> Plan | None:
    return _plan(engine, problem, _qr) if problem.r.rows == problem.a.cols else None


def geqrf(engine: Engine, problem: Geqrf) -> Plan | None:
    return _plan(engine, problem, _geqrf)


def orgqr(engine: Engine, problem: Orgqr) -> Plan | None:
    return _plan(engine, problem, _orgqr) if problem.q.cols == problem.h.cols else None


def reduction(engine: Engine, h: Layout, nrhs: int) -> Reduction | None:
    """For one right-hand side. The leaves eliminate it too, so its NaN would reach any others."""
    limits, whole = engine.gpu.limits, h._replace(shape=(h.batch, h.rows, h.cols + 1))
    if nrhs > 1 or kernels.leaf_tiling(limits, h.dtype, h.cols):
        return None
    if not (height := _strip_height(limits, whole)):
        return None
    count = -(-h.rows // height)
    scratch = _strips_scratch(whole, count, height) + _stacks_scratch(whole, count)
    has_room = matrices_at_once(h, whole.rows * whole.cols + scratch)
    if (count + 1) * (whole.cols + 1) > strip_qr.most_rows(limits) or not has_room:
        return None
    run = functools.partial(_reduce, count)
    return Reduction(run, f"{_PATH.format(height)}, then ", scratch, by_rows=True)


def _strips_scratch(a: Layout, leaves: int, height: int) -> int:
    return leaves * strips.scratch_for(a._replace(shape=(1, height, a.cols)), a.cols)


def _stacks_scratch(a: Layout, leaves: int) -> int:
    """A stack and its Q on every level of the tree, each level a fraction of the last."""
    return 4 * (leaves + 1) * a.cols * (a.cols + 1)


def _plan(
    engine: Engine, problem: Qr | Geqrf | Orgqr, algorithm: Callable[..., None]
) -> Plan | None:
    a, limits = problem[0], engine.gpu.limits
    tiling, height = kernels.leaf_tiling(limits, a.dtype, a.cols), _strip_height(limits, a)
    leaves: _MakeLeaves
    if a.cols > _MOST_NARROW_COLS and a.rows <= strip_qr.most_rows(limits):
        return None  # The strips take it whole, in fewer steps.
    if tiling and a.rows > tiling.rows:
        count, height, scratch = kernels.leaf_count(tiling, a), tiling.rows, 0
        leaves = functools.partial(_FusedLeaves, tiling)
    elif height:
        count = -(-(a.rows - a.cols) // height)
        scratch = _strips_scratch(a, count, height)
        leaves = functools.partial(_StripLeaves, count)
    else:
        return None
    scratch += _stacks_scratch(a, count)
    if not tiling and not matrices_at_once(a, scratch):
        return None
    path = _PATH.format(height)
    return Steps(engine, problem, functools.partial(algorithm, leaves), scratch, path=path)


def _strip_height(limits: Limits, a: Layout) -> int:
    """Of the leaves, if it is too tall for strips: the least whose stack is not, or the most."""
    most = strip_qr.most_rows(limits)
    heights = [x for x in (most // 8, most // 4, most // 2, most) if x >= _LEAST_REDUCTION * a.cols]
    if not heights or a.rows <= most:
        return 0
    return next((x for x in heights if (a.rows // x + 2) * (a.cols + 1) <= most), most)


class _Leaves(Protocol):
    """Made of (job, a, out), it reduces `a` to its stack. `expand` writes to `out`."""

    stack: View

    def expand(self, stack: View) -> None: ...


_MakeLeaves = Callable[[Job, View, View | None], _Leaves]


class _FusedLeaves:
    """A group holds a leaf. Until `expand`, the leaves' reflectors wait in `out`."""

    def __init__(self, tiling: Tiling, job: Job, a: View, out: View | None) -> None:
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


class _StripLeaves:
    """For wider ones. The few rows that equal leaves leave over stay with the top square."""

    def __init__(self, leaves: int, job: Job, a: View, out: View | None) -> None:
        count, m, n = a.shape
        self._job, self._out, self._top = job, out, n + (m - n) % leaves
        self.stack = job.scratch(a.dtype, count, n, self._top + leaves * n).transposed
        job.passes.copy(a[:, : self._top], self.stack[:, : self._top])
        below = a[:, self._top :], self.stack[:, self._top :]
        self._packed = strips.factor(job, *below, None, leaves=leaves)

    def expand(self, stack: View) -> None:
        job, out, top = self._job, self._out, self._top
        assert out
        job.passes.copy(stack[:, :top], out[:, :top])
        strips.multiply(job, self._packed, out.shape[2], stack[:, top:], out[:, top:])


def _qr(make: _MakeLeaves, job: Job, a: View, q: View | None, r: View, *, positive: bool) -> None:
    leaves = make(job, a, q)
    short_q = job.scratch_like(leaves.stack.transposed).transposed if q else None
    job.run(Qr, leaves.stack, short_q, r, positive=positive)
    if short_q:
        leaves.expand(short_q)


def _geqrf(make: _MakeLeaves, job: Job, a: View, h: View, tau: View) -> None:
    leaves = make(job, a, h)
    job.run(Geqrf, leaves.stack, leaves.stack, tau)
    leaves.expand(leaves.stack)


def _orgqr(make: _MakeLeaves, job: Job, h: View, tau: View, q: View) -> None:
    leaves = make(job, h, q)
    job.run(Orgqr, leaves.stack, tau, leaves.stack)
    leaves.expand(leaves.stack)


def _reduce(count: int, job: Job, work: View, tau: View) -> None:
    leaves = _StripLeaves(count, job, work, work)
    strips.factor(job, leaves.stack, leaves.stack, tau, scales=False)
    leaves.expand(leaves.stack)
