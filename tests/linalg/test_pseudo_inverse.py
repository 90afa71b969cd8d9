"""pinv, matrix_rank and cond."""

import numpy as np
import pytest

import solvers
from tests import matrices, ratios
from tests.linalg import cases

pytestmark = pytest.mark.usefixtures("ctx")
NORMS = (None, 2, -2, 1, -1, np.inf, -np.inf, "fro", "nuc")


@cases.every_dtype_once
@cases.looping("shape", [cases.square, cases.tall, cases.wide])
def test_every_rank_and_scale(shape, n, dtype):
    ranks = [n, n - 1, n // 2, 1, 0] * 3
    scales = np.repeat([1, 1e-28, 1e28], 5).astype(np.finfo(dtype).dtype)[:, None, None]
    a = matrices.of_rank(*shape(n), dtype, ranks) * scales
    np.testing.assert_array_equal(solvers.matrix_rank(a), np.int32(ranks), strict=True)
    ratios.assert_passes(ratios.pinv(a, solvers.pinv(a), ranks))


@cases.cheap_targets
@cases.looping("shape", [(2, 2), (3, 3), (4, 3), (2, 7), (12, 12)])
def test_the_default_cutoff_sees_an_integer_outer_product(shape):
    x, y = (np.random.default_rng(n).integers(1, 10, (200, n, 1)) for n in shape)
    a = np.float32(x @ y[::-1].mT)
    np.testing.assert_allclose(solvers.pinv(a), a.mT / (a**2).sum((1, 2), keepdims=True), 3e-5)
    assert (solvers.matrix_rank(a) == 1).all()


def test_cutoffs_are_numbers_or_broadcast_against_the_batch():
    a = np.float32([np.diag([8, 2, 0.5]), np.diag([1, 0.2, 0])])
    each = np.array([[0.01], [0.1], [0.5]])
    for cutoff in (0.1, np.float32(0.1), np.array(0.1), 1, [0.5, 0.1], each):
        expected = np.stack([np.linalg.pinv(a, x) for x in each]) if cutoff is each else None
        expected = np.linalg.pinv(a, cutoff) if expected is None else expected
        for found in (solvers.pinv(a, cutoff), solvers.pinv(a, rtol=cutoff)):
            np.testing.assert_allclose(found, expected, atol=1e-5, strict=True)
    assert solvers.matrix_rank(a, each).tolist() == [[3, 2], [3, 2], [2, 1]]
    assert solvers.matrix_rank(a, rtol=each).tolist() == [[3, 2], [2, 2], [1, 1]]
    assert solvers.matrix_rank(a, 1.5).tolist() == [2, 0]
    assert solvers.matrix_rank(a, rtol=0.22).tolist() == [2, 1]


def test_a_zero_is_never_inverted_or_counted():
    a = np.float32([np.diag([2, 1, 0]), np.zeros((3, 3))])
    for cutoff in (0, -1, [-1, -1]):
        np.testing.assert_allclose(solvers.pinv(a, cutoff)[1], 0)
        assert solvers.matrix_rank(a, cutoff)[1] == 0


def test_a_failed_matrix_has_rank_minus_one():
    a = np.float32([np.eye(3), np.full((3, 3), np.nan)])
    assert solvers.matrix_rank(a, check=False).tolist() == [3, -1]
    assert solvers.matrix_rank(a, [0.5, 0.5], check=False).tolist() == [3, -1]
    rank, info = solvers.matrix_rank(a[0], [0.5, np.nan], return_info=True)
    assert (rank.tolist(), info.tolist()) == ([3, -1], [0, -1])
    assert np.isnan(solvers.pinv(a[0], [0.5, np.nan], check=False)).all((1, 2)).tolist() == [0, 1]


@cases.small_sizes
def test_hermitian_reads_the_lower_triangle(n, dtype):
    x = matrices.of_rank(n, n, dtype, [n, 1])
    a = x @ (np.sign(np.arange(n) - 0.5)[:, None] * ratios.adjoint(x)).astype(dtype)
    half = matrices.one_triangle(a := ratios.hermitian(a).astype(dtype))
    ranks = solvers.matrix_rank(half, hermitian=True, rtol=1e-3)
    assert ranks.tolist() == np.linalg.matrix_rank(a, rtol=1e-3).tolist()
    ratios.assert_passes(ratios.pinv(a, solvers.pinv(half, 1e-3, True), ranks))


@cases.small_sizes
@cases.looping("p", NORMS)
def test_cond_is_numpys_at_any_scale(p, n, dtype):
    a = matrices.general(n, n, dtype, ("random", "upper", "permuted"))
    expected = np.linalg.cond(ratios.in_double(a), p).real
    for scale in (1, 1e-28, 1e28):
        found = solvers.cond(a * np.float32(scale), p)
        np.testing.assert_allclose(found, np.float32(expected), 1e-5, strict=True)


@cases.looping("p", NORMS)
def test_cond_of_a_singular_matrix_is_no_failure(p):
    a = np.float32([np.eye(3), np.zeros((3, 3)), np.eye(3) * np.nan])
    k, info = solvers.cond(a, p, return_info=True)
    assert info.tolist() == [0, 0, -1]
    np.testing.assert_allclose(k, [np.linalg.cond(a[0], p), 0 if p == -2 else np.inf, np.nan], 1e-6)


@cases.one_path_a_device
@cases.looping(
    ("call", "error", "match"),
    [
        (lambda a: solvers.pinv(a, 0.1, rtol=0.1), ValueError, "rcond and rtol cannot both"),
        (lambda a: solvers.matrix_rank(a, 0.1, rtol=0.1), ValueError, "tol and rtol cannot both"),
        (lambda a: solvers.pinv(a, np.nan), ValueError, "rcond must be finite"),
        (lambda a: solvers.pinv(a, "small"), TypeError, "rcond must be a number"),
        (lambda a: solvers.pinv(a, [1j, 1j]), TypeError, "must be real"),
        (lambda a: solvers.pinv(a, [0.1] * 3), ValueError, "do not broadcast"),
        (lambda a: solvers.pinv(a, hermitian=True), solvers.LinAlgError, "needs square"),
        (lambda a: solvers.svd(a, hermitian=True), solvers.LinAlgError, "needs square"),
        (lambda a: solvers.cond(a, 1), solvers.LinAlgError, "p=1 needs square"),
        (lambda a: solvers.cond(a, 3), ValueError, "p must be one of"),
        (lambda a: solvers.cond(a[:, :0]), solvers.LinAlgError, "empty matrix"),
    ],
)
def test_bad_arguments(call, error, match):
    with pytest.raises(error, match=match):
        call(np.ones((2, 3, 2)))
