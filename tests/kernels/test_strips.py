"""Hopper's kernels for the blocked sizes: strips held in registers, and reduction by clusters."""

import functools

import numpy as np
import pytest

import solvers
from solvers.kernels.gpu import cache, lookahead
from solvers.kernels.gpu.cholesky import by_strips as cholesky_strips
from solvers.kernels.gpu.eigen.blocked import by_cluster
from solvers.kernels.gpu.launch import Launch
from solvers.kernels.gpu.lu.blocked import by_strips as lu_strips
from solvers.kernels.gpu.strip_qr import plans as qr_strips
from solvers.planning import replay
from tests import matrices, plans, ratios
from tests.kernels import launches
from tests.kernels.offline import H100, OfflineRuntime
from tests.matrices import DTYPES

pytestmark = pytest.mark.targets("emulated", "cuda")

#: A period and a lead: looking right, both ways between, and looking left.
SCHEDULES = [(1, 0), (3, 0), (3, 1), (99, 0)]


@pytest.fixture(autouse=True)
def only_hopper(request):
    ctx = "ctx" in request.fixturenames and request.getfixturevalue("ctx")
    if ctx and not ctx._engine.gpu.limits.has_matrix_instruction:
        pytest.skip("needs Hopper")


@pytest.fixture
def scheduled(monkeypatch, schedule):
    """Launches are kept by their layouts, so those of other schedules must go."""

    def forget():
        for kept in (qr_strips.geqrf, lu_strips.elimination, cholesky_strips.potrf, replay._tape):
            kept.cache_clear()

    monkeypatch.setattr(lookahead, "schedule", lambda *_, **__: schedule)
    forget()
    yield
    forget()


def launched(monkeypatch, function, *arguments):
    """The result, and each kernel that made it with the blocks of its cluster."""
    seen, launch = set(), Launch.__call__

    def watched(self, queue, pointers):
        seen.add((self.kernel.entry, int(dict(self.kernel.constants).get("CLUSTER", 1))))
        launch(self, queue, pointers)

    with monkeypatch.context() as patch:
        patch.setattr(Launch, "__call__", watched)
        return function(*arguments), seen


def in_clusters(entry, seen):
    return any(name == entry and blocks > 1 for name, blocks in seen)


@pytest.mark.usefixtures("scheduled")
@pytest.mark.parametrize("schedule", SCHEDULES, ids=str)
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
class TestEverySchedule:
    def test_qr(self, ctx, monkeypatch, dtype):
        a = matrices.normal((2, 530, 170), dtype)
        factors, seen = launched(monkeypatch, solvers.qr, a)
        assert in_clusters("geqrf_by_strip", seen)
        ratios.assert_passes(ratios.qr(a, *factors))

    def test_columns_that_qr_carries_along(self, ctx, dtype):
        a = matrices.normal((2, 140, 390), dtype)
        ratios.assert_passes(ratios.geqrf(a, *solvers.geqrf(a)))

    def test_lu(self, ctx, monkeypatch, dtype):
        a = matrices.normal((1, 1030 if dtype == "float32" else 530, 170), dtype)
        factors, seen = launched(monkeypatch, solvers.lu_factor, a)
        assert in_clusters("getrf_by_strip", seen)
        ratios.assert_passes(ratios.lu(a, *factors))

    def test_solve(self, ctx, dtype):
        a = matrices.normal((2, 201, 201), dtype)
        b = matrices.right_sides(a, 130)
        ratios.assert_passes(ratios.solve(a, b, solvers.solve(a, b)))

    def test_cholesky(self, ctx, monkeypatch, dtype):
        a = matrices.definite(340 if dtype == "float32" else 170, dtype, ["random"], count=2)
        c, seen = launched(monkeypatch, solvers.cholesky, a)
        assert "potrf_by_strip" in dict(seen)
        ratios.assert_passes(ratios.cholesky(a, c))


@pytest.mark.slow
def test_cholesky_by_clusters_reports_the_first_bad_minor(ctx, monkeypatch):
    a = matrices.definite(530, "float64", ["random"], count=2)
    a[1, 300, 300] = -1
    factor = functools.partial(solvers.cholesky, return_info=True)
    (c, info), seen = launched(monkeypatch, factor, np.where(np.tri(530, dtype=bool), a, np.nan))
    assert in_clusters("potrf_by_strip", seen) and info.tolist() == [0, 301]
    ratios.assert_passes(ratios.cholesky(a[0], c[0]))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_equal_rows_cancel_exactly(ctx, dtype):
    a = matrices.normal((2, 201, 201), dtype).copy()
    a[0, 190], a[1, 3] = a[0, 7], a[1, 100]
    assert solvers.lu_factor(a, return_info=True)[1].tolist() == [201, 201]


@pytest.mark.parametrize("dtype", DTYPES)
def test_columns_of_every_size_keep_their_digits(ctx, dtype):
    """Their products with each other would leave the range at both ends."""
    limits, a = np.finfo(dtype), matrices.normal((2, 270, 131), dtype)
    exponents = np.random.default_rng(0).integers(limits.minexp + 12, limits.maxexp - 8, 131)
    scales = np.ldexp(limits.dtype.type(1), exponents)
    q, r = solvers.qr(a * scales)
    ratios.assert_passes(ratios.qr(a, q, r / scales))


