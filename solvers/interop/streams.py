"""The raw handle inside each framework's stream object."""

from __future__ import annotations

import operator
from typing import Any


def handle_of(stream: Any) -> int:
    handle = stream
    if not isinstance(stream, int):
        if protocol := getattr(stream, "__cuda_stream__", None):
            handle = (protocol() if callable(protocol) else protocol)[1]
        elif hasattr(stream, "getPtr"):  # cuda-python's CUstream and cudaStream_t
            handle = int(stream)
        else:  # PyTorch's name for it, then CuPy's
            handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if isinstance(handle, bool) or not hasattr(handle, "__index__"):
        raise TypeError(f"stream must be a raw handle or a framework's stream, not {stream!r}")
    if not 0 <= handle < 2**64:
        raise ValueError(f"{handle} is not a stream's handle")
    return operator.index(handle)
