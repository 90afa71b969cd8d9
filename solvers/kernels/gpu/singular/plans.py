"""Fused SVDs. A thread takes a tiny matrix, a team a larger one, and a grid a tall one."""

from __future__ import annotations

import enum
from typing import NamedTuple

from solvers.kernels.gpu.eigen import per_team
from solvers.kernels.gpu.householder import tiling
from solvers.kernels.gpu.launch import Grid, Launch, Operands, Scalars
from solvers.kernels.gpu.per_thread import THREADS, per_thread_launch
from solvers.kernels.gpu.sizing import round_up
from solvers.kernels.gpu.source import Kernel
from solvers.layout import DType, Layout, real_dtype
from solvers.problems import ERROR_FLAG, NearestRotation, Pinv, Polar, Problem, Svd
from solvers.runtime import GpuRuntime, Limits

#: Of a thread's matrix, or of its U. With more, or with strides, it spills from the registers.
_MOST_ELEMENTS = {"f": 81, "d": 64, "F": 36, "D": 25}
_MOST_STRIDED_ELEMENTS = 25
_LONGEST_SIDE = 16
#: Above this many values a thread is slower over one matrix than a team is, which shows while there
#: are fewer than `_FEW` matrices for each multiprocessor.
_MOST_FOR_FEW, _FEW = 5, 32
#: A larger grid would idle while a few of its threads work on R.
_MOST_GRID_THREADS = 64
#: What keeps V beside the workspace. Past this, that would crowd other teams out.
_LARGEST_PRODUCT = 64
#: A team needs a few more than the eigensolver's smallest classes do.
_LEAST_REGISTERS = 72


class Kind(enum.IntEnum):
    """As `results.cuh` numbers them."""

    VALUES, FACTORS, INVERSE, POLAR, ROTATION = range(5)


class _Call(NamedTuple):
    """Which of the problem's operands are `left` and `right`, and whether all are transposed."""

    problem: Problem
    kind: Kind
    left: str
    right: str = ""
    is_transposed: bool = False

    def layout(self, name: str) -> Layout | None:
        layout: Layout | None = getattr(self.problem, name, None)
        is_turned = self.is_transposed != (name == "x")  # See INVERSE.
        return layout.transposed if layout and is_turned and name in _MATRICES else layout

    @property
    def a(self) -> Layout:
        return self.problem[0].transposed if self.is_transposed else self.problem[0]

    @property
    def names(self) -> tuple[str, ...]:
        return "a", self.left, self.right, "s", "rank", "info"

    @property
    def operands(self) -> Operands:
        return *map(self.layout, self.names), ERROR_FLAG

    @property
    def left_columns(self) -> int:
        left = self.layout(self.left)
        return left.cols if left else min(self.a.shape[1:])

    @property
    def scalars(self) -> Scalars:
        right, options = self.layout(self.right), self.problem.options
        sizes = (*self.a.shape, self.left_columns, right.rows if right else 0)
        is_conjugated = self.kind == Kind.INVERSE
        return *sizes, options.get("hermitian", 0), is_conjugated, options.get("rcond", 0.0)

    def taking_addresses(self, launch: Launch) -> Launch:
        given = [*self.problem.operands, "error_flag"]
        wanted = (*self.names, "error_flag")
        return launch.rearranged([given.index(x) if x in given else None for x in wanted])


_MATRICES = ("a", "u", "vh", "x", "p", "r")


def svd(runtime: GpuRuntime, problem: Svd) -> Launch | None:
    kind = Kind.FACTORS if problem.u or problem.vh else Kind.VALUES
    sides = ("vh", "u") if _transposes(problem) else ("u", "vh")
    return _plan(runtime, _Call(problem, kind, *sides, _transposes(problem)))


def pinv(runtime: GpuRuntime, problem: Pinv) -> Launch | None:
    return _plan(runtime, _Call(problem, Kind.INVERSE, "x", "", _transposes(problem)))


def polar(runtime: GpuRuntime, problem: Polar) -> Launch | None:
    return _plan(runtime, _Call(problem, Kind.POLAR, "u", "p"))


def nearest_rotation(runtime: GpuRuntime, problem: NearestRotation) -> Launch | None:
    return _plan(runtime, _Call(problem, Kind.ROTATION, "r", "", True))


def invert_values(runtime: GpuRuntime, s: Layout, rank: Layout, rcond: float) -> Launch:
    """For a pseudo-inverse in several steps. The weights are laid out as the values are."""
    kernel, blocks = Kernel.of("singular/invert_values.cu", s.dtype), Grid(s.size, 256)
    return Launch(runtime, kernel, (s, s, rank), (s.batch, s.rows, rcond), blocks, 256)


def _transposes(problem: Problem) -> bool:
    """A team reads a square matrix's columns side by side, which suits the usual strides."""
    return problem[0].rows <= problem[0].cols


