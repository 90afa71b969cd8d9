"""Plans for tiny matrices, of which a thread owns a whole one. Each shape has its own kernel."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from solvers.kernels.gpu.launch import Launch
from solvers.kernels.gpu.per_thread import per_thread_launch
from solvers.layout import Layout
from solvers.problems import Geqrf, Orgqr, Ormqr, Qr
from solvers.runtime import GpuRuntime

#: A thread's kernel runs at the speed of memory for as long as the matrix fits its registers, but
#: beyond these it is no faster than a group's, and slow to compile.
_MOST_ELEMENTS = {"f": 64, "d": 49, "F": 25, "D": 16}
#: With strides, each element's offset takes two more registers.
_MOST_STRIDED_ELEMENTS = 16
_LONGEST_SIDE = 16


def fits(*matrices: Layout | None) -> bool:
    """Whether a thread should own each of these."""
    present = [each for each in matrices if each]
    is_packed = all(each.is_packed for each in present)
    most = _MOST_ELEMENTS[present[0].dtype.char] if is_packed else _MOST_STRIDED_ELEMENTS
    return all(
        each.rows * each.cols <= most and max(each.rows, each.cols) <= _LONGEST_SIDE
        for each in present
    )


def qr(runtime: GpuRuntime, problem: Qr) -> Launch:
    a, q, r, positive = problem
    return _launch(runtime, "qr", (a, q, r), (positive,), N_COLS=a.cols, R_ROWS=r.rows)


def geqrf(runtime: GpuRuntime, problem: Geqrf) -> Launch:
    return _launch(runtime, "geqrf", problem, (), N_COLS=problem.a.cols)


def orgqr(runtime: GpuRuntime, problem: Orgqr) -> Launch:
    return _launch(runtime, "orgqr", problem, (), N_COLS=problem.q.cols, STEPS=problem.h.cols)


def ormqr(runtime: GpuRuntime, problem: Ormqr) -> Launch:
    h, tau, c, out, *options = problem
    return _launch(runtime, "ormqr", (h, tau, c, out), options, N_COLS=c.cols, STEPS=h.cols)


def _launch(
    runtime: GpuRuntime,
    name: str,
    operands: Sequence[Layout | None],
    options: Sequence[int],
    **sizes: Any,
) -> Launch:
    file, rows = f"householder/{name}_per_thread.cu", next(each.rows for each in operands if each)
    # The kernel has code to store Q even if that is not wanted, so Q needs its room.
    slot = rows * sizes.get("R_ROWS", 0)
    return per_thread_launch(runtime, file, operands, (), options, slot=slot, N_ROWS=rows, **sizes)
