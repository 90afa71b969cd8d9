"""The blocked LU kernels, which take over where a matrix no longer fits a multiprocessor."""

import numpy as np
import pytest

import solvers
from solvers import Batch, batched
from solvers.kernels.gpu.lu import blocked
from solvers.layout import Layout
from solvers.runtime import Queue
from tests import matrices, plans, ratios
from tests.kernels.offline import OfflineRuntime
from tests.matrices import DTYPES, SINGULAR

pytestmark = pytest.mark.targets("emulated", "cuda")

KINDS = ("normal", "tiny", "permuted", "huge", "very ill")
N = 133


def check_solve(a, nrhs=1):
    b = matrices.right_sides(a, nrhs)
    assert "blocked" in plans.methods(solvers.solve, a, b)
    ratios.assert_passes(ratios.solve(a, b, solvers.solve(a, b)))


def check_factors(a):
    assert "blocked" in plans.methods(solvers.lu_factor, a)
    (factors, pivots), info = solvers.lu_factor(a, return_info=True)
    ratios.assert_passes(ratios.lu(a, factors, pivots))
    zeros = np.diagonal(factors, 0, -2, -1) == 0
    np.testing.assert_array_equal(info, np.where(zeros.any(-1), zeros.argmax(-1) + 1, 0))
    return factors, pivots


def check_steps(a, nrhs, trans):
    factors, pivots = check_factors(a)
    b = matrices.right_sides(a, nrhs)
    assert "blocked" in plans.methods(solvers.lu_solve, factors, pivots, b)
    x = solvers.lu_solve(factors, pivots, b, trans=trans)
    ratios.assert_passes(ratios.solve(a, b, x, trans=trans))


@pytest.mark.parametrize("dtype", DTYPES)
@plans.each_generation
def test_kinds_of_matrix(ctx, dtype):
    n = 197 if dtype == "float32" else N
    check_solve(matrices.general(n, n, dtype, KINDS))
    check_factors(matrices.general(n, n, dtype, SINGULAR))


@pytest.mark.parametrize("nrhs", [1, 5, 45])
@plans.each_generation
def test_right_sides(ctx, nrhs):
    a = matrices.general(N, N, "complex64", KINDS[:2])
    check_solve(a, nrhs)
    for trans in "NTC":
        check_steps(a, nrhs, trans)


@pytest.mark.slow
@pytest.mark.targets("emulated64")
@pytest.mark.parametrize(("n", "dtype"), [(128, "float32"), (260, "float64"), (70, "complex128")])
def test_waves_of_64_lanes_and_little_shared_memory(ctx, n, dtype):
    a = matrices.normal((1, n, n), dtype)
    check_solve(a)
    check_steps(a, 19, "C")


@pytest.mark.parametrize("shape", [(160, 160), (200, 1), (1, 200), (70, 200), (1100, 100)])
@plans.each_generation
def test_shapes(ctx, shape):
    """The tallest starts with narrow panels, and goes on to wider ones."""
    check_factors(matrices.normal((2, *shape), "float64"))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@plans.each_generation
def test_pivots_are_lapacks(ctx, dtype):
    """One matrix is full of exact ties, and in the other the last bit decides."""
    n = 197
    triangle = np.eye(n) + np.eye(n, k=-1) + np.eye(n, k=-3) * (np.arange(n) % 4 == 0)
    a = np.array([np.random.default_rng(0).permutation(triangle), np.eye(n)], dtype)
    a[1, :, 0] = 1.5
    a[1, 100, 0] = -1.5 - np.finfo(dtype).eps
    pivots = check_factors(a)[1]
    np.testing.assert_array_equal(pivots[0], matrices.packed_lu(a[:1])[1][0])
    assert pivots[1, 0] == 101


@plans.each_generation
def test_failures_stay_with_their_matrix_or_column(ctx):
    a = matrices.normal((6, N, N), "float64")
    b = matrices.right_sides(a, 2)
    a[1, :, 70], a[2, 0, -1], a[3], a[4] = 0, np.nan, np.eye(N), 0
    a[3, -1, 0], a[4, 5, 90], b[5, 7, 1] = np.inf, np.inf, np.nan
    x, info = solvers.solve(a, b, return_info=True)
    np.testing.assert_array_equal(info, [0, 71, -1, -1, -1, 0])
    assert np.isnan(x[1:5]).all()
    assert np.isnan(x[5, :, 1]).all()
    ratios.assert_passes(ratios.solve(a[::5], b[::5, :, :1], x[::5, :, :1]))

    (factors, pivots), codes = solvers.lu_factor(a, return_info=True)
    np.testing.assert_array_equal(codes, info)
    assert np.isnan(factors[2:5]).all()
    assert ((pivots > np.arange(N)) & (pivots <= N)).all()


@plans.each_generation
def test_column_major_in_place_with_stray_pivots(ctx):
    a, b = matrices.normal((3, N, N), "float64"), matrices.normal((3, N, 1), "float64")
    store, x = ctx.asarray(np.ascontiguousarray(a.mT)), ctx.asarray(b)
    view = Batch.column_major(store.ptr, a.dtype, 3, N, N)
    pivots, info = ctx.empty((3, N), "int32"), ctx.empty((3,), "int32")
    batched.getrf(ctx, view, Batch.of(pivots, core_ndim=1), Batch.of(info, core_ndim=0))
    swaps = pivots.numpy().copy()
    ratios.assert_passes(ratios.lu(a, store.numpy().mT, swaps))

    swaps[1:, 50] = 0, 2**31 - 1
    batched.getrs(ctx, view, Batch.of(ctx.asarray(swaps), core_ndim=1), Batch.of(x))
    ratios.assert_passes(ratios.solve(a[:1], b[:1], x.numpy()[:1]))
    assert np.isnan(x.numpy()[1:]).all()


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_benchmark_rows_do_not_spill(dtype):
    runtime = OfflineRuntime()
    for count, n in ((256, 256), (64, 512), (8, 1024)):
        a, x = (Layout.row_major(np.dtype(dtype), count, n, cols) for cols in (n + 1, 1))
        for launch in blocked.elimination(runtime, a, None, False):
            launch(Queue(runtime), [256] * 3)
        blocked.back_substitution(runtime, a, x, x, x)(Queue(runtime), [256] * 7)
    assert runtime.launched
    assert not any(report.spilled_bytes or report.stack_bytes for report in runtime.launched)
