"""The launches of a Cholesky factorisation whose strips stay in the registers of clusters."""

from __future__ import annotations

import functools

from solvers.kernels.gpu import held_strips, lookahead, tiles
from solvers.kernels.gpu.launch import Launch
from solvers.layout import Layout, real_dtype
from solvers.runtime import GpuRuntime


@functools.lru_cache(256)
def potrf(runtime: GpuRuntime, a: Layout, c: Layout) -> list[Launch]:
    """Each takes the addresses of a and of c, which may be the same. They clear c's other half."""
    (dtype, (count, n, _), _), limits, side = a, runtime.limits, held_strips.width(a.dtype)
    strips, slots = -(-n // side), held_strips.shape(limits, a).slots(limits)
    room = side * (tiles.pitch(dtype, side) * dtype.itemsize + real_dtype(dtype).itemsize)
    schedule = lookahead.schedule(count, slots, strips, can_look_left=n <= held_strips.THIN_ROWS)
    return [
        held_strips.shape(limits, a, side * turn.turn).launch(
            runtime,
            "cholesky/potrf_by_strip.cu",
            (a, c),
            (count, n, *turn),
            count * turn.visits,
            room,
        )
        for turn in lookahead.turns(strips, strips, *schedule)
    ]
