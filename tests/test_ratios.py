"""The judges are judged: each ratio passes a right result and rejects a damaged one."""

import numpy as np
import pytest

from tests import matrices, ratios

every_dtype = pytest.mark.parametrize("dtype", matrices.DTYPES)
NONZERO = tuple(kind for kind in matrices.HERMITIAN if kind != "zero")


def right_results(dtype):
    """For each ratio, a function of the results alone, and results that are right."""
    tall = matrices.general(7, 5, dtype, matrices.WELL_CONDITIONED)
    square = matrices.general(5, 5, dtype, matrices.WELL_CONDITIONED)
    dense = matrices.general(7, 5, dtype, ("random", "tiny", "huge"))
    symmetric = matrices.hermitian(5, dtype, NONZERO)
    lower = matrices.triangular(5, dtype, matrices.TRIANGULAR[:4], lower=True)
    plain = matrices.normal((3, 7, 5), dtype)
    b, c, d, e = (matrices.right_sides(a, 2) for a in (square, tall, lower, plain))
    factors, pivots = matrices.packed_lu(tall)
    h, tau = matrices.packed_qr(tall)
    x, fit = np.linalg.solve(square, b), np.linalg.pinv(plain) @ e
    return {
        "orthogonality": (ratios.orthogonality, [np.linalg.qr(tall).Q]),
        "qr": (lambda q, r: ratios.qr(tall, q, r), np.linalg.qr(tall)),
        "r_factor": (lambda r: ratios.r_factor(tall, r), [np.linalg.qr(tall).R]),
        "geqrf": (lambda h, tau: ratios.geqrf(dense, h, tau), matrices.packed_qr(dense)),
        "ormqr": (lambda y: ratios.ormqr(h, tau, c, y), [np.linalg.qr(tall, "complete").Q @ c]),
        "lu": (lambda f: ratios.lu(tall, f, pivots), [factors]),
        "solve": (lambda x: ratios.solve(square, b, x), [x]),
        "solve right": (lambda x: ratios.solve(square, b.mT, x, left=False, trans="T"), [x.mT]),
        "solve_triangular": (
            lambda x: ratios.solve_triangular(lower, d, x, lower=True),
            [np.linalg.solve(np.tril(lower), d)],
        ),
        "eigh": (lambda w, v: ratios.eigh(symmetric, w, v), np.linalg.eigh(symmetric)),
        "eigenvalues": (
            lambda w: ratios.eigenvalues(symmetric, w),
            [np.linalg.eigvalsh(symmetric)],
        ),
        "lstsq": (lambda x: ratios.lstsq(tall, c, x), [np.linalg.pinv(tall) @ c]),
        "lstsq_without_svd": (
            lambda x: ratios.lstsq_without_svd(tall, c, x),
            [np.linalg.pinv(tall) @ c],
        ),
        "singular_values": (lambda s: ratios.singular_values(tall, s), [np.linalg.svdvals(tall)]),
        "residuals": (
            lambda squares: ratios.residuals(plain, e, fit, squares),
            [(abs(e - plain @ fit) ** 2).sum(-2)],
        ),
        "forward": (lambda y: ratios.forward(y, x), [x]),
    }


def with_one(value):
    def damage(x):
        x = x.copy()
        x[(slice(None), *[0] * (x.ndim - 1))] = value
        return x

    return damage


DAMAGE = {
    "zeroed": np.zeros_like,
    "nan": with_one(np.nan),
    "inf": with_one(np.inf),
    "half the digits": lambda x: x * (1 + np.sqrt(np.finfo(x.dtype).eps)),
}


@every_dtype
def test_right_results_pass_at_every_scale(dtype):
    for name, (ratio, results) in right_results(dtype).items():
        assert (ratio(*results) < 10).all(), name


@every_dtype
@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_to_any_result_is_rejected_in_every_matrix(dtype, damage):
    for name, (ratio, results) in right_results(dtype).items():
        for i, result in enumerate(results):
            damaged = [*results[:i], DAMAGE[damage](result), *results[i + 1 :]]
            assert (ratio(*damaged) > ratios.LIMIT).all(), (name, i)


def test_zeroed_results_are_rejected_on_very_tall_float32_input():
    a = matrices.normal((700_000, 2), "float32")
    q, r = np.linalg.qr(a)
    assert 1 / (len(a) * np.finfo("float32").eps / 2) < ratios.LIMIT  # LAPACK's own divisor
    assert ratios.qr(a, q, r) < 1
    assert ratios.qr(a, 0 * q, r) > ratios.LIMIT
    assert ratios.qr(a, q, 0 * r) > ratios.LIMIT
    assert ratios.lstsq(a, a[:, :1], np.zeros((2, 1), "float32")) > ratios.LIMIT


