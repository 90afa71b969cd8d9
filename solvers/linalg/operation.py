"""How an array function describes itself: its operands' axes, its results, and its problem."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from solvers.errors import LinAlgError
from solvers.layout import INT32, DType, Shape
from solvers.problems import Problem


class Axes(NamedTuple):
    """What an array's last axes are to the problem. The axes before them are its batch."""

    #: A letter for each: "r" for the problem's rows, "c" for its columns.
    core: str
    #: Whether its columns go with right-hand sides. A batch that shares one matrix joins them.
    sided: bool = False
    #: Of an input: the leading columns that are used, if not all.
    cols: int | None = None
    #: Of an input: whether it holds row numbers, and so stays integer.
    pivots: bool = False


MATRIX, TRANSPOSED, VECTOR, SCALAR = Axes("rc"), Axes("cr"), Axes("r"), Axes("")


class Result(NamedTuple):
    axes: Axes
    core_shape: Shape
    dtype: DType


INFO = Result(SCALAR, (), INT32)


class Signature(NamedTuple):
    inputs: Sequence[Axes]
    #: None stands for an operand of the problem that is not wanted. `INFO` comes last, if at all.
    results: Sequence[Result | None]
    #: Takes the layouts of the inputs and then of the results.
    problem: Callable[..., Problem]


#: `operation(dtype, *shapes, *options)` checks the shapes. That of qr is `qr_signature`.
Operation = Callable[..., Signature]


def name_of(operation: Operation) -> str:
    return operation.__name__.removesuffix("_signature")


def common_dtype(dtypes: Sequence[DType]) -> DType:
    """As NumPy's linear algebra has it: integers count as float64."""
    for dtype in dtypes:
        if dtype.kind not in "biu" and dtype.char not in "fdFD":
            raise TypeError(
                f"dtype {dtype} is not supported: "
                "convert to float32, float64, complex64 or complex128"
            )
    single = all(dtype.char in "fF" for dtype in dtypes)
    code = "f" if single else "d"
    return np.dtype(code.upper() if any(dtype.kind == "c" for dtype in dtypes) else code)


def resolve(
    operation: Operation,
    dtypes: Sequence[DType],
    shapes: Sequence[Shape],
    options: Sequence[object],
) -> tuple[Signature, DType]:
    """A call's signature, and the dtype that its numbers are computed in."""
    # Which inputs are numbers is known only from a signature, so the first is a trial.
    inputs = operation(common_dtype(dtypes[:1]), *shapes, *options).inputs
    for dtype, axes in zip(dtypes, inputs, strict=True):
        if axes.pivots and dtype.kind not in "iu":
            raise TypeError(f"pivots must be integers, not {dtype}")
    dtype = common_dtype([d for d, axes in zip(dtypes, inputs, strict=True) if not axes.pivots])
    return operation(dtype, *shapes, *options), dtype


def broadcast(*shapes: Shape) -> Shape:
    """NumPy's rule, but for any lengths that compare, so that symbolic ones stay symbolic."""
    lengths = [1] * max(map(len, shapes))
    for shape in shapes:
        for axis, length in enumerate(shape, len(lengths) - len(shape)):
            if lengths[axis] == 1:
                lengths[axis] = length
            elif length != 1 and length != lengths[axis]:
                listed = " and ".join(map(str, shapes))
                raise ValueError(f"the batch dimensions {listed} do not broadcast together")
    return tuple(lengths)


def matrix_shape(shape: Shape, name: str = "a") -> tuple[int, int]:
    if len(shape) < 2:
        raise LinAlgError(
            f"{name} must have at least two dimensions, but its shape is {shape}"
            + (f". For one column, pass {name}[:, None]" if shape else "")
        )
    return shape[-2], shape[-1]


def square_size(shape: Shape, name: str = "a", advice: str = "") -> int:
    rows, cols = matrix_shape(shape, name)
    if rows != cols:
        raise LinAlgError(
            f"the last two dimensions of {name} must be square, but it is {shape}{advice}"
        )
    return rows


def sides(a: Shape, b: Shape, rows: int, left: bool = True, name: str = "b") -> tuple[Axes, Shape]:
    """The axes and the core shape of right-hand sides, which are a vector only when 1-D."""
    if not b:
        raise LinAlgError(f"{name} must have at least one dimension")
    core = "r" if len(b) == 1 else "rc" if left else "cr"
    shape = b[-len(core) :]
    if shape[core.index("r")] != rows:
        what = "elements" if len(b) == 1 else "rows" if left else "columns"
        stacked = left and len(b) == len(a) - 1 > 1 and b[-1] == rows
        raise LinAlgError(
            f"{name} must have {rows} {what} to match matrices of shape {a}, but its shape is {b}"
            + (f". For one vector a matrix, pass {name}[..., None]" if stacked else "")
        )
    return Axes(core, sided=True), shape
