"""The GPU's kernels for Cholesky, inverses and determinants, at the edges of their sizes."""

import numpy as np
import pytest

import solvers
from solvers import Batch, batched, problems
from solvers.kernels.gpu import cholesky, lu
from solvers.layout import INT32, Layout
from tests import matrices, plans, ratios
from tests.kernels.offline import OfflineRuntime
from tests.linalg import test_cholesky as definite
from tests.linalg import test_inverse as general
from tests.matrices import DTYPES

pytestmark = pytest.mark.targets("emulated", "cuda")
KINDS = ("random", "tiny", "huge", "very ill")


@pytest.mark.slow
@pytest.mark.parametrize("dtype", DTYPES)
def test_every_size(ctx, dtype, every_size):
    for n in every_size:
        count = 5 if n <= 32 else 1
        definite.check_all(matrices.definite(n, dtype, KINDS, count=count, seed=n), nrhs=1)
        general.check_all(matrices.normal((count, n, n), dtype, n))


@pytest.mark.parametrize("nrhs", [1, 3, 9, 64, 65, 300])
@pytest.mark.parametrize(("n", "dtype"), [(2, "float32"), (12, "complex64"), (36, "float64")])
def test_a_definite_solve_is_one_launch_for_any_columns(ctx, n, dtype, nrhs):
    a = matrices.definite(n, dtype, KINDS[:3])
    b = matrices.right_sides(a, nrhs)
    for sides in (b, np.ascontiguousarray(b.mT).mT):
        assert len(plans.fused(solvers.solve, a, sides, assume_a="pos")) == 1
        ratios.assert_passes(ratios.solve(a, b, solvers.solve(a, sides, assume_a="pos")))


@pytest.mark.parametrize(("n", "dtype"), [(128, "float32"), (128, "float64"), (96, "complex128")])
def test_all_that_fits_a_multiprocessor_is_one_launch(ctx, n, dtype):
    a = np.zeros((7, n, n), dtype)
    for function in (solvers.cholesky, solvers.inv, solvers.det, solvers.slogdet):
        assert len(plans.fused(function, a)) == 1
    assert len(plans.fused(solvers.cho_solve, a, a)) == 1
    assert len(plans.fused(solvers.slogdet, a, assume_a="pos")) == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("n", "dtype"), [(170, "complex128"), (233, "float64"), (234, "float64"), (340, "float32")]
)
@plans.each_generation
def test_blocked_cholesky(ctx, n, dtype):
    a = matrices.definite(n, dtype, KINDS[1:])
    assert plans.methods(solvers.cholesky, a) == {"blocked"}
    definite.check_all(a)
    ratios.assert_passes(ratios.cholesky(a, solvers.cholesky(a, upper=True), lower=False))
    definite.check_failures(n, dtype)


@pytest.mark.parametrize("lower", [True, False])
@plans.each_generation
def test_the_blocked_driver_leaves_the_other_triangle_alone(ctx, lower):
    a = matrices.definite(161, "complex128", ("random", "ill"))
    a[1, 100, 100] = -1
    on_device, info = ctx.asarray(a), ctx.empty(2, "int32")
    batched.potrf(ctx, Batch.of(on_device), Batch.of(info, core_ndim=0), lower=lower)
    c, is_read = on_device.numpy(), ratios.triangle(np.ones(a.shape[1:], bool), lower=lower)
    assert info.numpy().tolist() == [0, 101]
    np.testing.assert_array_equal(c[:, ~is_read], a[:, ~is_read])
    assert np.isnan(c[1, is_read]).all()
    ratios.assert_passes(ratios.cholesky(a[0], np.where(is_read, c[0], 0), lower=lower))


@pytest.mark.slow
@pytest.mark.parametrize(("n", "dtype"), [(97, "complex128"), (132, "float64"), (197, "float32")])
@plans.each_generation
def test_blocked_inverses_and_determinants(ctx, n, dtype):
    a = matrices.general(n, n, dtype, ("normal", *KINDS[1:]))
    assert plans.methods(solvers.inv, a) == plans.methods(solvers.det, a) == {"blocked"}
    general.check_all(a)
    general.check_failures(n, dtype)
    general.check_range(n, dtype)


@pytest.mark.slow
@pytest.mark.parametrize(("n", "dtype"), [(384, "complex64"), (390, "float32")])
def test_an_inverse_is_found_in_bands_of_rows(ctx, n, dtype):
    a = matrices.general(n, n, dtype, ("ill", "random"))
    a[1, :, 200] = 0
    x, info = solvers.inv(a, return_info=True)
    assert info.tolist() == [0, 201] and np.isnan(x[1]).all()
    ratios.assert_passes(ratios.inverse(a[0], x[0]))


@pytest.mark.slow
@pytest.mark.targets("emulated64")
@pytest.mark.parametrize(("n", "dtype"), [(20, "float32"), (70, "complex64"), (131, "float64")])
def test_waves_of_64_lanes(ctx, n, dtype):
    definite.check_all(matrices.definite(n, dtype, KINDS[1:]))
    general.check_all(matrices.general(n, n, dtype, KINDS[1:]))


@pytest.mark.slow
@pytest.mark.compiles
@pytest.mark.parametrize("dtype", [np.dtype("float32"), np.dtype("float64")], ids=str)
@pytest.mark.parametrize("n", [3, 8, 16, 32, 64, 128])
@pytest.mark.parametrize("name", ["cholesky", "inv", "slogdet"])
def test_benchmark_rows_do_not_spill(name, n, dtype):
    a, number = Layout.row_major(dtype, 1000, n, n), Layout.row_major(dtype, 1000)
    planner, problem = {
        "cholesky": (cholesky.potrf, problems.Potrf(a, a, Layout.row_major(INT32, 1000), True)),
        "inv": (lu.inv, problems.Inv(a, a, Layout.row_major(INT32, 1000))),
        "slogdet": (lu.det, problems.Det(a, number, number)),
    }[name]
    runtime = OfflineRuntime()
    (report,) = runtime.reports(planner(runtime, problem), problem)
    assert report.spilled_bytes == report.stack_bytes == 0
