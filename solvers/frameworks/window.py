"""Memory that something else owns, with strides, on a known stream. No caller ever sees one."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import Any

from solvers.array import Array, new_array
from solvers.frameworks import Form
from solvers.layout import DType, Shape, c_strides
from solvers.runtime import Allocator, DeviceId, Queue


class Window:
    """If the first input of a call has `outputs`, the results are written there, in order."""

    __slots__ = ("form", "outputs", "owner", "ptr", "stream")

    def __init__(self, ptr: int, form: Form, stream: int, owner: object = None) -> None:
        self.ptr, self.form, self.stream, self.owner = ptr, form, stream, owner
        self.outputs: Iterator[Window] | None = None


def packed(ptr: int, dtype: DType, shape: Shape, device: DeviceId, stream: int) -> Window:
    return Window(ptr, Form(dtype, shape, c_strides(shape, dtype.itemsize), device), stream)


def describe(array: Window, in_place: bool) -> tuple[Any, int, Hashable]:
    return array, array.ptr, array.form


def form(signature: Form) -> Form:
    return signature


def stream(owner: Window) -> int:
    return owner.stream


def allocator(device: DeviceId) -> Allocator | None:
    return None


def empty(shape: Shape, dtype: DType, owners: Any, queue: Queue) -> tuple[Any, int]:
    outputs = owners[0].outputs
    result = next(outputs) if outputs else adopt(new_array(queue, shape, dtype))
    if result.form[:2] != (dtype, shape):
        raise RuntimeError(f"a result of {dtype} {shape} does not fit {result.form}")
    return result, result.ptr


def adopt(array: Array) -> Any:
    queue = array._queue
    window = packed(array.ptr, array.dtype, array.shape, queue.runtime.device, queue.stream)
    window.owner = array
    return window
