"""The fused Householder kernels: qr, geqrf, orgqr and ormqr, by a thread or by a group."""

import numpy as np
import pytest

import solvers
from solvers import Batch, batched
from solvers.kernels.gpu import householder
from solvers.layout import Layout
from solvers.problems import Qr
from tests import matrices, plans, ratios
from tests.kernels.offline import OfflineRuntime
from tests.matrices import DTYPES

pytestmark = pytest.mark.targets("emulated", "cuda")

#: One for each way of sharing a matrix: a thread, part of a wave and a block, then a tall one that
#: is staged, and a wide one. The dtypes take turns, since each case is several kernels.
CASES = [
    (3, 3, "complex64"),
    (15, 13, "float32"),
    (13, 16, "complex128"),
    (45, 40, "float64"),
    (300, 20, "float32"),
    (3, 700, "complex64"),
]
each_case = pytest.mark.parametrize(("m", "n", "dtype"), CASES)

BENCHMARK_ROWS = [
    *((n, n) for n in (3, 8, 16, 32, 64, 128)),
    *((16, 4), (64, 8), (128, 32), (512, 32)),
]


def fused(function, *operands, **options):
    """The result of a call that must take one of these kernels."""
    (kernel,) = plans.fused(function, *operands, **options)
    assert kernel.startswith(f"{function.__name__}_per_")
    return function(*operands, **options)


def check_qr(a, **options):
    q, r = fused(solvers.qr, a, **options)
    ratios.assert_passes(ratios.qr(a, q, r))
    return q, r


def check_steps(a):
    h, tau = fused(solvers.geqrf, a)
    q = fused(solvers.orgqr, h, tau)
    ratios.assert_passes(ratios.qr(a, q, np.triu(h[:, : tau.shape[1]])))


def check_ormqr(h, tau, c, **options):
    result = fused(solvers.ormqr, h, tau, c, **options)
    ratios.assert_passes(ratios.ormqr(h, tau, c, result, **options))


def diagonal(r):
    return np.diagonal(r, 0, -2, -1)


def problem(m, n, dtype, count=10_000):
    k = min(m, n)
    shapes = (m, n), (m, k), (k, n)
    return Qr(*(Layout.row_major(np.dtype(dtype), count, *shape) for shape in shapes), False)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", DTYPES)
def test_every_size(ctx, dtype, every_size):
    for n in every_size:
        a = matrices.normal((3 if n <= 32 else 1, n, n), dtype, n)
        if dtype == "complex128" and n > 96:  # more than a multiprocessor's registers
            ratios.assert_passes(ratios.qr(a, *solvers.qr(a)))
        else:
            check_qr(a)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("m", "n", "dtype"),
    [
        (9, 1, "float64"),
        (16, 4, "float32"),
        (128, 1, "complex128"),
        (127, 31, "float64"),
        (97, 50, "complex64"),
        (512, 32, "float32"),
        (140, 140, "float32"),
        (1000, 3, "float64"),
        (1, 128, "float32"),
        (17, 65, "complex128"),
        (65, 128, "float64"),
        (100, 300, "float32"),
    ],
)
def test_rectangles(ctx, m, n, dtype):
    check_qr(matrices.general(m, n, dtype, ("normal", "tiny", "zero half")))


@pytest.mark.targets("emulated64")
@pytest.mark.parametrize(
    ("m", "n"), [(3, 3), (8, 8), (17, 17), (32, 32), (33, 33), (65, 65), (128, 128), (300, 20)]
)
def test_sixty_four_lanes(ctx, m, n):
    check_qr(matrices.general(m, n, "float32", ("normal", "huge", "rank one")))


@pytest.mark.targets("emulated64")
def test_steps_on_sixty_four_lanes(ctx):
    a = matrices.general(40, 35, "complex64", ("normal", "tiny", "zero half"))
    check_steps(a)
    check_ormqr(*matrices.packed_qr(a), matrices.normal((3, 40, 2), a.dtype))


@each_case
def test_every_kind_of_matrix(ctx, m, n, dtype):
    a = matrices.general(m, n, dtype)
    check_qr(a)
    check_steps(a)


