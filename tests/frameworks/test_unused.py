"""In reverse mode, a matrix or a pair of eigenvectors that the loss ignores adds nothing."""

import numpy as np
import pytest

import solvers
from tests.gradients.cases import normal

FLAT_PATCH = np.diag([1, 1, 0.01])


def test_the_normal_of_a_flat_patch(gradients):
    def loss(c):
        normal = solvers.eigh(c).eigenvectors[:, 0]
        return (0.6 * normal[0] + 0.8 * normal[2]) ** 2

    expected = np.zeros((3, 3))
    expected[0, 2] = expected[2, 0] = -0.48 / 0.99
    np.testing.assert_allclose(gradients(loss, FLAT_PATCH)[0], expected, atol=1e-14)


def test_a_function_of_repeated_eigenvalues_is_never_finite_and_wrong(gradients):
    def loss(c):
        w, v = solvers.eigh(c)
        return ((v * w**2) @ v.mT)[0, 1]

    (found,) = gradients(loss, FLAT_PATCH)
    assert not np.isfinite(found[0, 1])


def test_a_failed_matrix_adds_nothing_to_a_shared_b(gradients):
    a = np.stack([2 * np.eye(2), np.zeros((2, 2))])
    da, db = gradients(lambda a, b: solvers.solve(a, b, check=False)[0].sum(), a, np.ones(2))
    np.testing.assert_array_equal(db, [0.5, 0.5])
    np.testing.assert_array_equal(da, [np.full((2, 2), -0.25), np.zeros((2, 2))])


RESULTS = {
    "qr": lambda a, b: solvers.qr(a).Q @ b,
    "qr-r": lambda a, b: solvers.qr(a, "r") @ b,
    "eigh": lambda a, b: solvers.eigh(a, check=False).eigenvectors[:, :1] ** 2 @ b,
    "eigvalsh": lambda a, b: solvers.eigvalsh(a, check=False)[..., None, :] @ b,
    "eigh-b": lambda a, b: solvers.eigh(a, b=a @ a.mT, check=False)[1] + b.sum(),
    "eigvalsh-b": lambda a, b: solvers.eigvalsh(a, b=a @ a.mT, check=False) + b.sum(),
    "logmh": lambda a, b: solvers.logmh(a @ a.mT, check=False) + b.sum(),
    "eig": lambda a, b: abs(solvers.eig(a).eigenvectors + 2) @ b,
    "triangular": lambda a, b: solvers.solve_triangular(a, b, lower=False, check=False),
    "cholesky": lambda a, b: solvers.cho_solve(solvers.cholesky(a @ a.mT, check=False), b),
    "pos": lambda a, b: solvers.solve(a @ a.mT, b, assume_a="pos", check=False),
    "lu": lambda a, b: solvers.lu_solve(*solvers.lu_factor(a, check=False), b),
    "inv": lambda a, b: solvers.inv(a, check=False) + b.sum(),
    "slogdet": lambda a, b: solvers.slogdet(a)[1][:, None] + b[0],
    "lstsq": lambda a, b: solvers.lstsq(a, b, driver="gels", check=False).solution,
    "svd": lambda a, b: solvers.svd(a).Vh[:, :1] ** 2 @ b,
    "svd-tall": lambda a, b: solvers.svd(a[..., :2]).U[:, :1] ** 2 @ b,
    "svdvals": lambda a, b: solvers.svdvals(a)[:, None] @ b,
    "polar": lambda a, b: solvers.polar(a).u @ b,
    "rotation": lambda a, b: solvers.nearest_rotation(a) @ b,
    "pinv": lambda a, b: solvers.pinv(a) @ b,
    "cond": lambda a, b: solvers.cond(a, "fro")[:, None] + solvers.cond(a, 1)[:, None] + b[0],
}


@pytest.mark.parametrize("name", RESULTS)
def test_a_matrix_without_a_derivative_gets_zero_if_it_is_not_used(gradients, name):
    a, b = np.stack([normal(3, 3), np.zeros((3, 3))]), normal(3, 2)
    found = gradients(lambda a, b: RESULTS[name](a, b)[0].sum(), a, b)
    alone = gradients(lambda a, b: RESULTS[name](a, b)[0].sum(), a[:1], b)
    np.testing.assert_allclose(found[0], [alone[0][0], np.zeros((3, 3))], rtol=1e-12)
    np.testing.assert_allclose(found[1], alone[1], rtol=1e-12)
