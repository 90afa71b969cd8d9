import functools

import pytest


@pytest.fixture
def device(target, request, monkeypatch):
    """PyTorch's name for the target. The emulated GPU takes the CPU's tensors as a GPU would."""
    if target != "emulated":
        return target
    from solvers.acceleration.torch import calls, tensors

    engine = request.getfixturevalue("ctx")._engine

    @functools.cache
    def device_at(index, may_compile):
        emulated = tensors.Device(index, may_compile)
        emulated.is_gpu, emulated._engine = True, engine
        return emulated

    monkeypatch.setattr(calls, "device_at", device_at)
    return "cpu"
