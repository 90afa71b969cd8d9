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

from solvers.backends import common_device
from solvers.context import Context, between, context_for
from solvers.errors import failure
from solvers.frameworks import Form, Framework, adopted, framework_of, leader
from solvers.linalg.operation import Operation, name_of
from solvers.linalg.recipe import make_recipe
from solvers.linalg.staging import distinct, from_host, on_device
from solvers.options import brief, flag
from solvers.planning.engine import Engine
from solvers.problems import Plan
from solvers.runtime import HOST, refuse_capture
from solvers.transforms import transform_of

#: What to do about failed matrices.
IGNORE, RAISE, REPORT = range(3)

_explaining = contextvars.ContextVar("solvers.explaining", default=False)

is_explaining = _explaining.get


class _Explanation(BaseException):
    """Carries the path out of an array function, in place of running it."""


def on_failure(check: object, return_info: object) -> int:
    if check is True and return_info is False:
        return RAISE
    if flag("return_info", return_info):
        return REPORT
    return RAISE if flag("check", check) else IGNORE


def call(
    operation: Operation,
    arrays: Sequence[object],
    options: tuple[object, ...] = (),
    policy: int = IGNORE,
) -> list[Any]:
    """The operation's results. `info` is among them, and None unless the policy is REPORT."""
    for array in arrays:
        transform = transform_of(type(array))
        if transform is not None and transform.claims(array):
            return transform.call(name_of(operation), arrays, options, policy)
    return run(operation, arrays, options, policy)


def run(
    operation: Operation, arrays: Sequence[object], options: tuple[object, ...], policy: int
) -> list[Any]:
    """`call`, on the arrays' memory here and now."""
    owners, pointers, streams = [], [], []
    key: list[Any] = []
    for array in arrays:
        framework = framework_of(array)
        owner, pointer, signature = framework.describe(array, False)
        owners.append(owner)
        pointers.append(pointer)
        streams.append(framework.stream(owner))
        key.append((framework, signature, pointer & 15))
    request = _request(operation, options, *key)
    context = context_for(request.device)
    results = request.run(context, owners, pointers, streams, policy)
    if results is None:
        # Success costs one flag. Only a failure pays for finding out where it was.
        info = (request.run(context, owners, pointers, streams, REPORT) or [])[-1]
        raise failure(name_of(operation), context.asarray(info).numpy())
    return results


class _Request:
    """An operation on arrays of given kinds and forms, at any addresses and in any context."""

    def __init__(
        self, operation: Operation, options: Sequence[object], *inputs: tuple[Framework, Any, int]
    ) -> None:
        frameworks = [framework for framework, _, _ in inputs]
        self._forms = [framework.form(signature) for framework, signature, _ in inputs]
        self.device = common_device(form.device for form in self._forms)
        self._lead = leader(frameworks)
        self._framework = frameworks[self._lead]
        self._allocator = self._framework.allocator(self.device)
        self._recipe_for = functools.partial(make_recipe, operation, options)
        self._recipe = recipe = self._recipe_for(self._forms, [offset for *_, offset in inputs])
        self._pivots = recipe.pivots if self.device == HOST else None
        #: The results to make when `info` is not asked for. The alarm's address follows them.
        self._unreported = [*recipe.results[:-1], None] if recipe.can_fail else recipe.results
        self._plans: dict[Engine, Plan] = {}

    def _plan(self, engine: Engine) -> Plan:
        """A plan that takes the addresses of the caller's own inputs and results."""
        if engine.runtime.device == self.device:
            plan = on_device(engine, self._recipe)
        else:
            plan = from_host(engine, self._forms, self._recipe_for)
        self._plans[engine] = plan
        return plan

    def run(
        self,
        context: Context,
        owners: list[Any],
        inputs: list[int],
        streams: list[int],
        policy: int,
    ) -> list[Any] | None:
        """The results, or None if the policy is RAISE and a matrix has failed."""
        engine = context._engine
        runtime = engine.runtime
        plan = self._plans.get(engine) or self._plan(engine)
        if _explaining.get():
            raise _Explanation(f"{runtime.name}: {plan.path}")
        if self._pivots is not None:
            _check_pivots(inputs[self._pivots], self._forms[self._pivots])
        if self._lead:
            owners = owners[self._lead :] + owners[: self._lead]
        if self.device == HOST:
            streams = []
        queue = context._queue(streams, self._allocator)
        empty: Callable[..., tuple[Any, int]] = self._framework.empty
        if context._allocator is not None and runtime.device == self.device:
            empty = functools.partial(adopted, self._framework)

        token = runtime.enter()
        try:
            if policy == RAISE and (queue.stream or any(streams)):
                for stream in {queue.stream, *streams}:
                    refuse_capture(runtime, stream, _CHECK_WAITS)
            results, pointers = [], inputs.copy()
            for wanted in self._recipe.results if policy == REPORT else self._unreported:
                result, pointer = empty(wanted[0], wanted[1], owners, queue) if wanted else _ABSENT
                results.append(result)
                # The problem has no operand for an empty result, which may still have an address.
                pointers.append(pointer if wanted and 0 not in wanted[0] else 0)

            alarm = None
            if policy == RAISE:
                alarm = _take_alarm(engine)
                pointers.append(ctypes.addressof(alarm))
            elif self._recipe.can_fail:
                pointers.append(0)

            if streams.count(queue.stream) == len(streams):
                plan(queue, pointers)
            else:
                with between(queue, streams):
                    plan(queue, pointers)

            if alarm is not None:
                runtime.synchronize(queue.stream)
                if alarm.value:
                    alarm.value, results = 0, []
                engine.alarms.append(alarm)
        finally:
            if token:
                runtime.leave(token)
        return results or None


_ABSENT = (None, 0)
_CHECK_WAITS = "check=True waits for the device; pass check=False or return_info=True"
_request = functools.lru_cache(maxsize=4096)(_Request)


def _take_alarm(engine: Engine) -> ctypes.c_int32:
    try:
        return engine.alarms.pop()
    except IndexError:
        return engine.runtime.new_alarm()


def _check_pivots(pointer: int, form: Form) -> None:
    """Only on the host: on a GPU this would have to wait, so there the result is NaN."""
    pivots, n = distinct(pointer, form), form.shape[-1]
    if pivots.size and not 1 <= pivots.min() <= pivots.max() <= n:
        raise ValueError(
            f"pivots count from 1 and lie in 1..{n}, but these span {pivots.min()}..{pivots.max()}"
            + (": add 1 to SciPy's or JAX's" if pivots.min() == 0 and pivots.max() < n else "")
        )


def explain(function: Callable[..., object], *arguments: object, **options: object) -> str:
    """The path that a call would take, without running or compiling anything.

    The wording is for people, and may change.

    Examples
    --------
    >>> import numpy as np, solvers
    >>> solvers.explain(solvers.qr, np.ones((10, 300, 300)), mode="r")
    'cpu: ...LAPACK...'
    """
    module = str(getattr(function, "__module__", ""))
    if not (callable(function) and module.startswith("solvers.linalg.")):
        raise TypeError(
            "explain takes an array function and then its arguments, as in "
            f"explain(solvers.qr, a), not {brief(function)}"
        )
    token = _explaining.set(True)
    try:
        function(*arguments, **options)
    except _Explanation as explanation:
        return str(explanation)
    finally:
        _explaining.reset(token)
    raise TypeError(f"{function!r} has no path to explain")
