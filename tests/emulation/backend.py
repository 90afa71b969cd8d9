"""The emulated GPUs as devices of `solvers`: our kernels and passes, with LAPACK as vendor."""

from solvers import backends
from solvers.kernels.gpu.passes import GpuPasses
from solvers.paths.gpu import GPU_PATHS
from solvers.vendors.lapack import Lapack
from tests.emulation import EXTENSION_DEVICE, LIMITS, EmulatedRuntime


class EmulatedVendor(Lapack):
    """It asks for the scaling that a GPU's libraries need, so that code runs too."""

    scales_itself = False


def install():
    def parts(index):
        return EmulatedRuntime(index), EmulatedVendor(), GpuPasses, GPU_PATHS

    backends.BACKENDS["emulated"] = backends.Backend(EXTENSION_DEVICE, lambda: len(LIMITS), parts)
