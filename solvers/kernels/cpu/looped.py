"""Plans for the native loops over LAPACK, which take each matrix through a thread's scratch."""

from __future__ import annotations

import functools

from dynload import lapack
from solvers import problems
from solvers.kernels.cpu import costs, launch, threads
from solvers.kernels.cpu.library import Native
from solvers.layout import LETTERS, DType, real_dtype
from solvers.problems import Problem

#: In the order of native/lapack/routines.h.
ROUTINES = ("gemm", "trsm", "geqrt3", "larft", "getrf", "getrs", "trtri", "sytrd", "stedc", "sterf")
_STEPS: dict[type, str] = {
    problems.Qr: "geqrf and orgqr",
    problems.Solve: "getrf and getrs",
    problems.Evd: "syevd",
    problems.Lstsq: "geqrf, ormqr and trsm",
}
#: The most right-hand sides that native/lapack/matrix.h copies at once.
_PANEL = 1024
#: For all threads together. It also keeps every length within 32-bit integers.
_SCRATCH_BYTES = 240_000_000


@functools.cache
def _addresses(dtype: DType) -> list[int] | None:
    """None if this LAPACK lacks a routine."""
    names = [LETTERS[real_dtype(dtype) if "ste" in name else dtype] + name for name in ROUTINES]
    if dtype.kind == "c":
        names = [name.replace("sytrd", "hetrd") for name in names]
    found = [lapack._address(lapack._open(), name) or 0 for name in names]
    return found if all(found) else None


def _scratch_bytes(problem: Problem) -> int:
    """A bound on one thread's: copies of the operands, LAPACK's workspace, and thin panels."""
    long, short, sides = costs.scratch_shape(problem)
    sides = min(sides, _PANEL)
    squares = {problems.Evd: 3, problems.Lstsq: 1}.get(type(problem), 0) * short * short
    panels = min(short, 64) * (3 * long + short + 2 * sides)
    return ((long + 32) * (short + sides) + squares + panels) * problem[0].dtype.itemsize


def plan(native: Native, problem: Problem) -> launch.Launch | None:
    """None leaves the problem to the general path, which works on huge matrices in place."""
    a = problem[0]
    room = _SCRATCH_BYTES // _scratch_bytes(problem)
    if not room or (isinstance(problem, problems.Evd) and a.rows == 1) or not lapack.available():
        return None
    addresses = _addresses(a.dtype)
    if addresses is None:
        return None
    task = launch.new_task(native, "lapack", problem)
    task.routines = addresses
    task.has_wide_integers = lapack.int_type == "int64_t"
    steps = _STEPS.get(type(problem), type(problem).__name__.lower())
    return launch.Launch(
        native,
        task,
        f"{steps} in a native loop over LAPACK",
        a.batch,
        group=1,
        seconds=costs.lapack_seconds(problem),
        threads=lambda: min(threads.allowed_in_lapack(), room),
    )
