"""Launches that give a failed matrix the results of a routine that checks nothing."""

from __future__ import annotations

from typing import NamedTuple

from solvers.kernels.gpu.launch import Grid, Launch
from solvers.kernels.gpu.source import Kernel
from solvers.layout import Layout
from solvers.runtime import GpuRuntime

_THREADS = 128
_BLOCKS_PER_MULTIPROCESSOR = 4
#: A candidate pivot for each wave.
_SHARED_BYTES = 16 * _THREADS // 32


def blocks(runtime: GpuRuntime, a: Layout) -> int:
    return min(a.batch, _BLOCKS_PER_MULTIPROCESSOR * runtime.limits.multiprocessors)


def potrf(runtime: GpuRuntime, a: Layout, c: Layout, info: Layout) -> Launch:
    kernel = Kernel.of("passes/potrf_unchecked.cu", a.dtype)
    return Launch(runtime, kernel, (a, c, info), a.shape[:2], blocks(runtime, a), _THREADS)


def getrf(
    runtime: GpuRuntime,
    a: Layout,
    b: Layout | None,
    lu: Layout,
    x: Layout | None,
    pivots: Layout | None,
    info: Layout,
) -> Launch:
    kernel = Kernel.of("passes/getrf_unchecked.cu", a.dtype)
    operands, scalars = (a, b, lu, x, pivots, info), (*a.shape, x.cols if x else 0)
    return Launch(runtime, kernel, operands, scalars, blocks(runtime, a), _THREADS, _SHARED_BYTES)


class Triangle(NamedTuple):
    matrix: Layout | None = None
    conjugate: bool = False
    unit: bool = False


def substitution(
    runtime: GpuRuntime,
    lower: Triangle,
    upper: Triangle,
    b: Layout,
    x: Layout,
    pivots: Layout | None = None,
    *,
    interchanges_last: bool = False,
) -> Launch:
    kernel = Kernel.of("passes/substitute_unchecked.cu", x.dtype)
    operands = lower.matrix, upper.matrix, b, x, pivots
    scalars = *x.shape, *lower[1:], *upper[1:], interchanges_last
    return Launch(runtime, kernel, operands, scalars, Grid(x.batch * x.cols, _THREADS), _THREADS)


def det(runtime: GpuRuntime, lu: Layout, pivots: Layout, det: Layout, log: Layout | None) -> Launch:
    kernel, grid = Kernel.of("passes/det_unchecked.cu", lu.dtype), Grid(lu.batch, _THREADS)
    return Launch(runtime, kernel, (lu, pivots, det, log), lu.shape[:2], grid, _THREADS)
