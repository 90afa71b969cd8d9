"""Each of these problems has a kernel of its own name, with a group for each matrix."""

from __future__ import annotations

from solvers.kernels.gpu import tiles
from solvers.kernels.gpu.launch import Launch
from solvers.problems import Problem, operands_of
from solvers.runtime import GpuRuntime

#: With fewer, the longest of the formulas spills.
_LEAST_REGISTERS = 168


def gradient(runtime: GpuRuntime, problem: Problem) -> Launch:
    dtype, (_, m, n), _ = problem[0]
    name = type(problem).__name__.removesuffix("Gradient").lower()
    shape, scalars = tiles.class_of(dtype, m), (m, n, *problem.options.values())
    file = f"gradients/{name}_gradient.cu"
    shape = shape and shape._replace(registers=max(shape.registers, _LEAST_REGISTERS))
    launch = shape and tiles.launch(runtime, shape, file, operands_of(problem), scalars)
    assert launch, "problems.has_fused_gradient admits only what any GPU has room for"
    return launch
