"""svd and svdvals."""

import numpy as np
import pytest

import solvers
from tests import matrices, ratios
from tests.linalg import cases

pytestmark = pytest.mark.usefixtures("ctx")
every_shape = cases.looping("shape", [cases.square, cases.tall, cases.wide])


def assert_decomposes(a, **options):
    u, s, vh = solvers.svd(a, **options)
    ratios.assert_passes(ratios.svd(a, u, s, vh))
    assert not np.signbit(s).any()
    return u, s, vh


@cases.every_size_and_dtype
@every_shape
def test_svd(shape, n, dtype):
    a = matrices.general(*shape(n), dtype)
    u, _, vh = assert_decomposes(a, full_matrices=False)
    assert (u.shape[1:], vh.shape[1:]) == ((a.shape[1], n), (n, a.shape[2]))


@cases.every_size_once
@every_shape
def test_full_matrices_and_the_values_alone(shape, n, dtype):
    a = matrices.general(*shape(n), dtype)
    u, _, vh = assert_decomposes(a)
    assert (u.shape[1:], vh.shape[1:]) == ((a.shape[1],) * 2, (a.shape[2],) * 2)
    ratios.assert_passes(ratios.singular_values(a, s := solvers.svdvals(a)))
    np.testing.assert_array_equal(solvers.svd(a, compute_uv=False), s, strict=True)


@pytest.mark.slow
@pytest.mark.targets("cpu")
@cases.every_dtype
def test_every_order(dtype):
    for n in range(1, 129):
        assert_decomposes(matrices.general(n, n, dtype, ("normal", "graded", "rank one"), count=4))


@cases.cheap_targets
@cases.looping("shape", [(1, 1), (1, 6), (6, 1), (2, 7), (50, 3), (1100, 5)])
@cases.looping("full_matrices", [False, True])
def test_lost_rank_leaves_the_vectors_orthonormal(full_matrices, shape):
    outer = np.outer(np.arange(shape[0]) + 1, np.arange(shape[1]) - 2.5)
    a = np.float32([np.zeros(shape), np.ones(shape), outer, np.eye(*shape, k=1)])
    assert_decomposes(a, full_matrices=full_matrices)


@cases.small_sizes_every_dtype
def test_equal_and_clustered_values(n, dtype):
    eps, near_one = np.finfo(dtype).eps, -np.eye(n) + 1e-5 * matrices.normal((n, n), dtype)
    spectra = [[5] * n, 1 + eps * np.arange(n), [1] + [eps] * (n - 1), eps ** np.linspace(0, 2, n)]
    a = [matrices.with_singular_values(n, n, dtype, values) for values in spectra]
    assert_decomposes(np.array([*a, near_one, np.roll(np.eye(n), 1, 0)], dtype))


@cases.cheap_targets
def test_values_a_few_roundings_apart_do_not_stall_the_shifts():
    steps = np.arange(-8, 9)[:, None, None]
    for dtype in ("float32", "float64"):
        eps = np.finfo(dtype).eps
        size, corner, beside = np.broadcast_arrays(
            np.linspace(1, 2, 40), 1 + steps * eps, (9 + steps[..., 0]) * eps
        )
        a = np.stack([size, beside * size, 0 * size, corner * size], -1).reshape(-1, 2, 2)
        assert_decomposes(a.astype(dtype))
    powers = [[-99, -18, -18, -99], [-99, -2, -99, -24], [-21, -21, -20, -2]]
    assert_decomposes(
        np.ldexp(np.float32([[0, -1, -1, 0], [0, -1, 0, -1], [1, 1, -1, -1]]), powers)
    )


@cases.every_size_once
def test_hermitian_reads_the_lower_triangle(n, dtype):
    a = matrices.hermitian(n, dtype)
    ratios.assert_passes(ratios.svd(a, *solvers.svd(matrices.one_triangle(a), hermitian=True)))


@cases.small_sizes
@cases.looping("shape", [cases.square, cases.tall])
def test_the_ends_of_the_range(shape, n, dtype):
    a = np.random.default_rng(0).integers(-4, 5, (2, *shape(n))).astype(dtype)
    s, limits = solvers.svdvals(a), np.finfo(dtype)
    for scale in (2.0**-146, 2.0**120):
        found = solvers.svd(a * np.float32(scale))
        # The vectors keep every digit, and the values all that a subnormal number can.
        ratios.assert_passes(ratios.svd(a, found.U, s, found.Vh))
        error = n * float(limits.eps * s.max()) + float(limits.smallest_subnormal) / scale
        np.testing.assert_allclose(np.float64(found.S) / scale, s, 0, error)


@pytest.mark.slow
@pytest.mark.targets("cpu", "cuda")
def test_very_tall_input_keeps_its_digits():
    a = np.stack([np.ones(2_000_000), 100 + np.random.default_rng(0).random(2_000_000)], 1)
    exact = np.linalg.svdvals(np.float64(a := np.float32(a)))
    np.testing.assert_allclose(solvers.svdvals(a), exact, 0, 8 * np.finfo("f").eps * exact[0])


@cases.looping("shape", [(2, 3, 0), (2, 0, 3), (2, 0, 0), (0, 3, 2)])
def test_empty_matrices_are_numpys(shape):
    for full in (False, True):
        pairs = zip(
            solvers.svd(np.ones(shape), full), np.linalg.svd(np.ones(shape), full), strict=True
        )
        for found, expected in pairs:
            np.testing.assert_array_equal(found, expected, strict=True)


@pytest.mark.targets("cpu-vendor")
@cases.looping("compute_uv", [True, False])
def test_the_qr_iteration_takes_a_matrix_that_gesdd_gives_up_on(compute_uv, ctx, monkeypatch):
    vendor, gesdd, calls = ctx._engine.vendor, ctx._engine.vendor.fast_svd, []

    def giving_up(queue, a, s, u, vh, info, **options):
        calls.append(gesdd(queue, a, s, u, vh, info, **options))
        for spoiled in (a, s, u, vh, info):
            ctx._engine.passes(queue).fill(spoiled[1:3], 7)

    monkeypatch.setattr(vendor, "fast_svd", giving_up)
    a = matrices.general(30, 30, "complex64", ("random", "rank one", "very ill", "normal"))
    if compute_uv:
        assert_decomposes(a)
    else:
        ratios.assert_passes(ratios.singular_values(a, solvers.svdvals(a)))
    assert len(calls) == 1
