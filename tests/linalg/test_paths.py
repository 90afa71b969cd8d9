"""Our kernels and the vendor's routines differ by rounding only, and read each other's factors."""

import pytest

import solvers
from tests import matrices, ratios
from tests.batched.memory import another_context
from tests.linalg import cases

pytestmark = cases.one_path_a_device


@pytest.fixture(params=["ours first", "the vendor's first"])
def paths(request, ctx):
    vendor = another_context(ctx, kernels=False)
    yield (ctx, vendor) if request.param == "ours first" else (vendor, ctx)
    vendor.close()


@cases.every_dtype_once
def test_lu_factors_are_interchangeable(paths, n, dtype):
    a = matrices.general(n, n, dtype, matrices.NONSINGULAR)
    b = matrices.right_sides(a, cases.NRHS)
    with paths[0]:
        lu, pivots = solvers.lu_factor(a)
    with paths[1]:
        x = solvers.lu_solve(lu, pivots, b)
    ratios.assert_passes(ratios.solve(a, b, x))


@cases.every_dtype_once
def test_reflectors_are_interchangeable(paths, n, dtype):
    a = matrices.general(*cases.tall(n), dtype)
    c = matrices.right_sides(a, cases.NRHS)
    with paths[0]:
        h, tau = solvers.geqrf(a)
    with paths[1]:
        q, product = solvers.orgqr(h, tau), solvers.ormqr(h, tau, c)
    ratios.assert_passes(ratios.qr(a, q, ratios.triangle(h[:, :n], lower=False)))
    ratios.assert_passes(ratios.ormqr(h, tau, c, product))


@cases.every_dtype_once
def test_q_of_one_path_fits_r_of_the_other(paths, n, dtype):
    a = matrices.general(*cases.tall(n), dtype, ("random", "tiny", "huge"))
    with paths[0]:
        q = solvers.qr(a).Q
    with paths[1]:
        r = solvers.qr(a).R
    ratios.assert_passes(ratios.qr(a, q, r))
