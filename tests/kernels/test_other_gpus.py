"""GPUs that the kernels have not run on: plans keep within their limits, and sources compile."""

import json

import numpy as np
import pytest

from solvers.kernels.gpu import cache
from solvers.runtime import Limits
from tests import matrices
from tests.kernels import launches
from tests.kernels.offline import H100, ReportingNvrtc
from tests.rocm import offline

pytestmark = pytest.mark.slow

#: By compute capability: a T4, an A100, an RTX 4090 and an RTX 5090.
NVIDIA = {
    75: Limits(32, 64 * 1024, 40),
    80: Limits(32, 163 * 1024, 108),
    89: Limits(32, 99 * 1024, 128),
    120: Limits(32, 99 * 1024, 170, cluster=8),
}
DEVICES = {
    "T4": NVIDIA[75],
    "A100": NVIDIA[80],
    "RTX": NVIDIA[89],
    "MIG slice": NVIDIA[80]._replace(multiprocessors=14),
    "H100 slice": H100._replace(multiprocessors=16),
    "gfx90a": offline.LIMITS["gfx90a"],
    "gfx1100": offline.LIMITS["gfx1100"],
}


@pytest.mark.parametrize("device", DEVICES)
def test_every_plan_fits_or_declines(device, pytestconfig):
    """The devices share the dtypes out, unless the run is exhaustive."""
    limits, own = DEVICES[device], matrices.DTYPES[[*DEVICES].index(device) % 4]
    for dtype in matrices.DTYPES if pytestconfig.getoption("exhaustive") else [own]:
        uses = launches.uses(limits, np.dtype(dtype))
        for use in uses:
            assert use.shared_bytes <= limits.shared_bytes, use
            assert use.threads <= 1024 and use.threads % limits.lanes == 0, use
        files = {use.kernel.file for use in uses}
        if limits.has_matrix_instruction:
            assert files >= launches.HOPPER_SOURCES
        elif dtype == "float32":
            assert files == set(launches.SOURCES)


@pytest.mark.parametrize("capability", NVIDIA)
def test_every_source_compiles_and_can_be_launched(capability, pytestconfig):
    """The architectures share the sources out, unless the run is exhaustive."""
    compiler = ReportingNvrtc(capability)
    assert f"-arch=sm_{capability} " in compiler.identity
    own = launches.SOURCES[[*NVIDIA].index(capability) :: len(NVIDIA)]
    uses = {use.kernel.file: use for use in launches.hardest_uses(NVIDIA[capability])}
    for file in launches.SOURCES if pytestconfig.getoption("exhaustive") else own:
        kernel, threads, _ = uses[file]
        registers, *_ = json.loads(cache.compiled(compiler, kernel.entry, kernel.source(32)))
        assert 0 < threads * registers <= 65536, file
