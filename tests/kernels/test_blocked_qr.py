"""QR beyond the fused sizes: by panels of columns, and by a tree of leaves for tall matrices."""

import itertools

import numpy as np
import pytest

import solvers
from solvers import Batch, batched
from solvers.kernels.gpu import blocked_qr, householder
from solvers.layout import Layout
from solvers.problems import Geqrf
from solvers.runtime import Queue
from tests import matrices, plans, ratios
from tests.kernels.offline import OfflineRuntime
from tests.matrices import DTYPES

pytestmark = pytest.mark.targets("emulated", "cuda")

KINDS = ("normal", "tiny", "huge", "very ill")
BLOCKED, TALL = (270, 131), (1030, 7)
both_paths = pytest.mark.parametrize(("shape", "path"), [(BLOCKED, "blocked"), (TALL, "tall")])


def check_qr(a, path, **options):
    assert path in plans.methods(solvers.qr, a, **options)
    q, r = solvers.qr(a, **options)
    ratios.assert_passes(ratios.qr(a, q, r))
    return q, r


def check_steps(a):
    h, tau = solvers.geqrf(a)
    ratios.assert_passes(ratios.geqrf(a, h, tau))
    ratios.assert_passes(ratios.qr(a, solvers.orgqr(h, tau), np.triu(h[:, : tau.shape[1]])))
    return h, tau


def degenerate(m, n, dtype):
    a = matrices.normal((4, m, n), dtype).copy()
    a[0], a[1], a[2], a[3, :, 1::2] = 0, 1, np.triu(a[2]), 0
    return a


@both_paths
@pytest.mark.parametrize("dtype", DTYPES)
@plans.each_generation
def test_kinds_of_matrix(ctx, shape, path, dtype):
    check_qr(
        np.concatenate([matrices.general(*shape, dtype, KINDS), degenerate(*shape, dtype)]), path
    )


@both_paths
@pytest.mark.parametrize("dtype", ["float64", "complex64"])
@plans.each_generation
def test_factors_are_lapacks(ctx, shape, path, dtype):
    """The last is triangular already, where LAPACK reflects nothing but a complex diagonal."""
    a = matrices.general(*shape, dtype, ("normal", "normal", "normal")).copy()
    a[-1] = np.triu(a[-1])
    assert path in plans.methods(solvers.geqrf, a)
    for ours, lapacks in zip(check_steps(a), matrices.packed_qr(a), strict=True):
        np.testing.assert_allclose(ours, lapacks, rtol=0, atol=1000 * np.finfo(dtype).eps)


@both_paths
@plans.each_generation
def test_options(ctx, shape, path):
    a = matrices.normal((3, *shape), "float32")
    assert path in plans.methods(solvers.geqrf, a)  # Both options go through that step.
    q, r = solvers.qr(a, positive=True)
    ratios.assert_passes(ratios.qr(a, q, r))
    assert (np.diagonal(r, 0, 1, 2) > 0).all()
    ratios.assert_passes(ratios.r_factor(a, solvers.qr(a, mode="r")))


@pytest.mark.parametrize(
    ("shape", "mode"), [((270, 131), "complete"), ((270, 3), "complete"), ((131, 300), "reduced")]
)
@plans.each_generation
def test_complete_and_wide(ctx, shape, mode):
    check_qr(matrices.normal((3, *shape), "float64"), "blocked", mode=mode)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(("count", "rows"), [(2, 2203), (2, 2200), (18, 2176), (19, 2111)])
@plans.before_hopper
def test_long_inner_products_are_made_in_runs(ctx, count, rows, order):
    """The loop over the vendor's products goes by matrix or by run, with or without a short one."""
    h, tau = matrices.packed_qr(matrices.normal((count, rows, 3), "complex64"))
    c = matrices.normal((count, rows, 20), "complex64", 1)
    on_device = [ctx.asarray(x) for x in (h, tau, c if order == "C" else c.mT.copy())]
    batches = [Batch.of(x, core_ndim=len(x.shape) - 1) for x in on_device]
    if order == "F":
        batches[2] = Batch.column_major(on_device[2].ptr, c.dtype, count, rows, 20)
    batched.ormqr(ctx, *batches)
    out = on_device[2].numpy()
    with solvers.Context("cpu", kernels=False):
        expected = solvers.ormqr(h, tau, c)
    ratios.assert_passes(ratios.forward(out if order == "C" else out.mT, expected))


