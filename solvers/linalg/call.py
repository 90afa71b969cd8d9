"""Running an array function.

A call on a million small matrices takes the GPU some 50 us, so all that follows from the arrays'
shapes, strides and dtypes is worked out once, and kept.
"""

from __future__ import annotations

import contextvars
import ctypes
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from solvers import backends
from solvers.array import new_array
from solvers.context import Context, between, context_for
from solvers.errors import failure
from solvers.frameworks import Form, Framework, adapter, framework_of
from solvers.layout import DType, Shape, c_strides
from solvers.linalg.operation import Operation, name_of
from solvers.linalg.recipe import Recipe, make_recipe
from solvers.options import flag
from solvers.paths.engine import Engine
from solvers.problems import Plan
from solvers.runtime import HOST, Queue
from solvers.runtime.host import address_of, array_at

#: What to do about failed matrices.
IGNORE, RAISE, REPORT = range(3)

_explaining = contextvars.ContextVar("solvers.explaining", default=False)


class _Explanation(BaseException):
    """Carries the path out of an array function, in place of running it."""


def on_failure(check: object, return_info: object) -> int:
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
    owners, pointers, key = [], [], []
    for array in arrays:
        framework = framework_of(array)
        owner, pointer, signature = framework.describe(array, False)
        owners.append(owner)
        pointers.append(pointer)
        key.append((framework, signature, pointer & 15))
    request = _request(operation, options, *key)
    context = context_for(request.device)
    results = request.run(context, owners, pointers, policy)
    if results is None:
        # Success costs one flag. Only a failure pays for finding out where it was.
        codes = request.codes(context, owners, pointers)
        raise failure(name_of(operation), codes)
    return results


def _distinct(form: Form) -> Shape:
    """The shape without the repeats of broadcast axes."""
    return tuple(n if s else min(n, 1) for n, s in zip(form.shape, form.strides, strict=True))


def _uploaded(form: Form) -> Form:
    packed = c_strides(_distinct(form), form.dtype.itemsize)
    strides = tuple(new if old else 0 for new, old in zip(packed, form.strides, strict=True))
    return form._replace(strides=strides)


class _Request:
    """An operation on arrays of given kinds and forms, at any addresses and in any context."""

    def __init__(
        self, operation: Operation, options: Sequence[object], *inputs: tuple[Framework, Any, int]
    ) -> None:
        self._frameworks = [framework for framework, _, _ in inputs]
        self._forms = [framework.form(signature) for framework, signature, _ in inputs]
        places = dict.fromkeys(backends.name_of(form.device) for form in self._forms)
        if len(places) > 1:
            raise ValueError(f"the arrays are on {' and '.join(places)}: move them to one device")
        self.device = self._forms[0].device
        # Results are of the first kind that is not NumPy's, which lists count as too.
        plain = adapter("numpy")
        self._lead = next((i for i, each in enumerate(self._frameworks) if each is not plain), 0)
        self._framework = self._frameworks[self._lead]
        self._allocator = self._framework.allocator(self.device)
        self._recipe_for = functools.partial(make_recipe, operation, options)
        self._in_place = self._recipe_for(self._forms, [offset for _, _, offset in inputs])
        self._prepared: dict[Engine, tuple[Recipe, Plan, bool]] = {}

    def _prepare(self, engine: Engine) -> tuple[Recipe, Plan, bool]:
        recipe, staged = self._in_place, engine.runtime.device != self.device
        if staged:
            recipe = self._recipe_for(list(map(_uploaded, self._forms)), [0] * len(self._forms))
        self._prepared[engine] = prepared = recipe, engine.plan(recipe.problem), staged
        return prepared

    def run(
        self, context: Context, owners: list[Any], inputs: list[int], policy: int
    ) -> list[Any] | None:
        """The results, or None if the policy is RAISE and a matrix has failed."""
        engine = context._engine
        runtime = engine.runtime
        recipe, plan, staged = self._prepared.get(engine) or self._prepare(engine)
        if _explaining.get():
            copies = len(recipe.before) + len(recipe.after)
            raise _Explanation(
                f"{runtime.name}: {plan.path}" + f"; copies: {copies}" * (copies > 0)
            )
        if recipe.pivots is not None and self.device == HOST:
            _check_pivots(inputs[recipe.pivots], self._forms[recipe.pivots])

        streams: list[int] = []
        if self.device != HOST:
            streams = [f.stream(owner) for f, owner in zip(self._frameworks, owners, strict=True)]
        queue = context._queue(streams, self._allocator)
        if self._lead:
            owners = owners[self._lead :] + owners[: self._lead]
        wanted = recipe.results
        if recipe.can_fail and policy != REPORT:
            wanted = [*wanted[:-1], None]

        token = runtime.enter()
        try:
            results, outputs = [], []
            empty = self._framework.empty if staged or not context._allocator else self._adopted
            for each in wanted:
                result, pointer = empty(*each, owners, queue) if each else (None, 0)
                results.append(result)
                outputs.append(pointer)

            alarm: ctypes.c_int32 | None = None
            tail = [0] if recipe.can_fail else []
            if policy == RAISE:
                alarm = _take_alarm(engine)
                tail = [ctypes.addressof(alarm)]

            if staged:
                self._run_staged(engine, queue, recipe, plan, inputs, wanted, outputs, tail)
            elif recipe.before or recipe.after or streams.count(queue.stream) != len(streams):
                with between(queue, streams):
                    _run_with_copies(engine, queue, recipe, plan, inputs, outputs, tail)
            else:
                plan(queue, inputs + outputs + tail)

            if alarm is not None:
                runtime.synchronize(queue.stream)
                failed, alarm.value = alarm.value, 0
                engine.alarms.append(alarm)
                if failed:
                    return None
        finally:
            runtime.leave(token)
        return results

    def _adopted(self, shape: Shape, dtype: DType, owners: Any, queue: Queue) -> tuple[Any, int]:
        array = new_array(queue, shape, dtype)
        return self._framework.adopt(array), array.ptr

    def _run_staged(
        self,
        engine: Engine,
        queue: Queue,
        recipe: Recipe,
        plan: Plan,
        inputs: list[int],
        wanted: Sequence[tuple[Shape, DType] | None],
        outputs: list[int],
        tail: list[int],
    ) -> None:
        """Host arrays go to the device, and results come back."""
        sizes = [math.prod(each[0]) * each[1].itemsize if each else 0 for each in wanted]
        memory = []
        try:
            for form, pointer in zip(self._forms, inputs, strict=True):
                host = np.asarray(
                    array_at(pointer, form.dtype, _distinct(form), form.strides), order="C"
                )
                memory.append(queue.allocate(host.nbytes))
                if host.size:
                    queue.runtime.upload(memory[-1][0], address_of(host), host.nbytes, queue.stream)
            memory += map(queue.allocate, sizes)
            pointers = [pointer for pointer, _ in memory]
            sources = pointers[len(inputs) :]
            _run_with_copies(engine, queue, recipe, plan, pointers[: len(inputs)], sources, tail)
            for target, source, nbytes in zip(outputs, sources, sizes, strict=True):
                if nbytes:
                    queue.runtime.download(target, source, nbytes, queue.stream)
        finally:
            memory.clear()

    def codes(self, context: Context, owners: list[Any], inputs: list[int]) -> np.ndarray[Any, Any]:
        """`info`, on the host."""
        results = self.run(context, owners, inputs, REPORT)
        assert results is not None
        return context.asarray(results[-1]).numpy()


