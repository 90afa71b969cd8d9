"""Each kind of array: how to make one, and what comes back for it."""

from typing import Any, NamedTuple

import pytest

import solvers


class Kind(NamedTuple):
    make: Any
    to_numpy: Any
    result_type: type
    device: str


class OnlyDLPack:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


class OldDLPack(OnlyDLPack):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)


class OnlyCudaInterface:
    def __init__(self, array):
        self.array = array
        self.__cuda_array_interface__ = array.__cuda_array_interface__


def torch_kind(device):
    torch = pytest.importorskip("torch")
    make = lambda a: torch.tensor(a, device=device)  # noqa: E731
    return Kind(make, lambda t: t.cpu().numpy(), torch.Tensor, device)


def cupy_kind():
    cupy = pytest.importorskip("cupy")
    return Kind(cupy.array, cupy.asnumpy, cupy.ndarray, "cuda:0")


def ours(make, device):
    return Kind(make, solvers.Array.numpy, solvers.Array, device)


HOST_KINDS = {
    "torch": lambda: torch_kind("cpu"),
    "own": lambda: ours(solvers.Context("cpu").asarray, "cpu"),
    "dlpack": lambda: ours(lambda a: OnlyDLPack(a.copy()), "cpu"),
    "old-dlpack": lambda: ours(lambda a: OldDLPack(a.copy()), "cpu"),
}
GPU_KINDS = {
    "torch-cuda": lambda: torch_kind("cuda:0"),
    "cupy": cupy_kind,
    "own-cuda": lambda: ours(solvers.Context("cuda:0").asarray, "cuda:0"),
    "dlpack-cuda": lambda: ours(lambda a: OnlyDLPack(cupy_kind().make(a)), "cuda:0"),
    "interface": lambda: ours(lambda a: OnlyCudaInterface(cupy_kind().make(a)), "cuda:0"),
}
KINDS = HOST_KINDS | GPU_KINDS
#: The names, as the parameters of a test.
EVERY_KIND = [*HOST_KINDS, *(pytest.param(name, marks=pytest.mark.gpu) for name in GPU_KINDS)]