def test_structure_is_required():
    a = np.diag([1.0, 2.0])
    swap = np.eye(2)[::-1]
    assert ratios.qr(a, swap, swap @ a) == np.inf
    assert ratios.qr(a + 0j, -1j * np.eye(2), 1j * a) == np.inf
    assert ratios.eigh(a, np.array([2.0, 1.0]), swap) == np.inf
    assert ratios.lu(a, a, np.array([1, 2])) == 0
    assert ratios.lu(a, a, np.array([0, 2])) == np.inf
    assert ratios.lu(a, a, np.array([2, 2])) > ratios.LIMIT


def test_the_residual_is_formed_beyond_double_precision():
    third = np.array([[1 / 3]])
    assert 3 * third == 1
    assert ratios.solve(np.array([[3.0]]), np.ones((1, 1)), third) == pytest.approx(0.5)


@every_dtype
def test_a_solution_with_a_part_in_the_null_space_is_not_of_minimum_norm(dtype):
    a, b = np.ones((3, 2), dtype), np.ones((3, 1), dtype)
    shortest, other = np.array([[[0.5], [0.5]], [[1], [0]]], dtype)
    assert ratios.lstsq(a, b, other) < 1
    assert ratios.minimum_norm(a, shortest, 1) < 5
    assert ratios.minimum_norm(a, other, 1) > ratios.LIMIT
    assert ratios.minimum_norm(a, shortest * np.nan, 1) == np.inf


def test_the_normal_equations_do_not_pass_for_least_squares():
    a = matrices.general(20, 6, "float64", ("ill",), count=8)
    b = a @ matrices.normal((6, 1), "float64")
    assert np.median(ratios.lstsq(a, b, np.linalg.solve(a.mT @ a, a.mT @ b))) > ratios.LIMIT


@every_dtype
@pytest.mark.parametrize(("m", "n"), [(7, 5), (5, 7)])
def test_both_estimates_for_least_squares_agree(dtype, m, n):
    a = matrices.general(m, n, dtype, ("random", "ill", "zero half", "rank one", "graded"))
    b = matrices.right_sides(a, 2)
    x = np.linalg.pinv(a, 1e-5) @ b + 1e-3 * matrices.normal((n, 2), dtype)
    quotient = ratios.lstsq_without_svd(a, b, x) / ratios.lstsq(a, b, x)
    assert ((quotient > 0.99) & (quotient < n)).all()


@every_dtype
def test_singularity_is_close_above_the_least_singular_value(dtype):
    a = matrices.general(9, 9, dtype, (*matrices.WELL_CONDITIONED, "ill", "one small"))
    a = np.concatenate([a, matrices.kahan(9, dtype)[None]])
    least = np.linalg.svdvals(ratios.in_double(a))[:, -1] / np.linalg.norm(a, 1, (-2, -1))
    quotient = ratios.singularity(a) * 9 * np.finfo(dtype).eps / 2 / least
    assert ((quotient > 0.99) & (quotient < 20)).all()
    ratios.assert_passes(ratios.singularity(matrices.of_rank(9, 9, dtype, range(9))), 1)


def test_a_solution_near_overflow_is_judged():
    a, b = np.diag([1, 2.0**-1022]), np.full((2, 1), 3.0)
    for ratio in (ratios.solve, ratios.lstsq, ratios.lstsq_without_svd):
        assert ratio(a, b, b / np.diagonal(a)[:, None]) == 0
        assert ratio(a, b, b / np.diagonal(a)[::-1, None]) > ratios.LIMIT


@pytest.mark.parametrize("values", [[], [1, np.nan], [1, 30], [np.inf]])
def test_assert_passes_rejects(values):
    with pytest.raises(AssertionError):
        ratios.assert_passes(values)


@every_dtype
@pytest.mark.parametrize(("m", "n"), [(1, 1), (2, 2), (3, 7), (40, 33)])
def test_numpy_passes_on_every_kind_of_matrix(dtype, m, n):
    a, symmetric = matrices.general(m, n, dtype), matrices.hermitian(n, dtype)
    assert a.dtype == symmetric.dtype == dtype
    np.testing.assert_array_equal(a, matrices.general(m, n, dtype))
    np.testing.assert_array_equal(symmetric, ratios.adjoint(symmetric))
    ratios.assert_passes(ratios.qr(a, *np.linalg.qr(a)))
    ratios.assert_passes(ratios.eigh(symmetric, *np.linalg.eigh(symmetric)))


@every_dtype
def test_matrices_have_the_stated_condition_and_rank(dtype):
    double, eps = np.result_type(dtype, "float64"), np.finfo(dtype).eps
    well = matrices.general(9, 6, dtype, matrices.WELL_CONDITIONED).astype(double)
    np.testing.assert_allclose(np.linalg.cond(well), 2, rtol=1e-5)
    very_ill = matrices.general(9, 6, dtype, ("very ill",)).astype(double)
    assert 0.1 < np.linalg.cond(very_ill)[0] * eps < 0.4
    s = np.linalg.svdvals(matrices.of_rank(9, 6, dtype, range(7)).astype(double))
    assert (s > 0.49).sum(-1).tolist() == (s > 1e-14).sum(-1).tolist() == list(range(7))
