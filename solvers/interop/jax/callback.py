"""Running an operation on XLA's own buffers and stream, from a compiled program."""

from __future__ import annotations

import contextlib
import contextvars
import functools
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from solvers import dlpack
from solvers.backends import name_of
from solvers.context import Context
from solvers.dispatch.call import request_for
from solvers.dispatch.operation import Operation
from solvers.dispatch.signature import signature_of
from solvers.interop.protocol import Form
from solvers.layout import DType, Shape, c_strides
from solvers.runtime import DLPACK_CUDA, HOST
from solvers.runtime.host import address_of

try:
    from jax.experimental.buffer_callback import buffer_callback
except ImportError as error:
    raise ImportError(
        f"solvers needs JAX 0.6.1 or later, for buffer_callback, and this is {jax.__version__}"
    ) from error

#: The entered context's device and `kernels`. Its stream and allocator give way to XLA's.
Setting = tuple[str, bool] | None


def results_of(
    operation: Operation, with_info: bool, operands: Sequence[Any]
) -> list[tuple[Shape, DType] | None]:
    arrays = operands[: len(operation.problem.inputs)]
    dtypes, shapes = [np.dtype(x.dtype) for x in arrays], [x.shape for x in arrays]
    return signature_of(operation, dtypes, shapes).results(with_info)


def as_operand(number: Any) -> Any:
    """A float travels as its bits, since JAX would round it to float32."""
    return np.array([number]).view(np.uint32) if type(number) is float else number


@functools.partial(jax.jit, static_argnums=range(3))
def compute(operation: Operation, with_info: bool, setting: Setting, *operands: Any) -> list[Any]:
    """The operands are the inputs, and then the numbers if the operation has been split."""
    results = results_of(operation, with_info, operands)
    outputs = [each and jax.ShapeDtypeStruct(*each) for each in results]
    found = buffer_callback(_callback(operation, setting), outputs)(*operands)
    return [None if each is None else varying_with(each, operands) for each in found]


@functools.lru_cache(maxsize=1024)
def _callback(operation: Operation, setting: Setting) -> Any:
    """One for each kind of call, since JAX compiles anew for a function it has not seen."""
    count = len(operation.problem.inputs)

    def run(execution: Any, outputs: Sequence[Any], *operands: Any) -> None:
        places = list(map(_place, operands[:count]))
        stream = 0 if places[0][1].device == HOST else execution.stream
        request = request_for(
            operation.joined([_number(x, stream) for x in operands[count:]]), places
        )
        results = [0 if each is None else _place(each)[0] for each in outputs]
        with Context(setting[0], kernels=setting[1]) if setting else contextlib.nullcontext():
            request.run_into(stream, [pointer for pointer, _ in places], results)

    # XLA may call from any thread, so whatever that thread has entered must not count.
    return lambda *arguments: contextvars.Context().run(run, *arguments)


def _place(buffer: Any) -> tuple[int, Form]:
    kind, index = map(int, buffer.__dlpack_device__())
    dtype, shape = np.dtype(buffer.dtype), tuple(buffer.shape)
    strides = c_strides(shape, dtype.itemsize)
    if kind == HOST[0]:
        return address_of(np.asarray(buffer)), Form(dtype, shape, strides, HOST)
    # On ROCm, jaxlib refuses this interface before 0.9.2.
    is_cuda = kind == DLPACK_CUDA
    pointer = buffer.__cuda_array_interface__["data"][0] if is_cuda else dlpack.address(buffer)
    return pointer, Form(dtype, shape, strides, (kind, index))


def _number(buffer: Any, stream: int) -> float:
    """On a GPU this waits for the stream."""
    pointer, form = _place(buffer)
    value = np.empty(form.shape, form.dtype)
    with Context(name_of(form.device), stream=stream)._working(()) as queue:
        queue.runtime.download(address_of(value), pointer, value.nbytes, stream)
    return float(value.view(np.float64)[0] if value.ndim else value)


def _varying_axes(x: Any) -> frozenset[Any]:
    kind = jax.typeof(x)
    return frozenset(kind.mat.varying if hasattr(kind, "mat") else getattr(kind, "vma", ()))


def varying_with(x: Any, others: Sequence[Any]) -> Any:
    """shard_map tracks which values differ between devices, but not through our calls."""
    axes = frozenset().union(*map(_varying_axes, others)) - _varying_axes(x)
    if not axes:
        return x
    if hasattr(jax.lax, "pcast"):  # From JAX 0.8.2.
        return jax.lax.pcast(x, tuple(axes), to="varying")
    return jax.lax.pvary(x, tuple(axes))
