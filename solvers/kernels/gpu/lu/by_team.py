"""Plans in which a team of threads shares a matrix. One kernel serves a whole class of sizes."""

from __future__ import annotations

from typing import NamedTuple

from solvers.kernels.gpu.launch import Grid, Launch, Operands, Scalars
from solvers.kernels.gpu.sizing import odd_multiple, power_of_two, split
from solvers.kernels.gpu.source import Kernel
from solvers.layout import INT32, DType, Layout
from solvers.problems import ERROR_FLAG, Getrf, Solve, operands_of
from solvers.runtime import GpuRuntime, Limits


class Team(NamedTuple):
    """How a class of matrices is distributed over threads; see team.cuh and elimination.cuh."""

    columns: int
    lanes: int
    rows: int  # of each lane
    waves: int = 1
    stage: int = 4  # the update shortens by this many columns at a time
    resident: int = 1  # the blocks that a multiprocessor's registers must hold


#: The classes, by the size of an element, as measured on an H100. A thread can hold about 144
#: registers of the matrix. One wave is faster than several for as long as that allows, since it
#: needs no barrier. Its stages are as short as the time to compile allows.
_TEAMS = {
    4: (
        Team(8, 4, 2, resident=32),
        Team(12, 4, 3, resident=24),
        Team(16, 4, 4, resident=20),
        Team(24, 8, 3, stage=6, resident=16),
        Team(32, 16, 2, stage=6, resident=20),
        Team(48, 16, 3, stage=12, resident=8),
        Team(64, 32, 2, stage=16, resident=12),
        Team(96, 32, 3, waves=4, resident=4),
        Team(128, 32, 4, waves=4, resident=3),
        Team(160, 32, 5, waves=8, resident=2),
        Team(192, 32, 6, waves=8),
    ),
    8: (
        Team(8, 4, 2, resident=24),
        Team(12, 4, 3, resident=16),
        Team(16, 8, 2, resident=16),
        Team(24, 8, 3, stage=6, resident=8),
        Team(32, 16, 2, stage=6, resident=12),
        Team(48, 16, 3, waves=2, resident=4),
        Team(64, 32, 2, waves=4, resident=4),
        Team(96, 32, 3, waves=8, resident=2),
        Team(128, 32, 4, waves=8),
    ),
    16: (
        Team(8, 4, 2),
        Team(12, 4, 3),
        Team(16, 8, 2),
        Team(24, 32, 1, stage=6),
        Team(32, 32, 1, stage=8),
        Team(48, 16, 3, waves=4),
        Team(64, 32, 2, waves=4),
        Team(96, 32, 3, waves=8),
    ),
}
#: A tall matrix with no more columns than this gets a class of its own, with one wave.
_NARROW = 16
#: The bytes of a row of right-hand sides that a wave takes at once, where there are several.
_WAVE_RHS_BYTES = 32
#: Beyond this many columns, a launch of getrs spreads them over the device, which repays it.
_MOST_SOLVE_COLUMNS = 64
#: A job of getrs or trsm loads its matrix anew, so there are no more of them than fill the device.
_BLOCKS_PER_MULTIPROCESSOR = 16


