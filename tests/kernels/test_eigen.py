"""Our eigensolvers: a matrix to a thread or to a team of threads, and the blocked kernels."""

import itertools
import re
from pathlib import Path

import numpy as np
import pytest

import solvers
from solvers import Batch, batched
from solvers.kernels.gpu import eigen
from solvers.kernels.gpu.eigen import blocked
from solvers.kernels.gpu.source import Kernel
from solvers.layout import INT32, Layout, real_dtype
from solvers.problems import NO_CONVERGENCE, NOT_FINITE, Evd
from solvers.runtime import Queue
from tests import matrices, plans, ratios
from tests.emulation import EmulatedRuntime
from tests.kernels.launches import problem_of
from tests.kernels.offline import BEFORE_HOPPER, H100, OfflineRuntime
from tests.matrices import DTYPES

pytestmark = pytest.mark.targets("emulated", "cuda")

#: Jacobi, implicit QR, teams of part of a wave, a wave and a block, and the blocked kernels.
CASES = [
    (3, "float32"),
    (3, "complex128"),
    (6, "complex64"),
    (15, "complex128"),
    (29, "float32"),
    (45, "float64"),
    pytest.param(101, "complex128", marks=pytest.mark.slow),
]
each_case = pytest.mark.parametrize(("n", "dtype"), CASES)


def is_ours(function, a):
    return bool(plans.fused(function, a)) or "blocked" in plans.methods(function, a)


def check(a):
    assert is_ours(solvers.eigh, a)
    w, v = solvers.eigh(a)
    ratios.assert_passes(ratios.eigh(a, w, v), ratios.EIGEN_LIMIT)


def check_values(a):
    assert is_ours(solvers.eigvalsh, a)
    ratios.assert_passes(ratios.eigenvalues(a, solvers.eigvalsh(a)), ratios.EIGEN_LIMIT)


def problem(count, n, dtype):
    dtype = np.dtype(dtype)
    a, w = Layout.row_major(dtype, count, n, n), Layout.row_major(real_dtype(dtype), count, n)
    return Evd(a, w, a, Layout.row_major(INT32, count), conjugate=False)


def tridiagonal(d, e):
    return np.diag(d) + np.diag(e, 1) + np.diag(e, -1)


#: Diagonals and subdiagonals. In the last merge of each, a light pole lies between heavier ones,
#: and the secular solver's model jumps between the ends of its bracket unless it is safeguarded.
CYCLING = [
    (
        [0.25, 0.33357, 0.41638, 0.25002, 0.25002, 0.25001, 0.5],
        [3.2686e-06, 0.11792, 0.003384, 0.12499, 0.12502, 0.00034527],
    ),
    (
        [
            -3.769e-07,
            3.769e-07,
            -2.195e-10,
            3.312e-10,
            -3.379e-10,
            -5.059e-14,
            -1.337e-14,
            2.913e-09,
        ],
        [2.158e-05, 7.784e-08, 9.027e-10, 3.598e-09, 1.518e-11, 1.248e-12, 8.104e-15],
    ),
]


def cycling(n, dtype):
    blocks = [tridiagonal(d, e) for d, e in CYCLING]
    return np.array([np.pad(block, (0, n - len(block))) for block in blocks], dtype)


def eigh_with(a, **constants):
    """w, v, info and the error flag from the emulated kernel, with other limits in its source."""

    class Altered(Kernel):
        def source(self, lanes):
            text = super().source(lanes)
            for name, value in constants.items():
                text, count = re.subn(rf"int {name} = [^;]+;", f"int {name} = {value};", text)
                assert count == 1
            return text

    runtime = EmulatedRuntime(0)  # The context's own would keep the altered kernel.
    plan = eigen.evd(runtime, problem(*a.shape[:2], a.dtype))
    plan.kernel = Altered(*plan.kernel)
    w, v = np.zeros(a.shape[:2], a.real.dtype), np.zeros_like(a)
    info, error_flag = np.zeros(len(a), "i"), np.zeros(1, "i")
    plan(Queue(runtime), [x.ctypes.data for x in (a, w, v, info, error_flag)])
    return w, v, info, error_flag[0]


