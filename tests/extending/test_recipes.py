"""One module gives a new operation its checks, messages, drivers, devices and frameworks."""

import numpy as np
import pytest

import solvers
from solvers import Batch
from solvers.batched.operands import drive
from solvers.kernels.host_passes import elements_of
from solvers.vendors import lapack
from tests.extending.by_vendor import TriangularRoot, triangular_root
from tests.extending.composed import INDEFINITE, scaled_solve
from tests.frameworks.autodiff import gradients as gradients
from tests.gradients.cases import adjoint, inner, normal, slope


@pytest.fixture(autouse=True)
def the_vendors_method(monkeypatch):
    """It leaves a zero where the factorisation stopped."""

    def root(self, queue, a, info):
        codes = lapack._solve_each("potrf", a, "L", a.shape[1], *lapack._matrix(a))
        for matrix, code in zip(elements_of(a), codes, strict=True):
            matrix[code - 1, code - 1] *= code == 0

    monkeypatch.setattr(lapack.Lapack, "root", root, raising=False)


def definite(*batch, dtype=np.float64):
    x = normal(*batch, 3, 3, dtype=dtype)
    return x @ adjoint(x) + np.eye(3, dtype=dtype)


@pytest.mark.targets("cpu", "emulated", "emulated-vendor")
def test_by_a_vendors_routine(ctx):
    a = definite(2, 3, dtype=np.complex128)
    np.testing.assert_allclose(triangular_root(a[:, ::-1]), np.linalg.cholesky(a[:, ::-1]))
    assert triangular_root(a[:0]).shape == (0, 3, 3, 3)
    with pytest.raises(solvers.LinAlgError, match="must be square"):
        triangular_root(a[..., :2])

    a[1, 0, 1, 1], a[1, 2, 2, 0] = -1, np.nan
    with pytest.raises(solvers.LinAlgError, match=r"\(1, 0\) is not positive .* minor 2\); 2 of 6"):
        triangular_root(a)
    given, c, info = ctx.asarray(a[1]), ctx.empty((3, 3, 3), a.dtype), ctx.empty(3, "int32")
    operands = {"a": Batch.of(given), "c": Batch.of(c), "info": Batch.of(info, core_ndim=0)}
    drive(ctx, TriangularRoot(), **operands)
    assert info.numpy().tolist() == [2, 0, -1]
    assert np.isnan(c.numpy()).all((1, 2)).tolist() == [True, False, True]
    with pytest.raises(ValueError, match="a and c must not share memory"):
        drive(ctx, TriangularRoot(), **operands | {"c": Batch.of(given)})


def test_a_composite_carries_the_first_failure_through(ctx):
    a, b = definite(5), normal(3, 2)
    a[1], a[2], a[3, 2, 0] = -a[1], np.diag([-1, 0, 1]), np.inf
    x, info = scaled_solve(a, b, return_info=True)
    assert info.tolist() == [0, INDEFINITE, 2, -1, 0]
    assert np.isnan(x[1:4]).all()
    good = a[::4]
    np.testing.assert_allclose(
        x[::4], np.linalg.solve(good, b) * np.linalg.eigvalsh(good)[:, :1, None]
    )
    with pytest.raises(solvers.LinAlgError, match=r"index 1 is no good \(code 99\); 3 of 5"):
        scaled_solve(a, b)
    assert scaled_solve(a[0], b, 1e9, return_info=True)[1] == INDEFINITE
    assert scaled_solve(a[:0], b[:, 0]).shape == (0, 3)


def check_gradient(gradients, function, *arrays):
    def loss(a, *others):
        return (abs(function(a + adjoint(a), *others) + 0.3) ** 3).sum()

    directions = [normal(*x.shape, dtype=x.dtype, seed=5) for x in arrays]
    (expected,) = slope(lambda *xs: [loss(*xs)], arrays, directions)
    assert sum(map(inner, gradients(loss, *arrays), directions)) == pytest.approx(expected, 1e-8)


@pytest.mark.parametrize("gradients", ["torch", "jax", "paddle"], indirect=True)
def test_frameworks_use_its_formulas(gradients):
    check_gradient(gradients, triangular_root, definite(2, dtype=np.complex128))


def test_frameworks_differentiate_a_composites_steps(gradients):
    check_gradient(gradients, scaled_solve, definite(2), normal(3))


def test_both_are_mapped_compiled_and_differentiated_twice():
    torch = pytest.importorskip("torch")

    def model(a):
        return scaled_solve(a + a.mT, triangular_root(a + a.mT), 0.1)

    a = torch.tensor(definite(2), requires_grad=True)
    assert torch.autograd.gradgradcheck(model, [a], fast_mode=True)
    torch.testing.assert_close(torch.vmap(model)(a), model(a))
    compiled = torch.compile(model, fullgraph=True, backend="aot_eager")
    torch.testing.assert_close(*(torch.autograd.grad(f(a).sum(), a) for f in (compiled, model)))
