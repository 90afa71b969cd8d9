"""The gradients of determinants and of Cholesky's functions, where a naive formula goes wrong."""

import numpy as np
import pytest

import solvers
from tests.gradients.cases import definite, normal
from tests.linalg.test_inverse import cofactors


@pytest.mark.parametrize(
    "a",
    [[[1, 2], [2, 4]], [[0]], np.eye(4, k=1), np.ones((3, 3)), [[1, 2, 3], [4, 5, 6], [7, 8, 9]]],
    ids=["rank one", "zero", "Jordan block", "ones", "singular within rounding"],
)
def test_the_gradient_of_det_at_a_singular_matrix_is_its_cofactors(gradients, a):
    a = np.array(a, float)
    np.testing.assert_allclose(gradients(solvers.det, a)[0], cofactors(a).T, atol=1e-13)


def test_a_second_derivative_of_det_at_a_singular_matrix_is_never_finite_and_wrong():
    torch = pytest.importorskip("torch")
    hessian = torch.autograd.functional.hessian(solvers.det, torch.tensor([[1.0, 2], [2, 4]]))
    assert hessian[0, 0, 1, 1].isnan()


@pytest.mark.parametrize(
    "function",
    [
        lambda a, b: solvers.cholesky(a) @ b,
        lambda a, b: solvers.cholesky(a, upper=True) @ b,
        lambda a, b: solvers.solve(a, b, assume_a="pos"),
        lambda a, b: solvers.inv(a, assume_a="pos") @ b,
        lambda a, b: solvers.slogdet(a, assume_a="pos")[1] * b,
    ],
    ids=["cholesky", "upper", "solve", "inv", "slogdet"],
)
def test_hermitian_input_gets_a_hermitian_gradient(gradients, function):
    da, _ = gradients(lambda a, b: function(a, b).sum(), definite(normal(3, 3)), normal(3, 2))
    np.testing.assert_array_equal(da, da.T)
    assert da.all()


def test_nan_in_the_unread_triangle_does_not_reach_a_gradient(gradients):
    c, b = np.tril(normal(3, 3)), normal(3, 2)
    found, expected = (
        gradients(lambda c, b: solvers.cho_solve(c, b).sum(), each, b)
        for each in (np.where(c, c, np.nan), c)
    )
    for x, y in zip(found, expected, strict=True):
        np.testing.assert_array_equal(x, y)
