"""A function of a Hermitian matrix at any size: its eigensystem, and then one product."""

from __future__ import annotations

from solvers.algorithms import staging
from solvers.kernels.passes import ScalarFunction
from solvers.layout import Layout, View, real_dtype
from solvers.planning.engine import Engine, general
from solvers.planning.job import Job
from solvers.planning.steps import Steps
from solvers.problems import Evd, Funm, Plan, Product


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
    eigenvalues, vectors = w or job.scratch_like(values), v or job.scratch_like(a).transposed
    job.run(Evd, a, eigenvalues, vectors, info, conjugate=conjugate)
    job.passes.apply_function(ScalarFunction(kind, p, floor), eigenvalues, values, info)
    job.passes.finish_info(info, job.error_flag)
    weighted, whole = job.scratch_like(a), job.scratch_like(a).transposed
    job.passes.copy(vectors.transposed, weighted, conjugate=True)
    job.passes.multiply(weighted, values)
    job.run(Product, vectors, weighted, whole)
    staging.copy_hermitian(job, whole, x)
    job.fill_nan(info, x, w, v)


@general(Funm)
def _plan(engine: Engine, problem: Funm) -> Plan:
    a = problem.a
    w = problem.w or Layout.column_major(real_dtype(a.dtype), a.batch, a.rows)
    v = problem.v or Layout.row_major(a.dtype, *a.shape)
    parts = [Evd(a, w, v, problem.info, problem.conjugate)]
    scratch = 6 * a.rows * (a.rows + 1)
    return Steps(engine, problem, _funm, scratch, parts=parts, path="{}, then a product")
