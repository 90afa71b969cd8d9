"""The generalised eigenproblem at any size. With b = L L^H, it is that of M a M^H for M = L^-1.

Products with M have the error bound of substitutions with L, since the vectors come back through
the very same M. On a GPU they are faster.
"""

from __future__ import annotations

import functools

from solvers.algorithms import products, staging
from solvers.algorithms.cholesky.general import factor_of, factoring_of
from solvers.kernels.gpu.eigen import per_team
from solvers.kernels.passes import LOWER
from solvers.layout import INT32, Layout, View
from solvers.planning.engine import Engine, general
from solvers.planning.job import Job
from solvers.planning.steps import NESTED_VECTORS, Steps, scratch_of
from solvers.problems import Evd, Gvd, Plan, Potrf, Product, Trsm

#: A triangle up to this order is inverted by substitution.
_LEAF = 64
#: Up to this order the call stays one launch, so every team factors a shared b for itself.
_LARGEST_REFACTORED = 32


def _spaced(job: Job, like: Layout) -> View:
    """Scratch in that order of memory, in which each diagonal goes on into the next matrix's."""
    room = job.scratch(like.dtype, like.batch, like.rows, like.rows + 1)[:, :, :-1]
    return room.transposed if abs(like.strides[2]) < abs(like.strides[1]) else room


def _halves(x: View) -> View | None:
    """Both diagonal blocks of every matrix, if they make one batch."""
    (count, n, _), (step, down, across) = x.shape, x.strides
    if n % 2 or step != n * (down + across):
        return None
    return View(x.ptr, Layout(x.dtype, (2 * count, n // 2, n // 2), (step // 2, down, across)))


def _invert(job: Job, c: View, m: View) -> None:
    """m starts as the identity, and becomes the inverse of the triangle c. c is overwritten."""
    if (n := c.shape[1]) <= _LEAF:
        job.run(Trsm, c, m, m, None, lower=True, conjugate=False, unit=False)
        return
    if (both := _halves(c)) and (inverses := _halves(m)):
        half = n // 2
        _invert(job, both, inverses)
    else:
        half = -(-n // (2 * _LEAF)) * _LEAF
        _invert(job, c[:, :half, :half], m[:, :half, :half])
        _invert(job, c[:, half:, half:], m[:, half:, half:])
    first, second = m[:, :half, :half], m[:, half:, half:]
    job.run(Product, c[:, half:, :half], first, spare := c[:, :half, half:].transposed)
    job.run(Product, second, spare, m[:, half:, :half], negative=True)


def _gvd(
    job: Job, a: View, b: View, w: View, v: View | None, info: View, *, conjugate: bool
) -> None:
    def conjugate_m() -> None:
        if a.dtype.kind == "c":
            job.passes.copy(inverse, inverse, conjugate=True)

    factor = _factoring(job.engine, b.layout).c
    inverse = _spaced(job, b[: factor.batch].layout)
    with job.scope():
        job.set_identity(inverse)
        factor_of(job, b, info, 0, c := _spaced(job, factor))
        _invert(job, c, inverse)
    m, work = inverse.spread(a.shape), v or staging.like(job, a)
    bands = products.bands(a.shape[1])

    staging.copy_hermitian(job, a, work)
    with job.scope():  # A band ends at the diagonal, as only the lower triangle is wanted.
        left = staging.like(job, work)
        for top, end in bands:
            job.run(Product, m[:, top:end, :end], work[:, :end, :end], left[:, top:end, :end])
        conjugate_m()
        for top, end in bands:
            right = m[:, :end, :end].transposed
            job.run(Product, left[:, top:end, :end], right, work[:, top:end, :end])
    job.passes.fill(work, 0, where=info)  # The code of b comes first.
    job.passes.scan(work, LOWER, None, info)
    job.run(Evd, work, w, v, codes := job.scratch(INT32, a.shape[0]), conjugate=conjugate)
    job.passes.finish_info(info, job.error_flag, unconverged=codes)
    if v:
        if conjugate:
            conjugate_m()
        whole = staging.like(job, v)
        for top, end in bands:
            job.run(Product, m[:, top:, top:end].transposed, v[:, top:], whole[:, top:end])
        job.passes.copy(whole, v)
    job.fill_nan(info, w, v)


def _factoring(engine: Engine, b: Layout) -> Potrf:
    return factoring_of(engine, b._replace(shape=(1, *b.shape[1:])) if b.is_shared else b)


@general(Gvd)
def _plan(engine: Engine, problem: Gvd) -> Plan:
    a, b, w, v, _, conjugate = problem
    work, codes = Layout.row_major(a.dtype, *a.shape), Layout.column_major(INT32, a.batch)
    parts = _factoring(engine, b), Evd(v or work, w, v, codes, conjugate)
    # M is no larger than b. Beside it a nested plan, or one more square, takes the allowance for a.
    scratch = NESTED_VECTORS * a.rows
    if a.is_shared or not v or not products.suits(v):
        scratch += 3 * a.rows**2 + scratch_of(engine, parts[1])
    elif not b.is_shared:  # L takes that allowance while it is inverted.
        leaf = Layout.row_major(a.dtype, a.batch, *[min(a.rows, _LEAF)] * 2)
        if more := scratch_of(engine, Trsm(leaf, leaf, leaf, None, True, False, False)):
            scratch += a.rows**2 + more * -(-a.rows // _LEAF) * 2
    return Steps(engine, problem, _gvd, scratch, parts=parts)


_fused_with_factor = functools.lru_cache(256)(functools.partial(per_team.gvd, is_factored=True))


def _gvd_by_factor(
    job: Job, a: View, b: View, w: View, v: View | None, info: View, *, conjugate: bool
) -> None:
    c = factor_of(job, b, info, 0)
    problem = Gvd(a.layout, c.layout, w.layout, v.layout if v else None, info.layout, conjugate)
    launch = _fused_with_factor(job.engine.gpu, problem)
    assert launch
    launch(job.queue, (a.ptr, c.ptr, w.ptr, v.ptr if v else 0, info.ptr, job.error_flag))


def with_shared_b(engine: Engine, problem: Gvd) -> Plan | None:
    """One factorisation, and then the fused kernel."""
    b = problem.b
    if not b.is_shared or b.rows <= _LARGEST_REFACTORED:
        return None
    if (launch := _fused_with_factor(engine.gpu, problem)) is None:
        return None
    parts, path = [_factoring(engine, b)], "{}, then " + launch.path
    return Steps(engine, problem, _gvd_by_factor, 0, parts=parts, path=path)
