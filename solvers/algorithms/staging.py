"""Operands in the memory order that the vendors need, through scratch where that takes a copy."""

from __future__ import annotations

from solvers.kernels.passes import ABOVE_DIAGONAL, LOWER
from solvers.layout import INT32, View
from solvers.planning.job import Job
from solvers.vendors.protocol import is_column_major


def writable(job: Job, target: View) -> View:
    """Where the vendor can work on a result: in place, or in scratch."""
    return target if is_column_major(target.layout) else job.scratch_like(target)


def apart_from(job: Job, source: View, target: View) -> View:
    """The same, but the source lasts, in case the work must be done again."""
    return job.scratch_like(target) if source.ptr == target.ptr else writable(job, target)


def packed(job: Job, vector: View) -> View:
    return vector if vector.layout.is_packed else job.scratch_like(vector)


def like(job: Job, a: View) -> View:
    """Packed scratch in the order of `a`, so that a copy between them runs along both."""
    _, down, across = a.strides
    return (
        job.scratch_like(a.transposed).transposed
        if abs(across) < abs(down)
        else job.scratch_like(a)
    )


def copy_of(job: Job, source: View) -> View:
    """A column-major copy, in which a shared matrix stays shared."""
    distinct = source[:1] if source.layout.is_shared else source
    copy = job.scratch_like(distinct)
    job.passes.copy(distinct, copy)
    return copy.spread(source.shape)


def copy_hermitian(job: Job, source: View, target: View) -> None:
    """The whole Hermitian matrix that the source's lower triangle stands for."""
    job.passes.copy(source, target, LOWER)
    job.passes.copy(source.transposed, target, ABOVE_DIAGONAL, conjugate=True)
    if source.dtype.kind == "c":
        job.passes.fill(target.diagonal.imag, 0)


def readable(job: Job, source: View) -> View:
    return source if is_column_major(source.layout) else copy_of(job, source)


def shifts_for(job: Job, a: View) -> View:
    """Where `Passes.scale_up` can say what it did to each column."""
    return job.scratch(INT32, a.shape[0], 1, a.shape[2])
