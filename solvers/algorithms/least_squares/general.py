"""Least squares by QR, and again by the singular values of R for matrices that may have lost rank.

With t the taller of a and its adjoint, t = Q R D, where the powers of two D bring each column near
1. A tall problem is then x = D^-1 R^-1 (Q^H b), and a wide one's minimum-norm solution is
x = Q R^-H D^-1 b.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from solvers.algorithms import staging
from solvers.algorithms.householder.reduction import Reduction, by_steps
from solvers.algorithms.least_squares.rank import RankTest, measure, triangles
from solvers.algorithms.least_squares.truncation import Decompose, Truncation, by_vendor
from solvers.kernels.passes import WHOLE
from solvers.layout import INT32, Layout, View, real_dtype
from solvers.planning.engine import Engine, general
from solvers.planning.job import Job, NDArray
from solvers.planning.steps import Steps
from solvers.problems import Lstsq, Ormqr, Plan, Trsm
from solvers.runtime import refuse_capture

#: Right-hand sides go through in parts of at most this much scratch a matrix.
_SIDES_BYTES = 48_000_000
#: Matrices in doubt go through in groups. Those have the rank test's own scratch, and this much
#: that the factorisation had for a vendor's workspace.
_DOUBTFUL_BYTES = 128_000_000
#: The k x k squares that one of them needs, with the SVD's own scratch.
_DOUBTFUL_SQUARES = 6


class Methods(NamedTuple):
    """The two steps that a device may have a better way to take."""

    reduction: Reduction
    decompose: Decompose
    #: What `decompose` runs, in a few words.
    decomposition: str
    #: If set, all groups of doubtful matrices are padded to one size, at most this. Paths go by the
    #: batch, so a matrix's rounding then does not depend on how many others are in doubt.
    group: int | None = None


def _side_scratch(m: int, n: int) -> int:
    """The most elements of scratch for one right-hand side, nested steps included."""
    return 3 * max(m, n) + 5 * min(m, n) + 2


def _part_width(a: Layout, nrhs: int) -> int:
    most = max(_SIDES_BYTES // (_side_scratch(a.rows, a.cols) * a.dtype.itemsize), 1)
    return -(-nrhs // max(-(-nrhs // most), 1))


def sides_at_once(problem: Lstsq) -> int:
    return _part_width(problem.a, problem.b.cols)


def factored(problem: Lstsq) -> Layout:
    """The taller of `a` and its adjoint, in scratch."""
    dtype, (count, m, n), _ = problem.a
    return Layout.column_major(dtype, count, max(m, n), min(m, n))


def general_methods(engine: Engine, problem: Lstsq) -> Methods:
    nrhs, is_tall = sides_at_once(problem), problem.a.rows >= problem.a.cols
    reduction = by_steps(factored(problem), nrhs, adjoint=is_tall)
    return Methods(reduction, by_vendor, f"{engine.vendor.name} SVD")


@general(Lstsq)
def plan(engine: Engine, problem: Lstsq, methods: Methods | None = None) -> Plan:
    methods = methods or general_methods(engine, problem)
    dtype, (count, m, n), _ = problem.a
    k, nrhs, nested = min(m, n), sides_at_once(problem), methods.reduction.scratch
    r, y = (Layout.column_major(dtype, count, k, cols) for cols in (k, nrhs))
    substitution = Trsm(r, y, y, None, lower=False, conjugate=False, unit=False)
    path, parts = methods.reduction.path + "{}", [*methods.reduction.parts, substitution]
    if problem.rcond is not None:
        path += f"; {methods.decomposition} where the rank is in doubt"
        nested = max(nested, 2 * k * (k + 4))
    scratch = m * n + nested + _side_scratch(m, n) * nrhs + 6 * k
    scratch += methods.reduction.by_rows * staging.CACHE_LINE // dtype.itemsize * max(m, n)
    algorithm, reads_back = functools.partial(_lstsq, methods), problem.rcond is not None
    return Steps(engine, problem, algorithm, scratch, parts=parts, path=path, reads_back=reads_back)


class _Factors(NamedTuple):
    """Q, R and D."""

    job: Job
    h: View
    tau: View
    exponents: View
    is_wide: bool

    @classmethod
    def within(cls, job: Job, a: View, work: View, tau: View, exponents: View) -> _Factors:
        """Any columns after theirs are right-hand sides."""
        k = tau.shape[1]
        return cls(job, work[:, :, :k], tau, exponents[:, :, :k], a.shape[1] < a.shape[2])

    @property
    def r(self) -> View:
        return self.h[:, : self.tau.shape[1]]

    def taken(self, indices: View) -> _Factors:
        h, tau, exponents = (self.job.taken(each, indices) for each in self[1:4])
        return self._replace(h=h, tau=tau, exponents=exponents)

    def solve(
        self, b: View, x: View, residuals: View | None, truncation: Truncation | None = None
    ) -> None:
        job, k = self.job, self.tau.shape[1]
        if not self.is_wide:
            c = job.scratch_like(b)
            scales = _load_sides(job, b, c)
            job.run(Ormqr, self.h, self.tau, c, c, adjoint=True, conjugate=False)
            self.substitute(c, scales, x, residuals, truncation)
            return
        y = x[:, :k]
        if truncation:
            core = job.scratch_like(b)
            truncation.solve(core, _load_sides(job, b, core), y)
        else:
            job.passes.copy(b, y, down=self.exponents.transposed)
            job.run(Trsm, self.r.transposed, y, y, None, lower=True, conjugate=True, unit=False)
        job.passes.fill(x[:, k:], 0)
        job.run(Ormqr, self.h, self.tau, x, x, adjoint=False, conjugate=False)

    def substitute(
        self,
        c: View,
        scales: View,
        x: View,
        residuals: View | None,
        truncation: Truncation | None = None,
    ) -> None:
        """The rest of a tall problem, from c = Q^H b 2^-scales."""
        job, core = self.job, c[:, : self.tau.shape[1]]
        if truncation:
            truncation.solve(core, scales, x)
        else:
            job.run(Trsm, self.r, core, core, None, lower=False, conjugate=False, unit=False)
            job.passes.copy(core, x, up=scales, down=self.exponents.transposed)
        if residuals:
            job.passes.square_norms(
                c if truncation else c[:, core.shape[1] :], residuals, up=scales
            )


def _load_sides(job: Job, b: View, c: View) -> View:
    scales = job.exponents(b)
    job.passes.copy(b, c, down=scales)
    return scales


class _Operands(NamedTuple):
    a: View
    b: View
    x: View
    residuals: View | None
    rank: View | None
    singular_values: View | None
    info: View

    def parts(self) -> Iterator[tuple[View, View, View | None]]:
        """b, x and the residuals, some right-hand sides at a time."""
        nrhs = self.b.shape[2]
        width = max(_part_width(self.a.layout, nrhs), 1)
        for start in range(0, nrhs, width):
            part = slice(start, start + width)
            yield self.b[:, :, part], self.x[:, :, part], self.residuals and self.residuals[:, part]

    def finish_info(self, job: Job, diagonal: View | None = None) -> None:
        job.passes.finish_info(self.info, job.error_flag, diagonal=diagonal)
        job.fill_nan(self.info, self.x, self.residuals, self.singular_values)
        if self.rank:
            job.passes.fill(self.rank, -1, where=self.info)


def _lstsq(
    methods: Methods, job: Job, *views: View, rcond: float | None, equilibrate: bool
) -> None:
    operands = _Operands(*views)
    dtype, (count, m, n), _ = layout = operands.a.layout
    k = min(m, n)
    if rcond is not None and k:
        reason = "lstsq decides the rank on the host at this size; driver='gels' does not"
        refuse_capture(job.queue.runtime, job.queue.stream, reason)
    # The first right-hand sides go through the factorisation as further columns.
    cols = k + (_part_width(layout, operands.b.shape[2]) if m >= n else 0)
    if methods.reduction.by_rows:
        work = staging.in_rows(job, operands.a if m >= n else operands.a.transposed, cols)
    else:
        work = job.scratch(dtype, count, max(m, n), cols)
    tau = job.scratch(dtype, count, k)
    exponents = job.scratch(INT32, count, 1, cols)
    is_tested = rcond is not None and k and operands.singular_values is None
    norms = job.scratch(real_dtype(dtype), count, k, 2) if is_tested else None
    job.enqueue(_at_full_rank, *views, work, tau, exponents, norms, reduction=methods.reduction)
    factors = _Factors.within(job, operands.a, work, tau, exponents)
    if rcond is None or k == 0:
        operands.finish_info(job, factors.r.diagonal if k else None)
        return
    test = None
    if norms:
        test = RankTest(job, factors.r, factors.exponents, norms, rcond, equilibrate)
        if not test.doubts.any():
            return
    is_finite = job.download(operands.info)[:, 0] == 0
    doubtful = np.flatnonzero(is_finite & test.doubts if test else is_finite)
    size = min(_largest_group(operands), methods.group or len(is_finite))
    if test:
        left = [test.remaining(group, methods.decompose) for group in _groups(doubtful, size)]
        doubtful = np.concatenate([doubtful[:0], *left])
    for group in _groups(doubtful, size):
        padded = np.resize(group, size) if methods.group else group
        with job.scope():
            _at_any_rank(methods, job, operands, factors, job.upload(padded.astype(INT32)), rcond)
    operands.finish_info(job)


def _at_full_rank(job: Job, *views: View, reduction: Reduction) -> None:
    """The views are the operands, then the places for the factors and for `measure`'s norms."""
    operands, (work, tau, exponents, norms) = _Operands(*views[:-4]), views[-4:]
    a, info, parts = operands.a, operands.info, list(operands.parts())
    factors, k = _Factors.within(job, a, work, tau, exponents), tau.shape[1]
    tall, c, scales = a.transposed if factors.is_wide else a, work[:, :, k:], exponents[:, :, k:]
    carried = parts.pop(0) if c.shape[2] else None
    job.passes.fill(info, 0)
    job.clear_exponents(exponents, a.dtype)
    job.passes.scan(tall, WHOLE, factors.exponents, info)
    job.passes.copy(tall, factors.h, conjugate=factors.is_wide, down=factors.exponents)
    if carried:
        job.passes.scan(carried[0], WHOLE, scales, None)
        job.passes.copy(carried[0], c, down=scales)
    with job.scope():
        reduction.run(job, work, tau)
    if carried:
        factors.substitute(c, scales, *carried[1:])
    for part in parts:
        with job.scope():
            factors.solve(*part)
    if operands.rank:
        job.passes.fill(operands.rank, k)
    if norms:
        measure(job, factors.r, info, norms)


