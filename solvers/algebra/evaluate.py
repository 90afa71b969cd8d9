"""Evaluating a formula on the caller's arrays, whatever their kind and device."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from solvers.algebra.base import Algebra
from solvers.backends import common_device, engine_for
from solvers.context import context_for
from solvers.dispatch.operation import Value
from solvers.interop.protocol import Form, Framework
from solvers.interop.registry import adapter, adopting, framework_of, leader, transform_of
from solvers.kernels.passes import Strided
from solvers.layout import BFLOAT16
from solvers.runtime import HOST, Queue
from solvers.runtime.host import array_at, widened

#: `formula(xp, *values)`, where an array that was None stays None.
Formula = Callable[..., Sequence[Value]]


def evaluate(formula: Formula, *arrays: object) -> list[Any]:
    for array in arrays:
        if transform := transform_of(type(array)):
            xp = transform.ALGEBRA
            values = [None if each is None else xp.asarray(each) for each in arrays]
            return [xp.packed(result) for result in formula(xp, *values)]

    frameworks, owners, places, streams = [], [], [], []
    for array in arrays:
        if array is not None:
            frameworks.append(framework := framework_of(array))
            owner, pointer, signature = framework.describe(array, False)
            owners.append(owner)
            places.append((pointer, framework.form(signature)))
            streams.append(framework.stream(owner))
    device, lead = common_device(form.device for _, form in places), leader(frameworks)
    framework, owners = frameworks[lead], owners[lead:] + owners[:lead]

    def apply(xp: Algebra, value_at: Callable[[int, Form], Value]) -> Sequence[Value]:
        values = (value_at(*place) for place in places)
        return formula(xp, *(None if array is None else next(values) for array in arrays))

    if device == HOST:
        with np.errstate(all="ignore"):
            return [_from_numpy(framework, owners, x) for x in apply(Algebra(), _to_numpy)]

    from solvers.algebra.device import DeviceAlgebra

    context = context_for(device)
    is_own = context._allocator is None
    maker = framework.maker if is_own else functools.partial(adopting, framework)
    with context._working(streams, framework.allocator(device)) as queue:
        on_device, results = DeviceAlgebra(context._engine, queue), []
        for x in apply(on_device, on_device.at):
            array, pointer = maker(x.shape, x.dtype, device)(owners, queue)
            on_device.passes.gather(x.ptr, Strided(*x.form[:3]), pointer, x.dtype)
            results.append(array)
        return results


def _to_numpy(pointer: int, form: Form) -> Value:
    array = array_at(pointer, *form[:3])
    return widened(array) if form.dtype == BFLOAT16 else array


def _from_numpy(framework: Framework, owners: list[Any], result: Value) -> Any:
    if framework is adapter("numpy"):
        return np.asarray(result, order="C")
    queue = Queue(engine_for(HOST).runtime)
    array, pointer = framework.maker(result.shape, result.dtype, HOST)(owners, queue)
    array_at(pointer, result.dtype, result.shape)[...] = result
    return array
