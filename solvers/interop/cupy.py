"""CuPy arrays: results and scratch come from its pool, on its current stream."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import cupy

from solvers.array import Array, hand_over
from solvers.backends import engine_for
from solvers.interop.protocol import Form, Maker
from solvers.layout import DType, Shape, known_dtype
from solvers.runtime import DLPACK_CUDA, DLPACK_ROCM, Allocator, DeviceId, Queue

#: A build for ROCm calls its GPUs "cuda" too.
_GPU_TYPE = DLPACK_ROCM if cupy.cuda.runtime.is_hip else DLPACK_CUDA
HAS_CURRENT_STREAM = True


def describe(array: Any, in_place: bool) -> tuple[Any, int, Hashable]:
    memory = array.data
    return array, memory.ptr, (array.dtype, array.shape, array.strides, memory.device_id)


def form(signature: Any) -> Form:
    dtype, shape, strides, index = signature
    return Form(known_dtype(dtype), shape, strides, (_GPU_TYPE, index))


def stream(owner: Any) -> int:
    return int(cupy.cuda.get_current_stream(owner.data.device_id).ptr)


# CuPy allocates on the thread's current device, which is the array's for the length of a call.


def allocator(device: DeviceId) -> Allocator | None:
    runtime = engine_for(device).runtime

    def allocate(nbytes: int, stream: int) -> tuple[int, object]:
        # The pool would lend a graph's scratch out again, so a graph allocates its own.
        if stream and runtime.is_capturing(stream):
            return runtime.allocate(nbytes, stream)
        memory = cupy.cuda.alloc(nbytes)
        return memory.ptr, memory

    return allocate


def maker(shape: Shape, dtype: DType, device: DeviceId) -> Maker:
    def make(owners: Any, queue: Queue) -> tuple[Any, int]:
        array = cupy.ndarray(shape, dtype)
        return array, array.data.ptr

    return make


def adopt(array: Array) -> Any:
    current = cupy.cuda.get_current_stream(array.__dlpack_device__()[1])
    return cupy.from_dlpack(hand_over(array, int(current.ptr), current))
