"""Plans for the non-symmetric eigensolver, which gives each thread one matrix at a time."""

from __future__ import annotations

from solvers.kernels.cpu import launch, threads
from solvers.kernels.cpu.library import Native
from solvers.problems import Eig

#: Past these, LAPACK's early deflation and blocks win: by dtype for a batch, and for a lone matrix.
_LARGEST, _LARGEST_ALONE = {"f": 200, "d": 256, "F": 100, "D": 180}, 128


def plan(native: Native, problem: Eig, instruction_set: str) -> launch.Launch | None:
    dtype, (count, n, _), _ = problem.a
    if n > _LARGEST[dtype.char] or (count == 1 and n > _LARGEST_ALONE):
        return None
    seconds = 60e-9 * n * n + (3e-9 if problem.v else 1.5e-9) * n**3
    return launch.Launch(
        native,
        f"nonsymmetric_{instruction_set}",
        problem,
        f"Francis's QR by our own code ({instruction_set})",
        group=1,
        seconds=3 * seconds if dtype.kind == "c" else seconds,
        threads=threads.allowed,
        has_fallback=False,
    )
