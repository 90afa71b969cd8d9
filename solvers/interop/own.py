"""`solvers.Array`."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from solvers.array import Array, new_result
from solvers.backends import engine_for
from solvers.interop.protocol import Form, Maker
from solvers.layout import DType, Shape, c_strides
from solvers.runtime import HOST, Allocator, DeviceId, Queue

HAS_CURRENT_STREAM = False


def describe(array: Array, in_place: bool) -> tuple[Any, int, Hashable]:
    return array, array._ptr, (array._dtype, array._shape, array._queue.runtime.device)


def form(signature: Any) -> Form:
    dtype, shape, device = signature
    return Form(dtype, shape, c_strides(shape, dtype.itemsize), device)


def stream(owner: Array) -> int:
    return owner._queue.stream


def allocator(device: DeviceId) -> Allocator | None:
    return None


def maker(shape: Shape, dtype: DType, device: DeviceId) -> Maker:
    def make(owners: Any, queue: Queue) -> tuple[Any, int]:
        if device == HOST:
            queue = Queue(engine_for(HOST).runtime)
        array = new_result(queue, shape, dtype, owners)
        return array, array._ptr

    return make


def adopt(array: Array) -> Any:
    return array