def _plan(runtime: GpuRuntime, call: _Call) -> Launch | None:
    return _per_thread(runtime, call) or _by_qr(runtime, call) or _per_team(runtime, call)


def _per_thread(runtime: GpuRuntime, call: _Call) -> Launch | None:
    """Its kernel transposes a wide matrix by itself, so it takes the operands as they are."""
    (dtype, (count, rows, cols), _), (_, m, n), limits = (
        call.problem[0],
        call.a.shape,
        runtime.limits,
    )
    width, words = call.left_columns, dtype.itemsize // 4
    if rows == cols and call.kind == Kind.FACTORS:
        call = call._replace(left="u", right="vh")
    *matrices, rank, info = (getattr(call.problem, name, None) for name in call.names)
    is_packed = all(each.is_packed for each in matrices if each)
    most = min(_MOST_ELEMENTS[dtype.char], m * width if is_packed else _MOST_STRIDED_ELEMENTS)
    slot = (m * width | 1) + m * n * (call.kind != Kind.VALUES)
    if m < n or m > _LONGEST_SIDE or m * width > most or not limits.holds(3 * m * width * words):
        return None
    if THREADS * (slot | 1) * dtype.itemsize > limits.shared_bytes:
        return None
    if n > _MOST_FOR_FEW and count < _FEW * limits.multiprocessors:
        return None
    launch = per_thread_launch(
        runtime,
        "singular/svd_per_thread.cu",
        matrices,
        (rank, info, ERROR_FLAG),
        call.scalars[1:],
        slot=slot,
        path="implicit QR",
        KIND=call.kind,
        ROWS=rows,
        COLUMNS=cols,
        LEFT_COLUMNS=width,
    )
    return call.taking_addresses(launch)


def _team_bytes(limits: Limits, dtype: DType, shape: per_team.SizeClass, kind: Kind) -> int:
    """The size of `Workspace` in solver.cuh."""
    size, team = shape.size, shape.team(limits.lanes)
    sums = -(-team // limits.lanes) * size if kind == Kind.VALUES else 1
    diagonal = team // shape.parts * real_dtype(dtype).itemsize
    kept = size * (size * dtype.itemsize + 16) if kind > Kind.FACTORS else 16
    common = shape.workspace_bytes(limits.lanes, dtype, vectors=kind != Kind.VALUES)
    return common + round_up(max(sums * dtype.itemsize, diagonal), 16) + kept


def _per_team(runtime: GpuRuntime, call: _Call) -> Launch | None:
    (dtype, (count, m, n), _), limits, kind = call.a, runtime.limits, call.kind
    shape = per_team.class_of(dtype, max(m, n))
    if shape is None or (kind > Kind.FACTORS and shape.size > _LARGEST_PRODUCT):
        return None
    shape = shape._replace(registers=max(shape.registers, _LEAST_REGISTERS))
    nbytes, vectors = _team_bytes(limits, dtype, shape, kind), kind != Kind.VALUES
    constants = {"KIND": kind, "TEAM_BYTES": nbytes}
    kernel = shape.kernel(
        "singular/svd_per_team.cu", limits.lanes, dtype, vectors=vectors, **constants
    )
    launch = shape.launch(runtime, kernel, call.operands, call.scalars, count, nbytes)
    return launch and call.taking_addresses(launch)


def _by_qr(runtime: GpuRuntime, call: _Call) -> Launch | None:
    (dtype, (count, m, n), _), limits, kind = call.a, runtime.limits, call.kind
    shape, grid = per_team.class_of(dtype, n), tiling.choose(limits, dtype, m, n)
    if shape is None or grid is None or m <= shape.size * 3 // 2:
        return None
    team = shape.team(limits.lanes)
    grid = tiling.with_fewer_threads(limits, dtype, grid, team)
    threads = grid.grid_rows * grid.grid_cols
    if not team <= min(threads, limits.lanes) or threads > _MOST_GRID_THREADS:
        return None
    workspaces = min(threads, limits.lanes) // team * _team_bytes(limits, dtype, shape, kind)
    spare = workspaces + shape.size * (shape.size + 1) * dtype.itemsize + 4 * -(-threads // 32)
    grid = grid._replace(registers=max(grid.registers, shape.registers), spare_bytes=spare)
    if grid.shared_bytes(dtype, limits) > limits.shared_bytes:
        return None
    constants = shape.constants(limits.lanes, dtype, vectors=kind != Kind.VALUES)
    launch = grid.launch(
        runtime,
        "singular/svd_by_qr.cu",
        call.operands,
        call.scalars,
        count,
        can_stage=False,
        matrices=2,
        KIND=kind,
        SPARE_BYTES=round_up(spare, 16),
        **constants,
    )
    return call.taking_addresses(launch)
