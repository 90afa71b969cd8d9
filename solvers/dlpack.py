"""Reading and making DLPack capsules."""

from __future__ import annotations

import ctypes
from typing import Any

import numpy as np

from solvers.layout import BFLOAT16, DType, Shape, c_strides
from solvers.runtime import DLPACK_CUDA, HOST, DeviceId
from solvers.runtime.host import array_at

_VERSION = (1, 0)
_KINDS = {0: "i", 1: "u", 2: "f", 5: "c", 6: "b"}
#: Pinned memory is the host's, and CUDA's managed memory is its GPU's.
_PINNED, _MANAGED = (3, 11), 13
#: Flags. What is written to a copy never reaches its original.
_READ_ONLY, _IS_COPIED = 1, 2
_BFLOAT = 4


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_size_t),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


class _Versioned(ctypes.Structure):
    _fields_ = (
        ("version", ctypes.c_uint32 * 2),
        ("manager", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("tensor", _Tensor),
    )


def _capsule_function(name: str, result: Any) -> Any:
    """A prototype of our own: those on ctypes.pythonapi are shared with everyone."""
    return ctypes.PYFUNCTYPE(result, ctypes.py_object, ctypes.c_char_p)((name, ctypes.pythonapi))


_is_named = _capsule_function("PyCapsule_IsValid", ctypes.c_int)
_pointer = _capsule_function("PyCapsule_GetPointer", ctypes.c_void_p)


def _open(capsule: object) -> tuple[_Tensor, bool]:
    """The tensor in either layout of capsule, and whether it may be written."""
    if _is_named(capsule, b"dltensor"):
        return _Tensor.from_address(_pointer(capsule, b"dltensor")), True
    if not _is_named(capsule, b"dltensor_versioned"):
        raise TypeError(f"__dlpack__ returned {capsule!r}, which is not an unused DLPack capsule")
    managed = _Versioned.from_address(_pointer(capsule, b"dltensor_versioned"))
    if managed.version[0] != _VERSION[0]:
        raise TypeError(f"DLPack version {managed.version[0]} is not supported")
    return managed.tensor, not managed.flags & (_READ_ONLY | _IS_COPIED)


def _device(kind: int, index: int) -> DeviceId:
    if kind == HOST[0] or kind in _PINNED:
        return HOST
    return DLPACK_CUDA if kind == _MANAGED else int(kind), int(index)


def address(producer: Any) -> int:
    """Of the first element, for a caller that keeps the memory alive and in order itself."""
    capsule = producer.__dlpack__()
    tensor, _ = _open(capsule)
    return int(tensor.data + tensor.byte_offset)


def borrow(producer: Any) -> tuple[object, int, DType, Shape, Shape, DeviceId, bool]:
    """(owner, address, dtype, shape, byte strides, device, writable), ready on the default stream.

    The owner is the capsule, left unconsumed, so that its own destructor releases the memory.
    """
    device = _device(*producer.__dlpack_device__())
    # The default stream is 1 for CUDA, where 0 is forbidden, and 0 for ROCm.
    request = {} if device == HOST else {"stream": int(device[0] == DLPACK_CUDA)}
    try:
        capsule = producer.__dlpack__(max_version=_VERSION, **request)
    except TypeError:
        capsule = producer.__dlpack__(**request)
    tensor, writable = _open(capsule)
    is_bfloat16 = (tensor.code, tensor.bits) == (_BFLOAT, 16)
    if not (tensor.code in _KINDS or is_bfloat16) or tensor.lanes != 1 or tensor.bits % 8:
        raise TypeError(f"DLPack type {tensor.code} of {tensor.bits} bits is not supported")
    size = tensor.bits // 8
    shape = tuple(tensor.shape[: tensor.ndim]) if tensor.ndim else ()
    strides = c_strides(shape, size)
    if tensor.strides and tensor.ndim:
        # CuPy has divided negative byte strides as unsigned numbers; wrapping undoes that.
        strides = tuple(ctypes.c_int64(s * size).value for s in tensor.strides[: tensor.ndim])
    dtype = BFLOAT16 if is_bfloat16 else np.dtype(f"{_KINDS[tensor.code]}{size}")
    device = _device(tensor.device_type, tensor.device_id)
    return capsule, tensor.data + tensor.byte_offset, dtype, shape, strides, device, writable


def lend(
    owner: object, ptr: int, dtype: DType, shape: Shape, device: DeviceId, max_version: object
) -> object:
    """A capsule for C-contiguous memory on any device.

    A deleter written in Python crashes when it runs with an exception in flight, or at exit. So
    NumPy makes the capsule, for an array that it never reads, and only the device is corrected.
    """
    disguised: Any = array_at(ptr, dtype, shape, owner=owner)
    try:
        capsule = disguised.__dlpack__(max_version=max_version)
    except TypeError:  # NumPy 2.0 has only the unversioned layout, which every consumer takes.
        capsule = disguised.__dlpack__()
    if device != HOST:
        tensor, _ = _open(capsule)
        tensor.data = ptr
        tensor.device_type, tensor.device_id = device
    return capsule
