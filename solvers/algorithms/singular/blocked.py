"""The SVD on a GPU past the fused sizes: V by our blocked kernels, and U by the QR of a V."""

from __future__ import annotations

import functools

from solvers.algorithms import products, staging
from solvers.algorithms.eigen.blocked import run_steps, scratch_elements
from solvers.kernels.gpu.eigen.blocked import Launches, Scratch
from solvers.kernels.gpu.singular import blocked
from solvers.layout import Layout, View, real_dtype
from solvers.planning.engine import Engine, general
from solvers.planning.job import Job
from solvers.planning.steps import Steps, blocked_steps
from solvers.problems import Evd, Geqrf, Orgqr, Plan, Problem, Svd, reads, writes
from solvers.runtime import GpuRuntime

#: A matrix that is longer than this, in the ratio of its sides, is made square by QR first.
_LONGEST = 1.5


class LeftVectors(Problem):
    """It has a plan of its own, so that only this half is cut into chunks for its scratch."""

    a: Layout = reads("m n")  # A Hermitian one is given by its upper triangle.
    vh: Layout = reads("n n")
    u: Layout = writes("m p")
    hermitian: bool


def svd(engine: Engine, problem: Svd) -> Plan | None:
    a, u, s, vh, info, _ = problem
    if a.rows <= a.cols:
        a, u, vh = a.transposed, vh, u
    if a.rows > _LONGEST * a.cols or not blocked.suits(engine.gpu.limits, a):
        return None
    square = Layout.row_major(a.dtype, a.batch, a.cols, a.cols)
    parts = blocked.scratch(engine.gpu.limits, Evd(a, s, (u or vh) and square, info, False))
    scratch = scratch_elements(engine.gpu.limits, parts, square if u or vh else None)
    if u and not vh:  # Then V stays in scratch while U is found.
        scratch = a.cols**2 + max(scratch, 2 * a.rows * a.cols + products.scratch_for(u))
    return blocked_steps(engine, problem, _svd, "divide and conquer", scratch)


@functools.lru_cache(256)
def _prepared(runtime: GpuRuntime, problem: Evd, hermitian: bool) -> tuple[Scratch, Launches]:
    return blocked.scratch(runtime.limits, problem), blocked.steps(runtime, problem, hermitian)


def _svd(
    job: Job, a: View, u: View | None, s: View, vh: View | None, info: View, *, hermitian: bool
) -> None:
    if a.shape[1] <= a.shape[2]:  # The kernels write V^H fastest by columns.
        a, u, vh = a.transposed, vh and vh.transposed, u and u.transposed
    if u and not vh:
        vh = job.scratch_like(a[:, : a.shape[2]])
    v = vh and vh.transposed
    problem = Evd(a.layout, s.layout, v.layout if v else None, info.layout, False)
    with job.scope():
        run_steps(job, *_prepared(job.engine.gpu, problem, hermitian), a, s, v, info)
    if u:
        job.run(LeftVectors, a, vh, u, hermitian=hermitian)
        job.fill_nan(info, u)


def _left_vectors(job: Job, a: View, vh: View, u: View, *, hermitian: bool) -> None:
    count, _, n = a.shape
    w, is_complex = u[:, :, :n], a.dtype.kind == "c"
    with job.scope():
        scaled = staging.like(job, a)
        if hermitian:
            staging.copy_hermitian(job, a.transposed, scaled.transposed)
            a = scaled
        job.passes.copy(a, scaled, conjugate=is_complex, down=job.exponents(a, by_column=False))
        products.multiply(job, scaled, vh.transposed, w)
    job.passes.copy(w, w, conjugate=is_complex)
    tau, signs = job.scratch(a.dtype, count, n), job.scratch(real_dtype(a.dtype), count, n)
    job.run(Geqrf, w, w, tau)
    job.passes.copy(w.diagonal.real, signs)
    job.run(Orgqr, w, tau, u)
    job.passes.multiply(w, signs.transposed, signs=True)


@general(LeftVectors)
def _plan_left_vectors(engine: Engine, problem: LeftVectors) -> Plan:
    scratch = problem.a.rows * problem.a.cols + products.scratch_for(problem.vh, problem.u)
    return Steps(engine, problem, _left_vectors, scratch, path="the QR of a V")
