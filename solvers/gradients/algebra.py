"""What the formulas need of a kind of array.

Its values take ``+ - * /``, basic indexing, ``.mT``, ``.conj()``, ``.reshape`` and ``.sum``, as
NumPy's do. Products and solves are our own operations, so a framework's TF32 and autocast settings
never reach them. Those operations have derivatives made of the same parts, so a framework that
differentiates its own arithmetic gets every order.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from solvers.layout import DType, Shape, real_dtype
from solvers.linalg.call import call
from solvers.linalg.catalogue import CATALOGUE, outline, vector_axis
from solvers.linalg.operation import broadcast

Value = Any
Options = tuple[Any, ...]


def expanded(x: Value, axis: int) -> Value:
    return x[..., None] if axis == -1 else x[..., None, :]


def squeezed(x: Value, axis: int) -> Value:
    return x[..., 0] if axis == -1 else x[..., 0, :]


class Algebra:
    """NumPy's. Another kind of array overrides the methods of the first group that differ."""

    def run(self, name: str, arrays: Sequence[Value], *options: object) -> Sequence[Value]:
        """One of our operations, unchecked."""
        return call(CATALOGUE[name].operation, arrays, options)

    def asarray(self, array: object) -> Value:
        return array

    def dtype(self, x: Value) -> DType:
        dtype: DType = np.dtype(x.dtype)
        return dtype

    def cast(self, x: Value, dtype: DType) -> Value:
        """Never from complex to real."""
        return x.astype(dtype)

    def packed(self, x: Value) -> Value:
        """C-contiguous."""
        return x

    def real(self, x: Value) -> Value:
        return x.real

    def permute(self, x: Value, axes: Sequence[int]) -> Value:
        return x.transpose(axes)

    def join(self, left: Value, right: Value) -> Value:
        """Side by side."""
        return np.concatenate([left, right], axis=-1)

    def zeros(self, shape: Shape, like: Value) -> Value:
        return np.zeros(shape, like.dtype)

    def weights(self, n: int, below: float, on: float, above: float, like: Value) -> Value:
        """An n x n matrix with one value on the diagonal and one on each side of it."""
        offset = np.arange(n) - np.arange(n)[:, None]
        values = np.array([below, on, above], real_dtype(self.dtype(like)))
        return values[np.sign(offset) + 1]

    def if_below(self, rank: Value, limit: int, x: Value) -> Value:
        """The matrices whose rank is below the limit, and zeros for the others."""
        return x * self.cast(rank < limit, self.dtype(x))[..., None, None]

    def product(self, a: Value, b: Value, negative: bool = False) -> Value:
        return self.run("product", (a, b), negative)[0]

    def may_fuse(self, *values: Value) -> bool:
        """Whether these may go to a GPU kernel that has no derivative of its own."""
        return False

    # What follows is the same for every kind of array.

    def conjugate(self, x: Value) -> Value:
        return x.conj() if self.dtype(x).kind == "c" else x

    def adjoint(self, x: Value) -> Value:
        return self.conjugate(x).mT

    def converted(self, x: Value, dtype: DType) -> Value:
        """The gradient with respect to a real array is the real part."""
        if self.dtype(x).kind == "c" and dtype.kind != "c":
            x = self.real(x)
        return x if self.dtype(x) == dtype else self.cast(x, dtype)

    def chain(self, a: Value, b: Value, c: Value) -> Value:
        """a b c, by way of the smaller intermediate product."""
        if a.shape[-2] * b.shape[-1] <= b.shape[-2] * c.shape[-1]:
            return self.product(self.product(a, b), c)
        return self.product(a, self.product(b, c))

    def reduce(self, x: Value, shape: Shape) -> Value:
        """Sum over the axes along which an array of that shape was broadcast."""
        if tuple(x.shape) == shape:
            return x
        axes = _broadcast_axes(tuple(x.shape), shape)
        return (x.sum(tuple(axes)) if axes else x).reshape(shape)

    def contract(self, a: Value, b: Value, shape: Shape, negative: bool = False) -> Value:
        """`reduce` of a b. The summed axes join the inner one, so the terms are never stored."""
        batch = tuple(a.shape)[:-2]
        if batch == shape[:-2] == tuple(b.shape)[:-2]:
            return self.product(a, b, negative)
        summed = _broadcast_axes(batch, shape[:-2])
        if not summed or batch != tuple(b.shape)[:-2]:
            return self.reduce(self.product(a, b, negative), shape)
        kept, last = [i for i in range(len(batch)) if i not in summed], len(batch)
        inner = math.prod([batch[i] for i in summed]) * a.shape[-1]
        a = self.permute(a, [*kept, last, *summed, last + 1]).reshape((*shape[:-1], inner))
        b = self.permute(b, [*kept, *summed, last, last + 1])
        return self.product(a, b.reshape((*shape[:-2], inner, shape[-1])), negative)

    def on_matrices(
        self,
        run: Callable[..., Sequence[Value]],
        name: str,
        arrays: Sequence[Value],
        options: Options,
    ) -> list[Value]:
        """`run(*arrays)` with the numbers in one dtype and a vector as a matrix.

        The rules for derivatives, and for adding a batch axis, then have one case each.
        """
        first = arrays[0].dtype
        alike = all(x.dtype == first and x.ndim > 1 for x in arrays)
        if alike and self.dtype(arrays[0]).char in "fdFD":
            return list(run(*arrays))
        dtypes, shapes = [self.dtype(x) for x in arrays], [tuple(x.shape) for x in arrays]
        signature, dtype, _, _ = outline(name, options, dtypes, shapes)
        pairs = zip(arrays, signature.inputs, strict=True)
        arrays = [x if axes.pivots else self.converted(x, dtype) for x, axes in pairs]
        if not (signature.inputs[-1].sided and len(shapes[-1]) == 1):
            return list(run(*arrays))
        axis = vector_axis(name, options, dtype, shapes)
        solution, *others = run(*arrays[:-1], expanded(arrays[-1], axis))
        return [squeezed(solution, axis), *others]


def _broadcast_axes(full: Shape, shape: Shape) -> list[int]:
    padded = (1,) * (len(full) - len(shape)) + shape
    return [axis for axis, length in enumerate(full) if padded[axis] != length]


def batch_of(*matrices: Value) -> Shape:
    return broadcast(*(tuple(x.shape[:-2]) for x in matrices))
