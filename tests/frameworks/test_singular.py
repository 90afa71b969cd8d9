"""The gradients of the SVD's family where singular values are equal or zero."""

import numpy as np
import pytest

import solvers
from tests.gradients.cases import normal
from tests.linalg.test_polar import rotations

P, Q = rotations(2, 3, 0)


def by_differences(loss, a, step=1e-6):
    units = np.eye(a.size).reshape(-1, *a.shape) * step
    return np.reshape([loss(a + e) - loss(a - e) for e in units], a.shape) / (2 * step)


def cubes(x):
    return ((x + 0.3) ** 3 * (x.mT[..., :1, :1] + 2)).sum()


@pytest.mark.parametrize(
    ("function", "a"),
    [
        (solvers.nearest_rotation, P),
        (solvers.nearest_rotation, np.eye(3)),
        (solvers.nearest_rotation, np.diag([2.0, 2, 0])),
        (solvers.nearest_rotation, P @ np.diag([4, 2, -1]) @ Q),
        (lambda a: solvers.polar(a).u, 3 * np.eye(3)),
        (lambda a: solvers.polar(a).p, 5 * P[:, :2]),
        (lambda a: solvers.polar(a, "left").u, np.eye(2, 3)),
        (solvers.pinv, 2 * np.eye(3, 2)),
    ],
    ids=["rotation", "identity", "planar", "reflection", "polar", "tall", "wide", "pinv"],
)
def test_at_equal_singular_values(gradients, function, a):
    def loss(a):
        return cubes(function(a))

    np.testing.assert_allclose(gradients(loss, a)[0], by_differences(loss, a), atol=1e-7)


@pytest.mark.parametrize("full_matrices", [False, True])
@pytest.mark.parametrize("shape", [(3, 3), (4, 3), (3, 4)])
def test_the_first_vectors_of_a_matrix_of_rank_one(gradients, shape, full_matrices):
    def loss(a):
        u, s, vh = solvers.svd(a, full_matrices)
        return cubes(u[:, :1] * vh[:1]) + s[0]

    a = np.zeros(shape)
    a[0, 0] = 2
    np.testing.assert_allclose(gradients(loss, a)[0], by_differences(loss, a), atol=1e-7)


@pytest.mark.parametrize(
    "a",
    [np.diag([2.0, 1, 0]), np.eye(4, 3) * [2, 1, 0], normal(2, 3)],
    ids=["square", "tall", "wide"],
)
def test_a_null_vector(gradients, a):
    def loss(a):
        v = solvers.svd(a).Vh[-1:]
        return cubes(v.mT * v)

    np.testing.assert_allclose(gradients(loss, a)[0], by_differences(loss, a), atol=1e-7)


def test_the_null_vector_of_a_complex_matrix(gradients):
    def loss(a):
        v = solvers.svd(a).Vh[-1]
        return abs(v[0] + 2 * v[1] + v[2]) ** 2

    a = np.diag([2, 1j, 0])
    expected = by_differences(loss, a) + 1j * by_differences(lambda x: loss(a + 1j * x), 0 * a)
    np.testing.assert_allclose(gradients(loss, a)[0], expected, atol=1e-7)


def test_a_function_of_equal_values_is_never_finite_and_wrong(gradients):
    def loss(a):
        u, s, vh = solvers.svd(a)
        return ((u * s**2) @ vh)[0, 1]

    assert not np.isfinite(gradients(loss, np.diag([1, 1, 0.5]))[0][0, 1])


def test_cutoffs_and_ranks_are_constants(gradients):
    a = normal(2, 2)
    da, dcutoffs = gradients(lambda a, c: solvers.pinv(a, c).sum(), a, np.array([1e-9, 1e-8]))
    np.testing.assert_allclose(da, 2 * gradients(lambda a: solvers.inv(a).sum(), a)[0], 1e-12)
    assert not dcutoffs.any()

    def scaled(a):
        return (a * a).sum() * (solvers.matrix_rank(a) - 1)

    np.testing.assert_allclose(gradients(scaled, a)[0], 2 * a)


def test_the_second_derivative_at_a_rotation():
    torch = pytest.importorskip("torch")
    for function in (solvers.nearest_rotation, lambda a: solvers.polar(a).p):
        assert torch.autograd.gradgradcheck(function, torch.tensor(P, requires_grad=True))


@pytest.mark.parametrize("p", ["fro", "nuc"])
def test_the_second_derivative_of_cond_at_equal_values(p):
    torch = pytest.importorskip("torch")
    for a in (P, np.diag([1.0, 1, 2])):
        leaf = torch.tensor(a, requires_grad=True)
        assert torch.autograd.gradgradcheck(lambda a: solvers.cond(a, p), leaf)


@pytest.mark.parametrize("p", [2, -2, "fro", "nuc", 1])
def test_a_nearly_singular_matrix_that_cond_leaves_out_adds_zero(gradients, p):
    a = np.float32([np.diag([1, 2, 4]), np.ones((3, 3)), np.diag([1, 1, 1e-30])])
    (da,) = gradients(lambda a: solvers.cond(a, p)[0], a)
    assert da[0].any() and np.isfinite(da[0]).all() and not da[1:].any()


def test_pytorch_maps_a_complex_gradient_and_a_cutoff():
    torch = pytest.importorskip("torch")
    a = torch.tensor(normal(3, 2))
    found, expected = (
        torch.func.jacrev(lambda x, pinv=pinv: pinv(x * (1 + 1j)).abs())(a)
        for pinv in (solvers.pinv, torch.linalg.pinv)
    )
    torch.testing.assert_close(found, expected)
    ranks = torch.vmap(lambda tol: solvers.matrix_rank(a, tol[None]))(torch.tensor([1e-9, 1e9]))
    assert ranks.tolist() == [[2], [0]]
