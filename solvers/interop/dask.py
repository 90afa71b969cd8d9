"""Dask: one lazy task for each chunk of the batch, which makes all of that chunk's results."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Sequence
from typing import Any

import dask.array as da
import numpy as np

from solvers.algebra.base import Algebra, batch_of
from solvers.dispatch.call import REPORT, explaining, run
from solvers.dispatch.operation import Operation, Value
from solvers.dispatch.signature import signature_of
from solvers.errors import LinAlgError, failure_at
from solvers.interop.numpy import as_numpy
from solvers.layout import Shape


def _labels(prefix: str, count: int) -> tuple[str, ...]:
    return tuple(f"{prefix}{i}" for i in range(count))


def claims(array: Any, is_first: bool) -> bool:
    return True


def call(operation: Operation, arrays: Sequence[Any], policy: int) -> list[Any]:
    meta = next(x._meta for x in arrays if isinstance(x, da.Array))
    arrays = [ALGEBRA.asarray(x) for x in arrays]
    if any(math.isnan(length) for x in arrays for length in x.shape):
        raise ValueError("the chunks' sizes must be known: call .compute_chunk_sizes() first")
    signature = signature_of(operation, [x.dtype for x in arrays], [x.shape for x in arrays])
    batch, results = signature.batch, signature.results(policy == REPORT)
    axes = _labels("batch", len(batch))
    operands: list[Any] = []
    for i, (x, each) in enumerate(zip(arrays, signature.inputs, strict=True)):
        depth = x.ndim - len(each.axes)
        if math.prod(x.numblocks[depth:]) > 1:
            whole = dict.fromkeys(range(-len(each.axes), 0), -1)
            raise ValueError(
                f"only the batch may be split into chunks, but an array of shape {x.shape} has "
                f"{x.numblocks} of them: call .rechunk({whole}) first"
            )
        operands += [x, (*axes[len(axes) - depth :], *(f"{letter}{i}" for letter in each.axes))]
    if explaining.get():
        chunks = [np.broadcast_to(np.ones((), x.dtype), x.chunksize) for x in arrays]
        return run(operation, chunks, policy)

    # Each task also gets its chunk's positions along each axis of the batch, to name a failure.
    for axis, length in zip(axes, batch, strict=True):
        operands += [da.arange(length, chunks=-1), (axis,)]
    task = functools.partial(_on_chunk, operation.concrete(), policy, batch)
    together = da.blockwise(
        task, axes, *operands, concatenate=True, meta=meta, token=operation.name
    )

    def result(position: int, shape: Shape, dtype: Any) -> Any:
        core = {f"core{i}": length for i, length in enumerate(shape[len(batch) :])}
        like = np.empty_like(meta, dtype, shape=(0,) * len(shape))
        picked = (operator.getitem, (*axes, *core), together, axes, position, None)
        return da.blockwise(*picked, new_axes=core, meta=like)

    return [each and result(i, *each) for i, each in enumerate(results)]


def _on_chunk(operation: Operation, policy: int, batch: Shape, *operands: Any) -> list[Any]:
    count = len(operation.problem.inputs)
    chunks, positions = operands[:count], operands[count:]
    try:
        return run(operation, chunks, policy)
    except LinAlgError as error:
        if not (batch and len(error.indices)):
            raise
        within = np.unravel_index(error.indices, [len(each) for each in positions])
        index = tuple(each[i] for each, i in zip(positions, within, strict=True))
        indices, size = np.ravel_multi_index(index, batch), math.prod(map(len, positions))
        among = f"the {size} in its chunk"
        raise failure_at(
            operation.function, operation.problem, batch, indices, error.info, among
        ) from None


def _contract_chunk(own: Shape, negative: bool, a: Any, b: Any) -> Any:
    batch = tuple(1 if one == 1 else length for one, length in zip(own, a.shape, strict=False))
    return Algebra().contract(a, b, (*batch, a.shape[-2], b.shape[-1]), negative)


class _DaskAlgebra(Algebra):
    def contract(self, a: Value, b: Value, shape: Shape, negative: bool = False) -> Value:
        """Each chunk sums its own terms. Joining the inner axis would join the chunks too."""
        batch = batch_of([a, b], [2, 2])
        if batch == shape[:-2]:
            return self.product(a, b, negative)
        own = (1,) * (len(batch) + 2 - len(shape)) + shape[:-2]
        a, b = (da.broadcast_to(x, batch + x.shape[-2:]) for x in (a, b))
        axes = _labels("batch", len(batch))
        summed = {axis: 1 for i, axis in enumerate(axes) if own[i] != batch[i]}
        partial_sums = da.blockwise(
            functools.partial(_contract_chunk, own, negative),
            (*axes, "i", "j"), a, (*axes, "i", "k"), b, (*axes, "k", "j"),
            concatenate=True, adjust_chunks=summed, meta=a._meta,
        )  # fmt: skip
        return self.reduce(partial_sums, shape)

    def adjoint(self, x: Value) -> Value:
        return self.conjugate(x).swapaxes(-1, -2)

    def asarray(self, array: object) -> Value:
        if isinstance(array, da.Array):
            return array
        is_chunk = hasattr(array, "ndim") and isinstance(getattr(array, "dtype", None), np.dtype)
        return da.from_array(array if is_chunk else as_numpy(array), chunks=-1)

    def join(self, left: Value, right: Value) -> Value:
        return da.concatenate([left, right], axis=-1).rechunk({-1: -1})

    def zeros(self, shape: Shape, like: Value) -> Value:
        return da.zeros_like(like, shape=shape, chunks=(*like.chunks[:-1], -1) if shape else ())

    def weights(self, n: int, below: float, on: float, above: float, like: Value) -> Value:
        return np.asarray(super().weights(n, below, on, above, like), like=like._meta)


ALGEBRA = _DaskAlgebra()
