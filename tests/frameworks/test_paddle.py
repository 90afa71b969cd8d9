"""Paddle's tensors and gradients, on its CPU build."""

import numpy as np
import pytest

import solvers
from tests.gradients.cases import CASES, case, inner, normal, slope

paddle = pytest.importorskip("paddle")


def leaves(arrays):
    return [paddle.to_tensor(x, stop_gradient=False) for x in arrays]


def like(arrays, seed):
    return [normal(*x.shape, dtype=x.dtype, seed=seed + i) for i, x in enumerate(arrays)]


@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
@pytest.mark.parametrize("name", CASES)
def test_two_derivatives_agree_with_differences(name, dtype):
    function, arguments = case(name, dtype)
    cotangents, directions = like(function(*arguments), 10), like(arguments, 20)

    def gradients(inputs, **options):
        weights = [paddle.to_tensor(c) for c in cotangents]
        return paddle.grad(list(function(*inputs)), inputs, weights, **options)

    inputs = leaves(arguments)
    is_complex = dtype is np.complex128 or name in ("eig", "eigvals")
    first = gradients(inputs, create_graph=not is_complex)
    expected = sum(map(inner, cotangents, slope(function, arguments, directions)))
    assert sum(map(inner, first, directions)) == pytest.approx(expected, rel=1e-7)

    if is_complex:
        return
    weights = like(arguments, 30)
    second = paddle.grad(first, inputs, [paddle.to_tensor(w) for w in weights])
    slopes = slope(lambda *xs: [g.numpy() for g in gradients(leaves(xs))], arguments, directions)
    expected = sum(map(inner, weights, slopes))
    assert sum(map(inner, second, directions)) == pytest.approx(expected, rel=1e-7)


def test_complex_results_of_a_real_matrix_refuse_a_second_derivative():
    (a,) = leaves([normal(3, 3)])
    with pytest.raises(Exception, match="create_graph is not supported"):
        paddle.grad(solvers.eigvals(a).abs().sum(), a, create_graph=True)


def test_tensors_come_back():
    a = normal(4, 3, 3, dtype=np.float32)
    tensor = paddle.to_tensor(a)
    for view, values in [(tensor.mT, a.mT), (tensor[::-1, :, ::-1], a[::-1, :, ::-1])]:
        q, r = solvers.qr(view)
        assert isinstance(q, paddle.Tensor)
        assert q.stop_gradient
        np.testing.assert_allclose((q @ r).numpy(), values, atol=1e-5)
    q, r = solvers.qr(paddle.zeros([2, 0]), "complete")
    assert (q.tolist(), r.shape) == ([[1, 0], [0, 1]], [2, 0])
    da = solvers.qr_grad(tensor, *solvers.qr(tensor), tensor, None)
    np.testing.assert_allclose(da.numpy(), solvers.qr_grad(a, *solvers.qr(a), a, None), atol=1e-4)
    for half in (tensor.astype("float16"), tensor.astype("bfloat16")):
        found, expected = (solvers.qr(x, "r").numpy() for x in (half, half.astype("float32")))
        np.testing.assert_array_equal(found, expected, strict=True)
    with pytest.raises(solvers.LinAlgError, match=r"b\[\.\.\., None\]"):
        solvers.solve(tensor, tensor[..., 0])


def test_held_inputs_failures_and_refusals():
    a, (b,) = paddle.to_tensor([[[2.0]], [[0.0]]]), leaves([np.float32([6])])
    with pytest.raises(solvers.LinAlgError, match="index 1 is singular"):
        solvers.solve(a, b)
    assert solvers.solve(a, b, return_info=True)[1].tolist() == [0, 1]
    solvers.solve(a[0], b).backward()
    assert (a.grad, b.grad.tolist()) == (None, [0.5])
    (a,) = leaves([np.float32([[2]])])
    assert paddle.grad(solvers.solve(a, b), a)[0].tolist() == [[-1.5]]
    assert paddle.grad(solvers.solve(a, b), b)[0].tolist() == [0.5]
    with pytest.raises(Exception, match="create_graph is not supported for complex"):
        paddle.grad(solvers.qr(a.astype("complex64")).R, a, create_graph=True)
    with paddle.no_grad():
        assert solvers.solve(a, b).stop_gradient
    with pytest.raises(Exception, match="geqrf has no derivative"):
        solvers.geqrf(b[None]).h.backward()
