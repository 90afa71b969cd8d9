"""Running an array function.

A call on a million small matrices takes the GPU some 50 us, so all that follows from the arrays'
shapes, strides and dtypes is worked out once, and kept.
"""

from __future__ import annotations

import contextvars
import ctypes
import functools
from collections.abc import Callable, Sequence
from typing import Any

from numpy import ndarray

from solvers.backends import common_device
from solvers.context import Context, between, context_for
from solvers.dispatch.operation import Operation
from solvers.dispatch.recipe import make_recipe
from solvers.dispatch.transfers import distinct, from_host, on_device
from solvers.errors import failure
from solvers.interop import foreign
from solvers.interop.protocol import Form, Framework, Maker
from solvers.interop.registry import ADAPTERS, adopting, framework_of, leader, transform_of
from solvers.kinds import A, Input
from solvers.options import flag
from solvers.planning.engine import Engine
from solvers.problems import Plan, can_fail
from solvers.runtime import HOST, Queue, refuse_capture

#: What to do about failed matrices: `check=False`, `check=True` and `return_info=True`.
IGNORE, RAISE, REPORT = range(3)

#: A result's index, its maker, and the index of its operand in the plan. The last is 0 for an empty
#: result, which has no operand though it may have an address.
_Output = tuple[int, Maker, int]

#: While this is set, a call raises `Planned` in place of running.
explaining = contextvars.ContextVar("solvers.explaining", default=False)


class Planned(BaseException):
    def __init__(self, device: str, plan: Plan) -> None:
        self.device, self.plan = device, plan


def on_failure(check: object, return_info: object) -> int:
    if check is True and return_info is False:
        return RAISE
    if flag("return_info", return_info):
        return REPORT
    return RAISE if flag("check", check) else IGNORE


def call(operation: Operation, arrays: Sequence[Input[A]], policy: int = IGNORE) -> list[A]:
    """The operation's results. `info` is among them, and None unless the policy is REPORT."""
    kind: type = ndarray
    transform = None
    for array in arrays:
        if is_first := type(array) is not kind:
            transform = transform_of(kind := type(array))
        if transform is not None and transform.claims(array, is_first):
            return transform.call(operation, arrays, policy)
    return run(operation, arrays, policy)


def run(operation: Operation, arrays: Sequence[object], policy: int) -> list[Any]:
    """`call`, on the arrays' memory here and now."""
    request, owners, pointers = _described(operation, arrays)
    context = context_for(request.device)
    results = request.run(context, owners, pointers, policy)
    if results is None:
        # Success costs one flag. Only a failure pays for finding out where it was.
        info = (request.run(context, owners, pointers, REPORT) or [])[-1]
        raise failure(operation.function, operation.problem, context.asarray(info).numpy())
    return results


def run_in_place(operation: Operation, arrays: Sequence[object]) -> None:
    """The results overwrite the last inputs, which must be C-contiguous."""
    request, owners, pointers = _described(operation, arrays)
    stream = framework_of(arrays[0]).stream(owners[0])
    request.run_into(stream, pointers, pointers[-len(operation.problem.outputs) :])


def _described(
    operation: Operation, arrays: Sequence[object]
) -> tuple[Request, list[Any], list[int]]:
    owners, pointers = [], []
    key: list[Any] = []
    for array in arrays:
        framework = ADAPTERS.get(type(array)) or framework_of(array)
        owner, pointer, signature = framework.describe(array, False)
        owners.append(owner)
        pointers.append(pointer)
        key.append((framework, signature, pointer & 15))
    request = _request(operation.concrete() if operation.numbers else operation, *key)
    return request, owners, pointers


def request_for(operation: Operation, inputs: Sequence[tuple[int, Form]]) -> Request:
    """For raw memory in place of arrays. Each input is an address and a form."""
    return _request(
        operation.concrete(), *[(foreign, form, pointer & 15) for pointer, form in inputs]
    )


