"""Every operation by name, and what it returns, for frameworks that ask before they run it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from solvers.layout import DType, Shape
from solvers.linalg import eigen, householder, least_squares, lu, products
from solvers.linalg.operation import INFO, Operation, Signature, broadcast, name_of, resolve


class Entry(NamedTuple):
    operation: Operation
    inputs: int
    results: int


CATALOGUE = {
    name_of(entry.operation): entry
    for entry in (
        Entry(householder.qr_signature, 1, 2),
        Entry(householder.geqrf_signature, 1, 2),
        Entry(householder.orgqr_signature, 2, 1),
        Entry(householder.ormqr_signature, 3, 1),
        Entry(eigen.eigh_signature, 1, 3),
        Entry(eigen.eigvalsh_signature, 1, 3),
        Entry(lu.solve_signature, 2, 2),
        Entry(lu.lu_factor_signature, 1, 3),
        Entry(lu.lu_solve_signature, 3, 1),
        Entry(lu.solve_triangular_signature, 2, 2),
        Entry(least_squares.lstsq_signature, 2, 5),
        Entry(products.product_signature, 2, 1),
        Entry(products.qr_sides_signature, 4, 1),
        Entry(products.pinv_signature, 1, 2),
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
    signature, dtype = resolve(CATALOGUE[name].operation, dtypes, shapes, options)
    pairs = zip(shapes, signature.inputs, strict=True)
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
