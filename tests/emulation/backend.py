"""The emulated GPUs as devices of `solvers`: our kernels and passes, with LAPACK as vendor."""

from solvers import backends
from solvers.kernels.gpu.passes import GpuPasses
from solvers.paths.gpu import GPU_PATHS
from solvers.paths.underflow import GuardedEigh
from solvers.vendors.lapack import Lapack
from tests.emulation import EXTENSION_DEVICE, LIMITS, EmulatedRuntime


def install():
    def parts(index):
        return EmulatedRuntime(index), GuardedEigh(Lapack()), GpuPasses, GPU_PATHS

    backends.BACKENDS["emulated"] = backends.Backend(EXTENSION_DEVICE, lambda: len(LIMITS), parts)