def hard_tridiagonals(n, dtype):
    """They pass through the reduction unchanged, so the iteration meets them as they are."""
    rng, rows, eps = np.random.default_rng(n), np.arange(n), float(np.finfo(dtype).eps)
    graded = np.geomspace(1, eps**4, n)
    # Copies of Wilkinson's matrix, weakly glued, have tight clusters.
    for size in (2, 5, 21):
        for glue in (eps, 8 * eps, np.sqrt(eps)):
            yield tridiagonal(abs(rows % size - size // 2), np.where(rows[1:] % size, 1, glue))
    # The halves of a Toeplitz matrix have the very same eigenvalues.
    for d, e in [(2, -1), (0, 1), (1, eps), (1, 3 * eps), (1, 100 * eps)]:
        yield tridiagonal(np.full(n, d), np.full(n - 1, e))
    yield tridiagonal(graded, graded[1:])
    yield tridiagonal(graded[::-1], graded[1:][::-1])
    yield tridiagonal(np.zeros(n), graded[1:])
    yield tridiagonal(np.zeros(n), np.sqrt(rows[1:] * (n - rows[1:])))
    yield tridiagonal(rows == 0, eps * rng.uniform(1, 8, n - 1))
    yield tridiagonal(eps ** rng.uniform(0, 2, n), -(eps ** rng.uniform(0, 2, n - 1)))


@pytest.mark.slow
@pytest.mark.parametrize("dtype", DTYPES)
def test_every_size(ctx, dtype, every_size):
    for n in every_size:
        check(matrices.hermitian(n, dtype, ["normal"], count=max(1, 70 // n), seed=n))


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64"])
@pytest.mark.parametrize("n", [7, 8, 9])
def test_a_large_batch_gets_a_thread_for_each_matrix(ctx, n, dtype):
    a = np.concatenate(
        [matrices.hermitian(n, dtype), np.array([*hard_tridiagonals(n, dtype)], dtype)]
    )
    assert plans.fused(solvers.eigh, a[:10]) == ["eigh_per_team"]
    a = np.tile(a, (130, 1, 1))
    assert plans.fused(solvers.eigh, a) == ["eigh_per_thread"]
    check(a)


@pytest.mark.slow
@pytest.mark.parametrize(("n", "dtype"), [(129, "float64"), (161, "complex64"), (257, "float32")])
@plans.each_generation
def test_blocked_sizes(ctx, n, dtype):
    check(matrices.hermitian(n, dtype, ["normal"]))


@pytest.mark.targets("cuda")
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("n", [130, 256, 300, 512, 700, 1024])
@plans.each_generation
def test_blocked_sizes_too_large_to_emulate(ctx, n, dtype):
    a = matrices.hermitian(n, dtype, ["normal", "tridiagonal", "graded", "rank one"], count=6)
    check(a)
    check_values(a)


@pytest.mark.parametrize(("limits", "largest"), [(H100, 2048), (BEFORE_HOPPER, 1024)])
def test_where_the_blocked_kernels_end(limits, largest):
    assert blocked.suits(limits, problem(8, largest, "complex128").a)
    assert not blocked.suits(limits, problem(1000, largest + 1, "float32").a)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_eigenvalues_alone_at_class_boundaries(ctx, dtype):
    for n in (1, 2, 4, 7, 9, 16, 17, 32, 33, 64, 65, 96):
        check_values(matrices.hermitian(n, dtype, ["normal", "clustered"]))


@pytest.mark.slow
@pytest.mark.targets("emulated64")
@pytest.mark.parametrize(
    ("dtype", "sizes"),
    [("float32", (3, 8, 16, 17, 32, 33, 64, 65, 97, 140)), ("complex128", (7, 17, 33, 230))],
)
def test_64_lanes(ctx, dtype, sizes):
    for n in sizes:
        check(matrices.hermitian(n, dtype, ["normal", "repeated"], count=1 + 200 // n))


@each_case
def test_every_kind_of_spectrum(ctx, n, dtype):
    a = matrices.hermitian(n, dtype, count=len(matrices.HERMITIAN) * (1 + 50 // n))
    check(a)
    check_values(a)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("n", [3, 6, 32, 64])
def test_glued_tied_and_graded_tridiagonals(ctx, n, dtype):
    check(np.array([*hard_tridiagonals(n, dtype), np.ones((n, n))], dtype))


@pytest.mark.parametrize(("n", "dtype"), CASES[3:])
def test_a_light_pole_between_heavy_ones(ctx, n, dtype):
    check(cycling(n, dtype))
    check_values(cycling(n, dtype))


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["near_diagonal_7", "near_diagonal_9", "graded_16", "wide_range_32"]
)
def test_collected_matrices_that_make_the_secular_solver_cycle(ctx, name):
    """Random searches found these. About one in 20,000 of their kinds does so."""
    with np.load(Path(__file__).with_name("secular_cycles.npz")) as collected:
        a = collected[name]
    check(a)
    check_values(a)


@pytest.mark.slow
@pytest.mark.targets("emulated")
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    "limits",
    [{"MOST_STEPS": 14}, {"MODEL_STEPS": 0, "MOST_STEPS": 100 - 32}],
    ids=["the model needs few steps", "bisection needs only the steps that the model leaves"],
)
def test_the_secular_solver_has_steps_to_spare(ctx, dtype, limits):
    rng, n, eps = np.random.default_rng(0), 16, np.finfo(dtype).eps
    d, e = rng.integers(1, 3, (2000, n)), eps ** rng.uniform(0, 0.5, (2000, n - 1))
    a = np.array([*map(tridiagonal, d, e), *cycling(n, dtype), *hard_tridiagonals(n, dtype)], dtype)
    w, v, info, _ = eigh_with(a, **limits)
    assert not info.any()
    ratios.assert_passes(ratios.eigh(a, w, v), ratios.EIGEN_LIMIT)


@each_case
def test_a_diagonal_matrix_is_only_sorted(ctx, n, dtype):
    d = np.array(
        [np.ones(n), np.zeros(n), np.geomspace(1e6, 1e-20, n)], real_dtype(np.dtype(dtype))
    )
    w, v = solvers.eigh((d[:, :, None] * np.eye(n)).astype(dtype))
    np.testing.assert_array_equal(w, np.sort(d))
    np.testing.assert_array_equal(v, [np.eye(n), np.eye(n), np.eye(n)[::-1]])


def test_small_eigenvalues_of_a_graded_covariance_keep_their_digits(ctx):
    x = matrices.normal((50, 3, 30), "float64") * np.array([1e-5, 1, 1e-3])[:, None]
    a = (x @ x.mT).astype("float32")
    exact = 1 / np.linalg.eigvalsh(np.linalg.inv(a.astype("float64")))[:, -1]
    np.testing.assert_allclose(solvers.eigh(a).eigenvalues[:, 0], exact, rtol=2e-6)


@each_case
def test_a_power_of_two_changes_no_digit(ctx, n, dtype):
    x = np.round(4 * matrices.hermitian(n, dtype, ["normal"]))
    limits = np.finfo(dtype)
    scales = np.array([1, limits.smallest_subnormal, 2.0 ** (limits.maxexp - 8)], limits.dtype)
    w, v = solvers.eigh(x * scales[:, None, None])
    np.testing.assert_array_equal(w, w[0] * scales[:, None])
    np.testing.assert_array_equal(v, [v[0]] * 3)


@each_case
@pytest.mark.parametrize("uplo", "LU")
def test_what_is_not_read_may_be_nan(ctx, n, dtype, uplo):
    a = matrices.hermitian(n, dtype, ["normal"], count=3)
    spoiled = np.where(np.tri(n, dtype=bool), a, np.nan)
    if a.dtype.kind == "c":
        spoiled.imag[:, range(n), range(n)] = np.nan
    w, v = solvers.eigh(spoiled if uplo == "L" else spoiled.mT.conj().copy(), uplo)
    ratios.assert_passes(ratios.eigh(a, w, v), ratios.EIGEN_LIMIT)


@each_case
def test_a_matrix_fails_alone_and_ignores_its_neighbours(ctx, n, dtype):
    a = matrices.hermitian(n, dtype, count=9)
    expected = solvers.eigh(a)
    a[1, n - 1, n - 1], a[3, n - 1, 0], a[5, 1, 0] = np.nan, np.inf, -np.inf
    a[7] = a[0]
    (w, v), info = solvers.eigh(a, return_info=True)
    values, same_info = solvers.eigvalsh(a, return_info=True)
    assert info.tolist() == same_info.tolist() == [0, NOT_FINITE] * 3 + [0] * 3
    assert all(np.isnan(result[[1, 3, 5]]).all() for result in (w, v, values))
    for result, alone in zip((w, v), expected, strict=True):
        np.testing.assert_array_equal(result[[0, 2, 4, 6, 7, 8]], alone[[0, 2, 4, 6, 0, 8]])


@each_case
@pytest.mark.parametrize("lower", [True, False])
def test_in_place_on_a_strided_view(ctx, n, dtype, lower):
    count, real = 2 + 200 // n, real_dtype(np.dtype(dtype))
    whole = matrices.normal((count, n + 1, 2 * n), dtype)
    view = np.s_[::-1, 1:, ::2]
    device = ctx.asarray(whole)
    w, info = ctx.empty((count, n), real), ctx.empty((count,), "int32")
    start = whole[view].ctypes.data - whole.ctypes.data
    strides = tuple(stride // whole.itemsize for stride in whole[view].strides)
    a = Batch(device.ptr + start, dtype, (count, n, n), strides)
    batched.evd(ctx, a, Batch.of(w, core_ndim=1), a, Batch.of(info, core_ndim=0), lower=lower)
    after = device.numpy().copy()
    assert not info.numpy().any()
    judged = ratios.eigh(whole[view], w.numpy(), after[view], lower=lower)
    ratios.assert_passes(judged, ratios.EIGEN_LIMIT)
    after[view] = whole[view]
    np.testing.assert_array_equal(after, whole)


@pytest.mark.parametrize(
    ("n", "limit"), [(3, "MOST_SWEEPS"), (5, "sweeps_left"), (12, "MOST_STEPS")]
)
@pytest.mark.targets("emulated")
def test_running_out_of_iterations_is_reported(ctx, n, limit):
    """No known matrix does, so the limit is cut to one, which only a diagonal matrix can meet."""
    a = matrices.hermitian(n, "float64", ["normal", "diagonal"])
    w, v, info, error_flag = eigh_with(a, **{limit: 1})
    assert (info.tolist(), error_flag) == ([NO_CONVERGENCE, 0], 1)
    assert np.isnan(w[0]).all()
    assert np.isnan(v[0]).all()
    ratios.assert_passes(ratios.eigh(a[1], w[1], v[1]), ratios.EIGEN_LIMIT)


@pytest.mark.parametrize(
    ("n", "dtype", "count"),
    [(6, "complex64", 70), (8, "float64", 4300), (29, "float32", 5), (45, "float64", 3)],
)
def test_functions_and_pencils_are_one_launch(ctx, n, dtype, count):
    a, b = (matrices.definite(n, dtype, ["random"], count=count, seed=seed) for seed in range(2))
    assert len(plans.fused(solvers.logmh, a)) == len(plans.fused(solvers.eigh, a, b=b)) == 1
    ratios.assert_passes(ratios.matrix_function(np.log, a, solvers.logmh(a)))
    ratios.assert_passes(ratios.generalised_eigh(a, b, *solvers.eigh(a, b=b)), ratios.EIGEN_LIMIT)


@pytest.mark.slow
@pytest.mark.targets("emulated", "emulated64", "cuda")
@pytest.mark.parametrize(
    ("n", "dtype"), [(33, "complex64"), (50, "float32"), (70, "float64"), (128, "float32")]
)
def test_a_shared_b_is_factored_once_for_the_fused_kernel(ctx, n, dtype):
    a, b = (
        matrices.hermitian(n, dtype, count=3),
        matrices.definite(n, dtype, ["random"], count=1)[0],
    )
    if n <= 50 or ctx._engine.runtime.limits.shared_bytes > 2**17:
        (factoring,) = plans.launches(solvers.eigh, a, b=b)
        assert factoring.kernel.entry == "potrf_by_group"
    for triangle in "LU":
        ratio = ratios.generalised_eigh(a, b, *solvers.eigh(a, triangle, b=b))
        ratios.assert_passes(ratio, ratios.EIGEN_LIMIT)
    ratios.assert_passes(ratios.generalised_eigenvalues(a, b, solvers.eigvalsh(a, b=b)))
    b[5, 5] = -1
    (w, v), info = solvers.eigh(a, b=b, return_info=True)
    assert (info == 6).all() and np.isnan(w).all() and np.isnan(v).all()


def test_hundreds_of_shapes_share_a_few_kernels():
    runtime = OfflineRuntime(compiler=object())
    found = [eigen.evd(runtime, problem(n, n, "float32")) for n in range(1, 129)]
    assert len({plan.kernel for plan in found}) <= 20
    assert eigen.evd(runtime, problem(1, 129, "float32")) is None


@pytest.mark.slow
@pytest.mark.compiles
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("n", [3, 8, 16, 32, 64, 128])
@pytest.mark.parametrize("name", ["eigh", "funm", "gvd"])
def test_benchmark_rows_do_not_spill(name, n, dtype):
    runtime, case = OfflineRuntime(), problem_of(f"{name}:{n}x{n}@{2**24 // n**2}", np.dtype(dtype))
    plan = {"eigh": eigen.evd, "funm": eigen.funm, "gvd": eigen.gvd}[name](runtime, case)
    (report,) = runtime.reports(plan, case)
    assert report.spilled_bytes == report.stack_bytes == 0


@pytest.mark.slow
@pytest.mark.compiles
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("n", [256, 512, 1024])
def test_blocked_benchmark_rows_do_not_spill(n, dtype):
    runtime = OfflineRuntime(limits=BEFORE_HOPPER)
    for launch, operands in itertools.chain(*blocked.steps(runtime, problem(8, n, dtype))):
        launch(Queue(runtime), [256] * len(operands))
    assert {report.spilled_bytes + report.stack_bytes for report in runtime.launched} == {0}
