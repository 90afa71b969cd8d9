"""Running an operation on CPU tensors, into results that are laid out as PyTorch's are."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np
import torch

from solvers.acceleration.router import Declined
from solvers.batched.batch import Batch
from solvers.batched.operands import drive
from solvers.context import Context
from solvers.dispatch.operation import Operation
from solvers.interop.torch.arrays import contiguous_strides, empty_on_host, numpy_view, our_dtype
from solvers.layout import Shape, merged

_CPU = Context("cpu")


def by_rows(shape: Shape, dtype: torch.dtype) -> Any:
    return empty_on_host(tuple(shape), contiguous_strides(shape), dtype)


def by_columns(batch: Shape, rows: int, cols: int, dtype: torch.dtype, pitch: int = 0) -> Any:
    """The columns are `pitch` apart, if that is given."""
    *steps, across, down = contiguous_strides((*batch, cols, pitch or rows))
    return empty_on_host((*batch, rows, cols), (*steps, down, across), dtype)


def absent(dtype: torch.dtype) -> Any:
    return by_rows((0,), dtype)


def run(operation: Operation, batch: Shape, *tensors: Any) -> None:
    """These are the problem's operands in its order. Inputs are broadcast to the batch."""
    batches: dict[str, Batch | None] = {}
    copies = []
    try:
        for (name, operand), x in zip(operation.problem.operands.items(), tensors, strict=True):
            if x is None:
                batches[name] = None
                continue
            core = len(operand.dims)
            form = _folded(batch, x.shape, x.stride(), core)
            if form is None or x.is_conj() or x.is_neg():
                x = x.expand(*batch, *x.shape[x.ndim - core :]).resolve_conj().resolve_neg()
                copies.append(x := x.contiguous())
                form = _folded(batch, x.shape, x.stride(), core)
            assert form
            batches[name] = Batch(x.data_ptr(), our_dtype(x.dtype), *form)
        drive(_CPU, operation, **batches)
    except (TypeError, ValueError):
        raise Declined("the dtypes or the shapes do not fit") from None


@functools.lru_cache(maxsize=4096)
def _folded(batch: Shape, shape: Shape, strides: Shape, core: int) -> tuple[Shape, Shape] | None:
    """The shape and the strides with one batch axis, if there are such."""
    split = len(shape) - core
    if split < 0 or np.broadcast_shapes(batch, shape[:split]) != batch:
        raise ValueError
    steps = [step if n > 1 else 0 for n, step in zip(shape[:split], strides, strict=False)]
    axes = merged(list(zip(batch, [0] * (len(batch) - split) + steps, strict=True))) or [(1, 0)]
    if len(axes) > 1:
        return None
    return (math.prod(batch), *shape[split:]), (axes[0][1], *strides[split:])


def failed(batch: Shape, values: Any, doubtful: Any = False) -> Any:
    """A mask of the doubtful matrices and those whose values are not finite, or None for none."""
    is_finite = np.isfinite(numpy_view(values))
    if is_finite.all() and not np.count_nonzero(doubtful):
        return None
    return torch.from_numpy(np.asarray(~is_finite.reshape(*batch, -1).all(-1) | doubtful))
