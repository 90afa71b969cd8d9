"""Running an operation on a framework's own arrays, with results in the framework's own layout."""

from __future__ import annotations

import ctypes
import functools
import math
import operator

import numpy as np

from dynload import LoadError
from solvers.acceleration import compiling, unchecked
from solvers.acceleration.router import FAILED, Declined, Unavailable, first_line
from solvers.backends import engine_for
from solvers.batched.batch import Batch
from solvers.batched.operands import problem_of
from solvers.dispatch.operation import Operation
from solvers.layout import DType, Shape, merged
from solvers.planning.cpu import beside_a_pool
from solvers.planning.engine import Engine
from solvers.problems import Problem, can_fail, operands_of, with_count
from solvers.runtime import ALIGNMENT, HOST, Allocator, CompileError, DeviceId, Queue

#: An array's dtype, its shape, and its strides in elements.
Form = tuple[DType, Shape, Shape]

CAPTURING = "a graph is being captured"


def opened(device: DeviceId) -> Engine:
    try:
        return engine_for(device)
    except LoadError as error:
        raise Unavailable(first_line(error)) from None


class Prepared:
    """An operation on the problem's operands, at any addresses. Inputs are broadcast to the batch.

    It cannot run if some are `scattered`, which means that their batch axes need several strides.
    """

    def __init__(
        self, engine: Engine, operation: Operation, batch: Shape, *forms: Form | None
    ) -> None:
        self._engine, self._is_loaded = engine, engine.runtime.device == HOST
        operation = operation if self._is_loaded else unchecked.variant(operation)
        pairs = zip(forms, operation.problem.operands.values(), strict=True)
        try:
            cores = [form and _folded(batch, form, len(x.dims)) for form, x in pairs]
            self.scattered = [i for i, form in enumerate(forms) if form and not cores[i]]
            if self.scattered:
                return
            problem = with_count(_problem(operation, *cores), math.prod(batch))
            plan = engine.plan(problem)
        except (TypeError, ValueError):
            raise Declined("the dtypes or the shapes do not fit") from None
        self._plan = beside_a_pool(plan) if self._is_loaded else plan
        self._no_flag = [0] * can_fail(operation.problem)
        # A GPU moves a complex number in one access.
        alignment = "alignment" if self._is_loaded else "itemsize"
        self._alignments = [getattr(x.dtype, alignment) if x else 1 for x in operands_of(problem)]

    def run(
        self,
        pointers: list[int],
        stream: int = 0,
        allocator: Allocator | None = None,
        *,
        may_compile: bool = True,
        waits: bool = False,
    ) -> None:
        """If it `waits`, it does so for the device, and declines if a matrix has failed."""
        if any(map(operator.mod, pointers, self._alignments)):
            raise Declined("an array is not aligned")
        runtime = self._engine.runtime
        token = runtime.enter()
        try:
            if not self._is_loaded:
                self._require_kernels(pointers, stream, may_compile)
            queue = Queue(runtime, stream, allocator)
            if waits:
                self._run_and_wait(queue, pointers)
            else:
                self._plan(queue, pointers + self._no_flag)
            self._is_loaded = True
        except MemoryError:
            raise Declined("there is no memory for our scratch") from None
        except (LoadError, CompileError) as error:
            raise Unavailable(first_line(error)) from None
        finally:
            if token:
                runtime.leave(token)

    def _require_kernels(self, pointers: list[int], stream: int, may_compile: bool) -> None:
        runtime = self._engine.runtime
        launches = compiling.launches_of(self._plan, runtime, pointers + self._no_flag)
        if all(launch.is_loaded for launch in launches):
            return
        if stream and runtime.is_capturing(stream):  # Loading a kernel could spoil the capture.
            raise Declined(CAPTURING)
        if not may_compile:
            compiling.require(launches, runtime)

    def _run_and_wait(self, queue: Queue, pointers: list[int]) -> None:
        runtime = queue.runtime
        if queue.stream and runtime.is_capturing(queue.stream):
            raise Declined(CAPTURING)
        flag = self._engine.take_error_flag()
        self._plan(queue, [*pointers, ctypes.addressof(flag)])
        runtime.synchronize(queue.stream)
        has_failed, flag.value = flag.value, 0
        self._engine.error_flags.append(flag)
        if has_failed:
            raise Declined(FAILED)


prepared = functools.lru_cache(maxsize=4096)(Prepared)


def _folded(batch: Shape, form: Form, core: int) -> Form | None:
    """One matrix's shape, with the strides of the batch and of the matrix, if there are such."""
    dtype, shape, strides = form
    split = len(shape) - core
    if split < 0 or (shape[:split] != batch and np.broadcast_shapes(batch, shape[:split]) != batch):
        raise ValueError
    steps = [step if n > 1 else 0 for n, step in zip(shape[:split], strides, strict=False)]
    axes = merged(list(zip(batch, [0] * (len(batch) - split) + steps, strict=True))) or [(1, 0)]
    return None if len(axes) > 1 else (dtype, tuple(shape[split:]), (axes[0][1], *strides[split:]))


@functools.lru_cache(maxsize=4096)
def _problem(operation: Operation, *cores: Form | None) -> Problem:
    """For two matrices. Many programs never repeat a count, and the checks do not depend on it."""
    batches = [x and Batch(ALIGNMENT, x[0], (2, *x[1]), x[2]) for x in cores]
    return problem_of(operation, batches)
