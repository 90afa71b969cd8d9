"""The tilings that only a register budget leads to give right answers, at 32 lanes and at 64."""

import numpy as np
import pytest

import solvers
from solvers import backends
from tests import matrices, plans, ratios
from tests.rocm import offline

pytestmark = [pytest.mark.targets("emulated", "emulated64", "cuda"), pytest.mark.slow]


@pytest.fixture
def budgeted(ctx, unopened):
    """The target opened afresh, with the limits of an AMD GPU whose waves are as wide."""
    runtime = backends.engine_for(backends.device_named(ctx.device)).runtime
    runtime.limits = offline.LIMITS["gfx1100" if runtime.limits.lanes == 32 else "gfx942"]
    with solvers.Context(ctx.device):
        yield


@pytest.mark.parametrize(
    ("m", "n", "nrhs", "dtype"),
    [(200, 8, 1, "float64"), (70, 40, 2, "complex128"), (30, 45, 2, "float64")],
)
def test_lstsq(budgeted, m, n, nrhs, dtype):
    ranks = [min(m, n), 3, min(m, n) - 1]
    a = matrices.of_rank(m, n, dtype, ranks)
    b = matrices.right_sides(a, nrhs)
    assert plans.fused(solvers.lstsq, a, b)
    x, _, rank, _ = solvers.lstsq(a, b)
    np.testing.assert_array_equal(rank, ranks)
    ratios.assert_passes(ratios.lstsq(a, b, x))
    ratios.assert_passes(ratios.minimum_norm(a, x, rank))


@pytest.mark.targets("emulated", "cuda")
def test_solve_by_more_waves(budgeted):
    a = matrices.normal((5, 45, 45), "float64")
    b = matrices.right_sides(a, 3)
    (launch,) = plans.launches(solvers.solve, a, b)
    assert launch.kernel.entry == "solve_by_team"
    constants = dict(launch.kernel.constants)
    assert int(constants["TEAM_WAVES"]) * int(constants["GROUP_LANES"]) == 64  # not 32
    ratios.assert_passes(ratios.solve(a, b, solvers.solve(a, b)))


def test_blocked_solve_by_narrower_strips(budgeted):
    a = matrices.normal((9, 100, 100), "float64")
    b = matrices.right_sides(a, 20)
    assert "blocked" in plans.methods(solvers.solve, a, b)
    ratios.assert_passes(ratios.solve(a, b, solvers.solve(a, b)))


def test_eigh_without_jacobi(budgeted):
    a = matrices.hermitian(4, "complex128")
    (launch,) = plans.launches(solvers.eigh, a)
    assert ("JACOBI", "0") in launch.kernel.constants
    ratios.assert_passes(ratios.eigh(a, *solvers.eigh(a)))


def test_qr_by_narrower_tiles(budgeted):
    a = matrices.normal((3, 500, 4), "complex128")
    (launch,) = plans.launches(solvers.qr, a)
    constants = dict(launch.kernel.constants)
    assert int(constants["GRID_ROWS"]) * int(constants["GRID_COLS"]) == 128
    ratios.assert_passes(ratios.qr(a, *solvers.qr(a)))
