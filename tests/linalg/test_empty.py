"""Matrices with no rows or no columns, and right sides with no columns."""

import numpy as np
import pytest

import solvers
from tests import matrices, ratios
from tests.linalg import cases

pytestmark = pytest.mark.usefixtures("ctx")

EMPTY = [(0, 0), (0, 3), (3, 0), (0, 4, 4), (2, 0, 3), (2, 3, 0), (0, 0, 0)]
every_empty_shape = cases.looping("shape", EMPTY)


def assert_same(result, expected):
    np.testing.assert_array_equal(result, expected, strict=True)


@every_empty_shape
@cases.every_dtype
def test_qr(shape, dtype):
    a = np.zeros(shape, dtype)
    assert_same(solvers.qr(a, "r"), np.linalg.qr(a, "r"))
    assert_same(solvers.qr(a).Q, np.linalg.qr(a).Q)
    assert_same(solvers.qr(a, positive=True).R, np.linalg.qr(a).R)
    q, r = solvers.qr(a, "complete")
    m = shape[-2]
    assert_same(q, np.broadcast_to(np.eye(m, dtype=dtype), (*shape[:-2], m, m)))
    assert_same(r, a)


@every_empty_shape
def test_no_reflectors_make_the_identity(shape):
    a = np.zeros(shape, "float32")
    h, tau = solvers.geqrf(a)
    assert_same(h, a)
    assert_same(tau, np.linalg.qr(a, "raw")[1])
    for mode in ("reduced", "complete"):
        assert_same(solvers.orgqr(h, tau, mode=mode), solvers.qr(a, mode).Q)
    c = matrices.normal((*shape[:-1], 2), "float32")
    assert_same(solvers.ormqr(h, tau, c), c)


@cases.looping("shape", [(0, 0), (2, 0, 0), (0, 4, 4)])
@cases.looping("dtype", ["float32", "complex128"])
def test_eigh(shape, dtype):
    a = np.zeros(shape, dtype)
    (w, v), info = solvers.eigh(a, return_info=True)
    assert_same(w, np.linalg.eigvalsh(a))
    assert_same(v, a)
    assert_same(info, np.zeros(shape[:-2], "int32"))
    assert_same(solvers.eigvalsh(a), w)


@every_empty_shape
def test_lu_factor(shape):
    a = np.zeros(shape, "float32")
    (lu, pivots), info = solvers.lu_factor(a, return_info=True)
    assert_same(lu, a)
    assert_same(pivots, np.zeros((*shape[:-2], min(shape[-2:])), "int32"))
    assert_same(info, np.zeros(shape[:-2], "int32"))


@cases.looping(
    ("of_a", "of_b"),
    [((0, 0), (0,)), ((2, 0, 0), (0, 2)), ((3, 3), (3, 0)), ((0, 3, 3), (3,)), ((3, 3), (0, 3, 2))],
)
def test_solves(of_a, of_b):
    a = np.broadcast_to(np.eye(of_a[-1], dtype="float32"), of_a)
    b = np.ones(of_b, "float32")
    expected = np.linalg.solve(a, b)
    assert_same(solvers.solve(a, b), expected)
    assert_same(solvers.solve_triangular(a, b, lower=True), expected)
    assert_same(solvers.lu_solve(*solvers.lu_factor(a), b), expected)
    assert_same(solvers.solve(a, b, assume_a="pos"), expected)
    assert_same(solvers.cho_solve(a, b), expected)


@cases.looping("shape", [(0, 0), (2, 0, 0), (0, 4, 4)])
@cases.looping("dtype", ["float32", "complex128"])
@cases.looping("assume_a", ["gen", "pos"])
def test_an_empty_matrix_is_its_own_inverse_and_has_determinant_one(shape, dtype, assume_a):
    a = np.zeros(shape, dtype)
    assert_same(solvers.cholesky(a), a)
    assert_same(solvers.inv(a, assume_a=assume_a), a)
    assert_same(solvers.det(a), np.linalg.det(a))
    for found, expected in zip(
        solvers.slogdet(a, assume_a=assume_a), np.linalg.slogdet(a), strict=True
    ):
        assert_same(found, expected)


@cases.looping(("m", "n"), [(0, 3), (0, 0), (3, 0)])
@cases.looping("driver", [None, "gels", "gelsd"])
def test_lstsq_of_an_empty_matrix(driver, m, n):
    b = np.full((m, 2), 2, "float32")
    x, squares, rank, s = solvers.lstsq(np.zeros((5, m, n), "float32"), b, driver=driver)
    assert_same(x, np.zeros((5, n, 2), "float32"))
    assert squares.shape == (5, 2 if m > n else 0)
    np.testing.assert_allclose(squares, 4 * m, rtol=1e-6)
    assert_same(rank, np.zeros(5, "int32"))
    assert_same(s, np.zeros((5, 0), "float32"))


@cases.every_size_once
def test_lstsq_without_right_sides_still_finds_rank_and_singular_values(n, dtype):
    a = matrices.of_rank(*cases.tall(n), dtype, [n, 1])
    for driver in (None, "gelsd"):
        x, squares, rank, s = solvers.lstsq(a, a[..., :0], driver=driver)
        assert (x.shape, squares.shape, rank.tolist()) == ((2, n, 0), (2, 0), [n, 1])
    ratios.assert_passes(ratios.singular_values(a, s))


def test_an_empty_matrix_costs_nothing_however_long(ctx):
    assert solvers.qr(np.empty((0, 2**31 - 1), "float32"), "r").shape == (0, 2**31 - 1)
    q, r = solvers.qr(np.empty((10**12, 0, 3)))
    assert (q.shape, r.shape) == ((10**12, 0, 0), (10**12, 0, 3))
    w, v = solvers.eigh(np.empty((10**12, 0, 0)))
    assert (w.shape, v.shape) == ((10**12, 0), (10**12, 0, 0))
    assert solvers.solve(v, r).shape == r.shape
