"""What the formulas need of a kind of array.

Its values take ``+ - * / == != < & | ~``, basic indexing, ``.mT``, ``.conj()``, ``.reshape``,
``.sum`` and ``.any``, as NumPy's do. Products and solves are our own operations, so a framework's
TF32 and autocast settings never reach them. Those operations have derivatives made of the same
parts, so a framework that differentiates its own arithmetic gets every order.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from solvers.algebra.primitives import Product
from solvers.dispatch.call import call
from solvers.dispatch.operation import Operation, Value
from solvers.dispatch.signature import signature_of
from solvers.layout import INT32, DType, Shape, broadcast, known_dtype, real_dtype
from solvers.problems import has_fused_gradient


def expanded(x: Value, axis: int | None) -> Value:
    return x if x is None or axis is None else x[..., None] if axis == -1 else x[..., None, :]


def squeezed(x: Value, axis: int | None) -> Value:
    return x if x is None or axis is None else x[..., 0] if axis == -1 else x[..., 0, :]


class Algebra:
    """NumPy's. Another kind of array overrides those of the first methods that differ."""

    def run(self, operation: Operation, *arrays: Value) -> Sequence[Value]:
        """The results of one of our operations. A failed matrix gets NaN."""
        return call(operation, arrays)

    def attempt(self, operation: Operation, *arrays: Value) -> Sequence[Value]:
        """`run`, but in a composite's steps its failure is not the composite's."""
        return self.run(operation, *arrays)

    def asarray(self, array: object) -> Value:
        return array

    def dtype(self, x: Value) -> DType:
        return known_dtype(np.dtype(x.dtype))

    def cast(self, x: Value, dtype: DType) -> Value:
        """It is never asked to go from complex to real."""
        return x.astype(dtype)

    def packed(self, x: Value) -> Value:
        """`x`, or a copy of it, in C order."""
        return x

    def real(self, x: Value) -> Value:
        return x.real

    def permute(self, x: Value, axes: Sequence[int]) -> Value:
        return x.transpose(axes)

    def join(self, left: Value, right: Value) -> Value:
        """Concatenate along the last axis."""
        return np.concatenate([left, right], axis=-1)

    def zeros(self, shape: Shape, like: Value) -> Value:
        return np.zeros(shape, like.dtype)

    def weights(self, n: int, below: float, on: float, above: float, like: Value) -> Value:
        """An n x n matrix with one value on the diagonal and one on each side of it."""
        offset = np.arange(n) - np.arange(n)[:, None]
        values = np.array([below, on, above], real_dtype(self.dtype(like)))
        return values[np.sign(offset) + 1]

    def where(self, mask: Value, x: Value, y: Value) -> Value:
        return np.where(mask, x, y)

    def isfinite(self, x: Value) -> Value:
        return np.isfinite(x)

    def product(self, a: Value, b: Value, negative: bool = False) -> Value:
        return self.run(Product(negative), a, b)[0]

    def fail(self, mask: Value, code: int) -> None:
        """In a composite's steps, give `code` to the matrices in `mask`, which has no core axes."""

    def undefined(self, x: Value, cotangent: Value, reason: str) -> Value:
        """The gradient for `x` from a result that has no derivative."""
        raise NotImplementedError(reason)

    def may_fuse(self, *values: Value) -> bool:
        """Whether these may go to a GPU kernel that has no derivative of its own."""
        return False

    def is_known_finite(self, x: Value) -> bool:
        """False if finding out would wait for a device, or fix a value in a trace."""
        return type(x) is np.ndarray and bool(np.isfinite(x).all())

    def clear_unused(self, gradients: list[Value], *cotangents: Value) -> list[Value]:
        """Zero the matrices whose cotangents are all zero, in one or two arrays. This may do it
        in place."""
        if all(map(self.is_known_finite, gradients)):
            return gradients
        unused = self.unused(*cotangents)
        return [self.finite_where(unused, x) for x in gradients]

    # What follows is the same for every kind of array.

    def fused_gradient(
        self, kind: type[Any], *pairs: tuple[Value, Value], **options: bool
    ) -> Value:
        """The gradient by one GPU kernel, or None if there is none for these values.

        Each pair is a result and its cotangent, which may be None. With several pairs, `kind` has
        an option for each, which says whether the cotangent is given.
        """
        first, operands = pairs[0][0], [y for x, dx in pairs for y in (x, x if dx is None else dx)]
        if not self.may_fuse(*operands) or 0 in first.shape:
            return None
        if not has_fused_gradient(self.dtype(first), max(first.shape[-2:])):
            return None
        given = [dx is not None for _, dx in pairs] if len(pairs) > 1 else []
        return self.run(kind(*given, **options), *operands)[0]

    def conjugate(self, x: Value) -> Value:
        return x.conj() if self.dtype(x).kind == "c" else x

    def adjoint(self, x: Value) -> Value:
        return self.conjugate(x).mT

    def hermitian_part(self, x: Value) -> Value:
        return (x + self.adjoint(x)) * 0.5

    def triangle(self, x: Value, lower: bool, diagonal: bool = True) -> Value:
        """Zero in place of a square matrix's other elements, even if they are NaN."""
        kept = self.real(self.weights(x.shape[-1], lower, diagonal, not lower, x)) != 0
        return self.where(kept, x, self.zeros((), x))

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

    def unused(self, *cotangents: Value) -> Value:
        """Whether all of a matrix's cotangents are zero or None, with shape (..., 1, 1)."""
        used = [(x != 0).any(-1).any(-1) for x in cotangents if x is not None]
        return functools.reduce(operator.and_, map(operator.invert, used))[..., None, None]

    def finite_where(self, mask: Value, x: Value) -> Value:
        """Zero in place of NaN and Inf, where `mask` is set.

        Finite elements are left alone. Even those that are zero may have a derivative that is not.
        """
        if self.is_known_finite(x):
            return x
        return self.where(mask & ~self.isfinite(x), self.zeros((), x), x)

    def on_matrices(
        self, run: Callable[..., Sequence[Value]], operation: Operation, arrays: Sequence[Value]
    ) -> list[Value]:
        """`run(*arrays)` with the numbers in one dtype and a vector as a matrix.

        The rules for derivatives, and for adding a batch axis, then have one case each.
        """
        first = arrays[0].dtype
        alike = all(x.dtype == first and x.ndim > 1 for x in arrays)
        if alike and self.dtype(arrays[0]).char in "fdFD":
            return list(run(*arrays))
        dtypes, shapes = [self.dtype(x) for x in arrays], [tuple(x.shape) for x in arrays]
        signature, kind = signature_of(operation, dtypes, shapes), operation.problem
        inputs = [
            expanded(
                x if slot.dtype == INT32 else self.converted(x, slot.dtype),
                signature.vectors.get(name),
            )
            for x, slot, name in zip(arrays, signature.inputs, kind.inputs, strict=True)
        ]
        pairs = zip(run(*inputs), kind.outputs, strict=True)
        return [squeezed(x, signature.vectors.get(name)) for x, name in pairs]


def _broadcast_axes(full: Shape, shape: Shape) -> list[int]:
    padded = (1,) * (len(full) - len(shape)) + shape
    return [axis for axis, length in enumerate(full) if padded[axis] != length]


def batch_of(arrays: Sequence[Value], cores: Sequence[int]) -> Shape:
    """`cores` counts each array's axes that follow its batch. Any further arrays are ignored."""
    pairs = zip(arrays, cores, strict=False)
    return broadcast(*(tuple(x.shape[: x.ndim - core]) for x, core in pairs))


def aligned(arrays: Sequence[Value], cores: Sequence[int]) -> list[Value]:
    """Pad batches to one depth, after a leading axis that a framework's vmap has added."""
    depths = [x.ndim - core for x, core in zip(arrays, cores, strict=True)]
    return [
        x[(slice(None), *[None] * (max(depths) - own))]
        for x, own in zip(arrays, depths, strict=True)
    ]
