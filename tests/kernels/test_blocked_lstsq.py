"""lstsq beyond the fused sizes: its tests of the rank, and its work in parts and groups."""

import contextlib

import numpy as np
import pytest

import solvers
from solvers.algorithms.least_squares import general as least_squares
from solvers.algorithms.least_squares import rank, truncation
from solvers.kernels.host_passes import elements_of
from tests import matrices, plans, ratios
from tests.batched.memory import Ledger, another_context
from tests.linalg import cases
from tests.linalg.test_lstsq import check_every_kind, check_every_rank, checked_lstsq

pytestmark = pytest.mark.usefixtures("ctx")
#: These take the general algorithm at any size.
general = pytest.mark.targets("cpu-vendor", "cuda-vendor")


def with_unit_columns(n, dtype, condition):
    """Orthogonal columns, but for two at a small angle. Its Frobenius norm is sqrt(n)."""
    a, angle = np.eye(n + 10, n), 2 * np.arctan(1 / condition)
    a[:2, 1] = np.cos(angle), np.sin(angle)
    return (np.linalg.qr(matrices.normal((n + 10, n + 10), dtype)).Q @ a).astype(dtype)


@pytest.mark.targets("cpu-vendor", "cuda", "cuda-vendor")
@pytest.mark.parametrize("dtype", ["float32", "complex64"])
@pytest.mark.parametrize("is_default", [True, False])
def test_only_matrices_near_or_past_the_line_are_decomposed(monkeypatch, is_default, dtype):
    n, decomposed = cases.LARGE, []
    rcond = (n + 10) * np.finfo(dtype).eps if is_default else 1e-3
    shares = [0.01, 0.3, 0.7, 0.95, 1.1, 3, 1000]
    a = np.array([with_unit_columns(n, dtype, share / rcond) for share in shares])
    remaining = rank.RankTest.remaining

    def watched(self, doubtful, decompose):
        def counted(job, a, vectors):
            decomposed.append(a.shape[0])
            return decompose(job, a, vectors)

        left = remaining(self, doubtful, counted)
        assert list(doubtful) == [1, 2, 3, 4, 5, 6]
        assert list(left) == ([4, 5, 6] if is_default else [3, 4, 5, 6])
        return left

    monkeypatch.setattr(rank.RankTest, "remaining", watched)
    b = matrices.normal((len(a), n + 10, 1), dtype)
    x, found = checked_lstsq(a, b, None if is_default else rcond)
    np.testing.assert_array_equal(found, [n] * 4 + [n - 1] * 3)
    assert decomposed == ([2] if is_default else [])
    ratios.assert_passes(ratios.lstsq(a[:4], b[:4], x[:4]))


@general
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@cases.looping("shape", [(15, 12), (12, 15), (12, 12)])
@cases.looping("driver", [None, "gelsd"])
def test_by_the_batched_svd(monkeypatch, driver, shape, dtype):
    monkeypatch.setattr(truncation.by_vendor, "__code__", truncation.by_kernels.__code__)
    check_every_rank(*shape, dtype, driver, rcond=1e-4)


@pytest.mark.targets("emulated", "cuda")
@pytest.mark.parametrize(
    ("rcond", "method"), [(None, "by_kernels"), (1e-3, "by_kernels"), (1e-7, "by_vendor")]
)
def test_an_rcond_within_rounding_of_zero_needs_the_vendors_svd(rcond, method):
    a = np.zeros((3, *cases.tall(cases.LARGE)), "float32")
    assert getattr(truncation, method) in plans.algorithms(solvers.lstsq, a, a, rcond)


@pytest.mark.targets("cpu-vendor")
@cases.looping("wide", [False, True])
def test_a_zero_in_r_that_the_vendors_trsm_takes_for_a_one(ctx, monkeypatch, wide):
    vendor = ctx._engine.vendor
    trsm = vendor.trsm

    def as_rocblas(queue, a, b, **options):
        diagonal = elements_of(a.diagonal)
        kept = diagonal.copy()
        diagonal[kept == 0] = 1
        trsm(queue, a, b, **options)
        diagonal[...] = kept

    monkeypatch.setattr(vendor, "trsm", as_rocblas)
    a = np.eye(15, 12)
    a[:, -1] = a[:, 0]
    a = a.T if wide else a
    x, _, found, _ = solvers.lstsq(a, np.ones(len(a)))
    assert found == 11
    np.testing.assert_allclose(x, np.linalg.pinv(a).sum(1), atol=1e-14)


@pytest.mark.targets("cpu", "cpu-vendor", "emulated", "cuda", "cuda-vendor")
def test_at_an_rcond_of_zero_the_sizes_of_columns_do_not_matter():
    plain, units = matrices.normal((15, 12), "float64"), np.resize([1, 1e-170], 12)
    x, _, found, _ = solvers.lstsq(plain * units, plain @ np.ones((12, 2)), 0)
    assert found == 12
    np.testing.assert_allclose(x * units[:, None], 1, rtol=1e-12)


@pytest.mark.gpu
@pytest.mark.targets("cuda")
@pytest.mark.parametrize(("n", "dtype"), [(200, "complex128"), (520, "float32")])
def test_lost_rank_in_its_neighbours_changes_no_bit_of_a_result(n, dtype):
    one, every = (matrices.of_rank(n + 10, n, dtype, [n - 1] + [k] * 8) for k in (n, n - 1))
    every, b = np.concatenate([one[:1], every[1:]]), matrices.normal((9, n + 10, 1), dtype)
    for alone, among in zip(solvers.lstsq(one, b), solvers.lstsq(every, b), strict=True):
        np.testing.assert_array_equal(alone[0], among[0])


@general
@cases.looping("shape", [(15, 12), (12, 15)])
@cases.looping("driver", [None, "gelsd"])
def test_in_parts_and_groups_of_one(monkeypatch, driver, shape):
    monkeypatch.setattr(least_squares, "_SIDES_BYTES", 0)
    monkeypatch.setattr(least_squares, "_DOUBTFUL_BYTES", 0)
    check_every_kind(*shape, "complex64", driver, nrhs=3)
    check_every_rank(*shape, "complex64", driver)


@pytest.mark.gpu
@pytest.mark.targets("cuda", "cuda-vendor")
@pytest.mark.parametrize("lost", [0, 1])
def test_the_scratch_of_one_matrix_against_very_many_sides_is_bounded(ctx, lost):
    m, n, count = 150, 130, 600_000
    a = matrices.of_rank(m, n, "float32", [n - lost])[0]
    b = np.resize(matrices.normal((1001, m, 1), "float32"), (count, m, 1))
    operands, allocator = (ctx.asarray(a), ctx.asarray(b)), Ledger(ctx)
    with contextlib.closing(another_context(ctx, allocator=allocator)) as counted, counted:
        results = [x.numpy() for x in solvers.lstsq(*operands)]
    assert allocator.peak - sum(x.nbytes for x in results) <= 256e6
    assert (results[2] == n - lost).all()
    ratios.assert_passes(ratios.lstsq(a, b[::-997], results[0][::-997]))


@pytest.mark.gpu
@pytest.mark.targets("cuda")
@pytest.mark.parametrize(
    ("m", "n", "dtype"),
    [
        (600, 300, "float32"),
        (260, 700, "complex128"),
        (1100, 520, "float64"),
        (192, 192, "complex64"),
    ],
)
def test_large(m, n, dtype):
    check_every_kind(m, n, dtype, nrhs=20)
    check_every_rank(m, n, dtype)
    check_every_rank(m, n, dtype, "gelsd")
