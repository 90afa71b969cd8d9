"""The fused least-squares kernels: narrow, tall and wide, and the tree for long matrices."""

from unittest import mock

import numpy as np
import pytest

import solvers
from solvers import batched
from solvers.kernels.gpu import least_squares
from solvers.kernels.gpu.source import Kernel
from solvers.layout import INT32, Layout, real_dtype
from solvers.problems import Lstsq
from tests import matrices, plans, ratios
from tests.kernels.offline import OfflineRuntime
from tests.linalg.test_range import times_power
from tests.matrices import DTYPES

pytestmark = pytest.mark.targets("emulated", "cuda")

#: A shape for each kernel and each way of sharing a matrix: part of a wave, a wave, or a block.
#: The last two are split into parts.
SHAPES = [(16, 4), (30, 12), (70, 40), (3, 7), (30, 45), (9000, 4), (5000, 12)]
each_shape = pytest.mark.parametrize(("m", "n"), SHAPES)


def is_fused(a, b, **options):
    return bool(plans.fused(solvers.lstsq, a, b, **options))


def check(a, b, ranks, **options):
    assert is_fused(a, b, **options)
    x, residuals, rank, values = solvers.lstsq(a, b, **options)
    np.testing.assert_array_equal(rank, ranks)
    ratios.assert_passes(ratios.lstsq(a, b, x))
    ratios.assert_passes(ratios.minimum_norm(a, x, rank))
    if a.shape[-2] > a.shape[-1]:
        ratios.assert_passes(ratios.residuals(a, b, x, residuals))
    if options.get("driver") == "gelsd":
        ratios.assert_passes(ratios.singular_values(a, values))


def check_ranks(m, n, dtype, ranks, nrhs=1, **options):
    a = matrices.of_rank(m, n, dtype, ranks)
    check(a, matrices.right_sides(a, nrhs), ranks, **options)


def problem(count, m, n, dtype):
    dtype, packed = np.dtype(dtype), Layout.row_major
    a, b, x = (packed(dtype, count, *shape) for shape in ((m, n), (m, 1), (n, 1)))
    codes = packed(INT32, count)
    return Lstsq(a, b, x, packed(real_dtype(dtype), count), codes, None, codes, 1e-6, True)


@pytest.mark.parametrize(("m", "n"), [*SHAPES, (10**6, 4), (10**6, 12)])
def test_a_new_rcond_compiles_nothing(m, n):
    def kernels(rcond):
        runtime, asked = OfflineRuntime(compiler=object()), problem(1, m, n, "float32")
        with mock.patch.object(Kernel, "of", wraps=Kernel.of) as made:
            assert least_squares.lstsq(runtime, asked._replace(rcond=rcond))
        return made.call_args_list

    assert kernels(1e-6)
    assert all(kernels(rcond) == kernels(1e-6) for rcond in (0.0, 1e-30, 0.25, None))


@pytest.mark.slow
@pytest.mark.parametrize("dtype", DTYPES)
def test_every_size(ctx, dtype, every_size):
    for n in every_size:
        m = 128 if n % 8 == 0 else n + n % 2
        if least_squares.lstsq(OfflineRuntime(compiler=object()), problem(1, m, n, dtype)):
            check_ranks(m, n, dtype, [n])
        else:
            assert dtype == "complex128"
            assert n > 100


