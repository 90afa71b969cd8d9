"""The fused LU kernels: solve, getrf, getrs and trsm, by one thread or by a team."""

import numpy as np
import pytest

import solvers
from solvers import Batch, batched
from solvers.kernels.gpu import lu
from solvers.layout import INT32, Layout
from solvers.problems import Getrf, Getrs, Solve, Trsm
from tests import matrices, plans, ratios
from tests.kernels.offline import OfflineRuntime
from tests.matrices import DTYPES, NONSINGULAR, SINGULAR

pytestmark = pytest.mark.targets("emulated", "cuda")

#: One thread, part of a wave, and several waves to a matrix.
SIZES = (3, 14, 70)
each_size = pytest.mark.parametrize("n", SIZES)
two_dtypes = pytest.mark.parametrize("dtype", ["float32", "complex128"])


def problems(count, n, dtype, nrhs=1):
    """Each planner, with a problem for it."""
    dtype, packed = np.dtype(dtype), Layout.row_major
    a, b = packed(dtype, count, n, n), packed(dtype, count, n, nrhs)
    pivots, info = packed(INT32, count, n), packed(INT32, count)
    return {
        lu.solve: Solve(a, b, b, info),
        lu.getrf: Getrf(a, a, pivots, info),
        lu.getrs: Getrs(a, pivots, b, b, "N"),
        lu.trsm: Trsm(a, b, b, info, lower=True, conjugate=False, unit=False),
    }


def check_solve(a, nrhs=1):
    b = matrices.right_sides(a, nrhs)
    assert plans.fused(solvers.solve, a, b)
    ratios.assert_passes(ratios.solve(a, b, solvers.solve(a, b)))


def check_factors(a):
    assert plans.fused(solvers.lu_factor, a)
    (factors, pivots), info = solvers.lu_factor(a, return_info=True)
    ratios.assert_passes(ratios.lu(a, factors, pivots))
    zeros = np.diagonal(factors, 0, -2, -1) == 0
    np.testing.assert_array_equal(info, np.where(zeros.any(-1), zeros.argmax(-1) + 1, 0))
    return factors, pivots


def check_steps(a, nrhs=1, trans="N"):
    factors, pivots = check_factors(a)
    b = matrices.right_sides(a, nrhs)
    x = solvers.lu_solve(factors, pivots, b, trans=trans)
    ratios.assert_passes(ratios.solve(a, b, x, trans=trans))


def check_triangular(n, dtype, nrhs=1, trans="N", **kind):
    a = matrices.triangular(n, dtype, **kind)
    b = matrices.right_sides(a, nrhs)
    assert plans.fused(solvers.solve_triangular, a, b, **kind)
    x = solvers.solve_triangular(a, b, trans=trans, **kind)
    ratios.assert_passes(ratios.solve_triangular(a, b, x, trans=trans, **kind))


@pytest.mark.slow
@pytest.mark.parametrize("dtype", DTYPES)
def test_every_size(ctx, dtype, every_size):
    # Beyond 96 a complex128 matrix would leave a multiprocessor no register to work with.
    for n in [n for n in every_size if n <= 96 or dtype != "complex128"]:
        check_solve(matrices.normal((2 if n < 33 else 1, n, n), dtype, seed=n))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("n", "dtype"),
    [(1, "float32"), (8, "float64"), (24, "complex64"), (33, "float32"), (128, "float64")],
)
def test_steps_in_many_classes(ctx, n, dtype):
    check_steps(matrices.normal((3, n, n), dtype))
    check_triangular(n, dtype, lower=True)


@pytest.mark.slow
@pytest.mark.parametrize("n", [129, 192])
def test_float32_goes_beyond_128(ctx, n):
    a = matrices.normal((1, n, n), "float32")
    check_solve(a)
    check_steps(a, 70)
    check_triangular(n, "float32", lower=True)


