"""Evaluating a formula on the caller's arrays, whatever their kind and device."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from solvers import backends
from solvers.array import new_result
from solvers.context import Context, between, context_for
from solvers.frameworks import Framework, adapter, framework_of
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
    places = dict.fromkeys(backends.name_of(each.form.device) for each in windows)
    if len(places) > 1:
        raise ValueError(f"the arrays are on {' and '.join(places)}: move them to one device")
    lead = next((i for i, each in enumerate(frameworks) if each is not adapter("numpy")), 0)
    owners = [each.owner for each in windows[lead:] + windows[:lead]]

    def apply(xp: Algebra, wrap: Callable[[Window], Value]) -> Sequence[Value]:
        values = map(wrap, windows)
        return formula(xp, *(None if array is None else next(values) for array in arrays))

    if windows[0].form.device == HOST:
        with np.errstate(all="ignore"):
            results = apply(Algebra(), lambda each: array_at(each.ptr, *each.form[:3]))
        return [_returned_on_host(frameworks[lead], owners, result) for result in results]
    return _on_device(apply, frameworks[lead], owners, windows)


def _returned_on_host(framework: Framework, owners: list[Any], result: Value) -> Any:
    if framework is adapter("numpy"):
        return np.asarray(result, order="C")
    queue = Queue(backends.engine_for(HOST).runtime)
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
    queue = context._queue(streams, framework.allocator(device))
    xp = DeviceAlgebra(queue, context._engine.passes(queue))
    inner = Context(
        context.device, stream=queue.stream, allocator=queue.allocator, kernels=context.kernels
    )

    def returned(result: DeviceValue) -> Any:
        if context._allocator is not None:
            ours = new_result(queue, result.shape, result.dtype, owners)
            array, pointer = framework.adopt(ours), ours.ptr
        else:
            array, pointer = framework.empty(result.shape, result.dtype, owners, queue)
        xp.passes.gather(result.ptr, Strided(*result.form[:3]), pointer, result.dtype)
        return array

    def wrap(each: Window) -> DeviceValue:
        return DeviceValue(xp, Window(each.ptr, each.form, queue.stream, each.owner))

    token = queue.runtime.enter()
    try:
        with inner, between(queue, streams):
            return [returned(result) for result in apply(xp, wrap)]
    finally:
        queue.runtime.leave(token)