@pytest.mark.slow
@pytest.mark.parametrize(
    ("dtype", "sizes"), [("float32", (1, 2, 5, 16, 17, 32, 33, 64, 65, 127)), ("float64", (9, 100))]
)
def test_wide_sizes(ctx, dtype, sizes):
    for m, n in [(rows, cols) for rows in sizes for cols in {rows + 1, 128}]:
        check_ranks(m, n, dtype, [m, m // 2])


@pytest.mark.targets("emulated64")
@pytest.mark.parametrize(("m", "n"), [(16, 4), (40, 32), (64, 64), (70, 65), (30, 45), (9000, 4)])
def test_64_lanes(ctx, m, n):
    check_ranks(m, n, "float32", [min(m, n), 3, min(m, n)], driver="gelsd")


@pytest.mark.parametrize(
    ("m", "n", "dtype"),
    [(*shape, "float32") for shape in SHAPES] + [(*shape, "complex128") for shape in SHAPES[:4]],
)
@pytest.mark.parametrize("driver", [None, "gelsd"])
def test_mixed_ranks(ctx, m, n, dtype, driver):
    k = min(m, n)
    check_ranks(m, n, dtype, [k, 0, k - 1, 1, k, k // 2], driver=driver)


@each_shape
def test_scales_and_conditions(ctx, m, n):
    a = matrices.general(m, n, "float32", (*matrices.WELL_CONDITIONED, "ill", "very ill"))
    b = matrices.right_sides(a, 1)
    x, _, rank, _ = solvers.lstsq(a, b, driver="gels")
    ratios.assert_passes(ratios.lstsq(a, b, x))
    assert (rank == min(m, n)).all()


@each_shape
@pytest.mark.parametrize(("of_a", "of_b"), [(127, 127), (-120, -120), (-70, 40), (100, 0)])
def test_a_and_b_scale_apart(ctx, m, n, of_a, of_b):
    a = matrices.of_rank(m, n, "float32", [min(m, n), 2])
    a, b = a / abs(a).max(), np.clip(matrices.right_sides(a, 1), -1, 1)
    expected = solvers.lstsq(a, b, driver="gelsd")
    x, _, rank, _ = solvers.lstsq(np.ldexp(a, of_a), np.ldexp(b, of_b))
    np.testing.assert_array_equal(rank, expected.rank)
    ratios.assert_passes(ratios.forward(np.ldexp(x, of_a - of_b), expected.solution, max(m, n)))


@pytest.mark.parametrize(
    ("m", "n", "dtype"),
    [(m, n, "float32") for m, n in [(3, 2), *SHAPES] if m > n]
    + [(m, n, "complex128") for m, n in SHAPES[:3]],
)
def test_a_residual_far_below_b_keeps_its_value(ctx, m, n, dtype):
    """The second matrix has a zero column, so the SVD finds a share of its residual."""
    a, b = np.zeros((2, m, n), dtype), np.zeros((2, m, 1), dtype)
    a[0], a[1, :, :-1] = np.eye(m, n), np.eye(m, n - 1)
    b[:, n - 1], b[:, -1] = 3, 1
    assert is_fused(a, b)
    for power in (0.6, 0.95):
        b[:, 0] = float(np.finfo(dtype).max) ** power
        np.testing.assert_allclose(solvers.lstsq(a, b).residuals, [[1], [10]], rtol=1e-6)


@pytest.mark.parametrize(("m", "n"), [(m, n) for m, n in SHAPES if m > n])
@pytest.mark.parametrize(
    ("exponent", "residual"), [(55, 2.0**112), (100, np.inf), (-55, 2.0**-108)]
)
def test_a_residual_scales_with_b_and_overflows_alone(ctx, m, n, exponent, residual):
    a, b = np.eye(m, n, dtype="float32"), np.zeros((m, 1), "float32")
    b[:n], b[-4:] = 2.0**exponent, 2.0**exponent
    x, residuals, _, _ = solvers.lstsq(a, b)
    np.testing.assert_allclose(x, 2.0**exponent, rtol=1e-6)
    np.testing.assert_allclose(residuals, residual, rtol=1e-6)


@pytest.mark.targets("cuda")
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("m", "n"), [(64, 4), (256, 8)])
def test_equal_singular_values_with_one_entry_a_lane(ctx, m, n, dtype):
    """Angles are then all rounding, so a compiler must not round one lane's sum its own way."""
    a = np.linalg.qr(matrices.normal((500, m, n), dtype)).Q
    check(a, matrices.right_sides(a, 1), [n] * len(a), driver="gelsd")


@each_shape
def test_ones(ctx, m, n):
    """What each step leaves of the next columns is eps times smaller, down to underflow."""
    a = np.ones((2, m, n), "float32") * np.float32([1, 0.3])[:, None, None]
    check(a, matrices.right_sides(a, 1), [1, 1], driver="gelsd")


@pytest.mark.parametrize(("n", "angle"), [(8, 0.27), (32, 1.1)])
def test_small_pivots_are_not_the_only_sign(ctx, n, angle):
    a, rcond = matrices.kahan(n, "float64", angle), 1e-6
    values = np.linalg.svd(a, compute_uv=False)
    assert values[-1] < rcond * values[0] < np.diagonal(a).min() / 10
    x, _, rank, _ = solvers.lstsq(a, np.ones(n), rcond)
    assert rank == n - 1
    np.testing.assert_allclose(x, np.linalg.lstsq(a, np.ones(n), rcond)[0], rtol=1e-8)


@each_shape
def test_the_rank_changes_at_rcond(ctx, m, n):
    k = min(m, n)
    spectra = [[1] * (k - 1) + [last] for last in (1.1e-2, 0.9e-2)]
    a = np.array([matrices.with_singular_values(m, n, "float32", each) for each in spectra])
    b = matrices.right_sides(a, 1)
    x, residuals, rank, _ = solvers.lstsq(a, b, 1e-2)
    assert rank.tolist() == [k, k - 1]
    exact = np.linalg.pinv(a.astype(float), rcond=1e-2) @ b
    ratios.assert_passes(ratios.forward(x, exact, 100 * max(m, n)))
    if m > n:
        ratios.assert_passes(ratios.residuals(a, b, x, residuals))


@pytest.mark.parametrize(("m", "n"), [(m, n) for m, n in SHAPES if m > n])
def test_units_never_matter(ctx, m, n):
    """The second matrix passes with unit columns, but too narrowly for the bound to show it."""
    cutoff = min(m * 2.0**-23, 2.0**-11.5)
    a = matrices.general(m, n, "float64", ["random"] * 2)
    a[1] = matrices.with_singular_values(m, n, "float64", [1] * (n - 1) + [cutoff])
    values = np.linalg.svd(a[1] / np.linalg.norm(a[1], axis=0), compute_uv=False)
    a[1] = matrices.with_singular_values(
        m, n, "float64", [1] * (n - 1) + [1.3 * cutoff**2 * values[0] / values[-1]]
    )
    a = a.astype("float32")
    b = matrices.right_sides(a, 1)
    units = np.ldexp(np.float32(1), np.linspace(-90, 90, n).astype(int))
    x, _, rank, _ = solvers.lstsq(a * units, b)
    assert rank.tolist() == [n, n]
    ratios.assert_passes(ratios.lstsq(a, b, x * units[:, None]))
    assert (solvers.lstsq(a * units, b, cutoff).rank < n).all()


@pytest.mark.parametrize("n", [4, 12])
def test_gels_keeps_rows_far_smaller_than_their_columns(ctx, n):
    a = np.triu(np.ones((n, n), "float32")) * np.geomspace(1, 1e-25, n, dtype="float32")[:, None]
    x = solvers.lstsq(a, a.sum(1), driver="gels").solution
    np.testing.assert_allclose(x, 1, rtol=1e-4)


@each_shape
def test_failures_stay_with_their_matrix(ctx, m, n):
    a = matrices.general(m, n, "float32", ["random"] * 5)
    b = matrices.right_sides(a, 1)
    alone = solvers.lstsq(a, b, driver="gels").solution
    a[1, -1, -1], a[3, 0, 0] = np.nan, np.inf
    (a[2] if m > n else a[2].T)[:, 1] = 0
    (x, residuals, rank, _), info = solvers.lstsq(a, b, driver="gels", return_info=True)
    assert info.tolist() == [0, -1, 2, -1, 0]
    assert rank.tolist() == [min(m, n), -1, -1, -1, min(m, n)]
    assert np.isnan(x[1:4]).all()
    assert np.isnan(residuals[1:4]).all()
    np.testing.assert_array_equal(x[::4], alone[::4])
    (_, _, _, values), info = solvers.lstsq(a, b, driver="gelsd", return_info=True)
    assert info.tolist() == [0, -1, 0, -1, 0]
    assert np.isnan(values[1::2]).all()
    ratios.assert_passes(ratios.singular_values(a[::2], values[::2]))


@each_shape
def test_a_result_does_not_depend_on_its_neighbours(ctx, m, n):
    a = matrices.general(m, n, "float32", ["random", "rank one", "zero half", "tiny", "very ill"])
    b = matrices.right_sides(a, 1)
    together = solvers.lstsq(a, b).solution
    for i in range(len(a)):
        same = [i] * len(a)
        np.testing.assert_array_equal(solvers.lstsq(a[same], b[same]).solution[i], together[i])


@pytest.mark.parametrize(("m", "n"), [(16, 4), (30, 12), (3, 7), (9000, 4)])
def test_many_sides_and_a_nan_in_one(ctx, m, n):
    ranks = [min(m, n), 2, 0]
    a = matrices.of_rank(m, n, "float32", ranks)
    b = matrices.right_sides(a, 37) * np.geomspace(1e-15, 1e15, 37, dtype="float32")
    b[..., 20] = 0
    check(a, b, ranks)
    clean = solvers.lstsq(a, b).solution
    b[:, -1, 5] = np.nan
    x = solvers.lstsq(a, b).solution
    assert np.isnan(x[..., 5]).all()
    np.testing.assert_array_equal(np.delete(x, 5, -1), np.delete(clean, 5, -1))


@each_shape
def test_strides(ctx, m, n):
    a = matrices.of_rank(m, n, "float32", [min(m, n), 2, min(m, n)])
    b = matrices.right_sides(a, 1)
    held = ctx.asarray(np.ascontiguousarray(a[::-1, ::-1].mT))
    reversed_a = solvers.Batch(
        held.ptr + 4 * (2 * m * n + m - 1), a.dtype, a.shape, (-m * n, -1, m)
    )
    padded = ctx.asarray(np.r_[np.float32(np.nan), a.ravel()])
    misaligned_a = solvers.Batch(padded.ptr + 4, a.dtype, a.shape)
    sides = ctx.asarray(b)
    for view in (reversed_a, misaligned_a):
        x, info = ctx.asarray(np.zeros((3, n, 2), a.dtype)), ctx.empty((3,), np.int32)
        spaced = solvers.Batch(x.ptr, a.dtype, (3, n, 1), (2 * n, 2, 1))
        codes = solvers.Batch(info.ptr, np.int32, (3,))
        batched.lstsq(ctx, view, solvers.Batch(sides.ptr, b.dtype, b.shape), spaced, codes)
        ratios.assert_passes(ratios.lstsq(a, b, x.numpy()[..., :1]))
        assert not x.numpy()[..., 1].any()
        assert not info.numpy().any()


@pytest.mark.parametrize(("m", "n", "launches"), [(9000, 4, 2), (5000, 12, 2), (70_000, 32, 3)])
def test_long_matrices_are_split(ctx, m, n, launches):
    """LAPACK's ratios grow lax with m, so this holds the solution to its rounding."""
    a, b = matrices.normal((m, n), "float32"), matrices.normal((m, 1), "float32", 1)
    b += a.sum(1, keepdims=True)
    assert plans.fused(solvers.lstsq, a, b).count("align_parts") >= launches - 1
    x, residuals, _, values = solvers.lstsq(a, b, driver="gelsd")
    exact, squares, _, singular = np.linalg.lstsq(a.astype(float), b.astype(float))
    np.testing.assert_allclose(x, exact, rtol=5e-6)
    np.testing.assert_allclose(residuals, squares, rtol=5e-6)
    np.testing.assert_allclose(values, singular, rtol=5e-6)


@pytest.mark.parametrize(
    ("m", "n", "dtype", "launches"),
    [(9000, 4, "float64", 2), (5000, 12, "complex64", 2), (70_000, 20, "float32", 3)],
)
def test_the_tree_loses_nothing_of_subnormal_columns(ctx, m, n, dtype, launches):
    """In the first column some parts are zero. In the second, all but the first are subnormal."""
    limits = np.finfo(dtype)
    deep = limits.minexp - limits.nmant + 8
    of_a, of_b = np.resize([deep, limits.minexp // 2, deep, deep], n), np.array([deep, deep + 40])
    a, b = matrices.normal((m, n), dtype), matrices.normal((m, 2), dtype, 1)
    a, b = times_power(a, of_a), times_power(b + a.sum(1, keepdims=True), of_b)
    a[: m // 2, 0], a[100:, 1] = 0, a[100:, 2]
    assert plans.fused(solvers.lstsq, a, b).count("align_parts") >= launches - 1
    x = times_power(solvers.lstsq(a, b)[0], of_a[:, None] - of_b)
    exact = np.linalg.lstsq(times_power(a, -of_a).astype(complex), times_power(b, -of_b))[0]
    ratios.assert_passes(ratios.forward(x, exact, np.sqrt(m) / 10))


def test_few_kernels_serve_all_shapes():
    runtime = OfflineRuntime(compiler=object())
    shapes = [(m, n) for m in range(1, 129) for n in range(9, 129)]
    found = [least_squares.lstsq(runtime, problem(1000, m, n, "float32")) for m, n in shapes]
    assert len({plan.kernel for plan in found}) < 40


@pytest.mark.slow
@pytest.mark.compiles
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    "shape", [(262144, 16, 4), (16384, 64, 8), (4096, 128, 32), (1024, 512, 32), (1, 2**20, 32)]
)
def test_benchmark_rows_do_not_spill(shape, dtype):
    runtime, row = OfflineRuntime(), problem(*shape, dtype)
    reports = runtime.reports(least_squares.lstsq(runtime, row), row)
    assert reports
    assert not any(report.spilled_bytes or report.stack_bytes for report in reports)
