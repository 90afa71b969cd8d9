"""Operations that are made of other operations and elementwise steps."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, ClassVar, TypeGuard

import numpy as np

from solvers.algebra.base import Algebra
from solvers.algebra.queued import QueuedAlgebra
from solvers.dispatch.operation import Operation, Value
from solvers.interop.protocol import Form
from solvers.layout import Layout, View
from solvers.planning.engine import Engine, general
from solvers.planning.job import Job
from solvers.planning.steps import Steps
from solvers.problems import Plan, Problem, can_fail, operands_of
from solvers.runtime import HOST


class Composite(Operation, abstract=True):
    """Its `steps` become its problem's general path, on every device.

    The problem has the same options as the operation. If it has `info`, each matrix gets the code
    of the first step that failed for it, and its results are then NaN. Frameworks differentiate
    the steps, unless the operation has formulas of its own.
    """

    #: The steps' temporaries take at most this many times the largest operand.
    copies: ClassVar[int] = 16

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if hasattr(cls, "problem"):
            general(cls.problem)(functools.partial(_plan, cls))

    def steps(self, xp: Algebra, /, *inputs: Any, **_: Any) -> list[Value]:
        """Every result but `info`."""
        raise NotImplementedError

    def through_steps(
        self, xp: Algebra, inputs: Sequence[Value], results: Sequence[Value]
    ) -> list[Value]:
        """`results`, which were found without a derivative, with that of the steps."""
        found = [*self.steps(xp, *inputs), *[None] * can_fail(self.problem)]
        return [
            x if x is None or name in self.problem.integers else xp.where(x == x, traced, x)
            for name, x, traced in zip(self.problem.outputs, results, found, strict=True)
        ]


def is_differentiated_by_steps(operation: Operation) -> TypeGuard[Composite]:
    return isinstance(operation, Composite) and not operation.has_formulas()


def _plan(kind: type[Composite], engine: Engine, problem: Problem) -> Plan:
    largest = max(each.rows * each.cols for each in operands_of(problem) if each)
    algorithm, path = functools.partial(_run, kind), "steps of other operations"
    return Steps(
        engine, problem, algorithm, kind.copies * largest, path=path, reads_back=problem.reads_back
    )


@np.errstate(all="ignore")
def _run(kind: type[Composite], job: Job, *views: View | None, **options: Any) -> None:
    from solvers.algebra.device import DeviceAlgebra

    problem, device = kind.problem, job.queue.runtime.device
    operands = {name: view for name, view in zip(problem.operands, views, strict=True) if view}
    info = operands.pop("info", None)
    xp = (QueuedAlgebra if device == HOST else DeviceAlgebra)(job.engine, job.queue, bool(info))

    def value(name: str) -> Value:
        dtype, shape, strides = operands[name].layout
        ndim = 1 + len(problem.operands[name].dims)
        in_bytes = tuple(s * dtype.itemsize for s in strides)
        return xp.at(operands[name].ptr, Form(dtype, shape[:ndim], in_bytes[:ndim], device))

    def store(x: Value, target: View, ndim: int) -> None:
        x = xp.converted(x, target.dtype)
        pointer, (dtype, shape, strides, *_) = xp.place(x)
        lead, tail = (1,) * (ndim - len(shape)), (1,) * (3 - ndim)
        in_elements = (*lead, *(stride // dtype.itemsize for stride in strides), *tail)
        layout: Any = (dtype, (*lead, *shape, *tail), in_elements)
        job.passes.copy(View(pointer, Layout(*layout)).spread(target.shape), target)

    results = kind(**options).steps(xp, *map(value, problem.inputs))
    if info:
        store(xp.full((), 0, info.dtype) if xp.codes is None else xp.codes, info, 1)
        xp.codes = None  # They refer back to xp, and that cycle would hold their memory.
        job.passes.finish_info(info, job.error_flag)
    for name, x in zip(problem.outputs, results, strict=False):
        if name in operands:
            store(x, operands[name], 1 + len(problem.operands[name].dims))
            if info and name not in problem.integers:
                job.fill_nan(info, operands[name])
