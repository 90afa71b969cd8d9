"""Fused Householder kernels: qr, geqrf, orgqr and ormqr, one launch each.

A thread takes a tiny matrix, with a kernel for its shape. A group shares a larger one, with a
kernel for a whole class of sizes.
"""

from __future__ import annotations

from typing import Any

from solvers.kernels.gpu.householder.tiling import Tiling, choose
from solvers.kernels.gpu.launch import Launch, Operands, Scalars
from solvers.kernels.gpu.per_thread import per_thread_launch
from solvers.layout import Layout
from solvers.problems import Geqrf, Orgqr, Ormqr, Qr
from solvers.runtime import GpuRuntime, Limits

#: A thread's kernel runs at the speed of memory for as long as the matrix fits its registers, but
#: beyond these it is no faster than a group's, and slow to compile.
_MOST_ELEMENTS = {"f": 64, "d": 49, "F": 25, "D": 16}
#: With strides, each element's offset takes two more registers.
_MOST_STRIDED_ELEMENTS = 16
_LONGEST_SIDE = 16
#: One group takes a wide matrix's panels in turn. With many panels, that is only worth it when the
#: batch fills the device.
_WIDE_PANEL = 128
_MOST_PANELS_ALONE = 16
#: Columns of c for each reading of the reflectors, where there are fewer reflectors than this.
_ORMQR_PANEL = 32


def qr(runtime: GpuRuntime, problem: Qr) -> Launch | None:
    a, q, r, positive = problem
    if tiny := _per_thread(runtime, "qr", (a, q, r), [positive], N_COLS=a.cols, R_ROWS=r.rows):
        return tiny
    if not (tiling := _for_factoring(runtime.limits, a, r.rows)):
        return None
    flags = {"IS_WIDE": a.cols > tiling.cols, "IS_POSITIVE": positive}
    return _per_group(runtime, "qr", tiling, (a, q, r), (*a.shape, r.rows), **flags)


def geqrf(runtime: GpuRuntime, problem: Geqrf) -> Launch | None:
    a, _, tau = problem
    if tiny := _per_thread(runtime, "geqrf", problem, (), N_COLS=a.cols):
        return tiny
    if not (tiling := _for_factoring(runtime.limits, a, tau.rows)):
        return None
    return _per_group(runtime, "geqrf", tiling, problem, a.shape, IS_WIDE=a.cols > tiling.cols)


def orgqr(runtime: GpuRuntime, problem: Orgqr) -> Launch | None:
    h, _, q = problem
    if tiny := _per_thread(runtime, "orgqr", problem, (), N_COLS=q.cols, STEPS=h.cols):
        return tiny
    tiling = choose(runtime.limits, q.dtype, q.rows, q.cols)
    return _per_group(runtime, "orgqr", tiling, problem, (*q.shape, h.cols)) if tiling else None


def ormqr(runtime: GpuRuntime, problem: Ormqr) -> Launch | None:
    h, tau, c, out, adjoint, conjugate = problem
    operands, options, limits = (h, tau, c, out), (adjoint, conjugate), runtime.limits
    if tiny := _per_thread(runtime, "ormqr", operands, options, N_COLS=c.cols, STEPS=h.cols):
        return tiny
    width = max(h.cols, min(c.cols, _ORMQR_PANEL))
    tiling = choose(limits, h.dtype, h.rows, width) or choose(limits, h.dtype, h.rows, h.cols)
    if tiling is None:
        return None
    if c.cols <= tiling.grid_cols:
        tiling = tiling._replace(tile_cols=1)
    scalars, panels = (*c.shape, h.cols, conjugate), -(-c.cols // tiling.cols)
    return _per_group(runtime, "ormqr", tiling, operands, scalars, panels, IS_Q_ADJOINT=adjoint)


def _for_factoring(limits: Limits, a: Layout, r_rows: int) -> Tiling | None:
    """The tiles must hold Q and the columns that are eliminated, and may hold more."""
    dtype, (count, m, n), _ = a
    whole = choose(limits, dtype, m, max(n, r_rows))
    if whole or m >= n:
        return whole
    tiling = choose(limits, dtype, m, max(m, _WIDE_PANEL)) or choose(limits, dtype, m, m)
    if tiling is None or count >= limits.multiprocessors:
        return tiling
    return tiling if n <= _MOST_PANELS_ALONE * tiling.cols else None


def _per_thread(
    runtime: GpuRuntime, name: str, operands: Operands, options: Scalars, **sizes: Any
) -> Launch | None:
    present = [each for each in operands if each]
    dtype, (_, rows, _), _ = present[0]
    # The kernel has code to store Q even if that is not wanted, so Q needs its room.
    shapes = [(rows, sizes.get("R_ROWS", 0)), *(each.shape[1:] for each in present)]
    slot, is_packed = max(m * n for m, n in shapes), all(each.is_packed for each in present)
    most = _MOST_ELEMENTS[dtype.char] if is_packed else _MOST_STRIDED_ELEMENTS
    if slot > most or max(map(max, shapes)) > _LONGEST_SIDE:
        return None
    file = f"householder/{name}_per_thread.cu"
    return per_thread_launch(runtime, file, operands, (), options, slot=slot, N_ROWS=rows, **sizes)


def _per_group(
    runtime: GpuRuntime,
    name: str,
    tiling: Tiling,
    operands: Operands,
    scalars: Scalars,
    panels: int = 1,
    **flags: bool,
) -> Launch | None:
    first = next(each for each in operands if each)
    if tiling.shared_bytes(first.dtype, runtime.limits) > runtime.limits.shared_bytes:
        return None
    file, items = f"householder/{name}_per_group.cu", first.batch * panels
    can_stage = name != "ormqr" and not flags.get("IS_WIDE")
    return tiling.launch(runtime, file, operands, scalars, items, can_stage, **flags)
