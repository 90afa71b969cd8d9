"""The exponential's launches: one for what fits a multiprocessor, and steps for the rest."""

from __future__ import annotations

from solvers.kernels.gpu import tiles
from solvers.kernels.gpu.launch import Launch
from solvers.kernels.gpu.per_thread import per_thread_launch
from solvers.kernels.gpu.sizing import clusters, resident_blocks, round_up
from solvers.kernels.gpu.source import Kernel
from solvers.layout import INT32, Layout
from solvers.problems import ERROR_FLAG, Expm
from solvers.runtime import GpuRuntime, Limits

#: Of a thread's matrix. It holds five of them.
_MOST_WORDS = 36
#: Up to this order, tests of what lies within the matrix would be much of the work.
_LARGEST_EXACT = 8
#: The registers that a group's thread needs besides its three tiles, if it is to keep the third.
_SPARE_REGISTERS = 64
#: For the steps, by the size of an element. A slab is `_SLAB_BYTES` deep if two such fit.
_PARTS = {
    4: tiles.TileShape(16, 8, 4, 8, 128),
    8: tiles.TileShape(16, 16, 4, 4, 128),
    16: tiles.TileShape(16, 16, 4, 4, 255),
}
#: With slabs twice as deep, it is faster for a real matrix that fills it as well.
_LARGE_PART = tiles.TileShape(32, 16, 4, 8, 128)
_SLAB_BYTES = 128
#: The most threads that share a matrix. With fewer, the matrices in work would overfill the cache.
_CLUSTER_THREADS, _CLUSTER = 1024, 4
#: As `Place` and `Note` in expm_by_steps.cu.
_PLACES, _NOTES = 5, 5
_PATH = "scaling and squaring"


def expm(runtime: GpuRuntime, problem: Expm) -> Launch | None:
    a, x, info, halvings = problem
    n, words, status = a.rows, a.dtype.itemsize // 4, (info, ERROR_FLAG)
    scalars = (n, n >> halvings)
    if n * n * words <= _MOST_WORDS and runtime.limits.holds(8 * n * n * words):
        file, sizes = "exponential/expm_per_thread.cu", {"N": n, "LEADING": n >> halvings}
        return per_thread_launch(
            runtime, file, (a, x), status, scalars, slot=0, path=_PATH, **sizes
        )
    if (shape := tiles.class_of(a.dtype, n)) is None:
        return None
    keeps = 3 * shape.rows * shape.columns * words + _SPARE_REGISTERS <= shape.registers
    order = n if n <= _LARGEST_EXACT and not halvings else 0
    file, constants = "exponential/expm_by_group.cu", {"KEEPS": keeps, "ORDER": order}
    return tiles.launch(runtime, shape, file, (a, x, *status), scalars, _PATH, **constants)


def scratch(a: Layout, slots: int) -> tuple[Layout, Layout]:
    """The matrices and the notes for that many exponentials at once."""
    pitch = round_up(a.rows, max(32 // a.dtype.itemsize, 1))
    places = Layout.row_major(a.dtype, slots, _PLACES * a.rows, pitch)
    return places, Layout.row_major(INT32, slots, _NOTES)


def _part(a: Layout) -> tiles.TileShape:
    part = _PARTS[a.dtype.itemsize]
    is_filled = round_up(a.rows, part.size) % _LARGE_PART.size == 0
    is_large = a.dtype.kind == "f" and a.rows > _LARGE_PART.size and is_filled
    return _LARGE_PART if is_large else part


def parts_of(a: Layout) -> int:
    return (-(-a.rows // _part(a).size)) ** 2


def cluster_for(limits: Limits, a: Layout) -> int:
    """The blocks that take all of a matrix's steps together."""
    most = min(limits.cluster, _CLUSTER, _CLUSTER_THREADS // _part(a).threads, parts_of(a))
    return 1 << most.bit_length() - 1


def resident(limits: Limits, a: Layout) -> int:
    """How many such clusters the device runs at once."""
    blocks = resident_blocks(_part(a).threads, _part(a).registers)
    return clusters(limits, cluster_for(limits, a)) * blocks


def steps(runtime: GpuRuntime, problem: Expm, slots: int, step: int, *, is_alone: bool) -> Launch:
    """That step by many blocks, or from it to the end by a cluster. The scratch comes last."""
    (dtype, (count, n, _), _), shape = problem.a, _part(problem.a)

    def slab_bytes(depth: int) -> int:
        entries = shape.size * tiles.pitch(dtype, depth) + depth * tiles.pitch(dtype, shape.size)
        return 2 * entries * dtype.itemsize

    depth = _SLAB_BYTES // dtype.itemsize * (2 if shape == _LARGE_PART else 1)
    while slab_bytes(depth) > runtime.limits.shared_bytes:
        depth //= 2
    least = resident_blocks(shape.threads, shape.registers)
    cluster = cluster_for(runtime.limits, problem.a) if is_alone else 1
    constants = shape.constants | {"DEPTH": depth, "LEAST_BLOCKS": least, "CLUSTER": cluster}
    kernel = Kernel.of("exponential/expm_by_steps.cu", dtype, **constants)
    parts = 0 if is_alone else parts_of(problem.a)
    operands = (*problem[:3], ERROR_FLAG, *scratch(problem.a, slots))
    scalars, blocks = (count, n, n >> problem.halvings, step, parts), slots * (parts or cluster)
    return Launch(runtime, kernel, operands, scalars, blocks, shape.threads, slab_bytes(depth))
