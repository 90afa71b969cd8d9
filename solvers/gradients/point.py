"""What a derivative's formula is given.

A tangent formula takes a change of each input and returns that of each result (forward mode). A
cotangent formula takes a gradient for each result and returns that of each input (reverse mode).
None stands for zero, but a formula is never called with nothing else.

For a real loss L and z = x + iy, the gradient is dL/dx + i dL/dy, as in PyTorch.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from solvers.gradients.algebra import Options, Value
from solvers.layout import Shape


class Point(NamedTuple):
    """A call that was made."""

    #: Its inputs and then its results. Those that the rule does not read may be None.
    values: Sequence[Value]
    options: Options
    #: Of each input whose gradient is wanted, else None. Tangent formulas do not look.
    shapes: Sequence[Shape | None] = ()


def plus(x: Value, y: Value) -> Value:
    return y if x is None else x if y is None else x + y


def minus(x: Value, y: Value) -> Value:
    return x if y is None else -y if x is None else x - y