def _groups(indices: NDArray, size: int) -> list[NDArray]:
    return [indices[start : start + size] for start in range(0, len(indices), size)]


def _largest_group(operands: _Operands) -> int:
    """One that divides the chunk evenly, within the room that there is."""
    dtype, (count, m, n), _ = operands.a.layout
    square, nrhs = min(m, n) ** 2, _part_width(operands.a.layout, operands.b.shape[2])
    each = m * n + _DOUBTFUL_SQUARES * square + _side_scratch(m, n) * nrhs
    most = max((_DOUBTFUL_BYTES // dtype.itemsize + 2 * count * square) // each, 1)
    return -(-count // -(-count // most))


def _at_any_rank(
    methods: Methods, job: Job, operands: _Operands, every: _Factors, indices: View, rcond: float
) -> None:
    """Replace the results of some of the matrices."""

    def put(source: View | None, target: View | None) -> None:
        if source and target:
            job.passes.select(source, target, put=indices)

    factors, count = every.taken(indices), indices.shape[0]
    top = job.download(factors.exponents).max(1, keepdims=True)
    r = triangles(job, every.r, indices)
    job.passes.copy(r, r, up=factors.exponents, down=job.upload(top))
    truncation = Truncation(job, methods.decompose(job, r, True), top, rcond, adjoint=every.is_wide)
    put(truncation.info, operands.info)
    put(truncation.rank, operands.rank)
    put(truncation.singular_values, operands.singular_values)
    for b, x, residuals in operands.parts():
        with job.scope():
            own_x = job.scratch_like(x[:count])
            own_residuals = residuals and job.scratch_like(residuals[:count])
            factors.solve(job.taken(b, indices), own_x, own_residuals, truncation)
            put(own_x, x)
            put(own_residuals, residuals)
