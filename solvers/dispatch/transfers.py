"""Plans around a plan, for arrays that it cannot use where they lie.

Each takes the addresses of an array function's inputs, then of its results, then any error flag.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from solvers.dispatch.recipe import Recipe
from solvers.interop.protocol import Form
from solvers.layout import Shape, c_strides
from solvers.planning.engine import Engine
from solvers.problems import Plan, can_fail
from solvers.runtime import Queue, refuse_capture
from solvers.runtime.host import address_of, array_at

#: The most of a host batch, inputs and results together, that is on the device at once. Transfers
#: take far longer than any kernel, so larger chunks would gain nothing.
CHUNK_BYTES = 256 << 20


def on_device(engine: Engine, recipe: Recipe) -> Plan:
    plan = engine.plan(recipe.problem)
    if recipe.before or recipe.after:
        return WithCopies(engine, recipe, plan)
    return plan


def from_host(engine: Engine, forms: Sequence[Form], recipe_for: Callable[..., Recipe]) -> Plan:
    """A large batch is cut along its first axis, and again along the next if that is not enough."""
    recipe = recipe_for(list(map(uploaded, forms)), [0] * len(forms))
    batch = recipe.signature.batch
    axis = next((i for i, length in enumerate(batch) if length > 1), None)
    if axis is None or 0 in batch:
        return Staged(forms, recipe, on_device(engine, recipe))
    length = batch[axis]
    # The axis as each input numbers it, or None if the input is broadcast along it.
    axes: list[int | None] = []
    for form, slot in zip(forms, recipe.signature.inputs, strict=True):
        own = axis - len(batch) + len(form.shape) - len(slot.axes)
        axes.append(own if own >= 0 and form.shape[own] > 1 else None)
    sizes = [math.prod(_distinct_shape(form)) * form.dtype.itemsize for form in forms]
    strides = [0 if i is None else form.strides[i] for form, i in zip(forms, axes, strict=True)]
    shared = sum(size for size, stride in zip(sizes, strides, strict=True) if not stride)
    total = sum(sizes) - shared + sum(_result_sizes(recipe))
    # What the chunks share is sent and factored for each, so they should not be smaller than it.
    step = max(max(CHUNK_BYTES, shared) * length // max(total, 1), 1)
    if step >= length:
        return Staged(forms, recipe, on_device(engine, recipe))

    def chunk(count: int) -> Plan:
        narrowed = [
            form._replace(shape=tuple(count if i == own else n for i, n in enumerate(form.shape)))
            for form, own in zip(forms, axes, strict=True)
        ]
        return from_host(engine, narrowed, recipe_for)

    strides += [size // length for size in _result_sizes(recipe)]
    strides += [0] * can_fail(type(recipe.problem))
    return InChunks(chunk(step), chunk(length % step or step), range(0, length, step), strides)


def _result_sizes(recipe: Recipe) -> list[int]:
    results = recipe.signature.results(with_info=True)
    return [math.prod(each[0]) * each[1].itemsize if each else 0 for each in results]


class InChunks:
    """`strides` are the bytes by which each address moves for one step along the axis."""

    def __init__(self, full: Plan, last: Plan, starts: range, strides: Sequence[int]) -> None:
        self.path = f"{full.path}; in {len(starts)} chunks"
        self.parts, self._starts, self._strides = (full, last), starts, strides

    def __call__(self, queue: Queue, pointers: Sequence[int]) -> None:
        for start in self._starts:
            plan = self.parts[start == self._starts[-1]]
            pairs = zip(pointers, self._strides, strict=True)
            plan(queue, [pointer and pointer + start * stride for pointer, stride in pairs])


class WithCopies:
    """Converts and rearranges arrays on the device, as a recipe says."""

    def __init__(self, engine: Engine, recipe: Recipe, plan: Plan) -> None:
        copies = len(recipe.before) + len(recipe.after)
        self.path = f"{plan.path}; copies to convert or rearrange: {copies}"
        self._passes = engine.passes
        self.parts = (plan,)
        self._before = recipe.before
        self._after = [(len(recipe.problem.inputs) + i, copy) for i, copy in recipe.after]

    def __call__(self, queue: Queue, pointers: Sequence[int]) -> None:
        passes, inner, scratch = self._passes(queue), list(pointers), []
        after = [(i, copy) for i, copy in self._after if pointers[i]]
        try:
            for i, copy in (*self._before, *after):
                scratch.append(queue.allocate(copy.nbytes))
                inner[i] = scratch[-1][0]
            for i, copy in self._before:
                passes.gather(pointers[i], copy.form, inner[i], copy.dtype)
            self.parts[0](queue, inner)
            for i, copy in after:
                passes.gather(inner[i], copy.form, pointers[i], copy.dtype)
        finally:
            scratch.clear()


def _distinct_shape(form: Form) -> Shape:
    return tuple(n if s else min(n, 1) for n, s in zip(form.shape, form.strides, strict=True))


def distinct(pointer: int, form: Form) -> np.ndarray[Any, Any]:
    """A host array without the repeats of its broadcast axes."""
    return array_at(pointer, form.dtype, _distinct_shape(form), form.strides)


def uploaded(form: Form) -> Form:
    """What `Staged` makes of a host array on the device."""
    packed = c_strides(_distinct_shape(form), form.dtype.itemsize)
    strides = tuple(new if old else 0 for new, old in zip(packed, form.strides, strict=True))
    return form._replace(strides=strides)


class Staged:
    """Takes host arrays to the device, and brings the results back."""

    def __init__(self, forms: Sequence[Form], recipe: Recipe, plan: Plan) -> None:
        self.path = f"{plan.path}; transfers from and to the host"
        self._forms = forms
        self.parts = (plan,)
        self._sizes = _result_sizes(recipe)

    def __call__(self, queue: Queue, pointers: Sequence[int]) -> None:
        refuse_capture(queue.runtime, queue.stream, "the arrays are on the host")
        inner, memory = list(pointers), []
        results = [(i, n) for i, n in enumerate(self._sizes, len(self._forms)) if n and pointers[i]]
        try:
            for i, form in enumerate(self._forms):
                host = np.asarray(distinct(pointers[i], form), order="C")
                memory.append(queue.allocate(host.nbytes))
                inner[i] = memory[-1][0]
                if host.size:
                    queue.runtime.upload(inner[i], address_of(host), host.nbytes, queue.stream)
            for i, nbytes in results:
                memory.append(queue.allocate(nbytes))
                inner[i] = memory[-1][0]
            self.parts[0](queue, inner)
            for i, nbytes in results:
                queue.runtime.download(pointers[i], inner[i], nbytes, queue.stream)
        finally:
            memory.clear()
