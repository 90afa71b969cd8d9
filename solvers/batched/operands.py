"""Checking a driver's operands against its operation's declaration, and handing them to a plan."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence
from typing import NamedTuple

from solvers.backends import name_of
from solvers.batched.batch import Batch, BatchKey, footprint
from solvers.context import Context
from solvers.dispatch.call import Planned, explaining
from solvers.dispatch.operation import Operation
from solvers.dispatch.signature import Slot, signature_of
from solvers.layout import LETTERS, Layout, Shape
from solvers.options import brief
from solvers.planning.engine import Engine
from solvers.problems import Plan, Problem, can_fail
from solvers.runtime import HOST, DeviceId

_KINDS = {1: "(count,)", 2: "(count, length)", 3: "(count, rows, cols)"}


def drive(context: Context, operation: Operation, **batches: Batch | None) -> None:
    """`batches` are the problem's operands in its own order, under the driver's names for them.

    An output that overwrites an input is left out. One that is optional may be None.
    """
    if not isinstance(context, Context):
        raise TypeError(f"the first argument must be a solvers.Context, not {brief(context)}")
    engine, present = context._engine, []
    for name, batch in batches.items():
        if isinstance(batch, Batch):
            present.append(batch)
        elif batch is not None:
            raise _not_a_batch(name, batch)
    keys = [batch and batch._key for batch in batches.values()]
    if operation.numbers:
        operation = operation.concrete()
    checked = _checked(engine, operation, tuple(batches), *keys)
    if explaining.get():
        raise Planned(engine.runtime.name, checked.plan)
    addresses = [batch._ptr for batch in present]
    for i, j, least, most, message in checked.overlaps:
        if least < addresses[i] - addresses[j] < most:
            raise ValueError(message)
    addresses.append(0)
    streams = (
        [x._source[0].stream(x._source[1]) for x in present if x._source]
        if checked.has_streams
        else []
    )
    context._enqueue(checked.plan, [addresses[i] for i in checked.order], streams)


class _Checked(NamedTuple):
    """What follows from the batches at any addresses. They are numbered without the Nones."""

    plan: Plan
    #: For each of the plan's addresses, its batch, or -1 for null.
    order: list[int]
    #: Two batches, the differences of address between which they overlap, and the error for that.
    overlaps: list[tuple[int, int, int, int, str]]
    has_streams: bool


@functools.lru_cache(maxsize=4096)
def _checked(
    engine: Engine, operation: Operation, given: tuple[str, ...], *keys: BatchKey | None
) -> _Checked:
    kind, device = operation.problem, engine.runtime.device
    names, written = _roles(kind, given)
    batches = {name: key for name, key in zip(given, keys, strict=True) if key}
    for name, operand in zip(names, kind.operands.values(), strict=True):
        if name in batches:
            _check_alone(name, batches[name], 1 + len(operand.dims), name in written, device)
        elif not operand.optional:
            raise _not_a_batch(name, None)
    problem = _problem(operation, names, [batches.get(name) for name in names])

    # An output may lie in the columns of an input that the problem does not take.
    layouts = {name: batch.layout for name, batch in batches.items()}
    for position in map(kind.inputs.index, operation.wider):
        if names[position] not in written:
            layouts[names[position]] = problem[position:][0]
    spans = enumerate((name, footprint(layout)) for name, layout in layouts.items())
    overlaps = [
        (i, j, y.start - x.stop, y.stop - x.start, f"{one} and {other} must not share memory")
        for (i, (one, x)), (j, (other, y)) in itertools.combinations(spans, 2)
        if (one in written or other in written) and x.start < x.stop and y.start < y.stop
    ]
    order = [[*batches].index(name) if x else -1 for name, x in zip(names, problem, strict=False)]
    return _Checked(engine.plan(problem), order + [-1] * can_fail(kind), overlaps, device != HOST)


def problem_of(operation: Operation, batches: Sequence[Batch | None]) -> Problem:
    """For all of the problem's operands in its order. Only shapes and dtypes are checked."""
    keys = [None if batch is None else batch._key for batch in batches]
    return _problem(operation, [*operation.problem.operands], keys)


def _not_a_batch(name: str, given: object) -> TypeError:
    return TypeError(f"{name} must be a Batch, not {type(given).__name__}: see Batch.of")


def _roles(kind: type[Problem], given: tuple[str, ...]) -> tuple[tuple[str, ...], set[str]]:
    """The driver's name for each of the problem's operands, and the names that are written."""
    names = dict(zip(kind.inputs, given, strict=False))
    for name in kind.outputs:
        names[name] = (
            name if name in given[len(kind.inputs) :] else names[kind.operands[name].over or name]
        )
    return tuple(names.values()), {names[name] for name in kind.outputs}


def _check_alone(name: str, batch: BatchKey, ndim: int, written: bool, device: DeviceId) -> None:
    """The checks that need no other operand."""
    if len(batch.shape) != ndim:
        advice = f"make it with Batch.of(array, core_ndim={ndim - 1})"
        raise ValueError(f"{name} must have shape {_KINDS[ndim]}, not {batch.shape}: {advice}")
    if batch.device not in (None, device):
        raise ValueError(
            f"{name} is on {name_of(batch.device)}, but the context is on {name_of(device)}"
        )
    if written and not batch.writable:
        raise ValueError(
            f"{name} would be written, but its array is read-only or exported only a copy"
        )
    # A GPU moves a complex number in one access.
    alignment = batch.layout.dtype.alignment if device == HOST else batch.layout.dtype.itemsize
    if batch.offset % alignment:
        raise ValueError(
            f"{name} must be aligned to {alignment} bytes, but lies {batch.offset % alignment} past"
        )
    if written and footprint(batch.layout).repeats:
        strides = batch.layout.strides[:ndim]
        raise ValueError(f"{name} would be written, but strides {strides} overlap")


def _problem(
    operation: Operation, names: Sequence[str], batches: Sequence[BatchKey | None]
) -> Problem:
    """A driver converts and broadcasts nothing, so each operand must be just what is declared."""
    forms = [batch and (batch.layout, batch.shape) for batch in batches]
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