@pytest.mark.parametrize("dtype", DTYPES)
def test_very_wide(ctx, target, dtype):
    """One at a time, since a batch that fills the device goes to the fused kernel."""
    m, n = 5, 4200
    kinds = np.concatenate([matrices.general(m, n, dtype, KINDS), degenerate(m, n, dtype)])
    step = 3 if target == "emulated" else 1  # There, the dtypes share the kinds out.
    for a in kinds.reshape(-1, 1, m, n)[DTYPES.index(dtype) % step :: step]:
        _, r = check_qr(a, "wide", positive=True)
        assert (np.diagonal(r, 0, 1, 2).real >= 0).all()
        assert "wide" in plans.methods(solvers.qr, a, mode="r")
        ratios.assert_passes(ratios.r_factor(a, solvers.qr(a, mode="r")))


@pytest.mark.parametrize("spacing", [1, 2])
def test_very_wide_in_column_major_order(ctx, spacing):
    a, (m, n) = matrices.normal((1, 5, 4200), "complex64"), (5, 4200)
    source, target = (ctx.asarray(np.repeat(a.mT, spacing, 2).copy()) for _ in range(2))
    strides, q = (m * n * spacing, spacing, m * spacing), ctx.empty((1, m, m), a.dtype)
    given, r = (Batch(each.ptr, a.dtype, a.shape, strides) for each in (source, target))
    batched.qr(ctx, given, Batch.of(q), r)
    ratios.assert_passes(ratios.qr(a, q.numpy(), target.numpy()[:, :, ::spacing].mT))
    for gap in range(1, spacing):
        np.testing.assert_array_equal(target.numpy()[:, :, gap::spacing].mT, a)


def test_r_alone_of_a_slightly_wide_matrix_forms_no_q(ctx):
    a = matrices.normal((1, 270, 300), "float64")
    assert "wide" not in plans.methods(solvers.qr, a, mode="r")
    ratios.assert_passes(ratios.r_factor(a, solvers.qr(a, mode="r")))


def test_wide_with_more_rows_than_a_panel_of_the_fused_kernel_has_columns(ctx):
    a = matrices.normal((2, 140, 300), "float32")
    ratios.assert_passes(ratios.qr(a, *solvers.qr(a)))
    check_steps(a)


@pytest.mark.parametrize("dtype", [np.dtype(name) for name in DTYPES])
def test_a_fused_tiling_has_room_for_every_reflector(dtype):
    sizes = [*range(1, 300, 7), 128, 129, 256, 257, 1024, 5000]
    for m, n in itertools.product(sizes, sizes):
        a, tau = Layout.row_major(dtype, 1000, m, n), Layout.row_major(dtype, 1000, min(m, n))
        plan = householder.geqrf(OfflineRuntime(), Geqrf(a, a, tau))
        if plan and plan.kernel.entry != "geqrf_per_thread":
            assert int(dict(plan.kernel.constants)["MOST_STEPS"]) >= min(m, n), (m, n)


def test_tree_of_several_levels(ctx):
    check_qr(matrices.normal((1, 9001, 37), "float32"), "tall")


@pytest.mark.parametrize(("left", "trans"), [(True, "N"), (True, "C"), (False, "N"), (False, "C")])
@pytest.mark.parametrize("nrhs", [1, 20])
@plans.each_generation
def test_ormqr(ctx, nrhs, left, trans):
    h, tau = matrices.packed_qr(matrices.normal((3, *BLOCKED), "complex64"))
    c = matrices.normal((3, BLOCKED[0], nrhs) if left else (3, nrhs, BLOCKED[0]), "complex64")
    assert "blocked" in plans.methods(solvers.ormqr, h, tau, c, left=left, trans=trans)
    result = solvers.ormqr(h, tau, c, left=left, trans=trans)
    ratios.assert_passes(ratios.ormqr(h, tau, c, result, left=left, trans=trans))


