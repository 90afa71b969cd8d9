"""The stand-in refuses what it should, or passing on it would show nothing."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import solvers
from dynload import StatusError, hip, rocblas, rocsolver
from solvers.kernels.gpu.passes import GpuPasses
from solvers.layout import Layout, View
from solvers.runtime.hip import pointer
from tests.emulation import CXX
from tests.rocm import stand_in

on_the_stand_in = pytest.mark.targets("stand-in-vendor")


@pytest.fixture
def getrs(ctx, stream_ordered):
    """Solves 2 x = 1 three times, with any argument changed, and names the status."""
    lu, pivots = ctx.asarray(np.tile(2 * np.eye(2), (3, 1, 1))), ctx.asarray(np.int32([1, 2]))
    b, workspace = ctx.asarray(np.ones((3, 2))), ctx.empty(48, "uint8")
    handle = rocblas.ffi.new("rocblas_handle *")
    rocblas.checked.rocblas_create_handle(handle)

    def getrs(trans=111, ld=2, stride=2, count=3, sides=b.ptr, room=48):
        rocblas.checked.rocblas_set_workspace(handle[0], pointer(workspace.ptr), room)
        factors = (pointer(lu.ptr), ld, 4, pointer(pivots.ptr), 0)
        status = rocsolver.rocsolver_dgetrs_strided_batched(
            handle[0], trans, 2, 1, *factors, pointer(sides), 2, stride, count
        )
        return rocblas.ffi.string(rocblas.ffi.cast("rocblas_status", status))

    getrs.b, getrs.handle = b, handle[0]
    return getrs


@on_the_stand_in
def test_a_routine_refuses_each_mistake(getrs):
    host, elsewhere = np.ones((3, 2)), solvers.Context("rocm:1").empty((3, 2), float)
    for mistake, status in [
        ({"trans": 0}, "invalid_value"),
        ({"ld": 1}, "invalid_size"),
        ({"count": 65536}, "invalid_size"),
        ({"stride": -2}, "invalid_size"),
        ({"stride": 3}, "invalid_pointer"),
        ({"sides": host.ctypes.data}, "invalid_pointer"),
        ({"sides": elsewhere.ptr}, "invalid_pointer"),
        ({"room": 40}, "memory_error"),
    ]:
        assert getrs(**mistake) == f"rocblas_status_{status}", mistake
    with solvers.Context("rocm:1")._working(()):
        assert getrs() == "rocblas_status_invalid_handle"
    assert getrs() == "rocblas_status_success"
    np.testing.assert_array_equal(getrs.b.numpy(), 0.5)


@on_the_stand_in
def test_work_waits_for_its_own_stream(getrs, new_stream):
    stream = pointer(new_stream())
    getrs.b.numpy()
    rocblas.checked.rocblas_set_stream(getrs.handle, stream)
    getrs()
    np.testing.assert_array_equal(getrs.b.numpy(), 1)
    hip.checked.hipStreamSynchronize(stream)
    np.testing.assert_array_equal(getrs.b.numpy(), 0.5)


def fill(queue, address, length):
    GpuPasses(queue).fill(View(address, Layout.row_major(np.dtype("float32"), length)), 0)


@on_the_stand_in
def test_a_launch_refuses_the_hosts_memory_and_another_devices(ctx, new_stream):
    host, ours, other = (
        np.ones(10**6, "float32"),
        ctx.empty(4, "float32"),
        solvers.Context("rocm:1"),
    )
    with ctx._working(()) as queue, pytest.raises(StatusError, match="InvalidValue"):
        fill(queue, host.ctypes.data, 4)
    with other._working(()) as queue, pytest.raises(StatusError, match="InvalidValue"):
        fill(queue, ours.ptr, 4)
    with pytest.raises(StatusError, match="InvalidHandle"):
        other.on(new_stream()).empty(4, "float32")


@on_the_stand_in
def test_its_pools_fail_outside_a_capture(ctx, monkeypatch):
    monkeypatch.setattr(ctx._engine.runtime, "_blocks", None)
    with pytest.raises(MemoryError):
        ctx.empty(4, "float32")


@on_the_stand_in
def test_misused_memory_shows_at_the_next_wait(ctx, new_stream, stream_ordered):
    array, other = ctx.empty(4, "float32"), ctx.on(new_stream())
    with other._working(()) as queue:
        fill(queue, array.ptr, 4)
    with pytest.raises(StatusError, match="IllegalAddress"):
        other.synchronize()  # Nothing ordered it after the allocation.
    with ctx._working(()) as queue:
        fill(queue, array.ptr, 5)
    del array
    with pytest.raises(StatusError, match="IllegalAddress"):
        ctx.synchronize()
    ctx.synchronize()


@pytest.mark.external_data
def test_it_agrees_with_amds_headers():
    folder = Path(os.environ.get("ROCM_PATH") or "/opt/rocm", "include")
    if not (folder / "rocsolver" / "rocsolver.h").exists():
        pytest.skip("needs AMD's headers under ROCM_PATH")
    ours = (stand_in.HERE / "amd.h").read_text()
    claims = [f"{name} == {value}" for name, value in re.findall(r"(\w+) = (\d+)", ours)]
    claims += [
        f"sizeof({name}) == sizeof(ours::{name})" for name in re.findall(r"struct (\w+) {", ours)
    ]
    claims += [
        f"offsetof(hipDeviceProp_t, {n}) == offsetof(ours::hipDeviceProp_tR0600, {n})"
        for n in ("name", "gcnArchName")
    ]
    checks = "".join(f"static_assert({claim});\n" for claim in claims)
    structs = "".join(re.findall(r"(?ms)^struct \w+ {.*?};$", ours))
    command = [CXX, "-std=c++17", "-fsyntax-only", "-w", f"-I{folder}", f"-I{stand_in.HERE}"]
    command += ["-D__HIP_PLATFORM_AMD__", "-DWITH_AMD_HEADERS"]
    source = f'#include "amd.h"\nnamespace ours {{ {structs} }}\n{checks}'
    subprocess.run([*command, "-x", "c++", "-"], input=source, text=True, check=True)
    # A definition that differs from AMD's declaration conflicts with it.
    # hipRTC is left out, since its arrays of strings gained a const after ROCm 6.4.
    sources = [path for path in stand_in.HERE.glob("*.cpp") if path.stem != "hiprtc"]
    subprocess.run([*command, *sources], check=True)