class Request:
    """An operation on arrays of given kinds and forms, at any addresses and in any context."""

    def __init__(self, operation: Operation, *inputs: tuple[Framework, Any, int]) -> None:
        frameworks = [framework for framework, _, _ in inputs]
        self._forms = [framework.form(signature) for framework, signature, _ in inputs]
        self.device = common_device(form.device for form in self._forms)
        self._lead = leader(frameworks)
        self._framework = frameworks[self._lead]
        self._allocator = self._framework.allocator(self.device)
        #: The inputs to ask for their stream. One speaks for a framework that has a current stream.
        self._streams = [
            (i, framework.stream)
            for i, framework in enumerate(frameworks if self.device != HOST else ())
            if not (framework.HAS_CURRENT_STREAM and framework in frameworks[:i])
        ]
        self._recipe_for = functools.partial(make_recipe, operation)
        self._recipe = self._recipe_for(self._forms, [offset for *_, offset in inputs])
        self._can_fail, results = can_fail(operation.problem), self._recipe.signature.results(True)
        #: The shape and dtype of each result, without `info` and with it.
        self.results = [*results[:-1], None] if self._can_fail else results, results
        self._makers = self._makers_by(self._framework.maker)
        self._no_results: list[Any] = [None] * len(results)
        self._no_pointers = [0] * (len(results) + self._can_fail)
        self._pivots = operation.problem.pivots_at if self.device == HOST else None
        self._plans: dict[Engine, Plan] = {}

    def _makers_by(self, maker: Callable[..., Maker]) -> list[list[_Output]]:
        """For `results`, without `info` and with it."""
        made = [
            (i, maker(*x, self.device), 0 if 0 in x[0] else len(self._forms) + i)
            for i, x in enumerate(self.results[True])
            if x
        ]
        return [[each for each in made if wanted[each[0]]] for wanted in self.results]

    @functools.cached_property
    def _adopting_makers(self) -> list[list[_Output]]:
        """For a context that has an allocator."""
        return self._makers_by(functools.partial(adopting, self._framework))

    def _plan(self, engine: Engine) -> Plan:
        """A plan that takes the addresses of the caller's own inputs and results."""
        if engine.runtime.device == self.device:
            plan = on_device(engine, self._recipe)
        else:
            plan = from_host(engine, self._forms, self._recipe_for)
        self._plans[engine] = plan
        return plan

    def plan(self) -> Plan:
        """The plan for the current context."""
        engine = context_for(self.device)._engine
        return self._plans.get(engine) or self._plan(engine)

    def enqueue(self, engine: Engine, queue: Queue, inputs: list[int], outputs: list[int]) -> None:
        """Write C-contiguous results at given addresses. Nothing is raised for a failed matrix."""
        if self._pivots is not None:
            _check_pivots(inputs[self._pivots], self._forms[self._pivots])
        pairs = zip(outputs, self.results[True], strict=True)
        outputs = [pointer if wanted and 0 not in wanted[0] else 0 for pointer, wanted in pairs]
        plan = self._plans.get(engine) or self._plan(engine)
        plan(queue, inputs + outputs + [0] * self._can_fail)

    def run_into(self, stream: int, inputs: list[int], outputs: list[int]) -> None:
        """`enqueue` in the current context, for arrays that are ready on `stream`."""
        context = context_for(self.device)
        with context._working([] if self.device == HOST else [stream], self._allocator) as queue:
            self.enqueue(context._engine, queue, inputs, outputs)

    def run(
        self, context: Context, owners: list[Any], inputs: list[int], policy: int
    ) -> list[Any] | None:
        """The results, or None if the policy is RAISE and a matrix has failed."""
        engine = context._engine
        runtime = engine.runtime
        plan = self._plans.get(engine) or self._plan(engine)
        if explaining.get():
            raise Planned(runtime.name, plan)
        if self._pivots is not None:
            _check_pivots(inputs[self._pivots], self._forms[self._pivots])
        streams = []
        for i, stream_of in self._streams:
            streams.append(stream_of(owners[i]))
        if self._lead:
            owners = owners[self._lead :] + owners[: self._lead]
        queue = context._queue(streams, self._allocator)
        makers = self._makers
        if context._allocator is not None and runtime.device == self.device:
            makers = self._adopting_makers

        token = runtime.enter()
        try:
            if policy == RAISE and (queue.stream or any(streams)):
                for stream in {queue.stream, *streams}:
                    refuse_capture(runtime, stream, _CHECK_WAITS)
            results, pointers = [*self._no_results], inputs + self._no_pointers
            for i, make, place in makers[policy == REPORT]:
                results[i], pointer = make(owners, queue)
                if place:
                    pointers[place] = pointer

            error_flag = None
            if policy == RAISE:
                error_flag = engine.take_error_flag()
                pointers[-1] = ctypes.addressof(error_flag)

            if streams.count(queue.stream) == len(streams):
                plan(queue, pointers)
            else:
                with between(queue, streams):
                    plan(queue, pointers)

            if error_flag is not None:
                runtime.synchronize(queue.stream)
                if error_flag.value:
                    error_flag.value, results = 0, []
                engine.error_flags.append(error_flag)
        finally:
            if token:
                runtime.leave(token)
        return results or None


_CHECK_WAITS = "check=True waits for the device; pass check=False or return_info=True"
_request = functools.lru_cache(maxsize=4096)(Request)


def _check_pivots(pointer: int, form: Form) -> None:
    """Only on the host: on a GPU this would have to wait, so there the result is NaN."""
    pivots, n = distinct(pointer, form), form.shape[-1]
    if not pivots.size:
        return
    least, most, last = pivots.min(), pivots.max(), pivots[..., -1].min()
    if least < 1 or most > n or last != n:
        raise ValueError(
            f"pivots count from 1, so they lie in 1..{n} and the last is {n}, but the last here is "
            f"{last} and they span {least}..{most}"
            + (": add 1 to SciPy's or JAX's" if least >= 0 and most == n - 1 else "")
        )
