"""Reverse mode behind one call, in each framework that has it."""

import os

import numpy as np
import pytest

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def _torch(device, **options):
    torch = pytest.importorskip("torch")

    def gradients(loss, *arrays):
        inputs = [torch.tensor(x, device=device, requires_grad=True) for x in arrays]
        found = torch.autograd.grad(loss(*inputs), inputs, **options)
        return [x.detach().resolve_conj().cpu().numpy() for x in found]

    return gradients


def in_64_bits(jax, enabled=True):
    return (jax if hasattr(jax, "enable_x64") else jax.experimental).enable_x64(enabled)


def _jax(platform):
    jax = pytest.importorskip("jax")

    def gradients(loss, *arrays):
        with in_64_bits(jax), jax.default_device(jax.devices(platform)[0]):
            found = jax.jit(jax.grad(loss, range(len(arrays))))(*arrays)
        return [np.conj(x) for x in jax.device_get(found)]

    return gradients


def _paddle():
    paddle = pytest.importorskip("paddle")

    def gradients(loss, *arrays):
        inputs = [paddle.to_tensor(x, stop_gradient=False) for x in arrays]
        return [x.numpy() for x in paddle.grad(loss(*inputs), inputs)]

    return gradients


_FRAMEWORKS = {
    "torch": lambda: _torch("cpu"),
    "torch-cuda": lambda: _torch("cuda"),
    "torch-cuda-graph": lambda: _torch("cuda", create_graph=True),  # This takes no fused kernel.
    "jax": lambda: _jax("cpu"),
    "jax-cuda": lambda: _jax("gpu"),
    "paddle": _paddle,
}


@pytest.fixture(
    params=[pytest.param(x, marks=[pytest.mark.gpu] * ("cuda" in x)) for x in _FRAMEWORKS]
)
def gradients(request):
    """`gradients(loss, *arrays)` takes and gives NumPy arrays, by PyTorch's convention."""
    return _FRAMEWORKS[request.param]()
