"""Fitting arrays of any rank, strides and dtype to a problem's layouts, with the fewest copies."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from solvers.dispatch.operation import Operation
from solvers.dispatch.signature import Signature, Slot, signature_of
from solvers.interop.protocol import Form
from solvers.kernels.passes import Strided
from solvers.layout import Dim, DType, Layout, Shape, c_strides, merged
from solvers.problems import Problem, with_count

#: Sizes within a matrix are 32-bit in every library and in our kernels.
_LONGEST = 2**31 - 1
_KEPT_RECIPES = 4096


class Copy(NamedTuple):
    """A gather of `form` into packed memory of `dtype`."""

    form: Strided
    dtype: DType
    #: The size of the scratch that the problem reads or writes in the array's place.
    nbytes: int


class Recipe(NamedTuple):
    signature: Signature
    problem: Problem
    #: The inputs, by position, that the problem sees through a copy.
    before: Sequence[tuple[int, Copy]]
    #: The results, by position, that are copied from the problem's own arrangement.
    after: Sequence[tuple[int, Copy]]


_resizable: dict[object, Recipe] = {}


def _strided(dtype: DType, dims: Sequence[Dim]) -> Strided:
    fewest = merged(dims)
    return Strided(dtype, tuple(d[0] for d in fewest), tuple(d[1] for d in fewest))


def _size(dims: Sequence[Dim]) -> int:
    return math.prod(length for length, _ in dims)


def _as_layout(dtype: DType, groups: Sequence[Sequence[Dim]]) -> Layout | None:
    """The batch, rows and columns with one stride each, or None if that needs a copy."""
    count, rows, cols = map(_size, groups)
    packed = Layout.row_major(dtype, count, rows, cols)
    if packed.size == 0:
        return packed
    strides = list(packed.strides)
    for axis, group in enumerate(map(merged, groups)):
        if len(group) > 1 or (group and group[0][1] % dtype.itemsize):
            return None
        if group:
            strides[axis] = group[0][1] // dtype.itemsize
    return Layout(dtype, packed.shape, (strides[0], strides[1], strides[2]))


def _batch_dims(form: Form, slot: Slot, batch: Shape) -> list[Dim]:
    own = len(form.shape) - len(slot.axes)
    strides = [0 if form.shape[i] == 1 else form.strides[i] for i in range(own)]
    return list(zip(batch, [0] * (len(batch) - own) + strides, strict=True))


class _Arrangement:
    """Splits the broadcast batch into the axes that run over matrices and those that only add
    right-hand sides to one matrix, which is then factored once."""

    def __init__(self, forms: Sequence[Form], signature: Signature) -> None:
        pairs = list(zip(forms, signature.inputs, strict=True))
        self.batch = signature.batch
        factors = [_batch_dims(form, slot, self.batch) for form, slot in pairs if not slot.has_nrhs]
        # An empty matrix may have any strides, and needs no factoring.
        may_fold = len(factors) < len(pairs) and 0 not in forms[0].shape
        self.folded = [
            axis
            for axis, length in enumerate(self.batch)
            if may_fold and length > 1 and not any(f[axis][1] for f in factors)
        ]
        self.kept = [axis for axis in range(len(self.batch)) if axis not in self.folded]

    def groups(self, form: Form, slot: Slot) -> list[list[Dim]]:
        batch = _batch_dims(form, slot, self.batch)
        start = len(form.shape) - len(slot.axes)
        core = {c: (form.shape[i], form.strides[i]) for i, c in enumerate(slot.axes, start)}
        cols = core.get("c", (1, 0))
        if slot.cols is not None:
            cols = (slot.cols, cols[1])
        folded = [batch[axis] for axis in self.folded if slot.has_nrhs]
        return [[batch[axis] for axis in self.kept], [core.get("r", (1, 0))], [*folded, cols]]

    def input(self, form: Form, slot: Slot, offset: int) -> tuple[Layout, Copy | None]:
        dtype, aligned = slot.dtype, offset % slot.dtype.itemsize == 0
        batch, rows, cols = groups = self.groups(form, slot)
        if form.dtype == dtype and aligned and (layout := _as_layout(dtype, groups)):
            return layout, None
        layout = Layout.row_major(dtype, *map(_size, groups))
        if layout.size == 0:
            return layout, None
        if not any(stride for _, stride in batch):
            batch, layout = [], layout._replace(strides=(0, *layout.strides[1:]))
        dims = [*batch, *rows, *cols]
        return layout, Copy(_strided(form.dtype, dims), dtype, _size(dims) * dtype.itemsize)

    def result(self, slot: Slot) -> tuple[Layout, Copy | None]:
        dtype, shape = slot.dtype, self.batch + slot.core
        groups = self.groups(Form(dtype, shape, c_strides(shape, dtype.itemsize), (0, 0)), slot)
        layout = _as_layout(dtype, groups)
        if layout and (slot.has_nrhs or not self.folded or layout.size == 0):
            return layout, None
        # The problem writes a packed array, whose axes are then put back in the caller's order.
        names = [*self.kept, "r", *(self.folded if slot.has_nrhs else ()), "c"]
        lengths = tuple(length for group in groups for length, _ in group)
        strides = dict(zip(names, c_strides(lengths, dtype.itemsize), strict=True))
        order = [*range(len(self.batch)), *slot.axes]
        dims = [(length, strides.get(name, 0)) for length, name in zip(shape, order, strict=True)]
        layout = Layout.row_major(dtype, *map(_size, groups))
        return layout, Copy(_strided(dtype, dims), dtype, layout.size * dtype.itemsize)


def make_recipe(operation: Operation, forms: Sequence[Form], offsets: Sequence[int]) -> Recipe:
    """`offsets` are the inputs' addresses, modulo the largest element's size.

    A recipe without copies also serves the same arrays with another length of their first axis.
    """
    length, pattern = _first_axis(operation, forms)
    key = operation, *pattern, *offsets
    if known := _resizable.get(key):
        _, dtype, batch, size, inputs, outputs, vectors = known.signature
        batch = (length, *batch[1:])
        signature = Signature(operation, dtype, batch, size, inputs, outputs, vectors)
        return Recipe(signature, with_count(known.problem, math.prod(batch)), (), ())
    recipe = _new_recipe(operation, forms, offsets)
    is_whole = recipe.problem[0].batch == math.prod(recipe.signature.batch)
    if length > 1 and is_whole and not (recipe.before or recipe.after):
        if len(_resizable) >= _KEPT_RECIPES:
            _resizable.clear()
        _resizable[key] = recipe
    return recipe


def _first_axis(operation: Operation, forms: Sequence[Form]) -> tuple[int, list[object]]:
    """The length of the batch's first axis, and the forms without it. Else 0, and the forms."""
    pairs = zip(forms, operation.problem.operands.values(), strict=False)
    depths = [len(form.shape) - len(operand.dims) for form, operand in pairs]
    deepest, length, pattern = max(1, *depths), 0, list[object]()
    for form, depth in zip(forms, depths, strict=True):
        if depth == deepest and form.shape[0] > 1 and length in (0, form.shape[0]):
            length = form.shape[0]
            pattern.append((form.dtype, form.shape[1:], form.strides))
        else:
            pattern.append(form)
    return length, pattern


def _new_recipe(operation: Operation, forms: Sequence[Form], offsets: Sequence[int]) -> Recipe:
    signature = signature_of(operation, [x.dtype for x in forms], [x.shape for x in forms])
    arrangement = _Arrangement(forms, signature)
    inputs = list(map(arrangement.input, forms, signature.inputs, offsets))
    outputs = [arrangement.result(slot) if slot else (None, None) for slot in signature.outputs]
    pairs = zip([*inputs, *outputs], [*signature.inputs, *signature.outputs], strict=True)
    # To a problem, every vector is a column.
    layouts = [x.transposed if x and slot and slot.axes == "c" else x for (x, _), slot in pairs]
    longest = max(max(layout.shape[1:]) for layout in layouts if layout)
    if longest > _LONGEST:
        raise ValueError(f"a matrix can have {_LONGEST:,} rows or columns, not {longest:,}")
    before, after = (
        [(i, copy) for i, (_, copy) in enumerate(each) if copy] for each in (inputs, outputs)
    )
    return Recipe(signature, signature.pose(layouts), before, after)
