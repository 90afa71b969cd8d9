"""Evaluating a formula on the caller's arrays, whatever their kind and device."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from solvers.backends import common_device, engine_for
from solvers.context import Context, context_for
from solvers.frameworks import Framework, adapter, adopted, framework_of, leader
from solvers.frameworks.window import Window
from solvers.gradients.algebra import Algebra, Value
from solvers.kernels.passes import Strided
from solvers.runtime import HOST, Queue
from solvers.runtime.host import array_at
from solvers.transforms import transform_of

#: `formula(xp, *values)`, where an array that was None stays None.
Formula = Callable[..., Sequence[Value]]


def evaluate(formula: Formula, *arrays: object) -> list[Any]:
    for array in arrays:
        if transform := transform_of(type(array)):
            xp = transform.ALGEBRA
            values = [None if each is None else xp.asarray(each) for each in arrays]
            return [xp.packed(result) for result in formula(xp, *values)]

    frameworks, windows = [], []
    for array in arrays:
        if array is not None:
            frameworks.append(framework := framework_of(array))
            owner, pointer, signature = framework.describe(array, False)
            windows.append(
                Window(pointer, framework.form(signature), framework.stream(owner), owner)
            )
    device, lead = common_device(each.form.device for each in windows), leader(frameworks)
    owners = [each.owner for each in windows[lead:] + windows[:lead]]

    def apply(xp: Algebra, wrap: Callable[[Window], Value]) -> Sequence[Value]:
        values = map(wrap, windows)
        return formula(xp, *(None if array is None else next(values) for array in arrays))

    if device == HOST:
        with np.errstate(all="ignore"):
            results = apply(Algebra(), lambda each: array_at(each.ptr, *each.form[:3]))
        return [_returned_on_host(frameworks[lead], owners, result) for result in results]
    return _on_device(apply, frameworks[lead], owners, windows)


def _returned_on_host(framework: Framework, owners: list[Any], result: Value) -> Any:
    if framework is adapter("numpy"):
        return np.asarray(result, order="C")
    queue = Queue(engine_for(HOST).runtime)
    array, pointer = framework.empty(result.shape, result.dtype, owners, queue)
    array_at(pointer, result.dtype, result.shape)[...] = result
    return array


def _on_device(
    apply: Callable[..., Sequence[Value]],
    framework: Framework,
    owners: list[Any],
    windows: Sequence[Window],
) -> list[Any]:
    from solvers.gradients.device import DeviceAlgebra, DeviceValue

    device, streams = windows[0].form.device, [each.stream for each in windows]
    context = context_for(device)
    own_memory = context._allocator is None
    empty = framework.empty if own_memory else functools.partial(adopted, framework)
    with context._working(streams, framework.allocator(device)) as queue:
        xp = DeviceAlgebra(queue, context._engine.passes(queue))

        def wrap(each: Window) -> DeviceValue:
            return DeviceValue(xp, Window(each.ptr, each.form, queue.stream, each.owner))

        def returned(result: DeviceValue) -> Any:
            array, pointer = empty(result.shape, result.dtype, owners, queue)
            xp.passes.gather(result.ptr, Strided(*result.form[:3]), pointer, result.dtype)
            return array

        with Context(
            context.device, stream=queue.stream, allocator=queue.allocator, kernels=context.kernels
        ):
            return [returned(result) for result in apply(xp, wrap)]
