"""Plans for matrices that a group of threads shares. A kernel serves a whole class of sizes."""

from __future__ import annotations

from collections.abc import Sequence

from solvers.kernels.gpu.householder.tiling import Tiling
from solvers.kernels.gpu.launch import Launch
from solvers.kernels.gpu.source import Kernel
from solvers.layout import Layout
from solvers.problems import Geqrf, Orgqr, Ormqr, Qr
from solvers.runtime import GpuRuntime


def qr(runtime: GpuRuntime, problem: Qr, tiling: Tiling) -> Launch | None:
    a, q, r, positive = problem
    scalars = (*a.shape, r.rows, positive)
    return _launch(runtime, "qr", tiling, (a, q, r), scalars, IS_WIDE=a.cols > tiling.cols)


def geqrf(runtime: GpuRuntime, problem: Geqrf, tiling: Tiling) -> Launch | None:
    a = problem.a
    return _launch(runtime, "geqrf", tiling, problem, a.shape, IS_WIDE=a.cols > tiling.cols)


def orgqr(runtime: GpuRuntime, problem: Orgqr, tiling: Tiling) -> Launch | None:
    return _launch(runtime, "orgqr", tiling, problem, (*problem.q.shape, problem.h.cols))


def ormqr(runtime: GpuRuntime, problem: Ormqr, tiling: Tiling, most_steps: int) -> Launch | None:
    h, tau, c, out, adjoint, conjugate = problem
    scalars = (*c.shape, h.cols, conjugate)
    panels = -(-c.cols // tiling.cols)
    operands = (h, tau, c, out)
    return _launch(
        runtime, "ormqr", tiling, operands, scalars, most_steps, panels, IS_Q_ADJOINT=adjoint
    )


def _launch(
    runtime: GpuRuntime,
    name: str,
    tiling: Tiling,
    operands: Sequence[Layout | None],
    scalars: Sequence[int],
    most_steps: int = 0,
    panels: int = 1,
    **options: bool,
) -> Launch | None:
    present = [each for each in operands if each]
    dtype, limits = present[0].dtype, runtime.limits
    most_steps = most_steps or min(tiling.rows, tiling.cols)
    group_bytes, groups = tiling.group_bytes(dtype, most_steps), tiling.groups(limits)
    if groups * group_bytes > limits.shared_bytes:
        return None
    kernel = Kernel.of(
        f"householder/{name}_per_group.cu",
        dtype,
        HAS_UNIT_STRIDE=all(each.cols == 1 or each.strides[2] == 1 for each in present),
        **tiling.constants(limits, most_steps, group_bytes),
        **options,
    )
    return Launch(
        runtime,
        kernel,
        operands,
        scalars,
        blocks=-(-present[0].batch * panels // groups),
        threads=tiling.block_threads(limits),
        shared=groups * group_bytes,
        path=f"{tiling.grid_rows * tiling.grid_cols} threads a matrix",
    )
