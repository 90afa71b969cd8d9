"""A small, well-conditioned instance of a problem, on which a plan can be held to LAPACK."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from solvers.layout import INT32, Layout
from solvers.problems import Plan, Problem, can_fail, operands_of
from solvers.runtime import Queue
from solvers.runtime.host import address_of

NDArray = np.ndarray[Any, Any]

#: In rounding errors for each row or column. An eigenvector's error is divided by a gap of 1 / n.
_TOLERANCE = 50
#: A known case's count and greatest length, in the order tried.
_COUNTS_AND_SIZES = ((3, 136), (3, 300), (16, 300), (3, 1100), (16, 1100), (3, 4200))
#: The bound on an operand of a case that keeps as much of the caller's batch as it can.
_MOST_ELEMENTS = 2**21


def shrunk(problem: Problem, count: int, size: int) -> Problem:
    """The same on `count` packed matrices. Lengths above `size` come down to it, in their order."""
    layouts = operands_of(problem)
    long = sorted({n for each in layouts if each for n in each.shape[1:] if n > size})
    cut = {n: size + 1 + i for i, n in enumerate(long)}
    packed: list[Any] = [
        each and Layout.row_major(each.dtype, count, *(cut.get(n, n) for n in each.shape[1:]))
        for each in layouts
    ]
    return type(problem)(*packed, **problem.options).for_sample()


def cases(problem: Problem) -> Iterator[Problem]:
    """Known cases like the problem, the cheapest first: a path may decline a small one."""
    for count, size in _COUNTS_AND_SIZES:
        yield shrunk(problem, count, size)
    # Some kernels are chosen only for a long batch, or only for matrices that are not packed.
    size = _COUNTS_AND_SIZES[-1][1]
    elements = max(each.size for each in operands_of(shrunk(problem, 1, size)) if each)
    small = shrunk(problem, min(problem[0].batch, _MOST_ELEMENTS // elements + 1), size)
    yield small
    yield small._replace(**{small.inputs[0]: Layout.column_major(small[0].dtype, *small[0].shape)})


def _noise(layout: Layout, generator: np.random.Generator) -> NDArray:
    real, imag = generator.uniform(-1, 1, (2, *layout.shape))
    return np.array(real + 1j * imag if layout.dtype.kind == "c" else real)


def _inputs(problem: Problem) -> list[NDArray]:
    layouts, generator = problem[: len(problem.inputs)], np.random.default_rng(0)
    a, *_ = values = [_noise(each, generator) for each in layouts]
    _, m, n = a.shape
    steps = np.arange(min(m, n))
    a /= 8 * max(m, n)
    a[:, steps, steps] += 1 + steps / len(steps)
    problem.adapt_sample(*values)
    return [x.astype(each.dtype) for x, each in zip(values, layouts, strict=True)]


def results(plan: Plan, queue: Queue, problem: Problem) -> dict[str, NDArray]:
    """The plan's outputs on the known inputs, by name. This waits for the device."""
    runtime, layouts = queue.runtime, dict(zip(problem._fields, operands_of(problem), strict=False))
    inputs = dict(zip(layouts, _inputs(problem), strict=False))
    outputs = {
        name: np.full(layout.shape, -9 if layout.dtype == INT32 else np.nan, layout.dtype)
        for name, layout in layouts.items()
        if layout and name not in inputs
    }
    memory = {name: queue.allocate(array.nbytes) for name, array in (inputs | outputs).items()}
    for name, array in (inputs | outputs).items():
        is_by_columns = name == problem._fields[0] and not problem[0].is_packed
        stored = np.ascontiguousarray(array.swapaxes(1, 2) if is_by_columns else array)
        runtime.upload(memory[name][0], address_of(stored), stored.nbytes, queue.stream)
    pointers = [memory[name][0] if name in memory else 0 for name in layouts]
    plan(queue, pointers + [0] * can_fail(type(problem)))
    for name, array in outputs.items():
        runtime.download(address_of(array), memory[name][0], array.nbytes, queue.stream)
    with np.errstate(all="ignore"):
        for name, array in outputs.items():
            if (free := problem.operands[name].free_phase) == "columns":
                # In the sample, the diagonal elements are large.
                phases = np.diagonal(array, axis1=1, axis2=2).copy()
                array /= phases[:, None]
            elif free == "rows":
                array *= phases[:, :, None]
    return outputs


@np.errstate(all="ignore")
def discrepancy(problem: Problem, found: dict[str, NDArray], expected: dict[str, NDArray]) -> str:
    """What is wrong with the results, or "" if nothing is."""
    a = problem[0]
    tolerance = _TOLERANCE * max(a.rows, a.cols) * np.finfo(a.dtype).eps
    for name, right in expected.items():
        error = np.abs(found[name] - right).max()
        if not error <= (0 if right.dtype == INT32 else tolerance * max(np.abs(right).max(), 1)):
            return f"its {name} is off by {error:.2g} on a known case"
    return ""
