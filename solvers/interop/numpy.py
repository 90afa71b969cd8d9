"""NumPy arrays, and whatever NumPy makes one of."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np

from solvers.array import Array
from solvers.interop.protocol import Form, Maker
from solvers.layout import DType, Shape, common_dtype, known_dtype
from solvers.runtime import HOST, Allocator, DeviceId, Queue
from solvers.runtime.host import address_of

HAS_CURRENT_STREAM = False


def unmasked(array: Any) -> np.ndarray[Any, Any]:
    if hasattr(array, "mask") and np.ma.is_masked(array):
        raise TypeError("masked values would be used as they are: call .filled() first")
    return np.asarray(array)


def _converted(given: Any) -> np.ndarray[Any, Any]:
    try:
        array = unmasked(given)
    except (ValueError, TypeError, RuntimeError) as error:
        if not isinstance(given, list | tuple):
            raise
        if isinstance(error, ValueError):
            advice = "the matrices of a batch must have one shape, so make a call for each shape"
            raise ValueError(f"{advice} ({error})") from error
        raise TypeError(f"stack a list of arrays into one array first ({error})") from error
    if array.dtype.kind in "OSU":
        raise TypeError(
            f"expected a dense array or nested lists of numbers, not this {type(given).__name__}, "
            f"whose dtype would be {array.dtype}"
            + (": call .toarray() first" if hasattr(given, "toarray") else "")
        )
    return array


def as_numpy(given: Any) -> np.ndarray[Any, Any]:
    """With a dtype and byte order that any framework takes, or the error of a call on NumPy."""
    try:
        array = _converted(given)
    except (TypeError, RuntimeError) as error:
        if hasattr(type(given), "__dlpack__"):
            error.add_note(
                "One call follows the gradients and tracing of only one framework: convert its "
                "arrays to one kind first."
            )
        raise
    dtype = array.dtype if array.dtype.kind in "biu" else common_dtype([array.dtype])
    return array.astype(dtype.newbyteorder("="), copy=False)


def describe(array: Any, in_place: bool) -> tuple[Any, int, Hashable]:
    if type(array) is not np.ndarray:
        if in_place and not isinstance(array, np.ndarray):
            raise TypeError(f"a {type(array).__name__} would be copied: use numpy.asarray first")
        array = _converted(array)
    signature = (array.dtype, array.shape, array.strides, not in_place or array.flags.writeable)
    return array, address_of(array), signature


def form(signature: Any) -> Form:
    dtype, shape, strides, writable = signature
    return Form(known_dtype(dtype), shape, strides, HOST, writable)


def stream(owner: Any) -> int:
    return 0


def allocator(device: DeviceId) -> Allocator | None:
    return None


def maker(shape: Shape, dtype: DType, device: DeviceId) -> Maker:
    def make(owners: Any, queue: Queue) -> tuple[Any, int]:
        array = np.empty(shape, dtype)
        return array, address_of(array)

    return make


def adopt(array: Array) -> Any:
    return np.asarray(array)
