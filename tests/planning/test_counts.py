"""A plan that is made from those for other counts is the one that planning afresh would give."""

from unittest import mock

import numpy as np
import pytest

import solvers
from solvers.backends import engine_for
from solvers.dispatch import recipe
from solvers.interop.protocol import Form
from solvers.kernels.cpu import library
from solvers.kernels.gpu.launch import Launch
from solvers.kernels.gpu.passes import GpuPasses
from solvers.linalg.lu import LuSolve, Solve
from solvers.planning.cpu import CPU_PATHS, launch_of
from solvers.planning.engine import Engine
from solvers.planning.gpu import GPU_PATHS
from solvers.problems import with_count
from solvers.runtime import HOST, Limits
from solvers.vendors.lapack import Lapack
from tests import matrices, ratios
from tests.kernels.launches import SQUARE, TALL, RecordingRuntime, problem_of

COUNTS = sorted({*range(1, 20), *np.geomspace(20, 3e5, 60, dtype=int).tolist(), 1024, 1025})
ORDERS = (3, 8, 12, 32, 70)


def each_problem(name, dtype):
    cases = [f"{name}:{n}x{n}x{nrhs}" for n in ORDERS for nrhs in (1, 40)]
    cases += [f"{name}:{m}x{n}" for m, n in [(100, 3), (3000, 10), (4, 9)] if name in TALL]
    for case in cases:
        yield from (with_count(problem_of(case, np.dtype(dtype)), count) for count in COUNTS)


def compare(engine, name, dtype, facts):
    """Returns the share of the plans that were made from others."""
    resized = []
    for problem in each_problem(name, dtype):
        resized.append(plan := engine._octaves.plan(problem))
        if plan:
            assert facts(plan) == facts(engine._choose_fast(problem)), problem
    return np.mean([plan is not None for plan in resized])


@pytest.mark.parametrize(
    ("limits", "dtype"),
    [(Limits(32, 227 * 1024, 132), "float32"), (Limits(64, 60 * 1024, 110), "complex128")],
)
@pytest.mark.parametrize("name", SQUARE + TALL)
def test_on_a_gpu(name, limits, dtype):
    def facts(launch: Launch):
        return launch.kernel, launch.path, launch.geometry, launch._words

    engine = Engine(RecordingRuntime(limits), Lapack(), GpuPasses, GPU_PATHS)
    assert compare(engine, name, dtype, facts) > 0.1


@pytest.mark.skipif(library.load() is None, reason="needs the native library")
@pytest.mark.parametrize("name", [x for x in SQUARE + TALL if x != "product"])
def test_on_the_cpu(name):
    def facts(plan):
        launch = launch_of(plan)
        task = library.load().ffi.buffer(launch.task)[:]
        return plan.path, type(plan), task, launch.count, launch._useful_threads

    host = engine_for(HOST)
    engine = Engine(host.runtime, host.vendor, host.passes, CPU_PATHS)
    assert compare(engine, name, "float32", facts) > 0.5


@pytest.mark.parametrize(
    "shapes",
    [
        "(n, 3, 3), (n, 3, 2)",
        "(n, 3, 3), (3,)",
        "(n, 3, 3), (1, 3, 2)",
        "(n, 3, 3), (5, 3, 2)",
        "(5, 3, 3), (n, 3, 2)",
        "(3, 3), (n, 3, 1)",
        "(n, 1, 3, 3), (n, 4, 3, 1)",
        "(n, 5, 3, 3), (5, 3, 1)",
        "(5, n, 3, 3), (n, 3, 1)",
        "(n, 0, 3, 3), (3, 1)",
        "(n, 3, 3), (n, 3), (n, 3, 2)",
    ],
)
def test_a_resized_recipe_is_the_fresh_one(shapes):
    def outcome(make, *arguments):
        try:
            found = make(*arguments)
        except ValueError as error:
            return str(error)
        return *found[:2], list(found.before), list(found.after)

    for n in (5, 2, 7, 1, 0, 5, 3):
        arrays = [np.empty(shape, "i" if i == 1 and shapes.count("(") == 3 else "f")
                  for i, shape in enumerate(eval(shapes, {"n": n}))]  # fmt: skip
        forms = [Form(x.dtype, x.shape, x.strides, HOST) for x in arrays]
        arguments = Solve() if len(forms) == 2 else LuSolve("N"), forms, [0] * len(forms)
        assert outcome(recipe.make_recipe, *arguments) == outcome(recipe._new_recipe, *arguments)


@pytest.mark.parametrize("n", [3, 11])
def test_every_count_is_solved_and_most_are_never_planned(ctx, n):
    a = matrices.general(n, n, "float32", ("random",), count=64)
    b = matrices.normal((64, n, 1), "float32", 1)
    for count in range(33, 65):
        with mock.patch.object(recipe, "signature_of", wraps=recipe.signature_of) as checking:
            x = solvers.solve(a[:count], b[:count])
        assert count == 33 or not checking.called
        ratios.assert_passes(ratios.solve(a[:count], b[:count], x))