@plans.each_generation
def test_lstsq(ctx):
    a = matrices.normal((3, *BLOCKED), "float64")
    b = matrices.right_sides(a, 2)
    assert "blocked" in plans.methods(solvers.lstsq, a, b)
    ratios.assert_passes(ratios.lstsq(a, b, solvers.lstsq(a, b)[0]))


@both_paths
@plans.each_generation
def test_nan_stays_with_its_matrix_and_later_columns(ctx, shape, path):
    a = matrices.normal((3, *shape), "float64").copy()
    _, clean = check_qr(a, path)
    a[1, -1, -2] = np.nan
    q, r = solvers.qr(a)
    ratios.assert_passes(ratios.qr(a[::2], q[::2], r[::2]))
    np.testing.assert_array_equal(r[1, :, :-2], clean[1, :, :-2])
    assert np.isnan(r[1, -2, -2])


@pytest.mark.parametrize("shape", [BLOCKED, TALL])
@pytest.mark.parametrize("spacing", [1, 2])
@plans.each_generation
def test_column_major_in_place(ctx, shape, spacing):
    """With gaps between the rows, the products cannot work in the caller's memory."""
    a, (m, n) = matrices.normal((3, *shape), "float64"), shape
    store = ctx.asarray(np.repeat(a.mT, spacing, 2).copy())
    view = Batch(store.ptr, a.dtype, a.shape, (m * n * spacing, spacing, m * spacing))
    tau = ctx.empty((3, n), a.dtype)
    batched.geqrf(ctx, view, Batch.of(tau, core_ndim=1))
    h = store.numpy()[:, :, ::spacing].mT.copy()
    ratios.assert_passes(ratios.geqrf(a, h, tau.numpy()))
    batched.orgqr(ctx, view, Batch.of(tau, core_ndim=1))
    ratios.assert_passes(ratios.qr(a, store.numpy()[:, :, ::spacing].mT, np.triu(h[:, :n])))
    for gap in range(1, spacing):
        np.testing.assert_array_equal(store.numpy()[:, :, gap::spacing].mT, a)


@pytest.mark.slow
@pytest.mark.targets("emulated64")
@both_paths
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_waves_of_64_lanes_and_little_shared_memory(ctx, shape, path, dtype):
    check_qr(matrices.normal((3, *shape), dtype), path)


@pytest.mark.gpu
@pytest.mark.targets("cuda")
def test_more_elements_than_32_bits_can_count(ctx):
    cupy = pytest.importorskip("cupy")
    m, n, rows = 58_720_256, 37, 2**21
    a = cupy.empty((m, n), "float32")
    for start in range(0, m, rows):
        a[start : start + rows] = cupy.random.default_rng(start).standard_normal((rows, n), "f")
    q, r = solvers.qr(a)
    gram, worst = cupy.zeros((n, n)), 0.0
    for start in range(0, m, rows):
        part = q[start : start + rows].astype("float64")
        gram += part.T @ part
        worst = np.maximum(worst, float(abs(part @ r - a[start : start + rows]).max()))
    eps = np.finfo("float32").eps
    assert float(abs(gram - cupy.eye(n)).max()) < 30 * eps
    assert worst < 30 * eps * np.sqrt(m)  # the length of a column
    assert not cupy.tril(r, -1).any()


@pytest.mark.slow
@pytest.mark.parametrize("dtype", [np.dtype("float32"), np.dtype("float64")])
def test_benchmark_rows_do_not_spill(dtype):
    runtime, tall = OfflineRuntime(), Layout.row_major(dtype, 1, 2**20, 32)
    tiling = blocked_qr.leaf_tiling(runtime.limits, dtype, tall.cols)
    for name in ("reduce_leaves", "expand_leaves"):
        launch = blocked_qr.over_leaves(runtime, name, tiling, *[tall] * 4, tall=tall)
        launch(Queue(runtime), [256] * 4)
    weigh = blocked_qr.weigh(runtime, 64, *[tall] * 3, adjoint=True, conjugate=False)
    weigh(Queue(runtime), [256] * 3)
    assert [report for report in runtime.launched if report.spilled_bytes] == []
    assert len(runtime.launched) == 3
