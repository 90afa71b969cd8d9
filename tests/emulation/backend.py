"""The emulated GPUs as devices of `solvers`: our kernels and passes, with LAPACK as vendor."""

from solvers import backends
from solvers.kernels.gpu.passes import GpuPasses
from solvers.planning.gpu import GPU_PATHS
from solvers.vendors.lapack import Lapack
from solvers.vendors.underflow import GuardedEigh
from tests.emulation import EXTENSION_DEVICE, LIMITS, EmulatedRuntime


def install():
    def parts(index):
        return EmulatedRuntime(index), GuardedEigh(Lapack()), GpuPasses, GPU_PATHS

    backends.BACKENDS["emulated"] = backends.Backend(EXTENSION_DEVICE, lambda: len(LIMITS), parts)
