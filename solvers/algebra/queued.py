"""An algebra that works on one engine's queue, outside any framework or entered context."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from solvers.algebra.base import Algebra
from solvers.dispatch.call import request_for
from solvers.dispatch.operation import Operation, Value
from solvers.interop.protocol import Form
from solvers.layout import INT32, DType, Layout, Shape, View
from solvers.planning.engine import Engine
from solvers.problems import can_fail
from solvers.runtime import HOST, Queue
from solvers.runtime.host import address_of, array_at


class QueuedAlgebra(Algebra):
    """Its values are NumPy arrays. `DeviceAlgebra` is the same for a GPU."""

    def __init__(self, engine: Engine, queue: Queue, keeps_codes: bool = False) -> None:
        self.engine, self.queue, self.passes = engine, queue, engine.passes(queue)
        self._keeps_codes = keeps_codes
        #: Each matrix's first failure code so far, or None while no step could fail.
        self.codes: Value = None

    def at(self, pointer: int, form: Form) -> Value:
        return array_at(pointer, *form[:3])

    def place(self, x: Value) -> tuple[int, Form]:
        return address_of(x), Form(x.dtype, x.shape, x.strides, HOST)

    def empty(self, shape: Shape, dtype: DType) -> Value:
        return np.empty(shape, dtype)

    def full(self, shape: Shape, value: float, dtype: DType) -> Value:
        result = self.empty(shape, dtype)
        self.passes.fill(
            View(self.place(result)[0], Layout.row_major(dtype, math.prod(shape))), value
        )
        return result

    def attempt(self, operation: Operation, *arrays: Value) -> Sequence[Value]:
        places = list(map(self.place, arrays))
        request = request_for(operation, places)
        results = [each and self.empty(*each) for each in request.results[self._keeps_codes]]
        outputs = [0 if x is None else self.place(x)[0] for x in results]
        request.enqueue(self.engine, self.queue, [pointer for pointer, _ in places], outputs)
        return results

    def run(self, operation: Operation, *arrays: Value) -> Sequence[Value]:
        results = self.attempt(operation, *arrays)
        if self._keeps_codes and can_fail(operation.problem):
            self._keep(results[-1])
        return results

    def fail(self, mask: Value, code: int) -> None:
        self._keep(self.cast(mask, INT32) * code)

    def _keep(self, codes: Value) -> None:
        self.codes = codes if self.codes is None else self.where(self.codes != 0, self.codes, codes)