@pytest.mark.slow
@pytest.mark.targets("emulated64")
@pytest.mark.parametrize(
    ("n", "dtype"),
    [(4, "float64"), (9, "complex64"), (33, "float64"), (96, "float32")],
)
def test_waves_of_64_lanes(ctx, n, dtype):
    a = matrices.general(n, n, dtype, NONSINGULAR)
    check_solve(a)
    check_steps(a, 11, "C")
    check_triangular(n, dtype, 11, lower=False)


@each_size
@two_dtypes
def test_every_kind_of_matrix(ctx, n, dtype):
    a = matrices.general(n, n, dtype, NONSINGULAR, count=70 if n < 20 else None)
    check_solve(a)
    check_steps(a)
    check_factors(matrices.general(n, n, dtype))


@each_size
@pytest.mark.parametrize("nrhs", [2, 37])
def test_several_right_sides(ctx, n, nrhs):
    a = matrices.general(n, n, "complex64", NONSINGULAR, count=5)
    check_solve(a, nrhs)
    for trans in "NTC":
        check_steps(a, nrhs, trans)


@each_size
@pytest.mark.parametrize(("lower", "unit"), [(True, False), (False, True)])
def test_triangles(ctx, n, lower, unit):
    for trans in "NTC":
        check_triangular(n, "complex64", 37, trans, lower=lower, unit=unit)


@pytest.mark.parametrize("shape", [(5, 1), (14, 9), (70, 3), (70, 51)])
def test_tall_and_wide_factors(ctx, shape):
    for m, n in (shape, shape[::-1]):
        check_factors(matrices.general(m, n, "float32", ("normal", "tiny", *SINGULAR)))


@each_size
@pytest.mark.parametrize("dtype", DTYPES)
def test_ties_go_to_the_earliest_row(ctx, n, dtype):
    """Each row of a has up to two ones and the arithmetic stays exact, so ties persist."""
    rng = np.random.default_rng(n)
    triangle = np.eye(n) + np.eye(n, k=-1) + np.eye(n, k=-3) * (np.arange(n) % 4 == 0)
    a = np.array([rng.permutation(triangle) for _ in range(6)], dtype)
    np.testing.assert_array_equal(check_factors(a)[1], matrices.packed_lu(a)[1])


@each_size
@pytest.mark.parametrize("dtype", DTYPES)
def test_the_last_bit_decides_a_pivot(ctx, n, dtype):
    a = np.tile(np.eye(n, dtype=dtype), (n, 1, 1))
    a[:, :, 0] = 1.5
    a[range(n), range(n), 0] = -1.5 - np.finfo(dtype).eps
    np.testing.assert_array_equal(check_factors(a)[1][:, 0], np.arange(1, n + 1))


@each_size
def test_complex_pivots_are_compared_by_the_sum_of_their_parts(ctx, n):
    a = np.eye(n, dtype="complex64")[None]
    a[0, 0, 0], a[0, -1, 0] = 6, 4 - 3j
    assert check_factors(a)[1][0, 0] == n


@each_size
@pytest.mark.parametrize("dtype", DTYPES)
def test_pivots_at_both_ends_of_the_range(ctx, n, dtype):
    limits = np.finfo(dtype)
    sizes = np.resize([limits.max * 0.75, limits.smallest_subnormal * 8, limits.tiny, 1], n)
    diagonal = (sizes * (1 - 1j if np.dtype(dtype).kind == "c" else -1)).astype(dtype)
    a, b = np.diag(diagonal)[None], (diagonal * 0.5)[None, :, None]
    ratios.assert_passes(ratios.forward(solvers.solve(a, b), np.full(b.shape, 0.5)))

    a = np.tile(np.eye(n, dtype=dtype), (n, 1, 1))
    a[:, 0, 0], a[:, -1, 0] = diagonal, diagonal * 0.5
    multipliers = solvers.lu_factor(a)[0][:, -1:, :1]
    ratios.assert_passes(ratios.forward(multipliers, np.full((n, 1, 1), 0.5)))


@each_size
@two_dtypes
def test_equal_rows_are_singular(ctx, n, dtype):
    a = matrices.normal((20, n, n), dtype)
    a[:, -1] = a[:, 0]
    x, info = solvers.solve(a, a[..., :1], return_info=True)
    np.testing.assert_array_equal(info, n)
    assert np.isnan(x).all()


