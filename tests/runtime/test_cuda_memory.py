"""Which of the driver's allocators a CUDA device uses, with and without memory pools."""

from unittest import mock

import numpy as np
import pytest

import solvers
from solvers import backends
from tests import matrices
from tests.linalg.operations import every_operation

pytest.importorskip("cuda.bindings")
from solvers.runtime import cuda

MEMORY_BYTES = 32_000
CAPTURING = 9


class Driver:
    """The real module's types, and functions that succeed and are recorded."""

    def __init__(self, has_pools):
        self.real, self.has_pools, self.calls = cuda.driver, has_pools, []

    def __getattr__(self, name):
        if not name.startswith("cu") or name.endswith("_t"):
            return getattr(self.real, name)

        def function(*arguments):
            assert hasattr(self.real, name), name
            self.calls.append(name)
            if name == "cuStreamIsCapturing":
                return 0, arguments[0] == CAPTURING
            if name == "cuDeviceGetAttribute" and "POOLS" in arguments[0].name:
                return 0, self.has_pools
            return 0, MEMORY_BYTES

        return function

    def memory_calls(self):
        calls, self.calls = self.calls, []
        return [name for name in calls if name.startswith(("cuMem", "cuCtxSynchronize"))]


@pytest.fixture
def opened(monkeypatch):
    def opened(has_pools):
        monkeypatch.setattr(cuda, "driver", driver := Driver(has_pools))
        return driver, cuda.CudaRuntime(0)

    return opened


def test_with_pools_memory_is_stream_ordered(opened):
    driver, runtime = opened(has_pools=True)
    runtime.trim()
    for stream in (0, CAPTURING):
        runtime.allocate(100, stream)
    runtime.synchronize(0)
    runtime.trim()
    assert driver.memory_calls() == [
        *("cuMemPoolCreate", "cuMemPoolSetAttribute"),
        *("cuMemAllocFromPoolAsync", "cuMemFreeAsync") * 2,
        "cuMemPoolTrimTo",
    ]


def test_without_pools_plain_blocks_are_kept_up_to_a_share_of_the_device(opened):
    driver, runtime = opened(has_pools=False)
    for nbytes, ending in [(1001, lambda: runtime.synchronize(0)), (1000, runtime.trim)]:
        for _ in range(3):
            runtime.allocate(nbytes, 5)
        if nbytes <= MEMORY_BYTES / 32:
            runtime.synchronize(0)
        assert driver.memory_calls() == ["cuMemAlloc"]
        ending()
        assert driver.memory_calls() == ["cuCtxSynchronize", "cuMemFree"]


def test_without_pools_a_capture_is_told_to_bring_an_allocator(opened):
    driver, runtime = opened(has_pools=False)
    with pytest.raises(RuntimeError, match="Context that has an allocator"):
        runtime.allocate(100, CAPTURING)
    assert driver.memory_calls() == []


@pytest.fixture(scope="module")
def engines_without_pools():
    real = cuda.CudaRuntime._attribute

    def attribute(runtime, name):
        return name != "MEMORY_POOLS_SUPPORTED" and real(runtime, name)

    with (
        mock.patch.object(backends, "_engines", engines := {}),
        mock.patch.object(cuda.CudaRuntime, "_attribute", attribute),
    ):
        solvers.Context("cuda:0")
    return engines


@pytest.mark.gpu
@pytest.mark.parametrize("kernels", [True, False])
@every_operation
def test_a_real_gpu_with_its_pools_hidden(engines_without_pools, monkeypatch, operation, kernels):
    monkeypatch.setattr(backends, "_engines", engines_without_pools)
    with solvers.Context("cuda:0", kernels=kernels) as ctx:
        runtime = ctx._engine.runtime
        for size in ((4, 3), (160, 150), (4, 3)):
            operands = operation.operands(size, "float32", count=20)
            operation.check(operands, operation(*operands))
        a = matrices.normal((4, 3, 3), "float32")
        np.testing.assert_array_equal(ctx.asarray(a).numpy(), a)
    ctx.close()
    assert runtime._blocks._idle_bytes == 0
    assert "_pool" not in vars(runtime)
