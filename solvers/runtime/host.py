"""The CPU as a device. Work is done when its call returns, so streams mean nothing here."""

from __future__ import annotations

import ctypes
import os
import platform
import sys
from typing import Any

import numpy as np

from solvers.layout import DType, Shape
from solvers.runtime import ALIGNMENT, HOST

NDArray = np.ndarray[Any, Any]


class HostRuntime:
    name = "cpu"
    device = HOST

    def describe(self) -> str:
        return f"{platform.machine()}, {os.cpu_count()} cores"

    def enter(self) -> object:
        return None

    def leave(self, token: object) -> None:
        pass

    def allocate(self, nbytes: int, stream: int) -> tuple[int, object]:
        block = np.empty(nbytes + ALIGNMENT, np.uint8)
        start = address_of(block)
        return start + -start % ALIGNMENT, block

    def upload(self, target: int, source: int, nbytes: int, stream: int) -> None:
        ctypes.memmove(target, source, nbytes)

    download = upload

    def order(self, first: int, then: int) -> None:
        pass

    def synchronize(self, stream: int) -> None:
        pass

    def is_capturing(self, stream: int) -> bool:
        return False

    def new_error_flag(self) -> ctypes.c_int32:
        return ctypes.c_int32()

    def trim(self) -> None:
        pass


_word_at = ctypes.c_size_t.from_address
#: In CPython an object's id is its address, and NumPy's ABI puts the data pointer after the header.
_HEADER_BYTES = object.__basicsize__ if sys.implementation.name == "cpython" else 0


def address_of(array: NDArray) -> int:
    """The address of an array's first element. `array.ctypes` takes as long as a small solve."""
    if _HEADER_BYTES and type(array) is np.ndarray:
        return _word_at(id(array) + _HEADER_BYTES).value
    return array.ctypes.data


class _Described:
    def __init__(self, interface: dict[str, object], owner: object) -> None:
        self.__array_interface__ = interface
        self.owner = owner


def array_at(
    ptr: int, dtype: DType, shape: Shape, byte_strides: Shape | None = None, owner: object = None
) -> NDArray:
    """A NumPy array over memory that `owner` keeps alive. Making it reads none of that memory."""
    if 0 in shape:
        return np.empty(shape, dtype)
    interface = {
        "version": 3,
        "data": (ptr, False),
        "typestr": dtype.str,
        "shape": shape,
        "strides": byte_strides,
    }
    return np.asarray(_Described(interface, owner))


def widened(bfloat16: NDArray) -> NDArray:
    """As float32, of which each element is the upper half."""
    return np.asarray(np.left_shift(bfloat16.view(np.uint16), 16, dtype=np.uint32)).view(np.float32)
