"""AMD's own runtime and compiler, which work without a GPU. Each test gives them a new process."""

import os
from pathlib import Path

import pytest

from tests.kernels.launches import SOURCES
from tests.rocm import offline

needs_hip = pytest.mark.skipif(
    not Path(os.environ.get("ROCM_PATH") or "/opt/rocm", "lib", "libhiprtc.so").exists(),
    reason="needs HIP under ROCM_PATH, such as conda-forge's hip-runtime-amd",
)


@needs_hip
def test_without_a_device_the_error_says_so(python, monkeypatch):
    monkeypatch.setenv("HIP_VISIBLE_DEVICES", "-1")
    code = """
import os, dynload
dynload.hip.path  # conda's build needs its own libstdc++, so it opens before NumPy does.
import solvers
print([name for name in solvers.devices() if name.startswith("rocm")])
os.environ["SOLVERS_DEVICE"] = "rocm:0"
for attempt in (lambda: solvers.Context("rocm"), lambda: solvers.qr([[1.0]])):
    try:
        attempt()
    except dynload.LoadError as error:
        print(error)
del os.environ["SOLVERS_DEVICE"]
print(solvers.solve([[2.0]], [1.0]))
"""
    devices, by_context, by_environment, on_the_cpu = python("-c", code)
    assert (devices, on_the_cpu) == ("[]", "[0.5]")
    assert by_context.startswith("rocm:0 cannot be used")
    assert "no AMD GPU is visible; check HIP_VISIBLE_DEVICES" in by_context
    assert by_environment == f"SOLVERS_DEVICE=rocm:0: {by_context}"


@needs_hip
def test_an_unknown_architecture_and_a_bad_source_are_errors(python):
    code = """
from dynload import LoadError
from solvers.runtime import CompileError
from solvers.runtime.hiprtc import Hiprtc
good = 'extern "C" __global__ void k(float *x) { *x = 1; }'
for name in ("gfx9999:xnack-", "gfx90", ""):
    try:
        Hiprtc(name).compile(good)
    except LoadError as error:
        print("install a ROCm that supports this GPU" in str(error))
try:
    Hiprtc("gfx90a").compile("nonsense x;")
except CompileError as error:
    print("unknown type name 'nonsense'" in str(error))
print(Hiprtc("gfx1100:sramecc+:xnack-").compile(good).startswith(b"\\x7fELF"))
"""
    assert python("-c", code) == ["True"] * 5


@needs_hip
def test_an_upgrade_in_place_of_an_unversioned_hiprtc_changes_the_key(python, tmp_path):
    code = f"""
import shutil, dynload
from unittest import mock
from solvers.runtime import hiprtc
dynload.hiprtc.path
dynload.hiprtc._binary.path = path = shutil.copy(dynload.hiprtc.path, "{tmp_path}/libhiprtc.so")
keys = [hiprtc.Hiprtc("gfx90a").identity for _ in range(2)]
with mock.patch.object(type(dynload.hip), "version", "99.0.0"):
    keys.append(hiprtc.Hiprtc("gfx90a").identity)
with open(path, "ab") as file:
    file.write(b"more")
keys.append(hiprtc.Hiprtc("gfx90a").identity)
print(dynload.hiprtc.version, [keys.index(key) for key in keys])
"""
    assert python("-c", code) == ["None [0, 0, 2, 3]"]


@needs_hip
@pytest.mark.slow
@pytest.mark.parametrize("architecture", offline.LIMITS)
def test_every_source_compiles_within_the_devices_means(python, architecture, pytestconfig):
    """The architectures share the sources out, unless the run is exhaustive."""
    own = SOURCES[[*offline.LIMITS].index(architecture) :: len(offline.LIMITS)]
    sources = SOURCES if pytestconfig.getoption("exhaustive") else own
    lines = python("-m", "tests.rocm.offline", architecture, *sources)
    assert [line.split()[:2] for line in lines] == [["fits", source] for source in sources]


@needs_hip
@pytest.mark.slow
def test_without_the_budget_a_kernel_overflows(python):
    code = """
from tests.rocm import offline
offline.LIMITS["gfx1100"] = offline.LIMITS["gfx1100"]._replace(register_budget=None)
print(offline.main("gfx1100", "complex128", "eigh:4x4"))
"""
    line, verdict = python("-c", code)
    assert line.startswith("OVERFLOWS eigen/eigh_per_thread.cu")
    assert verdict == "False"
