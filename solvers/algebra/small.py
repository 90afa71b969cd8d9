"""The algebra for NumPy arrays so small that the overhead of each call is all that counts."""

from __future__ import annotations

import cmath
import functools
from collections.abc import Sequence

import numpy as np

from solvers.algebra.base import Algebra
from solvers.dispatch.call import IGNORE, run
from solvers.dispatch.operation import Operation, Value
from solvers.layout import DType

#: Up to this many elements, a backward pass is faster in NumPy's steps than in PyTorch's.
MOST_ELEMENTS = 4096


class SmallAlgebra(Algebra):
    """Its caller silences NumPy's warnings."""

    def run(self, operation: Operation, *arrays: Value) -> Sequence[Value]:
        return run(operation, arrays, IGNORE)

    def dtype(self, x: Value) -> DType:
        return x.dtype  # type: ignore[no-any-return]

    def adjoint(self, x: Value) -> Value:
        return x.conj().mT

    def product(self, a: Value, b: Value, negative: bool = False) -> Value:
        return (-a if negative else a) @ b

    def weights(self, n: int, below: float, on: float, above: float, like: Value) -> Value:
        return _weights(n, below, on, above, like.dtype)

    def is_known_finite(self, x: Value) -> bool:
        return cmath.isfinite(np.vdot(x, x))


@functools.lru_cache(maxsize=256)
def _weights(n: int, below: float, on: float, above: float, dtype: DType) -> Value:
    matrix = Algebra().weights(n, below, on, above, np.empty(0, dtype))
    matrix.flags.writeable = False
    return matrix
