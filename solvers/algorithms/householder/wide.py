"""qr of wide matrices on a GPU: that of the first square, and one product for the rest of R.

The product goes from the input straight to the result, so the long part is read and written once.
"""

from __future__ import annotations

from solvers.algorithms import products
from solvers.layout import Layout, View
from solvers.planning.engine import Engine
from solvers.planning.job import Job
from solvers.planning.steps import Steps
from solvers.problems import Plan, Qr

#: Where Q is not wanted, forming it is a small part of the work from this many columns a row.
_LEAST_ASPECT_WITHOUT_Q = 3
#: Q and its conjugate, and the most that any path needs for the square: squares, then columns.
_SQUARES, _COLUMNS = 4, 512


def suits(problem: Qr) -> bool:
    _, m, n = problem.a.shape
    return 0 < m < n and (problem.q is not None or n >= _LEAST_ASPECT_WITHOUT_Q * m)


def qr(engine: Engine, problem: Qr) -> Plan:
    a, q, r, positive = problem
    count, m, n = a.shape
    engine.vendor.check_size(m, n)
    left, square = a._replace(shape=(count, m, m)), Layout.row_major(a.dtype, count, m, m)
    first = Qr(left, q or square, r._replace(shape=square.shape), positive)
    scratch = m * (_SQUARES * m + _COLUMNS) + products.scratch_for(a, r)
    path = "{}, then one product for the rest of R"
    return Steps(engine, problem, _qr, scratch, parts=[first], path=path)


def _qr(job: Job, a: View, q: View | None, r: View, *, positive: bool) -> None:
    m = a.shape[1]
    q = q or job.scratch_like(a[:, :, :m]).transposed
    job.run(Qr, a[:, :, :m], q, r[:, :, :m], positive=positive)
    conjugate = job.scratch_like(q) if q.dtype.kind == "c" else q
    job.passes.copy(q, conjugate, conjugate=True)
    products.multiply(job, conjugate.transposed, a[:, :, m:], r[:, :, m:])
