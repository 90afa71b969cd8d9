"""Every operation by name, and what it returns, for frameworks that ask before they run it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from solvers.layout import DType, Shape
from solvers.linalg import eigen, householder, least_squares, lu, products
from solvers.linalg.operation import INFO, Operation, Signature, broadcast, common_dtype, name_of


class Entry(NamedTuple):
    operation: Operation
    inputs: int
    results: int


CATALOGUE = {
    name_of(entry.operation): entry
    for entry in (
        Entry(householder._qr, 1, 2),
        Entry(householder._geqrf, 1, 2),
        Entry(householder._orgqr, 2, 1),
        Entry(householder._ormqr, 3, 1),
        Entry(eigen._eigh, 1, 3),
        Entry(eigen._eigvalsh, 1, 3),
        Entry(lu._solve, 2, 2),
        Entry(lu._lu_factor, 1, 3),
        Entry(lu._lu_solve, 3, 1),
        Entry(lu._solve_triangular, 2, 2),
        Entry(least_squares._lstsq, 2, 5),
        Entry(products._product, 2, 1),
        Entry(products._qr_sides, 4, 1),
        Entry(products._pinv, 1, 2),
    )
}


class Outline(NamedTuple):
    signature: Signature
    #: That the numbers are computed in.
    dtype: DType
    batch: Shape
    #: The shape and dtype of each result. None for one that is not wanted.
    results: Sequence[tuple[Shape, DType] | None]


def outline(
    name: str,
    options: Sequence[object],
    dtypes: Sequence[DType],
    shapes: Sequence[Shape],
    with_info: bool = False,
) -> Outline:
    """This raises what the call itself would, for its arrays' dtypes and shapes."""
    operation = CATALOGUE[name].operation
    inputs = operation(common_dtype(dtypes[:1]), *shapes, *options).inputs
    for dtype, axes in zip(dtypes, inputs, strict=True):
        if axes.pivots and dtype.kind not in "iu":
            raise TypeError(f"pivots must be integers, not {dtype}")
    dtype = common_dtype([d for d, axes in zip(dtypes, inputs, strict=True) if not axes.pivots])
    signature = operation(dtype, *shapes, *options)
    pairs = zip(shapes, inputs, strict=True)
    batch = broadcast(*(shape[: len(shape) - len(axes.core)] for shape, axes in pairs))
    results = [
        (batch + each.core_shape, each.dtype) if each and (with_info or each is not INFO) else None
        for each in signature.results
    ]
    return Outline(signature, dtype, batch, results)


def vector_axis(name: str, options: Sequence[object], dtype: DType, shapes: Sequence[Shape]) -> int:
    """Where a 1-D right-hand side, always the last input, needs an axis to become a matrix."""
    operation: Callable[..., Signature] = CATALOGUE[name].operation
    axes = operation(dtype, *shapes[:-1], shapes[-1] * 2, *options).inputs[-1]
    return axes.core.index("c") - 2
