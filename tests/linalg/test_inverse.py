"""inv, det and slogdet, and the adjugate that is the derivative of det."""

import numpy as np
import pytest

import solvers
from solvers.dispatch.call import call
from solvers.linalg.determinant import Adjugate
from tests import matrices, ratios
from tests.linalg import cases
from tests.linalg.test_failure import with_zero_columns

pytestmark = pytest.mark.usefixtures("ctx")


def check_all(a):
    ratios.assert_passes(ratios.inverse(a, solvers.inv(a)))
    ratios.assert_passes(ratios.determinant(a, *solvers.slogdet(a)))


def check_failures(n, dtype):
    a, codes = with_zero_columns(n, n, dtype)
    x, info = solvers.inv(a, return_info=True)
    np.testing.assert_array_equal(info, codes)
    assert np.isnan(x[info != 0]).all()
    ratios.assert_passes(ratios.inverse(a, x)[info == 0])
    (sign, log), is_singular = solvers.slogdet(a), info > 0
    assert (sign[is_singular] == 0).all() and (log[is_singular] == -np.inf).all()
    det = solvers.det(a)
    assert (det[is_singular] == 0).all() and not np.signbit(det[is_singular].real).any()
    assert np.isnan([sign[-1], log[-1], det[-1]]).all()


def check_range(n, dtype):
    """Powers of two times a matrix whose elimination is exact, but would overflow."""
    limits = np.finfo(dtype)
    core = np.eye(n)
    core[:2, :2] = [[1, 1.5], [1, -1.5]]
    low, high = limits.minexp - limits.nmant + 1, limits.maxexp - 1
    mixed = np.resize([high, -high], n) * (np.arange(n) < n // 2 * 2)
    exponents = np.array([np.full(n, low), np.full(n, high), mixed, mixed[::-1]])
    a = np.ldexp(core, exponents[:, None]).astype(dtype)
    sign, log = solvers.slogdet(a)
    np.testing.assert_array_equal(sign, -1)
    np.testing.assert_allclose(log, np.log(3) + exponents.sum(1) * np.log(2), 4 * limits.eps)
    np.testing.assert_array_equal(solvers.det(a).real, [0, -np.inf, -3, -3])


@cases.every_size_and_dtype
def test_every_kind_of_matrix(n, dtype):
    check_all(matrices.general(n, n, dtype, (*matrices.NONSINGULAR, "graded")))


@cases.every_dtype_once
def test_a_singular_matrix_fails_inv_and_has_determinant_zero(n, dtype):
    check_failures(n, dtype)


@cases.every_dtype_once
def test_a_determinant_leaves_the_range_only_if_its_value_does(n, dtype):
    check_range(n, dtype)


@cases.small_sizes
def test_equal_rows_are_singular(n, dtype):
    a = matrices.normal((8, n, n), dtype).real.astype(dtype).copy()
    a[:, -1] = a[:, 0] = 4 * np.eye(n)[0] + np.float32(1) / 3
    np.testing.assert_array_equal(solvers.det(a), 0)
    np.testing.assert_array_equal(solvers.inv(a, return_info=True)[1], n)


@pytest.mark.parametrize("n", [2, 3, 4])
def test_no_cofactor_formula(n):
    """Cofactors would subtract products near 20000^n, and keep no digit for n > 2."""
    a = np.float32(20000 + 3 * np.eye(n))
    np.testing.assert_allclose(solvers.det(a), 3 ** (n - 1) * (20000 * n + 3), 2e-3)


@cases.cheap_targets
def test_signs():
    for n in range(1, 51):
        sign, log = solvers.slogdet(-0.1 * np.eye(n))
        assert (sign, log) == ((-1) ** n, pytest.approx(n * np.log(0.1), 1e-14))


@cases.every_size_once
def test_the_sign_of_a_permutation(n, dtype):
    rng = np.random.default_rng(0)
    a = np.array([np.eye(n)[rng.permutation(n)] for _ in range(6)], dtype)
    np.testing.assert_array_equal(solvers.det(a), np.linalg.det(a).round())
    np.testing.assert_array_equal(solvers.slogdet(a).logabsdet, 0)
    np.testing.assert_array_equal(solvers.inv(a), a.mT)


def test_a_logarithm_near_zero_keeps_its_digits():
    a = np.float32([np.diag([1, 1, 1 + k * 2.0**-23]) for k in (-3, -1, 1, 3)])
    np.testing.assert_allclose(solvers.slogdet(a)[1], np.log(np.float64(a[:, 2, 2])), 1e-6)


def cofactors(a):
    n, a = len(a), ratios.in_double(a)
    minors = [[np.delete(np.delete(a, i, 0), j, 1) for i in range(n)] for j in range(n)]
    return np.linalg.det(minors) * (-1) ** np.add.outer(range(n), range(n))


@cases.small_sizes_every_dtype
def test_the_adjugate_at_every_rank(n, dtype):
    kinds = ("random", "zero first column", "zero last column", "very ill", "zero half", "zero")
    a = [*matrices.general(n, n, dtype, kinds), *matrices.of_rank(n, n, dtype, [n - 1, 1])]
    # A Jordan block has rank n - 1 and no pivot at all. The last one's inverse overflows.
    tiny = np.finfo(dtype).smallest_subnormal
    a = np.array([*a, np.eye(n, k=1), np.diag([1] * (n - 1) + [tiny])], dtype)
    found, expected = call(Adjugate(), (a,))[0], np.array([cofactors(x) for x in a])
    largest = np.linalg.svd(ratios.in_double(a), compute_uv=False)
    size = (
        largest[:, :-2].prod(1) * largest[:, 0]
    )  # A change of eps |A| moves it by eps times this.
    assert (abs(found - expected).max((1, 2)) <= 30 * np.finfo(dtype).eps * size).all()


def test_the_adjugate_of_a_singular_matrix_far_from_unit_size():
    a = np.float32([[1, 2, 3], [2, 4, 6], [1, 0, 1]])
    for scale in (2.0**-60, 2.0**60):
        found = call(Adjugate(), (a * np.float32(scale),))[0]
        np.testing.assert_array_equal(found, cofactors(a).round() * scale**2)


@pytest.mark.parametrize("diagonal", [(-90, -40, -40), (90, 30, 30), (-120, 60, -10), (0, 0, 0)])
def test_the_adjugate_is_in_range_though_the_determinant_is_not(diagonal):
    a = np.float32([np.diag(2.0 ** np.array(diagonal)), [[2, 1, 0], [1, 2, 1], [0, 1, 2]]] * 5)
    expected = np.float32([cofactors(x) for x in a])
    np.testing.assert_allclose(call(Adjugate(), (a,))[0], expected, rtol=1e-6)