@each_size
@two_dtypes
@pytest.mark.parametrize("poison", [np.nan, np.inf])
def test_a_matrix_that_is_not_finite_fails_alone(ctx, n, dtype, poison):
    places = [(0, 0), (0, -1), (-1, 0), (-1, -1), (1, 2)]
    dense, singular = matrices.normal((n, n), dtype), np.zeros((n, n), dtype)
    a = np.array([each for each in (dense, np.eye(n), singular) for _ in places * 2], dtype)
    a[1::2] = dense
    for matrix, place in zip(a[::2], places * 3, strict=True):
        matrix[place] = poison
    codes, b = np.resize([-1, 0], len(a)), matrices.normal((len(a), n, 1), dtype)

    x, info = solvers.solve(a, b, return_info=True)
    np.testing.assert_array_equal(info, codes)
    assert np.isnan(x[::2]).all()
    ratios.assert_passes(ratios.solve(a[1::2], b[1::2], x[1::2]))

    (factors, pivots), info = solvers.lu_factor(a, return_info=True)
    np.testing.assert_array_equal(info, codes)
    assert np.isnan(factors[::2]).all()
    assert ((pivots > np.arange(n)) & (pivots <= n)).all()


@pytest.mark.parametrize("shape", [(14, 9), (9, 14), (70, 3), (3, 70)])
def test_nan_beyond_the_diagonal_is_found(ctx, shape):
    a = matrices.normal((3, *shape), "float32")
    a[1, -1, -1] = np.nan
    np.testing.assert_array_equal(solvers.lu_factor(a, return_info=True)[1], [0, -1, 0])


@each_size
def test_failures_of_a_triangle(ctx, n):
    a = matrices.triangular(n, "complex64", ["random"], lower=True, count=4)
    a[1, 1, 1] = a[1, 2, 2] = a[2, 0, 0] = 0
    a[2, -1, 0] = np.inf
    b = matrices.normal((4, n, 37), "complex64")
    x, info = solvers.solve_triangular(a, b, lower=True, return_info=True)
    np.testing.assert_array_equal(info, [0, 2, -1, 0])
    assert np.isnan(x[1:3]).all()
    ratios.assert_passes(ratios.solve_triangular(a[::3], b[::3], x[::3], lower=True))


@each_size
def test_nan_spoils_its_own_column(ctx, n):
    a = matrices.normal((3, n, n), "complex64")
    b = matrices.right_sides(a, 37)
    b[1, -1, 5] = np.nan
    spoilt = np.broadcast_to(np.isnan(b).any(1, keepdims=True), b.shape)
    for x in (solvers.solve(a, b), solvers.lu_solve(*solvers.lu_factor(a), b)):
        np.testing.assert_array_equal(np.isnan(x), spoilt)


@each_size
@pytest.mark.parametrize("trans", "NC")
def test_stray_pivots_give_nan(ctx, n, trans):
    a = matrices.normal((6, n, n), "complex64")
    b, (factors, pivots) = matrices.right_sides(a, 37), solvers.lu_factor(a)
    pivots[1:5, -2] = 0, n + 1, -(2**31), 2**31 - 1
    factors, pivots, x = map(ctx.asarray, (factors, pivots, b))
    batched.getrs(ctx, Batch.of(factors), Batch.of(pivots, core_ndim=1), Batch.of(x), trans=trans)
    assert np.isnan(x.numpy()[1:5]).all()
    ratios.assert_passes(ratios.solve(a[::5], b[::5], x.numpy()[::5], trans=trans))


