"""The launches of eigh_reduce_by_cluster.cu. As the matrix shrinks, so do the clusters."""

from __future__ import annotations

import itertools
from typing import NamedTuple

from solvers.kernels.gpu.eigen.blocked.plans import Step, StepMaker, size_class
from solvers.kernels.gpu.sizing import clusters, round_up
from solvers.kernels.gpu.source import Kernel
from solvers.layout import DType, Layout, real_dtype
from solvers.runtime import Limits

#: As in tiles.cuh.
TILE = 32
_CLUSTERS = (1, 2, 3, 4, 6, 8)
#: In float32 up to this order, eigh_reduce is faster on a full batch, and close on any other.
_MOST_UNCLUSTERED = 160
#: The terms stay in shared memory while they take at most this share of it.
_MOST_TERMS = 1 / 4
#: A step's cycles on an H100: for a lone block's and a cluster's messages, and for each 4 KB of
#: tiles in shared and in global memory.
_LONE_CYCLES, _CLUSTER_CYCLES, _RESIDENT_CYCLES, _GLOBAL_CYCLES = 1800, 2700, 115, 220
#: All the blocks share the cache, which holds so much of what they write, and the memory behind it.
_CACHED_BYTES, _CACHE_CYCLES, _MEMORY_CYCLES = 24 << 20, 2.2, 5.5


def suits(limits: Limits, a: Layout) -> bool:
    """It was timed on Hopper alone. With less shared memory, eigh_reduce moves half as much."""
    return limits.has_matrix_instruction and (a.dtype.char != "f" or a.rows > _MOST_UNCLUSTERED)


class _Stage(NamedTuple):
    limits: Limits
    dtype: DType
    size: int  # of the class
    order: int
    blocks: int

    @property
    def across(self) -> int:
        return -(-self.order // TILE)

    @property
    def tiles(self) -> int:
        """The most that a block owns."""
        share = -(-self.across // self.blocks)
        return (self.across * share + (2 - self.blocks % 2) * share + 1) // 2

    @property
    def header_bytes(self) -> int:
        """Room for `Header`, whose static part is at most 512 bytes."""
        across = self.size // TILE
        forms = _threads(self.dtype) // 4 * real_dtype(self.dtype).itemsize
        return round_up(512 + forms + across * (across + 2) // self.blocks + 4 * across, 128)

    @property
    def terms_bytes(self) -> int:
        """In shared memory."""
        nbytes = -(-self.across // self.blocks) * self.across * TILE * self.dtype.itemsize
        return nbytes if nbytes <= _MOST_TERMS * self.limits.shared_bytes else 0

    @property
    def vectors_bytes(self) -> int:
        """All but the tiles."""
        chunks = 3 * self.across + 2 * round_up(self.across, self.blocks)
        return self.header_bytes + chunks * TILE * self.dtype.itemsize + self.terms_bytes

    @property
    def resident(self) -> int:
        room = self.limits.shared_bytes - self.vectors_bytes
        return min(room // (TILE**2 * self.dtype.itemsize), self.tiles)

    def cycles(self, count: int) -> float:
        """Of one step of the whole batch."""
        at_once, words = min(clusters(self.limits, self.blocks), count), self.dtype.itemsize / 4
        outside = self.tiles - self.resident
        is_cached = at_once * self.blocks * outside * 4096 * words <= _CACHED_BYTES
        shared_out = (_CACHE_CYCLES if is_cached else _MEMORY_CYCLES) * at_once * self.blocks
        tiles = self.resident * _RESIDENT_CYCLES + outside * max(_GLOBAL_CYCLES, shared_out)
        messages = _CLUSTER_CYCLES if self.blocks > 1 else _LONE_CYCLES
        return -(-count // at_once) * (messages + tiles * words)


def _best_blocks(limits: Limits, a: Layout, order: int) -> int:
    """Each block must have a chunk of the vectors to send, until a launch's very last round."""
    most = min(limits.cluster, -(-order // TILE))
    sizes = (blocks for blocks in _CLUSTERS if blocks <= most and clusters(limits, blocks))
    stages = (_Stage(limits, a.dtype, size_class(a.rows), order, blocks) for blocks in sizes)
    return min(stages, key=lambda stage: stage.cycles(a.batch)).blocks


def _threads(dtype: DType) -> int:
    return 512 if dtype.itemsize < 16 else 256


def steps(limits: Limits, a: Layout, corner: int, width: int, make: StepMaker) -> list[Step]:
    (dtype, (count, n, _), _), found = a, []
    # Each row of tiles in turn takes the best size, and those that agree share a launch.
    orders = [min(order, n) for order in range(round_up(n, TILE), corner, -TILE)]
    for blocks, alike in itertools.groupby(orders, lambda order: _best_blocks(limits, a, order)):
        group = list(alike)
        first, last = group[0], group[-1]
        stage = _Stage(limits, dtype, size_class(n), first, blocks)
        kernel = Kernel.of(
            "eigen/blocked/eigh_reduce_by_cluster.cu",
            dtype,
            CLUSTER=blocks,
            BLOCK_THREADS=_threads(dtype),
            MOST_ACROSS=stage.size // TILE,
            HEADER_BYTES=stage.header_bytes,
        )
        scalars = first, (last - 1) // TILE * TILE, stage.resident, stage.terms_bytes > 0, width
        shared = stage.vectors_bytes + stage.resident * TILE**2 * dtype.itemsize
        geometry = {"blocks": count * blocks, "threads": _threads(dtype), "shared": shared}
        found.append(make(kernel, "tiles terms reflectors diagonals", *scalars, **geometry))
    return found
