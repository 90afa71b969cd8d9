"""An operation in a program that JAX is compiling for a GPU."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from dynload import LoadError
from solvers.acceleration import compiling, unchecked
from solvers.acceleration.router import Declined, first_line
from solvers.acceleration.running import opened
from solvers.dispatch.call import request_for
from solvers.dispatch.operation import Operation
from solvers.interop.jax import handler
from solvers.interop.jax.callback import Call, place_on
from solvers.interop.jax.lowering import compute
from solvers.linalg.cholesky import Cholesky
from solvers.linalg.lu import LuFactor
from solvers.runtime import ALIGNMENT, DLPACK_CUDA, CompileError, DeviceId, Queue


def run(context: Any, may_compile: bool, operation: Operation, *operands: Any) -> Sequence[Any]:
    """A program's kernels compile when it first runs, but a lone call must not wait for that."""
    variant = unchecked.variant(operation)
    call = Call.of(variant, isinstance(operation, Cholesky | LuFactor), None)
    try:
        _plan(call, operands, may_compile or not _is_lone_call(context))
    except (LoadError, CompileError) as error:
        raise Declined(first_line(error)) from None
    if not handler.is_available():
        raise Declined("our native handler could not be built")
    found: Sequence[Any] = compute(call, *operands)
    return found


def _is_lone_call(context: Any) -> bool:
    """Outside `jit`, each of JAX's functions is a program of its own, which has its name."""
    name = context.module_context.module.operation.attributes["sym_name"].value
    name = name.removeprefix("jit").strip("_")
    return any(hasattr(x, name) for x in (jax.numpy.linalg, jax.scipy.linalg, jax.lax.linalg))


def _device() -> DeviceId:
    try:
        return DLPACK_CUDA, jax.local_devices(backend="cuda")[0].local_hardware_id
    except RuntimeError:
        raise Declined("the program is for a GPU that this process does not have") from None


def _plan(call: Call, operands: Sequence[Any], may_compile: bool) -> None:
    engine = opened(device := _device())
    places = [place_on(device, ALIGNMENT, np.dtype(x.dtype), x.shape) for x in operands]
    request, results = request_for(call.operation, places), call.results(operands)

    def plan(queue: Queue, pointers: Sequence[int]) -> None:
        inputs, outputs = list(pointers[: len(places)]), pointers[len(places) :]
        pairs = zip(outputs, results, strict=True)
        request.enqueue(engine, queue, inputs, [x if wanted else 0 for x, wanted in pairs])

    addresses = [ALIGNMENT * (i + 1) for i in range(len(call.operation.problem.operands))]
    launches = compiling.launches_of(plan, engine.runtime, addresses)
    engine.gpu.compiler.identity  # noqa: B018 - it raises if there is no compiler
    if not may_compile:
        compiling.require(launches, engine.runtime, will_recur=True)
