"""Running an operation on tensors, into results that are laid out as PyTorch's are."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from solvers.acceleration.router import Declined
from solvers.acceleration.running import Prepared, opened, prepared
from solvers.dispatch.operation import Operation
from solvers.interop.torch import arrays
from solvers.interop.torch.arrays import contiguous_strides, numpy_view
from solvers.layout import Shape
from solvers.runtime import DLPACK_CUDA, HOST


@functools.lru_cache(maxsize=4096)
def _by_columns(batch: Shape, rows: int, cols: int, pitch: int) -> tuple[Shape, Shape]:
    *steps, across, down = contiguous_strides((*batch, cols, pitch or rows))
    return (*batch, rows, cols), (*steps, down, across)


class Device:
    """The index is PyTorch's, which is -1 for the CPU."""

    def __init__(self, index: int, may_compile: bool) -> None:
        self.is_gpu, self._index, self._may_compile = index >= 0, index, may_compile
        device = (DLPACK_CUDA, index) if self.is_gpu else HOST
        self._engine, self._allocator = opened(device), arrays.allocator(device)
        self._empty = arrays.empty_on(index)

    def by_rows(self, shape: Shape, dtype: torch.dtype) -> Any:
        return self._empty(tuple(shape), contiguous_strides(shape), dtype)

    def by_columns(
        self, batch: Shape, rows: int, cols: int, dtype: torch.dtype, pitch: int = 0
    ) -> Any:
        """The columns are `pitch` apart, if that is given."""
        return self._empty(*_by_columns(batch, rows, cols, pitch), dtype)

    def absent(self, dtype: torch.dtype) -> Any:
        return self._empty((0,), (1,), dtype)

    def codes(self, batch: Shape) -> Any:
        return self._empty(batch, contiguous_strides(batch), torch.int32)

    def run(self, operation: Operation, batch: Shape, *tensors: Any, waits: bool = False) -> None:
        """These are the problem's operands in its order. Inputs are broadcast to the batch.

        A GPU is waited for only where PyTorch `waits`. A matrix that fails then declines the call.
        """
        operands = list(tensors)
        for i in range(len(operation.problem.inputs)):
            x = operands[i]
            if x.get_device() != self._index:
                raise Declined("the tensors are on different devices")
            if x.is_conj() or x.is_neg():
                operands[i] = x.resolve_conj().resolve_neg()
        call = self._prepared(operation, batch, operands)
        if call.scattered:
            cores = operation.problem.cores([*operation.problem.operands])
            for i in call.scattered:
                x = operands[i]
                operands[i] = x.expand(*batch, *x.shape[x.ndim - cores[i] :]).contiguous()
            call = self._prepared(operation, batch, operands)
        call.run(
            [0 if x is None else x.data_ptr() for x in operands],
            arrays.stream(operands[0]),
            self._allocator,
            may_compile=self._may_compile,
            waits=waits and self.is_gpu,
        )

    def _prepared(self, operation: Operation, batch: Shape, tensors: Sequence[Any]) -> Prepared:
        try:
            forms = [
                None if x is None else (arrays.our_dtype(x.dtype), x.shape, x.stride())
                for x in tensors
            ]
        except TypeError:
            raise Declined("the dtype") from None
        return prepared(self._engine, operation, batch, *forms)


device_at = functools.cache(Device)


def failed(batch: Shape, values: Any, doubtful: Any = False) -> Any:
    """On the CPU, a mask of the doubtful matrices and those whose values are not all finite.

    It is None if there are none. The values may be None too.
    """
    if values is not None and not (is_finite := np.isfinite(numpy_view(values))).all():
        doubtful = ~is_finite.reshape(*batch, -1).all(-1) | doubtful
    if doubtful is False or not np.count_nonzero(doubtful):
        return None
    return torch.from_numpy(np.broadcast_to(doubtful, batch).copy())
