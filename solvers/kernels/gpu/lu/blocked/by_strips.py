"""The launches of an LU whose strips of columns stay in the registers of clusters."""

from __future__ import annotations

import functools

from solvers.kernels.gpu import held_strips, lookahead
from solvers.kernels.gpu.launch import Launch
from solvers.kernels.gpu.lu.blocked.plans import panel_bytes
from solvers.layout import INT32, Layout
from solvers.runtime import GpuRuntime, Limits

#: On an H100, a full batch of such float32 matrices is up to 12% faster by panels.
_SLOWER_ROWS = range(held_strips.THIN_ROWS + 1, 401)


def suits(limits: Limits, a: Layout) -> bool:
    is_full = a.batch >= limits.multiprocessors
    is_slower = is_full and a.dtype.char == "f" and a.rows in _SLOWER_ROWS
    return a.cols <= a.rows and held_strips.suits(limits, a) and not is_slower


def orders_layout(a: Layout) -> Layout:
    """The scratch in which each panel leaves the order of the rows."""
    return Layout.row_major(INT32, a.batch, 2 * -(-a.cols // held_strips.width(a.dtype)), a.rows)


@functools.lru_cache(256)
def elimination(
    runtime: GpuRuntime,
    a: Layout,
    shifts: Layout | None,
    work: Layout,
    pivots: Layout | None,
    keeps_l: bool,
) -> list[Launch]:
    """Each launch takes the addresses of a, the shifts, the work, the orders and the pivots.

    The factors go to `work`, which may be a. Any further columns of it start a strip of their own,
    and are eliminated along. Unless it `keeps_l`, the rows of L are left out of order.
    """
    (dtype, (count, m, n), _), limits, side = a, runtime.limits, held_strips.width(a.dtype)
    panels, strips = -(-n // side), -(-work.cols // side)
    slots = held_strips.shape(limits, a).slots(limits)
    schedule = lookahead.schedule(count, slots, strips, can_look_left=m <= held_strips.THIN_ROWS)
    operands = a, shifts, work, orders_layout(a), pivots

    def launch(turn: lookahead.Turn, top: int, reorders: bool) -> Launch:
        shape = held_strips.shape(limits, a, top)
        of_update = side**2 * dtype.itemsize + 160  # as `Shared` in strip_update.cuh
        room = panel_bytes(dtype, side, shape.most_waves, shape.blocks) + of_update
        file, scalars = "lu/blocked/getrf_by_strip.cu", (count, m, n, work.cols, reorders, *turn)
        return shape.launch(runtime, file, operands, scalars, count * turn.visits, room)

    turns = lookahead.turns(panels, strips, *schedule)
    launches = [launch(turn, side * turn.first_panel, False) for turn in turns]
    if keeps_l and panels > 1:
        launches.append(launch(lookahead.Turn(panels, panels, *schedule, panels - 1), side, True))
    return launches
