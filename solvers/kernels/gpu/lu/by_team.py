"""Plans in which a team of threads shares a matrix. One kernel serves a whole class of sizes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from solvers.kernels.gpu.launch import Launch
from solvers.kernels.gpu.source import Kernel
from solvers.layout import INT32, DType, Layout
from solvers.problems import ALARM, Getrf, Getrs, Solve, Trsm, operands_of
from solvers.runtime import GpuRuntime, Limits


class Team(NamedTuple):
    """How a matrix is dealt out; see team.cuh."""

    lanes: int
    rows: int  # of each lane
    waves: int = 1
    stage: int = 4  # the update shortens by this many columns at a time
    resident: int = 1  # blocks that a multiprocessor's registers must hold
    exchange: int = 0
    skip: int = 0
    ahead: int = 0
    mode: int = 0
    fetch: int = 0

    @property
    def size(self) -> int:
        return self.lanes * self.rows


_SMALL = (Team(4, 2), Team(4, 3), Team(8, 2), Team(8, 3), Team(16, 2, 1, 8))
#: By the size of an element.
_TEAMS = {
    4: (*_SMALL, Team(16, 3, 2, 8), Team(32, 2, 1, 16, 12, 1), Team(32, 3, 4, 8), Team(32, 4, 4, 8, 3)),
    8: (*_SMALL, Team(16, 3, 2, 8), Team(32, 2, 2, 8), Team(32, 3, 8), Team(32, 4, 8)),
    16: (*_SMALL[:3], Team(32, 1, 1, 8), Team(16, 3, 4), Team(32, 2, 4), Team(32, 3, 8)),
}
#: The right-hand sides that a wave takes at once, where there are several.
_WAVE_RHS = 4
#: Beyond this many columns, a launch of getrs spreads them over the device, which repays it.
_MOST_SOLVE_COLUMNS = 64


def solve(runtime: GpuRuntime, problem: Solve) -> Launch | None:
    dtype, (count, n, nrhs), _ = problem.b
    team = _team(dtype, n)
    if team is None or problem.a.is_shared or nrhs > _MOST_SOLVE_COLUMNS:
        return None
    rhs = 1 if nrhs <= team.waves else _WAVE_RHS
    scalars = (count, n, nrhs, -(-nrhs // (team.waves * rhs)), team.fetch * 132 * team.resident * (32 // team.lanes) // 4)
    return _launch(runtime, "solve", (*problem, ALARM), scalars, team, count, team.size, rhs)


def getrf(runtime: GpuRuntime, problem: Getrf) -> Launch | None:
    dtype, (count, m, n), _ = problem.a
    team = _team(dtype, max(m, n))
    if team is None:
        return None
    operands = (*operands_of(problem), ALARM)
    return _launch(runtime, "getrf", operands, (count, m, n), team, count, team.size, 1)


def getrs(runtime: GpuRuntime, problem: Getrs) -> Launch | None:
    lu, pivots, b, x, trans = problem
    operands = (lu if trans == "N" else lu.transposed, pivots, b, x)
    return _substitution(runtime, "getrs", operands, b, [trans == "C"], TRANSPOSED=trans != "N")


def trsm(runtime: GpuRuntime, problem: Trsm) -> Launch | None:
    a, b, x, info, lower, conjugate, unit = problem
    operands, options = (a, b, x, info, ALARM), (conjugate, info is not None)
    return _substitution(runtime, "trsm", operands, b, options, IS_LOWER=lower, IS_UNIT=unit)


def _team(dtype: DType, size: int) -> Team | None:
    return next((team for team in _TEAMS[dtype.itemsize] if team.size >= size), None)


def _substitution(
    runtime: GpuRuntime,
    name: str,
    operands: Sequence[Layout | None],
    b: Layout,
    options: Sequence[int],
    **constants: int,
) -> Launch | None:
    dtype, (count, n, nrhs), _ = b
    team = _team(dtype, n)
    if team is None:
        return None
    rhs = 1 if nrhs == 1 else _WAVE_RHS
    team = team._replace(waves=min(-(-nrhs // rhs), max(team.size // 16, 2)))
    panels = -(-nrhs // (team.waves * rhs))
    # A job loads the matrix anew, so it takes as many panels as leave the device enough blocks.
    enough = 16 * runtime.limits.multiprocessors * (runtime.limits.lanes // team.lanes)
    passes = -(-panels // min(-(-enough // count), panels))
    parts = -(-panels // passes)
    scalars = (*options, count, n, nrhs, passes, parts)
    jobs = count * parts
    return _launch(runtime, name, operands, scalars, team, jobs, team.size, rhs, **constants)


def _slot(limits: Limits, dtype: DType, team: Team, columns: int, rhs: int) -> int:
    """The elements in a team's part of shared memory, as team.cuh lays it out."""
    notes = math.ceil((team.size + (team.waves > 1) * (16 + team.size)) * INT32.itemsize / dtype.itemsize) + (team.waves > 1) * 2 * team.size
    elements = team.size * ((columns | 1) + (team.waves * rhs | 1)) + notes
    if team.lanes == limits.lanes:
        return elements
    # An odd multiple of the group's width keeps the groups of a wave on different banks.
    return (-(-elements // team.lanes) | 1) * team.lanes


def _launch(
    runtime: GpuRuntime,
    name: str,
    operands: Sequence[Layout | None],
    scalars: Sequence[int],
    team: Team,
    jobs: int,
    columns: int,
    rhs: int,
    **constants: int,
) -> Launch | None:
    limits, dtype = runtime.limits, next(each.dtype for each in operands if each)
    teams, slot = limits.lanes // team.lanes, _slot(limits, dtype, team, columns, rhs)
    shared = teams * slot * dtype.itemsize
    if team.exchange == 2: shared += 16 + teams * team.waves * (columns // team.waves * dtype.itemsize + 32)
    if shared > limits.shared_bytes:
        return None
    kernel = Kernel.of(
        f"lu/{name}_by_team.cu",
        dtype,
        GROUP_LANES=team.lanes,
        LANE_ROWS=team.rows,
        TEAM_WAVES=team.waves,
        MOST_COLUMNS=columns,
        WAVE_RHS=rhs,
        TEAM_SLOT=slot,
        STAGE_COLUMNS=team.stage,
        RESIDENT_BLOCKS=team.resident,
        EXCHANGE=team.exchange,
        AHEAD=team.ahead,
        MODE=team.mode,
        SKIP=team.skip,
        **constants,
    )
    return Launch(
        runtime,
        kernel,
        operands,
        scalars,
        blocks=-(-jobs // teams),
        threads=team.waves * limits.lanes,
        shared=shared,
        path=f"{team.lanes * team.waves} threads a matrix",
    )
