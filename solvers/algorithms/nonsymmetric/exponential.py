"""The exponential at any size, by the vendor's products. The host chooses each matrix's scaling."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from solvers.layout import INT32, View, real_dtype
from solvers.planning.engine import Engine, general
from solvers.planning.job import Job
from solvers.planning.steps import Steps
from solvers.problems import OUTSIDE_DOMAIN, Expm, Plan


def _log2_norms(job: Job, a: View) -> Any:
    """Of Frobenius's norm."""
    with job.scope():
        exponents, scaled = job.exponents(a, by_column=False), job.scratch_like(a)
        job.passes.copy(a, scaled, down=exponents)
        job.passes.square_norms(scaled, squares := job.scratch(real_dtype(a.dtype), *a.shape[:2]))
        with np.errstate(divide="ignore"):
            return job.download(exponents)[:, 0] + np.log2(job.download(squares).sum(1)) / 2


def _expm(job: Job, given: View, result: View, info: View, *, halvings: int) -> None:
    (count, n, _), limits = given.shape, np.finfo(given.dtype)
    a, a2, a3, x, y = (job.scratch_like(given) for _ in range(5))
    corner = np.s_[:, : n >> halvings, : n >> halvings]

    def multiply(left: View, right: View, product: View, beta: int = 0) -> None:
        job.vendor.gemm(job.queue, left, right, product, trans="NN", alpha=1, beta=beta)

    def halve(matrix: View, times: Any) -> None:
        job.passes.copy(matrix, matrix, down=job.upload(times.astype(INT32)))

    job.passes.fill(info, 0)
    job.passes.copy(given, a)
    job.exponents(a, info, by_column=False)
    job.passes.fill(a, 0, where=info)
    largest = job.download(job.exponents(a[corner], by_column=False))[:, 0]
    halve(a, first := np.maximum(largest - (limits.maxexp // 3 - 16), 0))
    multiply(a, a, a2)
    multiply(a2, a, a3)
    growth = np.maximum(_log2_norms(job, a2[corner]) / 2, _log2_norms(job, a3[corner]) / 3)
    second = np.ceil(np.maximum(growth, 0))
    for power, matrix in enumerate((a, a2, a3), 1):
        halve(matrix, power * second)

    degree, ones = 18 if limits.bits == 64 else 12, job.scratch(a.dtype, 1)
    job.passes.fill(ones, 1)
    for k in range(degree - 3, -1, -3):
        job.passes.fill(y, 0)
        for power, matrix in [(3, a3)] * (k + 3 == degree) + [(2, a2), (1, a)]:
            job.passes.add(matrix, y, 1 / math.factorial(k + power))
        job.passes.add(ones, y.diagonal, 1 / math.factorial(k))
        if k + 3 < degree:
            multiply(a3, x, y, beta=1)
        x, y = y, x
    for step in range(int((first + second).max())):
        multiply(x, x, y)
        with job.scope():
            chosen = job.upload(np.flatnonzero(first + second > step).astype(INT32))
            job.passes.select(job.taken(y, chosen), x, put=chosen)

    job.passes.fill(overflowed := job.scratch(INT32, count), 0)
    job.exponents(x, overflowed, by_column=False)
    job.passes.fill(info, OUTSIDE_DOMAIN, where=overflowed)
    job.passes.finish_info(info, job.error_flag)
    job.passes.copy(x, result)
    job.fill_nan(info, result)


@general(Expm)
def _plan(engine: Engine, problem: Expm) -> Plan:
    n, path = problem.a.rows, f"scaling and squaring by {engine.vendor.name}'s products"
    engine.vendor.check_size(n, n)
    return Steps(engine, problem, _expm, 7 * n * (n + 1), path=path, reads_back=True)