_request = functools.lru_cache(maxsize=4096)(_Request)


def _take_alarm(engine: Engine) -> ctypes.c_int32:
    try:
        return engine.alarms.pop()
    except IndexError:
        return engine.runtime.new_alarm()


def _run_with_copies(
    engine: Engine,
    queue: Queue,
    recipe: Recipe,
    plan: Plan,
    inputs: list[int],
    outputs: list[int],
    tail: list[int],
) -> None:
    passes, sources, targets, scratch = engine.passes(queue), inputs.copy(), outputs.copy(), []
    after = [(i, copy) for i, copy in recipe.after if outputs[i]]
    try:
        for i, copy in recipe.before:
            scratch.append(queue.allocate(copy.nbytes))
            sources[i] = scratch[-1][0]
            passes.gather(inputs[i], copy.form, sources[i], copy.dtype)
        for i, copy in after:
            scratch.append(queue.allocate(copy.nbytes))
            targets[i] = scratch[-1][0]
        plan(queue, sources + targets + tail)
        for i, copy in after:
            passes.gather(targets[i], copy.form, outputs[i], copy.dtype)
    finally:
        scratch.clear()


def _check_pivots(pointer: int, form: Form) -> None:
    """Only on the host: on a GPU this would have to wait, so there the result is NaN."""
    pivots, n = array_at(pointer, form.dtype, _distinct(form), form.strides), form.shape[-1]
    if pivots.size and not 1 <= pivots.min() <= pivots.max() <= n:
        raise ValueError(
            f"pivots count from 1 and lie in 1..{n}, but these span {pivots.min()}..{pivots.max()}"
        )


def explain(function: Callable[..., object], *arguments: object, **options: object) -> str:
    """The path that a call would take, without running or compiling anything.

    The wording is for people, and may change.

    Examples
    --------
    >>> import numpy as np, solvers
    >>> solvers.explain(solvers.qr, np.ones((10, 300, 300)), mode="r")
    'cpu: ...geqrf...'
    """
    if not getattr(function, "__module__", "").startswith("solvers.linalg."):
        raise TypeError(f"explain takes an array function, such as solvers.qr, not {function!r}")
    token = _explaining.set(True)
    try:
        function(*arguments, **options)
    except _Explanation as explanation:
        return str(explanation)
    finally:
        _explaining.reset(token)
    raise TypeError(f"{function!r} has no path to explain")
