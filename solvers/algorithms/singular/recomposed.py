"""What is made of an SVD that no one kernel holds: its factors, and then products.

The composite operations find the same, but their temporaries would cut the batch into chunks too
small to fill a GPU. Here a factor waits in the result's own memory.
"""

from __future__ import annotations

from collections.abc import Callable

from solvers.algorithms import products, staging
from solvers.algorithms.eigen.functions import Recomposition
from solvers.kernels.gpu import singular
from solvers.layout import Layout, View, real_dtype
from solvers.planning.engine import Engine
from solvers.planning.job import Job
from solvers.planning.steps import Steps, scratch_of
from solvers.problems import Det, NearestRotation, Pinv, Plan, Polar, Svd
from solvers.vendors.protocol import is_column_major


def _factors(job: Job, a: View, place: View, info: View, hermitian: bool) -> list[View]:
    """U, S and V^H. The longer set of vectors lies in `place`, which has the shape of `a`."""
    count, m, n = a.shape
    k = min(m, n)
    s, square = job.scratch(real_dtype(a.dtype), count, k), staging.like(job, a[:, :k, :k])
    u, vh = (place, square) if m >= n else (square, place)
    job.run(Svd, a, u, s, vh, info, error_flag=job.error_flag, hermitian=hermitian)
    return [u, s, vh]


def _multiply_into(job: Job, u: View, vh: View, place: View, *, conjugate: bool = False) -> None:
    with job.scope():
        products.multiply(job, u, vh, whole := staging.like(job, place))
        job.passes.copy(whole, place, conjugate=conjugate)


def _pinv(
    job: Job, a: View, x: View, rank: View, info: View, *, rcond: float, hermitian: bool
) -> None:
    u, s, vh = _factors(job, a, x.transposed, info, hermitian)
    weights = job.scratch_like(s)
    launch = singular.invert_values(job.engine.gpu, s.layout, rank.layout, rcond)
    launch(job.queue, [s.ptr, weights.ptr, rank.ptr])
    job.passes.multiply(vh, weights)
    _multiply_into(job, u, vh, x.transposed, conjugate=True)


def _polar(job: Job, a: View, u: View, p: View, info: View) -> None:
    left, s, vh = _factors(job, a, u, info, False)
    job.run(Recomposition, vh.transposed, s, p.transposed)
    job.fill_nan(info, p)
    _multiply_into(job, left, vh, u)


def _nearest_rotation(job: Job, a: View, r: View, info: View) -> None:
    u, _, vh = _factors(job, a, r, info, False)
    column, row = staging.copy_of(job, u[:, :, -1:]), staging.copy_of(job, vh[:, -1:].transposed)
    _multiply_into(job, u, vh, r)
    sign, change = (job.scratch(a.dtype, a.shape[0]) for _ in range(2))
    job.run(Det, r, sign, job.scratch(a.dtype, a.shape[0]))
    # Turning the last vector round takes its term away twice.
    job.passes.fill(change, -1)
    job.passes.add(sign, change, 1)
    job.passes.multiply(column, change)
    work = products.workplace(job, r)
    job.passes.copy(r, work)
    operands = (
        (column, row, work) if is_column_major(work.layout) else (row, column, work.transposed)
    )
    job.vendor.gemm(job.queue, *operands, trans="NT", alpha=1, beta=1)
    job.passes.copy(work, r)


def _plan(
    engine: Engine, problem: Pinv | Polar | NearestRotation, algorithm: Callable[..., None]
) -> Plan:
    dtype, (count, m, n), _ = a = problem.a
    k, packed = min(m, n), Layout.row_major
    u, s, vh = (
        packed(dtype, count, m, k),
        packed(real_dtype(dtype), count, k),
        packed(dtype, count, k, n),
    )
    part = Svd(a, u, s, vh, problem.info, problem.options.get("hermitian", False))
    result = getattr(problem, problem.outputs[0])
    later = max(m * n + products.scratch_for(result), scratch_of(engine, part))
    scratch = k * (k + 4) + later
    return Steps(engine, problem, algorithm, scratch, parts=[part], path="{}, then products")


def pinv(engine: Engine, problem: Pinv) -> Plan:
    return _plan(engine, problem, _pinv)


def polar(engine: Engine, problem: Polar) -> Plan:
    return _plan(engine, problem, _polar)


def nearest_rotation(engine: Engine, problem: NearestRotation) -> Plan:
    return _plan(engine, problem, _nearest_rotation)
