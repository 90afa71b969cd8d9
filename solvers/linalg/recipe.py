"""Fitting arrays of any rank, strides and dtype to a problem's layouts, with the fewest copies."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from solvers.frameworks import Form
from solvers.kernels.passes import Strided
from solvers.layout import INT32, Dim, DType, Layout, Shape, c_strides, merged
from solvers.linalg.operation import INFO, Axes, Operation, Result, broadcast, resolve
from solvers.problems import Problem

#: Sizes within a matrix are 32-bit in every library and in our kernels.
_LONGEST = 2**31 - 1


class Copy(NamedTuple):
    """A gather of `form` into packed memory of `dtype`."""

    form: Strided
    dtype: DType
    #: Of the scratch on the problem's side of the copy.
    nbytes: int


class Recipe(NamedTuple):
    problem: Problem
    #: The inputs, by position, that the problem sees through a copy.
    before: Sequence[tuple[int, Copy]]
    #: The shape and dtype of each result.
    results: Sequence[tuple[Shape, DType] | None]
    #: The results, by position, that are copied from the problem's own arrangement.
    after: Sequence[tuple[int, Copy]]
    can_fail: bool
    #: The position of the input that holds pivots, if any.
    pivots: int | None
    batch: Shape
    #: How many of each input's last axes are not the batch's.
    cores: Sequence[int]


def _strided(dtype: DType, dims: Sequence[Dim]) -> Strided:
    fewest = merged(dims)
    return Strided(dtype, tuple(d[0] for d in fewest), tuple(d[1] for d in fewest))


def _size(dims: Sequence[Dim]) -> int:
    return math.prod(length for length, _ in dims)


def _as_layout(dtype: DType, groups: Sequence[Sequence[Dim]]) -> Layout | None:
    """The batch, rows and columns as one stride each, if that can be."""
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


def _batch_dims(form: Form, axes: Axes, batch: Shape) -> list[Dim]:
    own = len(form.shape) - len(axes.core)
    strides = [0 if form.shape[i] == 1 else form.strides[i] for i in range(own)]
    return list(zip(batch, [0] * (len(batch) - own) + strides, strict=True))


class _Arrangement:
    """Splits the broadcast batch into the axes that run over matrices and those that only add
    right-hand sides to one matrix, which is then factored once."""

    def __init__(self, forms: Sequence[Form], inputs: Sequence[Axes]) -> None:
        pairs = list(zip(forms, inputs, strict=True))
        shapes = [form.shape[: len(form.shape) - len(axes.core)] for form, axes in pairs]
        self.batch = broadcast(*shapes)
        factors = [_batch_dims(form, axes, self.batch) for form, axes in pairs if not axes.sided]
        self.folded = [
            axis
            for axis, length in enumerate(self.batch)
            if length > 1 and len(factors) < len(pairs) and not any(f[axis][1] for f in factors)
        ]
        self.kept = [axis for axis in range(len(self.batch)) if axis not in self.folded]

    def groups(self, form: Form, axes: Axes) -> list[list[Dim]]:
        batch = _batch_dims(form, axes, self.batch)
        start = len(form.shape) - len(axes.core)
        core = {c: (form.shape[i], form.strides[i]) for i, c in enumerate(axes.core, start)}
        cols = core.get("c", (1, 0))
        if axes.cols is not None:
            cols = (axes.cols, cols[1])
        folded = [batch[axis] for axis in self.folded if axes.sided]
        return [[batch[axis] for axis in self.kept], [core.get("r", (1, 0))], [*folded, cols]]

    def input(
        self, form: Form, axes: Axes, dtype: DType, aligned: bool
    ) -> tuple[Layout, Copy | None]:
        batch, rows, cols = groups = self.groups(form, axes)
        if form.dtype == dtype and aligned and (layout := _as_layout(dtype, groups)):
            return layout, None
        layout = Layout.row_major(dtype, *map(_size, groups))
        if layout.size == 0:
            return layout, None
        if not any(stride for _, stride in batch):
            batch, layout = [], layout._replace(strides=(0, *layout.strides[1:]))
        dims = [*batch, *rows, *cols]
        return layout, Copy(_strided(form.dtype, dims), dtype, _size(dims) * dtype.itemsize)

    def result(self, result: Result) -> tuple[Layout, Copy | None]:
        axes, core_shape, dtype = result
        shape = self.batch + core_shape
        groups = self.groups(Form(dtype, shape, c_strides(shape, dtype.itemsize), (0, 0)), axes)
        layout = _as_layout(dtype, groups)
        if layout and (axes.sided or not self.folded or layout.size == 0):
            return layout, None
        # The problem writes a packed array, whose axes are then put back in the caller's order.
        names = [*self.kept, "r", *(self.folded if axes.sided else ()), "c"]
        lengths = tuple(length for group in groups for length, _ in group)
        strides = dict(zip(names, c_strides(lengths, dtype.itemsize), strict=True))
        order = [*range(len(self.batch)), *axes.core]
        dims = [(length, strides.get(name, 0)) for length, name in zip(shape, order, strict=True)]
        layout = Layout.row_major(dtype, *map(_size, groups))
        return layout, Copy(_strided(dtype, dims), dtype, layout.size * dtype.itemsize)


def make_recipe(
    operation: Operation, options: Sequence[object], forms: Sequence[Form], offsets: Sequence[int]
) -> Recipe:
    """`offsets` are the inputs' addresses, modulo the largest element's size."""
    dtypes, shapes = [form.dtype for form in forms], [form.shape for form in forms]
    signature, dtype = resolve(operation, dtypes, shapes, options)
    pivots = next((i for i, axes in enumerate(signature.inputs) if axes.pivots), None)

    arrangement = _Arrangement(forms, signature.inputs)
    layouts: list[Layout | None] = []
    before, after = [], []
    for i, (form, axes, offset) in enumerate(zip(forms, signature.inputs, offsets, strict=True)):
        wanted = INT32 if axes.pivots else dtype
        layout, copy = arrangement.input(form, axes, wanted, offset % wanted.itemsize == 0)
        layouts.append(layout)
        before += [(i, copy)] if copy else []
    for i, result in enumerate(signature.results):
        arranged, copy = arrangement.result(result) if result else (None, None)
        layouts.append(arranged)
        after += [(i, copy)] if copy else []
    longest = max(max(layout.shape[1:]) for layout in layouts if layout)
    if longest > _LONGEST:
        raise ValueError(f"a matrix can have {_LONGEST:,} rows or columns, not {longest:,}")
    results = [r and (arrangement.batch + r.core_shape, r.dtype) for r in signature.results]
    can_fail = signature.results[-1] is INFO
    problem, cores = signature.problem(*layouts), [len(axes.core) for axes in signature.inputs]
    return Recipe(problem, before, results, after, can_fail, pivots, arrangement.batch, cores)
