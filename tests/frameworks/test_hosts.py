"""A call uses the memory and the stream of its array's framework, and imports no other."""

import subprocess
import sys

import numpy as np
import pytest

import solvers
from tests.gradients.cases import normal


def test_no_framework_is_imported_unasked():
    code = """
import sys, numpy as np, solvers
for a in np.eye(2), solvers.Context("cpu").asarray(np.eye(2)):
    solvers.qr_grad(a, *solvers.qr(a), a, a), solvers.lstsq_grad(a, a, a, a)
assert not {"torch", "jax", "cupy", "paddle", "dask"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.fixture
def without_our_pool(monkeypatch):
    def refuse(*arguments):
        raise AssertionError("memory was taken from our own pool")

    monkeypatch.setattr(solvers.Context("cuda:0")._engine.runtime, "allocate", refuse)


@pytest.mark.gpu
@pytest.mark.parametrize("kernels", [True, False])
def test_pytorchs_allocator_and_current_stream(without_our_pool, kernels):
    torch, a = pytest.importorskip("torch"), normal(50, 4, 4)
    source = torch.tensor(a, device="cuda")

    def both_ways(x):
        r = solvers.qr(x.requires_grad_(), "r")
        return r.detach().cpu(), torch.autograd.grad(r.square().sum(), x)[0].cpu()

    late = torch.zeros_like(source)
    with solvers.Context("cuda:0", kernels=kernels), torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda.synchronize()
        both_ways(source.clone())
        torch.cuda._sleep(100_000_000)
        r, gradient = both_ways(late.copy_(source))
    np.testing.assert_allclose(r, np.linalg.qr(a, "r"), atol=1e-13)
    np.testing.assert_allclose(gradient, 2 * a, atol=1e-10)


@pytest.mark.gpu
@pytest.mark.parametrize("kernels", [True, False])
def test_cupys_pool_and_current_stream(without_our_pool, kernels):
    cupy, a = pytest.importorskip("cupy"), normal(50, 4, 4)
    source, late = cupy.array(a), cupy.zeros(a.shape)
    slow = cupy.RawKernel(
        'extern "C" __global__ void slow() { for (auto t = clock64(); clock64() - t < 1e8;); }',
        "slow",
    )

    def gradient(x):
        q, r = solvers.qr(x)
        return solvers.qr_grad(x, q, r, None, r).get()

    with solvers.Context("cuda:0", kernels=kernels), cupy.cuda.Stream(non_blocking=True):
        cupy.cuda.Device().synchronize()
        gradient(source)
        slow((1,), (1,), ())
        late[...] = source
        np.testing.assert_allclose(gradient(late), a, atol=1e-10)