@each_case
def test_columns_that_decay_or_lie_at_the_ends_of_the_range(ctx, m, n, dtype):
    limits, x = np.finfo(dtype), matrices.normal((m, n), dtype)
    scales = np.geomspace(1, float(limits.tiny), max(m, n))
    a = [np.ones((m, n)), x * scales[:m, None], x * scales[::-1][:n], x * (limits.max / 100 / m)]
    check_qr(np.array(a, dtype))

    # Subnormal columns have few digits, but Q must be orthogonal all the same.
    q, r = fused(solvers.qr, x * (limits.tiny / 1024))
    ratios.assert_passes(ratios.orthogonality(q))
    assert abs(q @ r - x * (limits.tiny / 1024)).max() <= 30 * m * limits.smallest_subnormal


@each_case
def test_a_column_is_accurate_at_its_own_scale(ctx, m, n, dtype):
    a = matrices.normal((2, m, n), dtype)
    scales = np.exp2(np.resize([-90, 90, 0], n)).astype(a.real.dtype)
    q, r = fused(solvers.qr, a * scales)
    ratios.assert_passes(ratios.qr(a, q, r / scales))


@each_case
def test_factors_are_lapacks(ctx, m, n, dtype):
    a = matrices.general(m, n, dtype, ("random", "tiny", "huge", "upper", "diagonal", "zero"))
    for ours, theirs in zip(fused(solvers.geqrf, a), matrices.packed_qr(a), strict=True):
        ours, theirs = (x.reshape(len(a), x.shape[1], -1) for x in (ours, theirs))
        ratios.assert_passes(ratios.forward(ours, theirs, condition=2 * m))


@each_case
def test_only_a_zero_tail_under_a_real_pivot_gives_no_reflection(ctx, m, n, dtype):
    a = np.array([np.triu(matrices.normal((m, n), dtype).real)] * 2, dtype)
    a[1, -1, 0] = np.finfo(dtype).smallest_subnormal
    h, tau = fused(solvers.geqrf, a)
    np.testing.assert_array_equal(h[0], a[0])
    np.testing.assert_array_equal(tau[0], 0)
    np.testing.assert_allclose([h[1, 0, 0], tau[1, 0]], [-a[1, 0, 0], 2], 2 * np.finfo(dtype).eps)


@each_case
def test_modes(ctx, m, n, dtype):
    a = matrices.general(m, n, dtype, ("normal", "zero half", "upper"))
    for mode in ("reduced", "complete") if m <= 128 else ("reduced",):
        _, r = check_qr(a, mode=mode, positive=True)
        assert (diagonal(r).real >= 0).all()
    np.testing.assert_array_equal(fused(solvers.qr, a, mode="r"), solvers.qr(a).R)


@each_case
def test_neighbours_have_no_effect(ctx, m, n, dtype):
    a = matrices.normal((11, m, n), dtype)
    mixed = a.copy()
    mixed[1, 1, 0], mixed[3, 0, 0], mixed[5] = np.nan, np.inf, 0
    mixed[7] *= matrices.near_underflow(dtype)
    for ours, alone in zip(fused(solvers.qr, mixed), solvers.qr(a), strict=True):
        np.testing.assert_array_equal(ours[::2], alone[::2])
        assert not np.isfinite(ours[[1, 3]]).all((1, 2)).any()


@each_case
def test_nan_spares_the_columns_of_r_before_it(ctx, m, n, dtype):
    a = matrices.normal((m, n), dtype)
    clean = solvers.qr(a).R
    a[-1, 1] = np.nan
    r = fused(solvers.qr, a).R
    np.testing.assert_array_equal(r[:, 0], clean[:, 0])
    assert np.isnan(r[1, 1])


@pytest.mark.parametrize(("m", "n", "count"), [(3, 3, 1000), (15, 13, 100), (300, 20, 7)])
def test_strides_and_a_batch_larger_than_the_grid(ctx, m, n, count):
    a = matrices.normal((count, m, n), "float32")
    source, dtype = ctx.asarray(a), a.dtype
    last = source.ptr + a.nbytes - dtype.itemsize
    backwards = Batch(last, dtype, a.shape, (-m * n, -n, -1))
    q, r = ctx.asarray(np.full((count, n, m + 1), 7, dtype)), ctx.empty((count, n, n), dtype)
    batched.qr(ctx, backwards, Batch.column_major(q.ptr, dtype, count, m, n, ld=m + 1), Batch.of(r))
    ratios.assert_passes(ratios.qr(a[::-1, ::-1, ::-1], q.numpy().mT[:, :m], r.numpy()))
    np.testing.assert_array_equal(q.numpy()[..., m], 7)


