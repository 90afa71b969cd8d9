"""The CPU's own blocked kernels, for each instruction set that this processor has."""

import os

import numpy as np
import pytest

import solvers
from solvers.kernels.cpu import threads
from tests import matrices, ratios
from tests.kernels.test_cpu import BLOCKED, using
from tests.linalg import test_cholesky as definite
from tests.linalg import test_inverse as general
from tests.linalg.operations import each_of

DEFINITE = ("solve-pos", "inv-pos", "slogdet-pos")
pytestmark = [
    pytest.mark.usefixtures("blocked"),
    pytest.mark.parametrize("dtype", ["float32", "float64"]),
]


@pytest.fixture(params=BLOCKED)
def blocked(request):
    with using(request.param):
        yield


@each_of("solve", "eigh", "eigvalsh", "inv", "slogdet", "cholesky", *DEFINITE)
def test_every_size(operation, dtype):
    """Every remainder of a vector and of a tile, then past each block of the product."""
    for n in [*range(2, 51), 64, 65, 97, 150, 300]:
        operands = operation.operands((n, n), dtype, 2 if n < 100 else 1, nrhs=1 + n % 3)
        operation.check(operands, operation(*operands))


@each_of("qr", "lstsq", "geqrf", "orgqr", "ormqr")
def test_every_shape(operation, dtype):
    """Each width of a panel and of its halves, with sums too short to be split and long enough."""
    shapes = [(n + 7 * n % 40, n) for n in range(1, 51)]
    shapes += [(40, 70), (5, 600), (513, 17), (1100, 33), (2100, 5), (400, 390)]
    for i, shape in enumerate(shapes):
        operands = operation.operands(shape, dtype, 2, nrhs=1 + i % 6)
        operation.check(operands, operation(*operands))


@pytest.mark.parametrize("callers", [1, 3])
def test_threads_that_wait_for_lapack_change_not_one_bit(monkeypatch, callers, dtype):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: set(range(5)), raising=False)
    monkeypatch.setattr(threads, "allowed_in_lapack", lambda: callers)
    ranks = [100, 99, 50, 100, 1] * 4
    a = matrices.of_rank(120 + callers, 100, dtype, ranks)  # Each shape is planned once.
    b = matrices.right_sides(a, 2)
    monkeypatch.setenv("SOLVERS_NUM_THREADS", "5")
    x, _, rank, _ = solvers.lstsq(a, b)
    assert rank.tolist() == ranks
    ratios.assert_passes(ratios.lstsq(a, b, x))
    monkeypatch.setenv("SOLVERS_NUM_THREADS", "1")
    np.testing.assert_array_equal(solvers.lstsq(a, b)[0], x)


@pytest.mark.parametrize("n", [7, 40, 75])
def test_every_kind_of_matrix(n, dtype):
    a = matrices.general(n, n, dtype, matrices.NONSINGULAR)
    b = matrices.right_sides(a, 2)
    ratios.assert_passes(ratios.solve(a, b, solvers.solve(a[:, ::-1], b[:, ::-1])))
    a = matrices.hermitian(n, dtype)
    ratios.assert_passes(ratios.eigh(a, *solvers.eigh(a, "U"), lower=False), ratios.EIGEN_LIMIT)
    general.check_all(matrices.general(n, n, dtype, matrices.NONSINGULAR)[:, ::-1])
    definite.check_all(a := matrices.definite(n, dtype))
    ratios.assert_passes(ratios.cholesky(a, solvers.cholesky(a, upper=True), lower=False))


@pytest.mark.parametrize("n", [6, 37, 120])
def test_failures_and_the_ends_of_the_range(n, dtype):
    definite.check_failures(n, dtype)
    general.check_failures(n, dtype)
    general.check_range(n, dtype)


@pytest.mark.parametrize("glue", [0, 1e-14, 1e-7, 1e-3, 1])
def test_glued_wilkinson_matrices(glue, dtype):
    """Their eigenvalues come in tight clusters, so nearly every merge deflates both ways."""
    beside = np.tile([1] * 20 + [glue], 5)[:-1]
    a = (np.diag(np.tile(abs(np.arange(-10.0, 11)), 5)) + np.diag(beside, -1)).astype(dtype)
    ratios.assert_passes(ratios.eigh(a, *solvers.eigh(a)), ratios.EIGEN_LIMIT)


@pytest.mark.parametrize("n", [5, 9])
def test_graded_tridiagonal_matrices_keep_orthogonal_vectors(n, dtype):
    """LAPACK's gaps, used as they come, leave 1e-8 of overlap in one matrix in thirty."""
    rng = np.random.default_rng(1)
    grades = np.sqrt(np.finfo(dtype).eps) ** np.sort(rng.random((1000, n, 1)), 1)
    a = np.triu(rng.standard_normal((1000, n, n)) * grades * grades.mT, -1).astype(dtype)
    ratios.assert_passes(ratios.eigh(a, *solvers.eigh(a)), ratios.EIGEN_LIMIT)


def test_the_largest_pivot_is_found_in_every_row(dtype):
    """Any other choice of pivot would cost every digit."""
    n = 53
    shifts = np.array([np.roll(np.eye(n), k, 0) for k in range(n)])
    a = (shifts + np.finfo(dtype).eps * matrices.normal((n, n, n), dtype)).astype(dtype)
    b = matrices.normal((n, n, 1), dtype)
    ratios.assert_passes(ratios.solve(a, b, solvers.solve(a, b)))


def test_failures_leave_nothing_in_scratch(dtype):
    a = np.repeat(matrices.hermitian(37, dtype, ("normal",)), 6, 0)
    b = np.ones((37, 1), dtype)
    a[1, 30, 2], a[3, :, 20], a[4] = np.inf, 0, a[4] / abs(a[4]).max() * np.finfo(dtype).max
    x, info = solvers.solve(a, b, return_info=True)
    assert info[[0, 1, 2, 3, 5]].tolist() == [0, -1, 0, 21, 0]
    assert np.isnan(x[[1, 3]]).all()
    (w, v), info = solvers.eigh(a, return_info=True)
    assert info.tolist() == [0, -1, 0, 0, 0, 0]
    for result in (x, w, v):
        assert result[0].tobytes() == result[2].tobytes() == result[5].tobytes()


@pytest.mark.slow
def test_threads_that_share_a_matrix_change_not_one_bit(monkeypatch, dtype):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: set(range(5)), raising=False)
    a, b = matrices.normal((700, 700), dtype), matrices.normal((700, 1), dtype)
    monkeypatch.setenv("SOLVERS_NUM_THREADS", "5")
    x = solvers.solve(a, b)
    ratios.assert_passes(ratios.solve(a, b, x))
    with_nan = a.copy()
    with_nan[-1, -1] = np.nan
    assert solvers.solve(with_nan, b, return_info=True)[1] == -1
    monkeypatch.setenv("SOLVERS_NUM_THREADS", "1")
    np.testing.assert_array_equal(solvers.solve(a, b), x)


@pytest.mark.slow
@each_of("inv", "slogdet", "cholesky", *DEFINITE)
def test_nor_do_they_in_the_other_operations(monkeypatch, operation, dtype):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: set(range(5)), raising=False)
    operands = operation.operands((610, 610), dtype, 1)
    monkeypatch.setenv("SOLVERS_NUM_THREADS", "5")
    operation.check(operands, results := operation(*operands))
    monkeypatch.setenv("SOLVERS_NUM_THREADS", "1")
    np.testing.assert_equal(operation(*operands), results)
