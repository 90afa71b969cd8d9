"""An operation on arrays of given shapes and dtypes: the checks on them, and its results."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from solvers.dispatch.operation import Operation, Sizes
from solvers.errors import LinAlgError
from solvers.layout import BFLOAT16, DType, Layout, Shape, broadcast, common_dtype, known_dtype
from solvers.problems import Problem, can_fail


class Slot(NamedTuple):
    """One input or result. Its core is the axes of one matrix or vector, after the batch's."""

    #: A letter for each axis of the core: "r" for the problem's rows, "c" for its columns.
    axes: str
    core: Shape
    #: The dtype that the problem needs, which the array may not have.
    dtype: DType
    #: Whether it has a column for each right-hand side. A batch that shares one matrix adds more.
    has_nrhs: bool
    #: The leading columns that the problem takes, if not all.
    cols: int | None = None


class Signature(NamedTuple):
    operation: Operation
    #: The dtype that the call computes in.
    dtype: DType
    batch: Shape
    size: Sizes
    inputs: Sequence[Slot]
    #: None stands for a result that the options omit.
    outputs: Sequence[Slot | None]
    #: For each operand that is a vector in place of a matrix, the axis that it lacks.
    vectors: Mapping[str, int]

    def results(self, with_info: bool) -> list[tuple[Shape, DType] | None]:
        """The shape and dtype of each result, or None for one that is not wanted."""
        results = [each and (self.batch + each.core, each.dtype) for each in self.outputs]
        return (
            results if with_info or not can_fail(self.operation.problem) else [*results[:-1], None]
        )

    def pose(self, layouts: Sequence[Layout | None]) -> Problem:
        """The problem, from its operands in normal form. An optional one is dropped if empty."""
        kind = self.operation.problem
        operands: list[Any] = [
            None if operand.optional and layout and not layout.size else layout
            for layout, operand in zip(layouts, kind.operands.values(), strict=True)
        ]
        return kind(*operands, **self.operation.problem_options(self.dtype, self.size))


def signature_of(
    operation: Operation,
    dtypes: Sequence[DType],
    shapes: Sequence[Shape],
    names: Sequence[str] = (),
) -> Signature:
    """This raises what the call would. Its messages call the inputs by `names`, if given."""
    kind = operation.problem
    size: dict[str, int] = {}
    names, operands = names or kind.inputs, [kind.operands[name] for name in kind.inputs]
    for name, operand, dtype in zip(names, operands, dtypes, strict=True):
        if operand.kind == "int" and dtype.kind not in "iu":
            raise TypeError(f"{name} must be integers, not {dtype}")
        if operand.kind == "real" and dtype.kind not in "iuf" and known_dtype(dtype) != BFLOAT16:
            raise TypeError(f"{name} must be real numbers, not {dtype}")
    dtype = common_dtype([d for d, x in zip(dtypes, operands, strict=True) if x.kind == "scalar"])
    # Right-hand sides are a vector only when they are 1-D, and then so are the solutions.
    is_vector = any("nrhs" in x.dims and len(s) < 2 for x, s in zip(operands, shapes, strict=True))
    vectors = {
        name: -2 if name in operation.transposed() else -1
        for name, operand in kind.operands.items()
        if is_vector and operand.dims[1:] == ("nrhs",)
    }

    def core(name: str) -> list[tuple[str, str]]:
        """The letter and the name of each of the array's last axes."""
        dims = operation.wider.get(name, "").split() or kind.operands[name].dims
        axes = [("c" if i or dim == "nrhs" else "r", dim) for i, dim in enumerate(dims)]
        if name in vectors:
            return axes[:1]
        return axes[::-1] if name in operation.transposed() else axes

    def slot(name: str) -> Slot:
        operand, axes = kind.operands[name], core(name)
        lengths = tuple(size[dim] for _, dim in axes)
        return Slot(
            "".join(letter for letter, _ in axes),
            (*lengths[:-1], 0) if name in fit.emptied else lengths,
            operand.dtype(dtype),
            "nrhs" in operand.dims,
            size[operand.dims[1]] if name in operation.wider else None,
        )

    for key, name, shape in zip(kind.inputs, names, shapes, strict=True):
        _bind(size, [dim for _, dim in core(key)], name, shape, shapes[0], operation.if_not_square)
    size.setdefault("nrhs", 1)
    if "k" not in size and "m" in size and "n" in size:
        size["k"] = min(size["m"], size["n"])
    fit = operation.fit(dtype, size)
    size.update(fit.sizes)
    inputs = [slot(name) for name in kind.inputs]
    outputs = [None if name in fit.omitted else slot(name) for name in kind.outputs]
    batch = broadcast(*(s[: len(s) - len(x.axes)] for s, x in zip(shapes, inputs, strict=True)))
    return Signature(operation, dtype, batch, size, inputs, outputs, vectors)


def _bind(
    size: dict[str, int], dims: list[str], name: str, shape: Shape, main: Shape, advice: str
) -> None:
    """Add an input's lengths to `size`, where they must agree with those of the earlier inputs."""
    if len(shape) < len(dims):
        raise LinAlgError(
            f"{name} must have at least {'one dimension' if len(dims) == 1 else 'two dimensions'}, "
            f"but its shape is {shape}"
            + (f". For one column, pass {name}[:, None]" if shape and dims[0] != dims[-1] else "")
        )
    if dims[:1] == dims[1:] != [] and shape[-2] != shape[-1]:
        raise LinAlgError(
            f"the last two dimensions of {name} must be square, but it is {shape}{advice}"
        )
    for axis, dim in enumerate(dims, -len(dims)):
        if size.setdefault(dim, shape[axis]) != shape[axis]:
            what = "elements" if len(dims) == 1 else "rows" if axis == -2 else "columns"
            stacked = dims[-1] == "nrhs" and len(shape) == len(main) - 1 and shape[-1] == size[dim]
            raise LinAlgError(
                f"{name} must have {size[dim]} {what} to match matrices of shape {main}, but its "
                f"shape is {shape}"
                + (f". For one vector a matrix, pass {name}[..., None]" if stacked else "")
            )
