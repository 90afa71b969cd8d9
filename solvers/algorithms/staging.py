"""Operands in the memory order that a vendor or a kernel needs, through scratch if need be."""

from __future__ import annotations

from solvers.kernels.passes import ABOVE_DIAGONAL, LOWER
from solvers.layout import INT32, View
from solvers.planning.job import Job
from solvers.planning.replay import VECTOR
from solvers.vendors.protocol import is_column_major

CACHE_LINE = 128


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


def in_rows(job: Job, a: View, cols: int, alignment: int = CACHE_LINE) -> View:
    """Row-major scratch with a's rows. Each is `cols` long, and is aligned to so many bytes."""
    line = alignment // a.dtype.itemsize
    padded = job.scratch(a.dtype, a.shape[0], -(-cols // line) * line, a.shape[1])
    return padded.transposed[:, :, :cols]


def has_aligned_rows(a: View) -> bool:
    """Whether our blocked kernels can move its rows in vectors, and count to them in 32 bits."""
    lengths = (each * a.dtype.itemsize for each in (*a.strides[:2], a.shape[2]))
    is_compact = a.strides[2] == 1 and 0 < a.strides[1] * a.shape[1] < 2**31
    return is_compact and all(each % VECTOR == 0 for each in (a.ptr, *lengths))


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
