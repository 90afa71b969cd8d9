"""The exponential of any square matrix."""

import numpy as np
import pytest

import solvers
from tests import matrices, ratios
from tests.linalg import cases

pytestmark = pytest.mark.usefixtures("ctx")


def with_norms(n, dtype, norms):
    a = matrices.normal((len(norms), n, n), dtype)
    return (a * (norms / abs(a).sum(-2).max(-1))[:, None, None]).astype(dtype)


def check(a):
    ratios.assert_passes(ratios.expm(a, solvers.expm(a)))


@cases.every_size_and_dtype
def test_mixed_norms_each_as_if_alone(n, dtype):
    a = with_norms(n, dtype, np.r_[0, 1e-30, np.geomspace(1e-3, 50, 3 if n > 99 else 40)])
    x = solvers.expm(a)
    ratios.assert_passes(ratios.expm(a, x))
    np.testing.assert_array_equal(x[0], np.eye(n))
    a[1::2] = a[-1]
    np.testing.assert_array_equal(solvers.expm(a)[::2], x[::2])


@pytest.mark.slow
@cases.both_sides_of_each_crossover(0)
def test_other_sizes(n, dtype):
    check(with_norms(n, dtype, np.geomspace(0.05, 30, 5)))


@pytest.mark.slow
@pytest.mark.targets("emulated64")
@cases.small_sizes
def test_on_64_lanes(n, dtype):
    check(with_norms(n, dtype, np.geomspace(0.05, 30, 5)))


@cases.every_dtype
def test_each_degree_suffices_to_the_end_of_its_range(dtype):
    x = np.outer([1, -1], np.outer([0.999, 0.7, 0.501], [4, 2, 1, 0.5, 0.25, 1e-3])).reshape(
        -1, 1, 1
    )
    check(x.astype(dtype))


@cases.every_size_once
def test_fast_decay_gives_zeros(n, dtype):
    a = matrices.definite(n, dtype, ("random",))[0]
    assert not solvers.expm(np.array([-1e6 * a, -1e30 * a], dtype)).any()


def test_a_stiff_system_keeps_its_relative_accuracy():
    slow = np.exp(-100.0)
    found = solvers.expm([[-100.0, 0], [5000, -5000]])
    np.testing.assert_allclose(found, [[slow, 0], [slow * 50 / 49, 0]], rtol=1e-11)


@cases.looping("dtype", ["float32", "float64"])
def test_a_long_translation_costs_a_twist_few_digits(dtype):
    twist = np.array([[0, -1, 1e5], [1, 0, 0], [0, 0, 0]], dtype)
    c, s = np.cos(1), np.sin(1)
    exact = [[c, -s, 1e5 * s], [s, c, 1e5 * (1 - c)], [0, 0, 1]]
    np.testing.assert_allclose(solvers.expm(twist), exact, rtol=1000 * np.finfo(dtype).eps)
    shear = np.array([[0, 1e30], [0, 0]], dtype)
    np.testing.assert_array_equal(solvers.expm(shear), shear + np.eye(2, dtype=dtype))


@cases.every_size_once
def test_overflow_fails_its_matrix_alone(n, dtype):
    a = np.array([np.eye(n), 800 * np.eye(n), np.full((n, n), 1e30)], dtype)
    x, info = solvers.expm(a, return_info=True)
    assert info.tolist() == [0, -3, -3] and np.isnan(x[1:]).all()
    ratios.assert_passes(ratios.expm(a[0], x[0]))
    with pytest.raises(solvers.LinAlgError, match=r"expm: .* 1 has a result that overflows"):
        solvers.expm(a)


def test_empty_matrices():
    for shape in [(0, 0), (2, 0, 0), (0, 4, 4)]:
        assert solvers.expm(np.zeros(shape)).shape == shape
