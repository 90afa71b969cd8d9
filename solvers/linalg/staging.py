"""Plans around a plan, for arrays that it cannot use where they lie.

Each takes the addresses of an array function's inputs, then of its results, then any alarm.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from solvers.frameworks import Form
from solvers.layout import Shape, c_strides
from solvers.linalg.recipe import Recipe
from solvers.paths.engine import Engine
from solvers.problems import Plan
from solvers.runtime import Queue
from solvers.runtime.host import address_of, array_at


class WithCopies:
    """Converts and rearranges arrays on the device, as a recipe says."""

    def __init__(self, engine: Engine, recipe: Recipe, plan: Plan, inputs: int) -> None:
        copies = len(recipe.before) + len(recipe.after)
        self.path = f"{plan.path}; copies to convert or rearrange: {copies}"
        self._passes = engine.passes
        self._plan = plan
        self._before = recipe.before
        self._after = [(inputs + i, copy) for i, copy in recipe.after]

    def __call__(self, queue: Queue, pointers: Sequence[int]) -> None:
        passes, inner, scratch = self._passes(queue), list(pointers), []
        after = [(i, copy) for i, copy in self._after if pointers[i]]
        try:
            for i, copy in (*self._before, *after):
                scratch.append(queue.allocate(copy.nbytes))
                inner[i] = scratch[-1][0]
            for i, copy in self._before:
                passes.gather(pointers[i], copy.form, inner[i], copy.dtype)
            self._plan(queue, inner)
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
        self._plan = plan
        self._sizes = [math.prod(r[0]) * r[1].itemsize if r else 0 for r in recipe.results]

    def __call__(self, queue: Queue, pointers: Sequence[int]) -> None:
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
            self._plan(queue, inner)
            for i, nbytes in results:
                queue.runtime.download(pointers[i], inner[i], nbytes, queue.stream)
        finally:
            memory.clear()
