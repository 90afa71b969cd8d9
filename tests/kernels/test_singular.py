"""Our SVDs: a matrix to a thread, a team or a grid, and the blocked kernels."""

import itertools

import numpy as np
import pytest

import solvers
from solvers import Batch, batched
from solvers.kernels.gpu import singular
from solvers.kernels.gpu.singular import blocked
from solvers.layout import Layout
from solvers.problems import Evd
from solvers.runtime import Queue
from tests import matrices, plans, ratios
from tests.kernels.launches import problem_of
from tests.kernels.offline import OfflineRuntime
from tests.linalg.test_lstsq import checked_lstsq
from tests.matrices import DTYPES

pytestmark = pytest.mark.targets("emulated", "cuda")
on_both_widths = pytest.mark.targets("emulated", "emulated64", "cuda")

#: A thread, part of a wave, a wave, a block, a grid within a wave and past one, and blocked.
CASES = [
    (4, 3, "complex64"),
    (15, 12, "complex128"),
    (29, 29, "float32"),
    (45, 40, "float64"),
    (60, 3, "float32"),
    (120, 30, "float32"),
    pytest.param(140, 131, "float64", marks=pytest.mark.slow),
]
#: The bytes that may spill where the plan without a spill was slower on an H100.
SPILLS = {("8x8", "float64"): 64, ("1024x1024", "float64"): 64}
each_case = pytest.mark.parametrize(("m", "n", "dtype"), CASES)


def check(a, **options):
    assert plans.fused(solvers.svd, a, **options) or "blocked" in plans.methods(solvers.svd, a)
    ratios.assert_passes(ratios.svd(a, *solvers.svd(a, **options)))


