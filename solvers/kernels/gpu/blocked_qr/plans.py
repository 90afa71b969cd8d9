"""Kernels for QR beyond the fused sizes: a tall matrix's leaves, and blocks of reflectors.

Launches depend on the size of a chunk and on the panel, so they are made on first use and kept.
"""

from __future__ import annotations

import functools

from solvers.kernels.gpu.householder.tiling import Tiling, choose
from solvers.kernels.gpu.launch import Launch
from solvers.kernels.gpu.source import Kernel
from solvers.layout import DType, Layout
from solvers.runtime import GpuRuntime, Limits

#: A leaf of 512 rows needs twice the shuffles for a column, and was up to twice as slow.
_LEAF_HEIGHTS = (256, 128, 64)
#: A leaf is at least this many times as tall as it is wide, so that the stack shrinks quickly.
_LEAST_REDUCTION = 4
_THREADS = 128
_PIECE = 4 * _THREADS  # the elements that a block unpacks
#: The lanes that add up one element. More read it sooner, but waste more of each cache sector.
_SHARE, _SHARE_OF_FEW, _FEW_SUMS = 4, 32, 2048
_KEPT_LAUNCHES = 2048


@functools.lru_cache(_KEPT_LAUNCHES)
def leaf_tiling(limits: Limits, dtype: DType, cols: int) -> Tiling | None:
    """How a group holds a leaf of that width, or None if the device has no room for one."""
    for height in _LEAF_HEIGHTS:
        tiling = choose(limits, dtype, height, cols) if height >= _LEAST_REDUCTION * cols else None
        if tiling and tiling.shared_bytes(dtype, limits) <= limits.shared_bytes:
            return tiling
    return None


@functools.lru_cache(_KEPT_LAUNCHES)
def over_leaves(
    runtime: GpuRuntime, name: str, tiling: Tiling, *operands: Layout | None, tall: Layout
) -> Launch:
    """reduce_leaves or expand_leaves."""
    file, leaves = f"blocked_qr/{name}.cu", leaf_count(tiling, tall)
    scalars, items = (*tall.shape, leaves), tall.batch * leaves
    return tiling.launch(runtime, file, operands, scalars, items)


def leaf_count(tiling: Tiling, tall: Layout) -> int:
    return -(-(tall.rows - tall.cols) // tiling.rows)


@functools.lru_cache(_KEPT_LAUNCHES)
def unpack(runtime: GpuRuntime, h: Layout, v: Layout, conjugate: bool) -> Launch:
    """Its addresses are those of h and v, and h's again or 0: where to leave the identity."""
    file = "blocked_qr/unpack_reflectors.cu"
    kernel = Kernel.of(file, h.dtype, BLOCK_THREADS=_THREADS, PIECE=_PIECE)
    blocks = h.batch * -(-h.rows * h.cols // _PIECE)
    scalars = (*h.shape, conjugate)
    return Launch(runtime, kernel, (h, v, h), scalars, blocks, _THREADS)


@functools.lru_cache(_KEPT_LAUNCHES)
def weigh(
    runtime: GpuRuntime, width: int, *operands: Layout, adjoint: bool, conjugate: bool
) -> Launch:
    """The operands are the Gram matrix, tau and w, for at most `width` reflectors."""
    file, w = "blocked_qr/weigh_reflectors.cu", operands[-1]
    kernel = Kernel.of(file, w.dtype, WIDTH=width, BLOCK_THREADS=_THREADS)
    scalars, blocks = (*w.shape, adjoint, adjoint != conjugate), w.batch * -(-w.cols // _THREADS)
    shared = width * (width + 1) * w.dtype.itemsize
    return Launch(runtime, kernel, operands, scalars, blocks, _THREADS, shared)


@functools.lru_cache(_KEPT_LAUNCHES)
def add_runs(runtime: GpuRuntime, parts: Layout, total: Layout) -> Launch:
    share = _SHARE_OF_FEW if total.size <= _FEW_SUMS else _SHARE
    kernel = Kernel.of("blocked_qr/add_runs.cu", total.dtype, BLOCK_THREADS=_THREADS, SHARE=share)
    scalars = (*total.shape, parts.batch // total.batch)
    blocks = -(-total.size * share // _THREADS)
    return Launch(runtime, kernel, (parts, total), scalars, blocks, _THREADS)
