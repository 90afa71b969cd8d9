"""Inputs on which other libraries have returned wrong answers, with the right ones."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import solvers
from tests import matrices, ratios
from tests.linalg import cases
from tests.linalg.operations import each_of

SCALES = (10.0 ** np.arange(-30, 31, 5)).astype("float32")[:, None, None]


def test_qr_at_every_scale(ctx):
    a = SCALES * np.array([[1, 2], [3, 4]], "float32")
    q, r = solvers.qr(a)
    ratios.assert_passes(ratios.qr(a, q, r))
    ratios.assert_passes(ratios.forward(r, SCALES * np.array([[-10, -14], [0, -2]]) / 10**0.5))


@pytest.mark.parametrize(("n", "dtype"), [(3, "float32"), (12, "float32"), (12, "complex64")])
def test_eigh_at_every_scale(ctx, n, dtype):
    x = matrices.normal((len(SCALES), n, n), dtype)
    a = SCALES * (x @ ratios.adjoint(x))
    ratios.assert_passes(ratios.eigh(a, *solvers.eigh(a)), ratios.EIGEN_LIMIT)


@cases.looping("n", [3, 12])
def test_complex_solve_at_every_scale(ctx, n):
    a = SCALES * matrices.normal((len(SCALES), n, n), "complex64")
    unscaled = matrices.normal((len(SCALES), n, 2), "complex64", 1)
    for b in (unscaled, SCALES * unscaled):
        ratios.assert_passes(ratios.solve(a, b, solvers.solve(a, b)))


def test_a_diagonal_that_spans_the_range_is_not_singular(ctx):
    diagonal = np.array([1e30, 1e-30, 1], "float32")
    x = solvers.solve(np.diag(diagonal), np.ones((3, 2), "float32"))
    np.testing.assert_allclose(x[:, 0], 1 / diagonal, rtol=1e-6)
    r = solvers.qr(np.eye(4, 3, dtype="float32") * diagonal).R
    np.testing.assert_allclose(abs(r), np.diag(diagonal), rtol=1e-6)


@cases.every_dtype
def test_degenerate_spectra(ctx, dtype):
    n = 12
    spectra = [np.zeros(n), np.ones(n), [0] * 11 + [n], [0] * 5 + list(range(1, 8))]
    a = np.array([np.zeros((n, n)), np.eye(n), np.ones((n, n)), np.diag(np.roll(spectra[3], 7))])
    w, v = solvers.eigh(a.astype(dtype))
    ratios.assert_passes(ratios.eigh(a, w, v), ratios.EIGEN_LIMIT)
    ratios.assert_passes(ratios.forward(w[:, None], np.array(spectra)[:, None], n))


@cases.looping("UPLO", "LU")
def test_a_thousand_matrices_that_are_not_symmetric(ctx, UPLO):
    a = matrices.normal((1000, 3, 3), "float32")
    a[::2, *(np.triu_indices(3, 1) if UPLO == "L" else np.tril_indices(3, -1))] = np.nan
    w, v = solvers.eigh(a, UPLO)
    ratios.assert_passes(ratios.eigh(a, w, v, lower=UPLO == "L"), ratios.EIGEN_LIMIT)


def test_nan_on_the_diagonal_of_a_diagonal_matrix(ctx):
    """There is nothing to rotate, so an iteration would call it converged."""
    a = np.tile(np.diag([3, 1, 2]).astype("float32"), (3, 1, 1))
    a[1, 1, 1] = np.nan
    (w, _), info = solvers.eigh(a, return_info=True)
    for values, codes in [(w, info), solvers.eigvalsh(a, return_info=True)]:
        np.testing.assert_array_equal(codes, [0, -1, 0])
        np.testing.assert_allclose(values, [[1, 2, 3], [np.nan] * 3, [1, 2, 3]], rtol=1e-6)


@cases.looping("dtype", ["float32", "float64"])
@cases.looping("driver", [None, "gelsd"])
def test_deficient_systems_alone_and_in_a_batch(ctx, driver, dtype):
    counting = np.arange(1, 10).reshape(3, 3)
    projector = np.array([[5, 2, -1], [2, 2, 2], [-1, 2, 5]]) / 6
    for a, b, exact, exact_rank, condition in [
        (np.ones((4, 4)), np.ones((4, 1)), np.full((4, 1), 0.25), 1, 1),
        (counting, counting, projector, 2, 16),
    ]:
        a, b, n = a.astype(dtype), b.astype(dtype), len(a)
        x, _, rank, _ = solvers.lstsq(a, b, driver=driver)
        assert rank == exact_rank
        ratios.assert_passes(ratios.forward(x, exact, condition))
        x, _, rank, _ = solvers.lstsq(np.array([np.eye(n), a, 0 * a], dtype), b, driver=driver)
        assert rank.tolist() == [n, exact_rank, 0]
        ratios.assert_passes(ratios.forward(x, [b, exact, 0 * b], condition))


def test_a_float32_line_fit_keeps_its_intercept(ctx):
    t = np.linspace(0, 5000, 3000)
    a = np.c_[t, np.ones_like(t)].astype("float32")
    (slope, intercept), _, rank, _ = solvers.lstsq(a, (0.01 * t + 5).astype("float32"))
    assert rank == 2
    assert (slope, intercept) == pytest.approx((0.01, 5), rel=1e-4)


@cases.looping("rcond", [-1, -1e-300, np.float32(-1), np.array(-1)])
def test_a_negative_rcond_means_eps_and_zero_is_literal(rcond, ctx):
    eps = np.finfo("float32").eps
    a = np.float32([np.diag([1, 1, small * eps]) for small in (1.5, 0.5)])
    assert solvers.lstsq(a, a, rcond).rank.tolist() == [3, 2]
    assert solvers.lstsq(a, a, 0).rank.tolist() == [3, 3]


def test_one_singular_matrix_of_two(ctx):
    a, b = np.array([np.eye(2), np.ones((2, 2))]), np.array([3.0, 4.0])
    with pytest.raises(np.linalg.LinAlgError, match=r"\b1\b") as caught:
        solvers.solve(a, b)
    assert list(caught.value.indices) == [1]
    x, info = solvers.solve(a, b, return_info=True)
    np.testing.assert_array_equal(info, [0, 2])
    np.testing.assert_array_equal(x, [b, [np.nan, np.nan]])


def test_a_two_dimensional_b_is_one_matrix(ctx):
    a, b = matrices.normal((3, 3, 3), "float32"), matrices.normal((3, 3), "float32", 1)
    x = solvers.solve(a, b)
    assert x.shape == (3, 3, 3)
    ratios.assert_passes(ratios.solve(a, b, x))


@pytest.mark.slow
@each_of("solve", "lstsq")
@cases.small_sizes
def test_one_masked_column_of_twenty_thousand(ctx, operation, n, dtype):
    a, b = operation.operands(n, dtype, count=1, nrhs=20_000)
    masked = np.arange(20_000) == 12_345
    b[..., masked] = np.nan
    x = operation(a[0], b[0])[0]
    assert np.isnan(x[:, masked]).all()
    ratios.assert_passes(ratios.lstsq(a[0], b[0][:, ~masked], x[:, ~masked]))


@pytest.mark.slow
@pytest.mark.targets("cpu", "cuda", "cuda-vendor")
def test_eigh_of_a_huge_batch(ctx):
    a = matrices.normal((210_000, 3, 3), "float32")
    a = a + a.mT
    ratios.assert_passes(ratios.eigh(a, *solvers.eigh(a)), ratios.EIGEN_LIMIT)


@pytest.mark.slow
@pytest.mark.targets("cpu", "cuda", "cuda-vendor")
@pytest.mark.parametrize("count", [65_535, 65_536, 65_537])
def test_solve_at_the_limit_of_a_grid_dimension(ctx, count):
    a, b = matrices.normal((count, 3, 3), "float32"), matrices.normal((count, 3, 2), "float32", 1)
    a[-2] = 0
    x, info = solvers.solve(a, b, return_info=True)
    assert np.flatnonzero(info).tolist() == [count - 2]
    ratios.assert_passes(ratios.solve(a, b, x)[info == 0])


@pytest.mark.slow
@pytest.mark.targets("cuda")
@each_of("qr", "eigh", "solve", "lstsq", "lu_factor", "solve_triangular", "ormqr")
@cases.small_sizes
def test_past_the_limit_of_a_grid_dimension(ctx, operation, n, dtype):
    few = operation.operands(n, dtype, count=7)
    which = np.arange(65_537) % 7
    results = operation(*(x[which] for x in few))
    operation.check(few, [x[:7] for x in results])
    assert all((x == x[which]).all() for x in results)


def test_a_wide_solution_far_below_its_right_side_keeps_its_direction(ctx):
    """b is all but orthogonal to the one direction that counts, so x is 1e-25 of |b| / |a|."""
    moduli = np.ldexp(1.0, [[5, -93, 15, -6], [48, -999, -73, -36], [-32, -35, 84, -61]])
    a = np.complex64(
        moduli * [[1 - 1j, 1, 1, 1j], [-1j, 0, 1 + 1j, -1j], [1 - 1j, 1j, -1 - 1j, 1j]]
    )
    b = np.complex64([[2.0**41 * (1 + 1j)], [2.0**84], [14 + 14j]])
    x, _, rank, _ = solvers.lstsq(a, b)
    assert rank == 1
    ratios.assert_passes(np.maximum(ratios.lstsq(a, b, x), ratios.minimum_norm(a, x, rank)))


FIRST_USE = """
import threading
from concurrent.futures import ThreadPoolExecutor
import numpy as np
import solvers

together = threading.Barrier(8)

def first_call(i):
    a = np.diag(np.arange(1, (4, 131)[i % 2], dtype="float32"))
    together.wait(60)
    found = solvers.eigh(a)[0] if i < 4 else solvers.solve(a, a[:, :2] * 0 + 1)[:, 0] ** -1
    return np.allclose(found, np.diag(a))

with ThreadPoolExecutor(8) as pool:
    print(sum(pool.map(first_call, range(8))))
"""


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda:0", marks=pytest.mark.gpu)])
def test_eight_threads_make_their_first_call_together(device):
    done = subprocess.run(
        [sys.executable, "-c", FIRST_USE],
        cwd=Path(__file__).parents[2],
        env={**os.environ, "SOLVERS_DEVICE": device},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert (done.returncode, done.stdout.strip()) == (0, "8"), done.stderr
