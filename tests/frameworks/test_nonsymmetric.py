"""The gradients of expm and eig where eigenvalues repeat."""

import numpy as np
import pytest

import solvers
from tests.frameworks.test_singular import by_differences, cubes
from tests.gradients.cases import normal


@pytest.mark.parametrize(
    "a",
    [np.zeros((3, 3)), np.eye(3), np.eye(3, k=1) - np.eye(3)],
    ids=["zero", "identity", "jordan"],
)
def test_expm(gradients, a):
    def loss(a):
        return cubes(solvers.expm(a) / 3)

    np.testing.assert_allclose(gradients(loss, a)[0], by_differences(loss, a), atol=1e-7)


@pytest.mark.parametrize("scale", [2.0**-80, 2.0**80])
def test_the_size_of_a_cotangent_changes_no_digit(gradients, scale):
    a = normal(4, 3, 3, dtype=np.float32)
    (plain,), (found,) = (
        gradients(lambda a, k=k: (solvers.expm(a) * k).sum(), a) for k in (1, scale)
    )
    np.testing.assert_array_equal(found, plain * np.float32(scale))


def test_an_exponential_that_overflows_adds_zero_if_it_is_not_used(gradients):
    (found,) = gradients(
        lambda a: solvers.expm(a, check=False)[0].sum(), np.array([[[0.0]], [[1e3]]])
    )
    assert found.tolist() == [[[1]], [[0]]]


def test_one_vector_beside_a_repeated_eigenvalue(gradients):
    a = np.array([[3.0, 1, 2], [0, 1, 0], [0, 0, 1]])

    def loss(a):
        w, v = solvers.eig(a)
        return abs(v[0, 0] + 2 * v[1, 0] + v[2, 0]) ** 2 + abs(w[0])

    np.testing.assert_allclose(gradients(loss, a)[0], by_differences(loss, a), atol=1e-6)


def test_a_vector_of_a_repeated_eigenvalue_has_no_gradient(gradients):
    (found,) = gradients(lambda a: abs(solvers.eig(a)[1][:, 0].sum()), np.diag([1.0, 1, 2]))
    assert not np.isfinite(found[1, 0])
