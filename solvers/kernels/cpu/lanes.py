"""Plans for the kernels that keep one matrix in each vector lane."""

from __future__ import annotations

import numpy as np

from solvers.kernels.cpu import costs, launch, threads
from solvers.kernels.cpu.library import VECTOR_BYTES, Native
from solvers.layout import DType, real_dtype
from solvers.problems import Adjugate, Lstsq, Problem


def width(dtype: DType, instruction_set: str) -> int:
    return VECTOR_BYTES[instruction_set] // real_dtype(dtype).itemsize


def plan(native: Native, problem: Problem, instruction_set: str) -> launch.Launch | None:
    """None if singular values are wanted below eps times the largest, which needs LAPACK."""
    eps = float(np.finfo(problem[0].dtype).eps)
    if isinstance(problem, Lstsq) and problem.singular_values and (problem.rcond or 0) < eps:
        return None
    lanes = width(problem[0].dtype, instruction_set)
    return launch.Launch(
        native,
        instruction_set,
        problem,
        f"{type(problem).__name__.lower()} in {lanes} vector lanes ({instruction_set})",
        group=lanes,
        seconds=costs.group_seconds(problem, lanes),
        threads=threads.allowed,
        has_fallback=isinstance(problem, Adjugate)
        or (isinstance(problem, Lstsq) and problem.rcond is not None),
    )
