"""PyTorch tensors: results and scratch come from its allocator, on its current stream."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
import torch

from solvers.array import Array, hand_over
from solvers.interop.protocol import Form, Maker
from solvers.layout import BFLOAT16, DType, Shape, c_strides, unsupported
from solvers.runtime import DLPACK_CUDA, DLPACK_ROCM, HOST, Allocator, DeviceId, Queue
from solvers.runtime.host import array_at

if torch.__version__ < (2, 3):
    raise ImportError(f"solvers needs PyTorch 2.3 or later, and this is {torch.__version__}")

_NAMES = "bool uint8 uint16 uint32 uint64 int8 int16 int32 int64"
_NAMES += " float16 float32 float64 complex64 complex128"
TO_TORCH = {np.dtype(n): getattr(torch, n) for n in _NAMES.split() if hasattr(torch, n)}
TO_TORCH[BFLOAT16] = torch.bfloat16
_FROM_TORCH = {theirs: ours for ours, theirs in TO_TORCH.items()}
#: A build for ROCm calls its GPUs "cuda" too.
_GPU_TYPE = DLPACK_ROCM if torch.version.hip else DLPACK_CUDA
HAS_CURRENT_STREAM = True


def _public_stream(index: int) -> int:
    return int(torch.cuda.current_stream(index).cuda_stream)


#: The private form takes 0.2 us, and the public one several.
_current_stream = getattr(torch._C, "_cuda_getCurrentRawStream", _public_stream)


def refuse_nested(tensor: Any) -> None:
    if tensor.is_nested:
        raise TypeError(
            "the matrices of a batch must have one shape, so a nested tensor is not supported: "
            "pad it with .to_padded_tensor, or make a call for each part of .unbind()"
        )


def describe(array: Any, in_place: bool) -> tuple[Any, int, Hashable]:
    if array.requires_grad and torch.is_grad_enabled() and not in_place:
        raise TypeError("this call would lose the tensor's gradient: pass tensor.detach()")
    if array.is_conj() or array.is_neg():
        if in_place:
            raise ValueError("the tensor is a lazy view: call .resolve_conj().resolve_neg() first")
        array = array.resolve_conj().resolve_neg()
    try:
        pointer, shape = array.data_ptr(), array.shape
        strides = None if array.is_contiguous() else array.stride()
    except RuntimeError as error:
        refuse_nested(array)
        raise TypeError(f"the tensor must be dense: call .to_dense() first ({error})") from error
    if not pointer and array.numel():
        raise TypeError(f"this {type(array).__name__} on {array.device} has no memory")
    # An index is quicker to make, to hash and to compare.
    device = array.get_device() if array.is_cuda else array.device
    return array, pointer, (array.dtype, shape, strides, device)


def our_dtype(dtype: Any) -> DType:
    if dtype not in _FROM_TORCH:
        raise unsupported(dtype)
    return _FROM_TORCH[dtype]


def form(signature: Any) -> Form:
    dtype, shape, strides, device = signature
    ours = our_dtype(dtype)
    is_gpu = isinstance(device, int)
    if not is_gpu and device.type != "cpu":
        raise ValueError(f"tensors on {device} are not supported: move them with .cpu()")
    where = (_GPU_TYPE, device) if is_gpu else HOST
    strides = c_strides(shape) if strides is None else strides
    return Form(ours, tuple(shape), tuple(stride * ours.itemsize for stride in strides), where)


def numpy_view(x: Any) -> np.ndarray[Any, Any]:
    """`x.numpy()` would forbid resizing its storage for good, and sharded training does that."""
    dtype = _FROM_TORCH[x.dtype]
    strides = None if x.is_contiguous() else tuple([each * dtype.itemsize for each in x.stride()])
    return array_at(x.data_ptr(), dtype, x.shape, strides)


def stream(owner: Any) -> int:
    index = owner.get_device()
    return _current_stream(index) if index >= 0 else 0


def allocator(device: DeviceId) -> Allocator | None:
    if device == HOST:
        return None
    empty = empty_on(device[1])

    def allocate(nbytes: int, stream: int) -> tuple[int, object]:
        try:
            block = empty((int(nbytes),), (1,), torch.uint8)
        except torch.cuda.OutOfMemoryError as error:
            raise MemoryError(str(error)) from error
        return block.data_ptr(), block

    return allocate


def _public_empty(device: str, shape: Shape, strides: Shape, dtype: torch.dtype) -> torch.Tensor:
    return torch.empty_strided(shape, strides, dtype=dtype, device=device)


#: What compiled PyTorch code calls, at 2 us in place of 5. The second uses the current GPU.
_empty_on_host, _empty_on_gpu = (
    getattr(torch._C._dynamo.guards, f"_empty_strided_{x}", functools.partial(_public_empty, x))
    for x in ("cpu", "cuda")
)
contiguous_strides = functools.lru_cache(maxsize=4096)(c_strides)


def empty_on(index: int) -> Callable[[Shape, Shape, torch.dtype], torch.Tensor]:
    """What makes a tensor of a shape, strides and dtype on a GPU, or for -1 on the host."""
    if index < 0:
        return _empty_on_host
    if torch.cuda.device_count() == 1:
        return _empty_on_gpu

    def checked(shape: Shape, strides: Shape, dtype: torch.dtype) -> torch.Tensor:
        tensor = _empty_on_gpu(shape, strides, dtype)
        # PyTorch may have its own idea of the current GPU, if it has put off setting one.
        if tensor.get_device() == index:
            return tensor
        return _public_empty(f"cuda:{index}", shape, strides, dtype)

    return checked


def maker(shape: Shape, dtype: DType, device: DeviceId) -> Maker:
    strides, theirs = contiguous_strides(shape), TO_TORCH[dtype]
    empty = empty_on(-1 if device == HOST else device[1])

    def make(owners: Any, queue: Queue) -> tuple[Any, int]:
        try:
            tensor = empty(shape, strides, theirs)
        except torch.cuda.OutOfMemoryError as error:
            raise MemoryError(str(error)) from error
        return tensor, tensor.data_ptr()

    return make


def adopt(array: Array) -> Any:
    device = array.__dlpack_device__()
    return torch.from_dlpack(hand_over(array, 0 if device == HOST else _current_stream(device[1])))


def is_being_compiled(kind: type) -> bool:
    """Whether `kind` is a class of tensor, and torch.compile is tracing this call."""
    return bool(torch.compiler.is_dynamo_compiling()) and issubclass(kind, torch.Tensor)
