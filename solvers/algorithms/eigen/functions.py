"""A function of a Hermitian matrix at any size: its eigensystem, and then one product."""

from __future__ import annotations

from solvers.algorithms import products, staging
from solvers.kernels.passes import ScalarFunction
from solvers.layout import Layout, View, real_dtype
from solvers.planning.engine import Engine, general
from solvers.planning.job import Job
from solvers.planning.steps import NESTED_VECTORS, Steps
from solvers.problems import Evd, Funm, Plan, Problem, Product, reads, writes


class Recomposition(Problem):
    """x = v diag(w) v^H, exactly Hermitian. Its own plan spares the eigensolver small chunks."""

    v: Layout = reads("n k")
    w: Layout = reads("k", "real")
    x: Layout = writes("n n", over="v")


def _recompose(job: Job, v: View, w: View, x: View) -> None:
    weighted = staging.like(job, v.transposed)
    whole = staging.like(job, x) if x.ptr == v.ptr else x
    job.passes.copy(v.transposed, weighted, conjugate=True)
    job.passes.multiply(weighted, w)
    for top, end in products.bands(x.shape[1]):
        job.run(Product, v[:, top:end], weighted[:, :, :end], whole[:, top:end, :end])
    staging.copy_hermitian(job, whole, x)


@general(Recomposition)
def _plan_recomposition(engine: Engine, problem: Recomposition) -> Plan:
    scratch = problem.v.rows * (problem.v.rows + problem.v.cols) + products.scratch_for(problem.v)
    return Steps(engine, problem, _recompose, scratch, path="a product")


def _funm(
    job: Job,
    a: View,
    x: View,
    w: View | None,
    v: View | None,
    info: View,
    *,
    conjugate: bool,
    kind: str,
    p: float,
    floor: float,
) -> None:
    count, n, _ = a.shape
    values = job.scratch(real_dtype(a.dtype), count, n)
    eigenvalues, vectors = w or job.scratch_like(values), v or x
    job.run(Evd, a, eigenvalues, vectors, info, conjugate=conjugate)
    job.passes.apply_function(ScalarFunction(kind, p, floor), eigenvalues, values, info)
    job.passes.finish_info(info, job.error_flag)
    job.run(Recomposition, vectors, values, x)
    job.fill_nan(info, x, w, v)


@general(Funm)
def _plan(engine: Engine, problem: Funm) -> Plan:
    a = problem.a
    w = problem.w or Layout.column_major(real_dtype(a.dtype), a.batch, a.rows)
    parts = [Evd(a, w, problem.v or problem.x, problem.info, problem.conjugate)]
    # The product would count the results as its input, which a shared matrix must not allow it.
    scratch = a.rows * (NESTED_VECTORS + 2 * a.rows * a.is_shared)
    return Steps(engine, problem, _funm, scratch, parts=parts, path="{}, then a product")