@pytest.mark.targets("emulated", "emulated-vendor", "cuda", "cuda-vendor")
@pytest.mark.parametrize("n", [*SIZES, 133])
@pytest.mark.parametrize("trans", "NC")
def test_pivots_counted_from_zero_give_nan(ctx, n, trans):
    """By one thread, by a team, by strips, and by the pass before a vendor's routine."""
    a = matrices.normal((3, n, n), "complex64")
    a[:, -1, 0] = 100  # So the first pivot is n, and none is 0 when counted from 0.
    b, (factors, pivots) = matrices.right_sides(a, 37), matrices.packed_lu(a)
    pivots[1] -= 1
    assert pivots.min() >= 1
    factors, pivots, x = map(ctx.asarray, (factors, pivots, b))
    batched.getrs(ctx, Batch.of(factors), Batch.of(pivots, core_ndim=1), Batch.of(x), trans=trans)
    assert np.isnan(x.numpy()[1]).all()
    ratios.assert_passes(ratios.solve(a[::2], b[::2], x.numpy()[::2], trans=trans))


@each_size
def test_pivots_may_name_earlier_rows(ctx, n):
    pivots = np.random.default_rng(n).integers(1, n + 1, n, dtype="int32")
    pivots[-1] = n
    b = matrices.normal((n, 1), "float32")
    x = solvers.lu_solve(np.eye(n, dtype="float32"), pivots, b)
    for k, pivot in enumerate(pivots - 1):
        b[[k, pivot]] = b[[pivot, k]]
    np.testing.assert_array_equal(x, b)


@each_size
def test_one_matrix_against_many_vectors(ctx, n):
    a, b = matrices.normal((n, n), "complex64"), matrices.normal((600, n, 1), "complex64")
    ratios.assert_passes(ratios.solve(a[None], b.T, solvers.solve(a, b).T))


@each_size
def test_strided_views_in_place(ctx, n):
    """The matrices are transposed, run backwards and have gaps, which must stay as they were."""
    before = matrices.normal((5, n, 2 * n), "float32")
    a, b = before[::-1, :, ::2].mT, matrices.normal((5, n, 1), "float32")
    store, sides, x = ctx.asarray(before), ctx.asarray(b), ctx.empty(b.shape, b.dtype)
    view = Batch(store.ptr + 4 * before[0].nbytes, a.dtype, a.shape, (-2 * n * n, 2, 2 * n))
    pivots, info = ctx.empty((5, n), "int32"), ctx.empty((5,), "int32")
    swaps, codes = Batch.of(pivots, core_ndim=1), Batch.of(info, core_ndim=0)

    batched.solve(ctx, view, Batch.of(sides), Batch.of(x), codes)
    ratios.assert_passes(ratios.solve(a, b, x.numpy()))
    batched.getrf(ctx, view, swaps, codes)
    ratios.assert_passes(ratios.lu(a, store.numpy()[::-1, :, ::2].mT, pivots.numpy()))
    np.testing.assert_array_equal(store.numpy()[..., 1::2], before[..., 1::2])
    batched.getrs(ctx, view, swaps, Batch.of(sides))
    ratios.assert_passes(ratios.solve(a, b, sides.numpy()))


def test_few_kernels_serve_all_sizes():
    runtime, kernels = OfflineRuntime(compiler=object()), set()
    for n in range(13, 129):
        for nrhs in (1, 2, 3, 5, 9, 20, 50):
            kernels.add(lu.solve(runtime, problems(1000, n, "float32", nrhs)[lu.solve]).kernel)
    assert len(kernels) < 25


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
@pytest.mark.parametrize("n", [3, 20, 200])
def test_below_a_zero_pivot_the_zeros_stay(ctx, n, dtype):
    a = matrices.normal((2, n, n), dtype).copy()
    a[:, :, 1] = 0
    (factors, _), info = solvers.lu_factor(a, return_info=True)
    assert info.tolist() == [2, 2] and not factors[:, :, 1].any()


@pytest.mark.slow
@pytest.mark.compiles
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("n", [3, 8, 16, 32, 64, 128])
def test_benchmark_rows_do_not_spill(n, dtype):
    runtime, problem = OfflineRuntime(), problems(2**24 // n**2, n, dtype)[lu.solve]
    (report,) = runtime.reports(lu.solve(runtime, problem), problem)
    assert (report.spilled_bytes, report.stack_bytes) == (0, 0)