def solve(runtime: GpuRuntime, problem: Solve) -> Launch | None:
    dtype, (count, n, nrhs), _ = problem.b
    team = _team(runtime.limits, dtype, n)
    if team is None or problem.a.is_shared or nrhs > _MOST_SOLVE_COLUMNS:
        return None
    rhs = 1 if nrhs <= team.waves else min(4, _WAVE_RHS_BYTES // dtype.itemsize)
    scalars = (count, n, nrhs, -(-nrhs // (team.waves * rhs)))
    return _launch(runtime, "solve", (*problem, ERROR_FLAG), scalars, team, count, rhs)


def getrf(runtime: GpuRuntime, problem: Getrf) -> Launch | None:
    dtype, (count, m, n), _ = problem.a
    team = _team(runtime.limits, dtype, max(m, n))
    if team is None:
        return None
    if n <= _NARROW < team.columns // 2:
        team = Team(_NARROW, team.lanes, team.rows)
    return _launch(
        runtime, "getrf", (*operands_of(problem), ERROR_FLAG), (count, m, n), team, count, 1
    )


def of_square(runtime: GpuRuntime, name: str, operands: Operands, a: Layout) -> Launch | None:
    """inv or det."""
    team = _team(runtime.limits, a.dtype, a.rows)
    if team and name == "inv" and team.columns == 128:  # Its update never gets shorter.
        team = team._replace(resident=min(team.resident, 2))
    return team and _launch(runtime, name, operands, a.shape[:2], team, a.batch, 1)


def _team(limits: Limits, dtype: DType, size: int) -> Team | None:
    team = next((team for team in _TEAMS[dtype.itemsize] if team.columns >= size), None)
    if team is None:
        return None
    if limits.lanes == 64 and team.columns > 32:
        # A GPU with wide waves has too little shared memory for twice the matrices to a block.
        team = team._replace(lanes=2 * team.lanes, rows=-(-team.rows // 2))
    # Several waves update their columns inside branches.
    held = team.rows * team.columns // team.waves * dtype.itemsize // 4
    if team.waves > 1 and not limits.holds(2 * held):
        team = team._replace(waves=2 * team.waves)
    return team


def substitution(
    runtime: GpuRuntime, name: str, operands: Operands, b: Layout, options: Scalars, **flags: bool
) -> Launch | None:
    """getrs or trsm. The options are the first of the kernel's scalars."""
    dtype, (count, n, nrhs), _ = b
    team = _team(runtime.limits, dtype, n)
    if team is None:
        return None
    rhs = 1 if nrhs == 1 else _WAVE_RHS_BYTES // dtype.itemsize
    # More waves share one copy of the matrix. Powers of two keep the kernels few.
    useful = power_of_two(-(-nrhs // rhs))
    team = Team(team.columns, team.lanes, team.rows, min(useful, max(team.columns // 16, 2), 8))
    limits, teams = runtime.limits, runtime.limits.lanes // team.lanes
    while team.waves > 1 and teams * _slot_bytes(limits, dtype, team, rhs) > limits.shared_bytes:
        team = team._replace(waves=team.waves // 2)
    panels = -(-nrhs // (team.waves * rhs))
    enough = _BLOCKS_PER_MULTIPROCESSOR * limits.multiprocessors * teams
    passes, parts = split(panels, count, enough)
    scalars = (*options, count, n, nrhs, passes, parts)
    return _launch(runtime, name, operands, scalars, team, count * parts, rhs, **flags)


def _slot_bytes(limits: Limits, dtype: DType, team: Team, rhs: int) -> int:
    """A team's part of shared memory: the Slot and the Exchange of team.cuh."""
    rows = team.lanes * team.rows
    elements, integers = rows * ((team.columns | 1) + (team.waves * rhs | 1)), rows
    if team.waves > 1:
        elements, integers = elements + 2 * rows, integers + rows + team.waves
    elements += -(-integers * INT32.itemsize // dtype.itemsize)
    if team.lanes < limits.lanes:
        elements = odd_multiple(elements, team.lanes)
    return elements * dtype.itemsize


def _launch(
    runtime: GpuRuntime,
    name: str,
    operands: Operands,
    scalars: Scalars,
    team: Team,
    jobs: int,
    rhs: int,
    **flags: bool,
) -> Launch | None:
    limits, dtype = runtime.limits, next(each.dtype for each in operands if each)
    teams, slot = limits.lanes // team.lanes, _slot_bytes(limits, dtype, team, rhs)
    shared = teams * slot
    if shared > limits.shared_bytes:
        return None
    kernel = Kernel.of(
        f"lu/{name}_by_team.cu",
        dtype,
        GROUP_LANES=team.lanes,
        LANE_ROWS=team.rows,
        TEAM_WAVES=team.waves,
        MOST_COLUMNS=team.columns,
        WAVE_RHS=rhs,
        SLOT_BYTES=slot,
        STAGE_COLUMNS=team.stage,
        LEAST_BLOCKS=team.resident,
        **flags,
    )
    blocks, threads = Grid(jobs, teams), team.waves * limits.lanes
    path = f"{team.lanes * team.waves} threads per matrix"
    return Launch(runtime, kernel, operands, scalars, blocks, threads, shared, path)
