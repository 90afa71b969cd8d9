"""Any other producer of DLPack or of `__cuda_array_interface__`. It gets `solvers.Array` back."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np

from solvers import dlpack
from solvers.array import Array, Loan, new_result
from solvers.backends import cuda_device_of, engine_for
from solvers.interop.protocol import Form, Maker
from solvers.layout import DType, Shape, c_strides
from solvers.runtime import HOST, Allocator, DeviceId, Queue

HAS_CURRENT_STREAM = False


def describe(array: Any, in_place: bool) -> tuple[Any, int, Hashable]:
    if hasattr(array, "__dlpack__"):
        capsule, ptr, *fields = dlpack.borrow(array)
        found = Form(*fields)  # type: ignore[arg-type]
        loan = Loan(capsule, 0, found.device)
    else:
        loan, ptr, found = _from_cuda_interface(array)
    if min(found.shape, default=0) < 0 or len(found.strides) != len(found.shape):
        raise ValueError(f"an array cannot have shape {found.shape} and strides {found.strides}")
    if not ptr and 0 not in found.shape:
        raise ValueError(f"this {type(array).__name__} has elements but no memory")
    return loan, ptr, found


def _from_cuda_interface(array: Any) -> tuple[Loan, int, Form]:
    interface = array.__cuda_array_interface__
    if interface.get("mask") is not None:
        raise TypeError("masked arrays are not supported: fill in the masked values first")
    (ptr, read_only), shape = interface["data"], tuple(map(int, interface["shape"]))
    dtype = np.dtype(interface["typestr"])
    strides = tuple(map(int, interface.get("strides") or c_strides(shape, dtype.itemsize)))
    device = cuda_device_of(ptr)
    handle = interface.get("stream") or 0
    loan = Loan(array, 0 if handle == 1 else handle, device)
    return loan, ptr, Form(dtype, shape, strides, device, not read_only)


def form(signature: Form) -> Form:
    return signature


def stream(owner: Loan) -> int:
    return owner.stream


def allocator(device: DeviceId) -> Allocator | None:
    return None


def maker(shape: Shape, dtype: DType, device: DeviceId) -> Maker:
    def make(owners: Any, queue: Queue) -> tuple[Any, int]:
        if device == HOST:
            queue, owners = Queue(engine_for(HOST).runtime), ()
        array = new_result(queue, shape, dtype, owners)
        return array, array._ptr

    return make


def adopt(array: Array) -> Any:
    return array
