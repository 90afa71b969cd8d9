"""Products of matrices, by the vendor or by NumPy."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np

from solvers.algorithms import staging
from solvers.layout import Layout, View
from solvers.planning.engine import Engine, general
from solvers.planning.job import Job
from solvers.planning.steps import Steps
from solvers.problems import Plan, Product
from solvers.runtime import HOST, Queue
from solvers.runtime.host import array_at
from solvers.vendors.protocol import is_column_major

#: The most bands, and a multiple of rows on which the vendors' products are at their fastest.
_BANDS, _BAND = 4, 128


class _ProductByNumPy:
    """Its loop over the batch is in C, where one over LAPACK's gemm would be in Python."""

    path = "NumPy matmul"

    def __init__(self, problem: Product) -> None:
        self._forms = [
            (dtype, shape, tuple(stride * dtype.itemsize for stride in strides))
            for dtype, shape, strides in problem[:3]
        ]
        self._negative = problem.negative

    @np.errstate(all="ignore")
    def __call__(self, queue: Queue, pointers: Sequence[int]) -> None:
        a, b, c = (array_at(ptr, *form) for ptr, form in zip(pointers, self._forms, strict=True))
        np.matmul(-a if self._negative else a, b, out=c)


def _factor(job: Job, view: View) -> tuple[View, str]:
    """A column-major matrix, and the operation that makes `view` of it."""
    if is_column_major(view.layout):
        return view, "N"
    if is_column_major(view.layout.transposed):
        return view.transposed, "T"
    return staging.copy_of(job, view), "N"


def suits(layout: Layout) -> bool:
    """Whether the vendor's products can use it where it lies."""
    return is_column_major(layout) or is_column_major(layout.transposed)


def workplace(job: Job, result: View) -> View:
    return result if suits(result.layout) else job.scratch_like(result)


def bands(n: int) -> list[tuple[int, int]]:
    """The first and the end of a few bands of rows, by which products skip most of a triangle."""
    return list(itertools.pairwise([*range(0, n, -(-n // (_BANDS * _BAND)) * _BAND), n]))


def scratch_for(*operands: Layout) -> int:
    """The elements of scratch that `multiply` needs for each matrix."""
    return sum(each.rows * each.cols for each in operands if not suits(each))


def gemm(
    job: Job, a: View, b: View, c: View, trans: str, alpha: int, beta: int, *, by_rows: bool
) -> None:
    """The vendor's, for three matrices that all lie by columns, or all `by_rows`."""
    if by_rows:
        a, b, c, trans = b.transposed, a.transposed, c.transposed, trans[::-1]
    job.vendor.gemm(job.queue, a, b, c, trans=trans, alpha=alpha, beta=beta)


def multiply(job: Job, a: View, b: View, c: View, *, negative: bool = False) -> None:
    """c = a b by the vendor, for any strides."""
    if a.layout.size * b.layout.size == 0:
        job.passes.fill(c, 0)
        return
    if is_column_major(c.layout.transposed) and not is_column_major(c.layout):
        a, b, c = b.transposed, a.transposed, c.transposed
    (left, first), (right, second) = _factor(job, a), _factor(job, b)
    work, sign = workplace(job, c), -1 if negative else 1
    job.vendor.gemm(job.queue, left, right, work, trans=first + second, alpha=sign, beta=0)
    job.passes.copy(work, c)


@general(Product)
def product(engine: Engine, problem: Product) -> Plan:
    if engine.runtime.device == HOST:
        return _ProductByNumPy(problem)
    for layout in problem[:3]:
        engine.vendor.check_size(layout.rows, layout.cols)
    path = f"{engine.vendor.name} gemm"
    return Steps(engine, problem, multiply, scratch_for(*problem[:3]), path=path)
