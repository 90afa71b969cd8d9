"""Plans for matrices that a group of threads shares. A kernel serves a whole class of sizes."""

from __future__ import annotations

from collections.abc import Sequence

from solvers.kernels.gpu.householder.tiling import Tiling, choose
from solvers.kernels.gpu.launch import Launch
from solvers.kernels.gpu.source import Kernel
from solvers.layout import Layout
from solvers.problems import Geqrf, Orgqr, Ormqr, Qr
from solvers.runtime import GpuRuntime

#: One group takes a wide matrix's panels in turn. With many panels, that is only worth it when the
#: batch fills the device.
_WIDE_PANEL = 128
_MOST_PANELS_ALONE = 16
#: Columns of c for each reading of the reflectors, where there are fewer reflectors than this.
_ORMQR_PANEL = 32


def qr(runtime: GpuRuntime, problem: Qr) -> Launch | None:
    a, q, r, positive = problem
    tiling = _for_factoring(runtime, a, r.rows)
    if tiling is None:
        return None
    scalars, wide = (*a.shape, r.rows), a.cols > tiling.cols
    return _launch(runtime, "qr", tiling, (a, q, r), scalars, IS_WIDE=wide, IS_POSITIVE=positive)


def geqrf(runtime: GpuRuntime, problem: Geqrf) -> Launch | None:
    a = problem.a
    tiling = _for_factoring(runtime, a, problem.tau.rows)
    if tiling is None:
        return None
    return _launch(runtime, "geqrf", tiling, problem, a.shape, IS_WIDE=a.cols > tiling.cols)


def orgqr(runtime: GpuRuntime, problem: Orgqr) -> Launch | None:
    h, _, q = problem
    tiling = choose(runtime.limits, q.dtype, q.rows, q.cols)
    if tiling is None:
        return None
    return _launch(runtime, "orgqr", tiling, problem, (*q.shape, h.cols))


def ormqr(runtime: GpuRuntime, problem: Ormqr) -> Launch | None:
    h, tau, c, out, adjoint, conjugate = problem
    width = max(h.cols, min(c.cols, _ORMQR_PANEL))
    limits = runtime.limits
    tiling = choose(limits, h.dtype, h.rows, width) or choose(limits, h.dtype, h.rows, h.cols)
    if tiling is None:
        return None
    if c.cols <= tiling.grid_cols:
        tiling = tiling._replace(tile_cols=1)
    scalars, panels = (*c.shape, h.cols, conjugate), -(-c.cols // tiling.cols)
    return _launch(
        runtime, "ormqr", tiling, (h, tau, c, out), scalars, panels, IS_Q_ADJOINT=adjoint
    )


def _for_factoring(runtime: GpuRuntime, a: Layout, r_rows: int) -> Tiling | None:
    """The tiles must hold Q and the columns that are eliminated, and may hold more."""
    limits = runtime.limits
    if whole := choose(limits, a.dtype, a.rows, max(a.cols, r_rows)):
        return whole
    if a.rows >= a.cols:
        return None
    tiling = choose(limits, a.dtype, a.rows, max(a.rows, _WIDE_PANEL)) or choose(
        limits, a.dtype, a.rows, a.rows
    )
    if tiling is None or a.batch >= limits.multiprocessors:
        return tiling
    return tiling if a.cols <= _MOST_PANELS_ALONE * tiling.cols else None


def _launch(
    runtime: GpuRuntime,
    name: str,
    tiling: Tiling,
    operands: Sequence[Layout | None],
    scalars: Sequence[int],
    panels: int = 1,
    **options: bool,
) -> Launch | None:
    first = next(each for each in operands if each)
    if tiling.shared_bytes(first.dtype, runtime.limits) > runtime.limits.shared_bytes:
        return None
    file, items = f"householder/{name}_per_group.cu", first.batch * panels
    can_stage = name != "ormqr" and not options.get("IS_WIDE")
    return tiled_launch(runtime, file, tiling, operands, scalars, items, can_stage, **options)


def tiled_launch(
    runtime: GpuRuntime,
    file: str,
    tiling: Tiling,
    operands: Sequence[Layout | None],
    scalars: Sequence[int],
    items: int,
    can_stage: bool,
    **options: bool,
) -> Launch:
    """A kernel built on grid.cuh, with a group for each of `items`."""
    present = [each for each in operands if each]
    dtype, limits = present[0].dtype, runtime.limits
    is_row_major = all(each.cols == 1 or each.strides[2] == 1 for each in present)
    staging = tiling.staging_bytes(dtype, limits) if is_row_major and can_stage else 0
    kernel = Kernel.of(
        file,
        dtype,
        HAS_UNIT_STRIDE=is_row_major,
        IS_STAGED=staging > 0,
        **tiling.constants(dtype, limits),
        **options,
    )
    return Launch(
        runtime,
        kernel,
        operands,
        scalars,
        blocks=-(-items // tiling.groups(limits)),
        threads=tiling.block_threads(limits),
        shared=max(tiling.shared_bytes(dtype, limits), staging),
        path=f"{tiling.grid_rows * tiling.grid_cols} threads a matrix",
    )