@pytest.mark.parametrize("dtype", ["float64", "complex64"])
def test_nan_spares_the_reflectors_before_it(ctx, dtype):
    a = matrices.normal((1, 270, 131), dtype).copy()
    clean, _ = solvers.geqrf(a)
    a[0, -1, 43] = np.nan
    h, tau = solvers.geqrf(a)
    np.testing.assert_array_equal(h[..., :43], clean[..., :43])
    assert np.isnan(tau[0, 43:]).all() and np.isfinite(tau[0, :43]).all()


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_a_matrix_too_tall_for_a_cluster_is_cut_into_leaves(ctx, monkeypatch, dtype):
    rows = 2 * qr_strips.most_rows(ctx._engine.gpu.limits) + 77
    a = matrices.normal((2, rows, 70), dtype)
    assert "tall" in plans.methods(solvers.qr, a)
    factors, seen = launched(monkeypatch, solvers.qr, a)
    assert "ormqr_by_strip" in dict(seen) and "reduce_leaves" not in dict(seen)
    ratios.assert_passes(ratios.qr(a, *factors))
    h, tau = solvers.geqrf(a)
    for ours, lapacks in zip((h, tau), matrices.packed_qr(a), strict=True):
        np.testing.assert_allclose(ours, lapacks, rtol=0, atol=1000 * np.finfo(dtype).eps)
    ratios.assert_passes(ratios.qr(a, solvers.orgqr(h, tau), np.triu(h[:, :70])))


@pytest.mark.parametrize("is_wide", [False, True])
def test_lstsq_takes_one_right_side_through_the_leaves(ctx, monkeypatch, is_wide):
    rows = 2 * qr_strips.most_rows(ctx._engine.gpu.limits) + 77
    a = matrices.normal((3, rows, 140), "float64").copy()
    a[1, :, 9] = a[1, :, 100]
    a = a.mT if is_wide else a
    b = matrices.normal((3, a.shape[1], 1), "float64", 1).copy()
    b[2, -1] = np.nan
    (x, residuals, rank, _), seen = launched(monkeypatch, solvers.lstsq, a, b)
    assert "geqrf_by_strip" in dict(seen) and "reduce_leaves" not in dict(seen)
    assert rank.tolist() == [140, 139, 140] and np.isnan(x[2]).all()
    ratios.assert_passes(ratios.lstsq(a[:2], b[:2], x[:2]))
    if not is_wide:
        np.testing.assert_allclose(residuals[:2], ((a @ x - b) ** 2).sum(1)[:2], rtol=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("n", "dtype", "blocks"),
    [(290, "float64", [1]), (261, "complex128", [2, 1]), (193, "float32", [1, 2])],
)
def test_reduction_by_clusters_of_changing_size(ctx, monkeypatch, n, dtype, blocks):
    """In double precision, some of these tiles have no room in shared memory."""
    monkeypatch.setattr(by_cluster, "_best_blocks", lambda _, a, order: blocks[-(order < 180)])
    a = matrices.hermitian(n, dtype, ["normal", "graded"])
    (w, v), seen = launched(monkeypatch, solvers.eigh, a)
    assert {size for name, size in seen if name == "eigh_reduce_by_cluster"} == set(blocks)
    ratios.assert_passes(ratios.eigh(a, w, v), ratios.EIGEN_LIMIT)


@pytest.mark.targets("cuda")
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("n", [1025, 2048])
def test_eigh_past_1024(ctx, n, dtype):
    """Two thousand rows of a judge's products take long, so it sees three vectors of each."""
    a = matrices.normal((3, n, n), dtype)
    a = a + a.conj().mT
    a[1], a[2] = 1, np.eye(n, k=1) + np.eye(n, k=-1) + np.diag(np.arange(n) % 7)
    on_device = ctx.asarray(a)  # From the host, these could come one at a time.
    assert plans.methods(solvers.eigh, on_device) == {"blocked"}
    w, v = (x.numpy() for x in solvers.eigh(on_device))
    probes = matrices.normal((n, 3), np.result_type(dtype, float))
    size, bound = abs(w).max(1)[:, None, None], ratios.EIGEN_LIMIT * np.finfo(dtype).eps * n**0.5
    assert (np.diff(w) >= 0).all()
    assert (abs(a @ (v @ probes) - v @ (w[..., None] * probes)) < bound * size).all()
    assert (abs(v.conj().mT @ (v @ probes) - probes) < bound).all()
    np.testing.assert_allclose(solvers.eigvalsh(a) / size[:, 0], w / size[:, 0], atol=bound)


@pytest.mark.targets("cuda")
@pytest.mark.parametrize(("count", "n"), [(300, 200), (40, 600), (3, 1500)])
@pytest.mark.parametrize("name", ["qr", "lu_factor", "cholesky", "eigh"])
def test_every_run_and_every_place_in_the_batch_gives_the_same_bits(ctx, name, count, n):
    """A race between the blocks of a cluster would show here."""
    one = matrices.normal((n, n), "float32")
    a = ctx.asarray(np.tile(one + one.T + 4 * n**0.5 * np.eye(n, dtype="f"), (count, 1, 1)))
    found = [getattr(solvers, name)(a) for _ in range(3)]
    for parts in zip(*(x if isinstance(x, tuple) else [x] for x in found), strict=True):
        first = parts[0].numpy()[0]
        assert np.isfinite(first).all() and all((x.numpy() == first).all() for x in parts)


@pytest.mark.slow
@pytest.mark.compiles
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", ["qr", "solve", "potrf", "eigh"])
def test_benchmark_rows_spill_only_a_few_words(name, dtype):
    """These kernels fill the register file, and keep some of a job's own numbers in memory."""
    runtime = OfflineRuntime()
    uses = launches.uses(H100, np.dtype(dtype), [f"{name}:512x512@{8 if name == 'potrf' else 64}"])
    kernels = {use.kernel for use in uses}
    assert {kernel.file for kernel in kernels} & launches.HOPPER_SOURCES
    for kernel in kernels:
        binary = cache.compiled(runtime.compiler, kernel.entry, kernel.source(H100.lanes))
        assert runtime.load(binary, kernel.entry).spilled_bytes <= 64, kernel
