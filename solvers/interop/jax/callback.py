"""Running an operation in Python on XLA's own buffers and stream, from a compiled program."""

from __future__ import annotations

import contextlib
import contextvars
import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from solvers import dlpack
from solvers.backends import name_of
from solvers.context import Context, variable
from solvers.dispatch.call import request_for
from solvers.dispatch.operation import Operation
from solvers.dispatch.signature import signature_of
from solvers.interop.protocol import Form
from solvers.layout import DType, Shape, c_strides
from solvers.runtime import DLPACK_CUDA, HOST, DeviceId
from solvers.runtime.host import address_of

try:
    from jax.experimental.buffer_callback import buffer_callback
except ImportError as error:
    raise ImportError(
        f"solvers needs JAX 0.6.1 or later, for buffer_callback, and this is {jax.__version__}"
    ) from error

#: The entered context's device and `kernels`. Its stream and allocator give way to XLA's.
Setting = tuple[str, bool] | None
#: A buffer's address and form.
Place = tuple[int, Form]

_VARIABLES = ("SOLVERS_DEVICE", "SOLVERS_NUM_THREADS")


class Call(NamedTuple):
    """Its operands are the inputs, and then the numbers if the operation has been split."""

    operation: Operation
    with_info: bool
    setting: Setting
    #: The values of `_VARIABLES`. The native handler keeps its plans, so these tell them apart.
    variables: tuple[str | None, ...]

    @classmethod
    def of(cls, operation: Operation, with_info: bool, setting: Setting) -> Call:
        return cls(operation, with_info, setting, tuple(map(variable, _VARIABLES)))

    @property
    def cores(self) -> list[int]:
        return self.operation.problem.cores()

    def results(self, operands: Sequence[Any]) -> list[tuple[Shape, DType] | None]:
        arrays = operands[: len(self.operation.problem.inputs)]
        dtypes, shapes = [np.dtype(x.dtype) for x in arrays], [x.shape for x in arrays]
        return signature_of(self.operation, dtypes, shapes).results(self.with_info)

    def context(self) -> contextlib.AbstractContextManager[object]:
        if self.setting is None:
            return contextlib.nullcontext()
        return Context(self.setting[0], kernels=self.setting[1])

    def run(self, stream: int, operands: Sequence[Place], results: list[int]) -> None:
        """XLA may call from any thread, so ignore any `Context` that the thread has entered."""
        contextvars.Context().run(self._run, stream, operands, results)

    def _run(self, stream: int, operands: Sequence[Place], results: list[int]) -> None:
        count = len(self.operation.problem.inputs)
        operation = self.operation.joined([_number(*x, stream) for x in operands[count:]])
        request = request_for(operation, operands[:count])
        with self.context():
            request.run_into(stream, [pointer for pointer, _ in operands[:count]], results)


def as_operand(number: Any) -> Any:
    """A float travels as its bits, since JAX would round it to float32."""
    return np.array([number]).view(np.uint32) if type(number) is float else number


def by_callback(call: Call, *operands: Any) -> list[Any]:
    outputs = [each and jax.ShapeDtypeStruct(*each) for each in call.results(operands)]
    return [x for x in buffer_callback(_callback(call), outputs)(*operands) if x is not None]


@functools.lru_cache(maxsize=1024)
def _callback(call: Call) -> Any:
    """One for each kind of call, since JAX compiles anew for a function it has not seen."""

    def run(execution: Any, outputs: Sequence[Any], *operands: Any) -> None:
        places = list(map(_place, operands))
        stream = 0 if places[0][1].device == HOST else execution.stream
        call.run(stream, places, [0 if each is None else _place(each)[0] for each in outputs])

    return run


def place_on(device: DeviceId, address: int, dtype: DType, shape: Shape) -> Place:
    return address, Form(dtype, shape, c_strides(shape, dtype.itemsize), device)


def _place(buffer: Any) -> Place:
    kind, index = map(int, buffer.__dlpack_device__())
    dtype, shape = np.dtype(buffer.dtype), tuple(buffer.shape)
    if kind == HOST[0]:
        return place_on(HOST, address_of(np.asarray(buffer)), dtype, shape)
    # On ROCm, jaxlib refuses this interface before 0.9.2.
    is_cuda = kind == DLPACK_CUDA
    pointer = buffer.__cuda_array_interface__["data"][0] if is_cuda else dlpack.address(buffer)
    return place_on((kind, index), pointer, dtype, shape)


def _number(pointer: int, form: Form, stream: int) -> float:
    """On a GPU this waits for the stream. A shard may hold the number many times."""
    value = np.empty(form.shape[-1:], form.dtype)
    with Context(name_of(form.device), stream=stream)._working(()) as queue:
        queue.runtime.download(address_of(value), pointer, value.nbytes, stream)
    return float((value.view(np.float64) if value.size == 2 else value).item())
