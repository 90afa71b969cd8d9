"""eigh and eigvalsh with a second matrix."""

import numpy as np
import pytest

import solvers
from tests import matrices, ratios
from tests.linalg import cases

pytestmark = pytest.mark.usefixtures("ctx")


def check(a, b, condition=1):
    ratio = ratios.generalised_eigh(a, b, *solvers.eigh(a, b=b), condition)
    ratios.assert_passes(ratio, ratios.EIGEN_LIMIT)


def check_values(a, b, condition=1):
    ratios.assert_passes(ratios.generalised_eigenvalues(a, b, solvers.eigvalsh(a, b=b), condition))


def pencils(n, dtype, count=None):
    a = matrices.hermitian(n, dtype, count=count)
    return a, matrices.definite(n, dtype, ("random", "diagonal"), count=len(a))


@cases.every_size_and_dtype
def test_eigh(n, dtype):
    check(*pencils(n, dtype, 45 if n == cases.TINY else None))


@cases.every_dtype_once
def test_eigvalsh(n, dtype):
    check_values(*pencils(n, dtype))


@pytest.mark.slow
@cases.both_sides_of_each_crossover(3)
def test_other_sizes(n, dtype):
    check(*pencils(n, dtype, 6))


@pytest.mark.slow
@pytest.mark.targets("cpu-vendor", "cuda", "cuda-vendor")
@pytest.mark.parametrize(("n", "dtype"), [(257, "complex64"), (300, "float64"), (530, "float32")])
@cases.looping("UPLO", ["L", "U"])
def test_products_in_several_bands(UPLO, n, dtype):
    a = matrices.hermitian(n, dtype, ("normal",), count=4)
    b = matrices.definite(n, dtype, ("random", "ill"), count=4)
    ratio = ratios.generalised_eigh(a, b, *solvers.eigh(a, UPLO, b=b), np.linalg.cond(b))
    ratios.assert_passes(ratio, ratios.EIGEN_LIMIT)


@pytest.mark.slow
@pytest.mark.targets("emulated64")
@cases.small_sizes
def test_on_64_lanes(n, dtype):
    check(*pencils(n, dtype))


@cases.every_size_once
def test_an_ill_conditioned_b_costs_no_more_than_its_condition(n, dtype):
    a, b = matrices.hermitian(n, dtype, ("normal",)), matrices.definite(n, dtype, ("ill",))
    check(a, b, np.linalg.cond(b))
    check_values(a, b, np.linalg.cond(b))


@cases.every_size_once
def test_the_units_of_the_unknowns_cost_nothing(n, dtype):
    a, b = pencils(n, dtype, 1)
    units = np.ldexp(1.0, np.linspace(-40, 40, n).astype(int)).astype(dtype)[:, None]
    w, v = solvers.eigh(units * a * units.T, b=units * b * units.T)
    ratios.assert_passes(ratios.generalised_eigh(a, b, w, units * v), ratios.EIGEN_LIMIT)


@cases.every_size_once
def test_both_at_either_end_of_the_range(n, dtype):
    a, b = pencils(n, dtype, 1)
    tiny = matrices.near_underflow(dtype)
    scales = np.array([(tiny, tiny), (1 / tiny, 1 / tiny), (1, tiny), (1, 1 / tiny)], dtype)
    check(a * scales[:, 0, None, None], b * scales[:, 1, None, None])


@cases.every_size_once
@cases.looping("UPLO", ["L", "U"])
def test_the_other_triangles_have_no_effect(UPLO, n, dtype):
    a, b = pencils(n, dtype, 3)
    of_a, of_b = (matrices.one_triangle(x, lower=UPLO == "L") for x in (a, b))
    ratio = ratios.generalised_eigh(a, b, *solvers.eigh(of_a, UPLO, b=of_b))
    ratios.assert_passes(ratio, ratios.EIGEN_LIMIT)


@cases.every_dtype_once
def test_b_fails_at_its_first_minor_that_is_not_positive(n, dtype):
    a, b = pencils(n, dtype, 7)
    b[1, 0, 0], b[2, -1, -1], b[3], b[4, 2, 1] = 0, -1, 1, np.inf
    a[2, 0, 0] = np.nan
    (w, v), info = solvers.eigh(a, b=b, return_info=True)
    assert info.tolist() == [0, 1, n, 2, -1, 0, 0]
    assert solvers.eigvalsh(a, b=b, return_info=True)[1].tolist() == info.tolist()
    assert np.isnan(w[1:5]).all() and np.isnan(v[1:5]).all()
    ratios.assert_passes(ratios.generalised_eigh(a, b, w, v)[info == 0], ratios.EIGEN_LIMIT)
    with pytest.raises(solvers.LinAlgError, match=r"eigh: .* 1 has a b that is not positive"):
        solvers.eigh(a, b=b)


@cases.every_size_once
def test_a_shared_b(n, dtype):
    a, b = pencils(n, dtype, 40 if n < cases.LARGE else 3)
    check(a, b[0])
    check(a[0], b)
    b[0, 1, 1] = -1
    (w, v), info = solvers.eigh(a, b=b[0], return_info=True)
    assert (info == 2).all() and np.isnan(w).all() and np.isnan(v).all()


@cases.every_size_once
def test_a_reduction_that_overflows_is_reported(n, dtype):
    a, b = pencils(n, dtype, 1)
    tiny = matrices.near_underflow(dtype)
    assert solvers.eigh(a / tiny, b=b * tiny, return_info=True)[1] == -1


def test_empty_matrices():
    for shape in [(0, 0), (2, 0, 0), (0, 4, 4)]:
        w, v = solvers.eigh(np.zeros(shape), b=np.eye(shape[-1]))
        assert (w.shape, v.shape) == (shape[:-1], shape)


@cases.one_path_a_device
@cases.looping("function", [solvers.eigh, solvers.eigvalsh])
def test_bad_arguments(function):
    a = np.eye(3)
    for b in (a, a.tolist()):
        with pytest.raises(ValueError, match="write b=b"):
            function(a, b)
    with pytest.raises(ValueError, match=r"\(2, 2\)"):
        function(a, b=np.eye(2))
