"""Checking a driver's operands against its operation's declaration, and handing them to a plan."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence

from solvers.backends import name_of
from solvers.batched.batch import Batch
from solvers.context import Context
from solvers.dispatch.operation import Operation
from solvers.dispatch.signature import Slot, signature_of
from solvers.layout import LETTERS, Layout, Shape
from solvers.options import brief
from solvers.problems import Problem, can_fail
from solvers.runtime import HOST, DeviceId

_KINDS = {1: "(count,)", 2: "(count, length)", 3: "(count, rows, cols)"}


def drive(context: Context, operation: Operation, **batches: Batch | None) -> None:
    """`batches` are the problem's operands in its own order, under the driver's names for them.

    An output that overwrites an input is left out. One that is optional may be None.
    """
    if not isinstance(context, Context):
        raise TypeError(f"the first argument must be a solvers.Context, not {brief(context)}")
    kind, device = operation.problem, context._engine.runtime.device
    names, written = _roles(kind, tuple(batches))
    for name, operand in zip(names, kind.operands.values(), strict=True):
        if batches[name] is not None or not operand.optional:
            _admit(name, batches[name], 1 + len(operand.dims), name in written, device)
    given = {name: batch for name, batch in batches.items() if batch is not None}
    forms = [(given[name]._layout, given[name].shape) if name in given else None for name in names]
    problem = _problem(operation.concrete(), names, *forms)

    # An output may lie in the columns of an input that the problem does not take.
    reach = {name: batch._footprint for name, batch in given.items()}
    for name in set(operation.wider):
        position = kind.inputs.index(name)
        if names[position] not in written:
            reach[names[position]] = Batch(8, *problem[position:][0])._footprint
    spans = [
        (name, given[name].ptr + x.start, given[name].ptr + x.stop) for name, x in reach.items()
    ]
    for (one, start, stop), (other, begin, end) in itertools.combinations(spans, 2):
        if max(start, begin) < min(stop, end) and (one in written or other in written):
            raise ValueError(f"{one} and {other} must not share memory")

    plan = context._engine.plan(problem)
    pointers = [
        given[name].ptr if layout else 0 for name, layout in zip(names, problem, strict=False)
    ]
    sources = [batch._source for batch in given.values() if batch._source]
    with context._working([framework.stream(owner) for framework, owner, _ in sources]) as queue:
        plan(queue, pointers + [0] * can_fail(kind))


@functools.cache
def _roles(kind: type[Problem], given: tuple[str, ...]) -> tuple[tuple[str, ...], set[str]]:
    """The driver's name for each of the problem's operands, and the names that are written."""
    names = dict(zip(kind.inputs, given, strict=False))
    for name in kind.outputs:
        names[name] = (
            name if name in given[len(kind.inputs) :] else names[kind.operands[name].over or name]
        )
    return tuple(names.values()), {names[name] for name in kind.outputs}


def _admit(name: str, batch: Batch | None, ndim: int, written: bool, device: DeviceId) -> None:
    """The checks that need no other operand."""
    if not isinstance(batch, Batch):
        raise TypeError(f"{name} must be a Batch, not {type(batch).__name__}: see Batch.of")
    if batch._ndim != ndim:
        raise ValueError(f"{name} must have shape {_KINDS[ndim]}, not {batch.shape}")
    if batch._source:
        form = batch._source[2]
        if form.device != device:
            raise ValueError(
                f"{name} is on {name_of(form.device)}, but the context is on {name_of(device)}"
            )
        if written and not form.writable:
            raise ValueError(
                f"{name} would be written, but its array is read-only or exported only a copy"
            )
    # A GPU moves a complex number in one access.
    alignment = batch.dtype.alignment if device == HOST else batch.dtype.itemsize
    if batch.ptr % alignment:
        raise ValueError(f"{name} must be aligned to {alignment} bytes, not at {batch.ptr:#x}")
    if written and batch._footprint.repeats:
        raise ValueError(f"{name} would be written, but strides {batch.strides} overlap")


@functools.lru_cache(maxsize=4096)
def _problem(
    operation: Operation, names: Sequence[str], *forms: tuple[Layout, Shape] | None
) -> Problem:
    """A driver converts and broadcasts nothing, so each operand must be just what is declared."""
    inputs = [form for form in forms[: len(operation.problem.inputs)] if form]
    dtype, (count, _, _), _ = inputs[0][0]
    if dtype not in LETTERS:
        raise TypeError(f"{names[0]} must be float32, float64, complex64 or complex128")
    dtypes = [operation.problem.operands[name].dtype(dtype) for name in operation.problem.inputs]
    shapes = [(count, *shape[1:]) for _, shape in inputs]
    signature = signature_of(operation, dtypes, shapes, names[: len(inputs)])

    def checked(name: str, slot: Slot, layout: Layout, shape: Shape) -> Layout:
        if layout.dtype != slot.dtype:
            raise TypeError(f"{name} must be {slot.dtype}, not {layout.dtype}")
        if shape != (count, *slot.core):
            raise ValueError(f"{name} must have shape {(count, *slot.core)}, not {shape}")
        if slot.cols is not None:
            return layout._replace(shape=(count, layout.rows, slot.cols))
        return layout.transposed if slot.axes == "cr" else layout

    triples = zip(names, [*signature.inputs, *signature.outputs], forms, strict=True)
    return signature.pose(
        [form and slot and checked(name, slot, *form) for name, slot, form in triples]
    )