@pytest.mark.parametrize(("m", "n", "dtype"), CASES[:5])
def test_steps_in_place(ctx, m, n, dtype):
    n = min(m, n)
    a = matrices.normal((5, m, n), dtype)
    work, tau, c = ctx.asarray(a), ctx.empty((5, n), dtype), ctx.asarray(a)
    factors = Batch.of(work), Batch.of(tau, core_ndim=1)
    batched.geqrf(ctx, *factors)
    h = work.numpy()
    batched.ormqr(ctx, *factors, Batch.of(c), trans="C")
    ratios.assert_passes(ratios.ormqr(h, tau.numpy(), a, c.numpy(), trans="C"))
    batched.orgqr(ctx, *factors)
    ratios.assert_passes(ratios.qr(a, work.numpy(), np.triu(h[:, :n])))


@pytest.mark.parametrize(("m", "k"), [(3, 2), (30, 11)])
def test_orgqr_completes_q_and_reads_only_below_the_diagonal(ctx, m, k):
    h, tau = matrices.packed_qr(matrices.normal((3, m, k), "complex128"))
    q = fused(solvers.orgqr, np.where(np.tri(m, k, -1), h, np.nan), tau, mode="complete")
    ratios.assert_passes(ratios.forward(q, ratios.explicit_q(h, tau), condition=m))


@pytest.mark.parametrize("left", [True, False])
@pytest.mark.parametrize("trans", ["N", "C"])
@pytest.mark.parametrize(("m", "k", "columns"), [(3, 3, 2), (14, 9, 1), (40, 35, 150)])
def test_ormqr(ctx, m, k, columns, left, trans):
    h, tau = matrices.packed_qr(matrices.general(m, k, "complex64", ("normal", "zero half")))
    c = matrices.normal((2, m, columns) if left else (2, columns, m), h.dtype)
    check_ormqr(np.where(np.tri(m, k, -1), h, np.nan), tau, c, left=left, trans=trans)


@pytest.mark.parametrize(("m", "columns"), [(3, 2), (3, 1000), (20, 70)])
def test_ormqr_with_shared_reflectors_keeps_nan_in_its_column(ctx, m, columns):
    h, tau = matrices.packed_qr(matrices.normal((1, m, m), "float64"))
    c = matrices.normal((5, m, columns), h.dtype)
    c[2, 1, 0] = np.nan
    result = fused(solvers.ormqr, h[0], tau[0], c)
    assert np.isnan(result[2, :, 0]).all()
    c[2, :, 0] = result[2, :, 0] = 0
    ratios.assert_passes(ratios.ormqr(h, tau, c, result))


@pytest.mark.slow
@pytest.mark.compiles
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("m", "n"), BENCHMARK_ROWS)
def test_benchmark_rows_do_not_spill(m, n, dtype):
    runtime, task = OfflineRuntime(), problem(m, n, dtype)
    (report,) = runtime.reports(householder.qr(runtime, task), task)
    assert (report.spilled_bytes, report.stack_bytes) == (0, 0)


def test_thousands_of_shapes_share_dozens_of_kernels():
    runtime = OfflineRuntime(compiler=object())
    sizes = range(6, 129)
    found = [householder.qr(runtime, problem(m, n, "float32")) for m in sizes for n in sizes]
    assert len({plan.kernel for plan in found}) < 100


def test_a_complete_r_without_its_q(ctx):
    a = matrices.normal((5, 16, 1), "complex128")
    on_device, r = ctx.asarray(a), ctx.empty(a.shape, a.dtype)
    batched.qr(ctx, Batch.of(on_device), None, Batch.of(r))
    ratios.assert_passes(ratios.r_factor(a, r.numpy()[:, :1]))
    assert not r.numpy()[:, 1:].any()
