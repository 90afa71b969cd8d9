"""The arithmetic between the solves of a gradient: small products, and elementwise operators."""

from __future__ import annotations

import enum
import functools
import math

from solvers.kernels.gpu.launch import Grid, Launch, Operands
from solvers.kernels.gpu.source import Kernel
from solvers.layout import DType, Layout, Shape
from solvers.problems import (
    SMALL_PRODUCT,
    ClearUnused,
    EighCore,
    Plan,
    Product,
    SolveGradients,
)
from solvers.runtime import GpuRuntime


class Operator(enum.IntEnum):
    """As `combine.cu` numbers them."""

    ADD, SUBTRACT, MULTIPLY, DIVIDE_BY_REAL, NEGATE, CONJUGATE, KEEP, LESS, EQUAL, NOT_EQUAL = (
        range(10)
    )


_THREADS = 256
#: The elements that each thread makes. With one, it would do little but wait for memory.
_WAYS = 4
#: One running sum loses accuracy with its length, and leaves a small batch with too few threads.
_LONGEST_SUM = 256


def product(runtime: GpuRuntime, problem: Product) -> Plan | None:
    a, _, c, negative = problem
    if c.rows * c.cols * a.cols > SMALL_PRODUCT or a.cols > _LONGEST_SUM:
        return None
    return _small_product(runtime, "product_per_element", problem[:3], c, a.cols, negative)


def solve_gradients(runtime: GpuRuntime, problem: SolveGradients) -> Plan:
    y, x, dx, da, db = problem
    return _small_product(runtime, "solve_gradients", (y, x.transposed, dx, da, db), da, y.cols)


def _small_product(
    runtime: GpuRuntime, name: str, operands: Operands, c: Layout, inner: int, *options: bool
) -> Plan:
    group = max(_THREADS // (c.rows * c.cols), 1)
    kernel = Kernel.of(f"arithmetic/{name}.cu", c.dtype, WAYS=_WAYS)
    scalars, blocks = (*c.shape, inner, group, *options), Grid(c.batch, _WAYS * group)
    return Launch(runtime, kernel, operands, scalars, blocks, _THREADS)


def eigh_core(runtime: GpuRuntime, problem: EighCore) -> Plan:
    kernel = Kernel.of("arithmetic/eigh_core.cu", problem.t.dtype)
    scalars = (problem.t.batch, problem.t.rows, problem.has_dw)
    blocks = -(-problem.t.size // _THREADS)
    return Launch(runtime, kernel, problem[:5], scalars, blocks=blocks, threads=_THREADS)


def clear_unused(runtime: GpuRuntime, problem: ClearUnused) -> Plan:
    count, sizes = problem.x.batch, [each.rows * each.cols for each in problem[:4]]
    group = 1 if max(sizes) <= 32 else 8 if max(sizes) <= 1024 else _THREADS
    kernel = Kernel.of("arithmetic/clear_unused.cu", problem.x.dtype, THREADS=group)
    scalars = (count, *problem.first.shape[1:], *problem.second.shape[1:], *sizes[2:])
    blocks = -(-count * group // _THREADS)
    return Launch(runtime, kernel, problem[:6], scalars, blocks=blocks, threads=_THREADS)


@functools.lru_cache(maxsize=1024)
def combine(
    runtime: GpuRuntime, operator: int, dtype: DType, shape: Shape, x: Shape, y: Shape
) -> Plan:
    """Takes the addresses of x, y and a packed result. `x` and `y` are strides, in elements."""
    axes = [(1, 0, 0)]
    for length, *steps in zip(shape, x, y, strict=True):
        if axes[-1][0] == 1 or axes[-1][1:] == (length * steps[0], length * steps[1]):
            axes[-1] = (axes[-1][0] * length, steps[0], steps[1])
        elif length > 1:
            axes.append((length, steps[0], steps[1]))
    size = math.prod(shape)
    kernel = Kernel.of("arithmetic/combine.cu", dtype, RANK=len(axes))
    scalars = (operator, size, *(axis[field] for field in range(3) for axis in axes))
    blocks = -(-size // (_WAYS * _THREADS))
    return Launch(runtime, kernel, (None,) * 3, scalars, blocks=blocks, threads=_THREADS)