@pytest.mark.slow
@pytest.mark.parametrize("dtype", DTYPES)
def test_every_size(ctx, dtype, every_size):
    for n in every_size:
        check(matrices.general(n, n, dtype, ["normal", "rank one"], count=max(2, 70 // n)))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("m", "n", "dtype"),
    [(9, 9, "float32"), (8, 8, "float64"), (4, 16, "float64"), (6, 6, "complex64")],
)
def test_a_large_batch_gets_a_thread_for_each_matrix(ctx, m, n, dtype):
    a = matrices.general(m, n, dtype, count=33 * ctx._engine.gpu.limits.multiprocessors)
    assert plans.fused(solvers.svd, a, False) == ["svd_per_thread"]
    check(a, full_matrices=False)
    ratios.assert_passes(ratios.singular_values(a, solvers.svdvals(a)))


@on_both_widths
@each_case
def test_thin_and_full_factors_of_every_kind_of_matrix(ctx, m, n, dtype):
    a = matrices.general(m, n, dtype, count=5 if n > 99 else None)
    check(a, full_matrices=False)
    check(a.mT)


def hard_bidiagonals(n, dtype):
    rng, rows, eps = np.random.default_rng(n), np.arange(n), float(np.finfo(dtype).eps)
    graded, ones = np.geomspace(1, eps**3, n), np.ones(n)
    pairs = [(ones, ones), (ones, eps * ones), (ones, 3 * eps * ones), (0 * ones, ones)]
    pairs += [(graded, graded), (graded[::-1], graded[::-1]), (rows % 2, ones), (eps * ones, ones)]
    pairs += [(1 + abs(rows % 5 - 2), np.where(rows % 5, 1, x)) for x in (eps, np.sqrt(eps))]
    pairs += [np.where(rows, eps * rng.uniform(1, 8, (2, n)), 1), eps ** rng.uniform(0, 2, (2, n))]
    return np.array([np.diag(d) + np.diag(e[1:], 1) for d, e in pairs], dtype)


@each_case
def test_clusters_zeros_and_grading_on_the_diagonals(ctx, m, n, dtype):
    a = np.pad(hard_bidiagonals(n, dtype), [(0, 0), (0, m - n), (0, 0)])
    check(np.concatenate([a, a[:, ::-1, ::-1]]), full_matrices=False)


@each_case
def test_a_diagonal_matrix_keeps_its_small_values(ctx, m, n, dtype):
    values = np.geomspace(1, 1e-12, n)
    a = (np.eye(m, n) * np.random.default_rng(0).permutation(values)).astype(dtype)
    np.testing.assert_allclose(solvers.svdvals(a), values, 4 * np.finfo(dtype).eps)


@each_case
@pytest.mark.parametrize("side", ["u", "vh"])
def test_either_set_of_vectors_alone(ctx, m, n, dtype, side):
    a = matrices.normal((2, m, n), dtype)
    whole = solvers.svd(a, full_matrices=False)
    u, s, vh, info = (ctx.asarray(np.zeros_like(x)) for x in (*whole, np.zeros(2, "i")))
    sides = (Batch.of(u), None) if side == "u" else (None, Batch.of(vh))
    batched.svd(
        ctx,
        Batch.of(ctx.asarray(a)),
        sides[0],
        Batch.of(s, core_ndim=1),
        sides[1],
        Batch.of(info, core_ndim=0),
    )
    found, expected = (u, whole.U) if side == "u" else (vh, whole.Vh)
    np.testing.assert_array_equal(found.numpy(), expected)


@on_both_widths
@pytest.mark.parametrize(("m", "n", "dtype"), [*CASES[:3], CASES[4]])
def test_what_is_made_of_it_is_one_launch(ctx, m, n, dtype):
    a, regular = matrices.general(m, n, dtype), matrices.normal((5, n, m), dtype)
    for function, x in [(solvers.pinv, a), (solvers.pinv, regular), (solvers.polar, a)]:
        assert len(plans.fused(function, x)) == 1
    ratios.assert_passes(ratios.polar(a, *solvers.polar(a)))
    for x in (regular, regular.mT):
        ratios.assert_passes(ratios.pinv(x, solvers.pinv(x)))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("m", "n", "dtype"), [(70, 70, "float32"), (90, 66, "complex64"), (300, 40, "float64")]
)
def test_past_that_it_is_the_factors_and_products(ctx, m, n, dtype):
    a = matrices.of_rank(m, n, dtype, ranks := [n, n, n // 2, 0])
    for x in (a, a.mT):
        assert "then products" in solvers.explain(solvers.pinv, x)
        ratios.assert_passes(ratios.polar(x, *solvers.polar(x)))
        ratios.assert_passes(ratios.pinv(x, solvers.pinv(x), ranks))
    if m == n:
        a[1] = a[0, [1, 0, *range(2, n)]]  # One of the two reflects.
        ratios.assert_passes(ratios.nearest_rotation(a, solvers.nearest_rotation(a)))


@on_both_widths
@pytest.mark.parametrize("n", [2, 3, 5, 7, 11, 16, 31, 32, 45])
def test_a_rotation_never_reflects(ctx, n):
    """Its sign is put together from those of every reflector, merge and exchange."""
    signed = np.eye(n)[np.argsort(matrices.normal((20, n), "float64"))] * (np.arange(n) % 3 - 1)
    a = np.concatenate([matrices.general(n, n, "float32", count=40), signed], dtype="float32")
    assert len(plans.fused(solvers.nearest_rotation, a)) == 1
    ratios.assert_passes(ratios.nearest_rotation(a, solvers.nearest_rotation(a)))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("m", "n", "dtype"),
    [(141, 131, "float64"), (99, 99, "complex128"), (190, 190, "float32"), (270, 259, "complex64")],
)
def test_a_cluster_shares_a_lone_matrix(ctx, m, n, dtype):
    a = matrices.normal((1, m, n), dtype)
    assert (
        blocked.plans._Design.of(ctx._engine.gpu.limits, Layout.row_major(a.dtype, 1, m, n)).cluster
        > 1
    )
    check(a, full_matrices=False)


@pytest.mark.slow
@pytest.mark.targets("cuda")
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("n", [257, 600, 1024, 1025])
def test_each_class_of_the_blocked_kernels_and_the_vendor_past_them(ctx, n, dtype):
    a = matrices.general(n, n, dtype, ["normal", "graded"], count=2)
    assert ("blocked" in plans.methods(solvers.svd, a)) == (n <= 1024)
    ratios.assert_passes(ratios.svd(a, *solvers.svd(a)))


@pytest.mark.slow
@on_both_widths
def test_a_large_lstsq_of_lost_rank(ctx, target):
    """Tall and real at 32 lanes, wide and complex at 64."""
    m, n, dtype = (131, 140, "complex64") if target == "emulated64" else (140, 131, "float64")
    a, b = matrices.of_rank(m, n, dtype, [130, 65]), matrices.normal((2, m, 2), dtype)
    x, rank = checked_lstsq(a, b, driver="gelsd")
    np.testing.assert_array_equal(rank, [130, 65])
    ratios.assert_passes(ratios.lstsq(a, b, x))
    ratios.assert_passes(ratios.minimum_norm(a, x, rank))


@pytest.mark.slow
@pytest.mark.compiles
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    "shape", ["3x3", "8x8", "16x4", "16x16", "32x32", "64x8", "64x64", "128x128"]
)
def test_benchmark_rows_do_not_spill(shape, dtype):
    runtime, case = OfflineRuntime(), problem_of(f"svd:{shape}@99999", np.dtype(dtype))
    (report,) = runtime.reports(singular.svd(runtime, case), case)
    assert max(report.spilled_bytes, report.stack_bytes) <= SPILLS.get((shape, dtype), 0)


@pytest.mark.slow
@pytest.mark.compiles
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("n", [256, 512, 1024])
def test_blocked_benchmark_rows_do_not_spill(n, dtype):
    runtime, (a, _, s, _, info, _) = OfflineRuntime(), problem_of(f"svd:{n}x{n}", np.dtype(dtype))
    steps = blocked.steps(runtime, Evd(a, s, None, info, False), False)
    for launch, operands in itertools.chain(*steps):
        launch(Queue(runtime), [256] * len(operands))
    most = max(max(each.spilled_bytes, each.stack_bytes) for each in runtime.launched)
    assert most <= SPILLS.get((f"{n}x{n}", dtype), 0)
