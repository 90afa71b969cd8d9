"""The HIP runtime under real use: streams, devices, memory and processes."""

import ctypes
import gc

import numpy as np
import pytest

import solvers
from dynload import hip
from solvers import Batch, batched
from solvers.runtime.hip import pointer
from tests import matrices, ratios
from tests.frameworks.kinds import OnlyDLPack
from tests.linalg.operations import every_operation
from tests.rocm import stand_in

pytestmark = pytest.mark.targets("stand-in", "stand-in-vendor", "rocm", "rocm-vendor")
on_the_stand_in = pytest.mark.targets("stand-in", "stand-in-vendor")

A = matrices.normal((5, 4, 3), "float32")


def assert_factors(a, results):
    ratios.assert_passes(ratios.qr(a, *(x.numpy() for x in results)))


def test_an_array_runs_where_it_lives(ctx, new_stream):
    x = ctx.on(new_stream()).asarray(A)
    assert x.__dlpack_device__() == (10, int(ctx.device[-1]))
    assert not hasattr(x, "__cuda_array_interface__")
    with solvers.Context("cpu"):
        for array in (x, OnlyDLPack(x)):
            results = solvers.qr(array)
            assert results.Q.device == ctx.device
            assert_factors(A, results)


def test_input_written_late_on_another_stream(ctx, new_stream):
    with ctx.on(new_stream()) as writer:
        late = solvers.qr(writer.asarray(A)).Q
    with ctx.on(new_stream()):
        results = solvers.qr(late)
    assert_factors(late.numpy(), results)


def test_four_streams_at_once(ctx, new_stream):
    results = []
    for scale in range(1, 5):
        with ctx.on(new_stream()) as own:
            results.append((scale * A, solvers.qr(own.asarray(scale * A))))
    for a, factors in reversed(results):
        assert_factors(a, factors)


def test_the_source_of_an_upload_may_change_at_once(ctx):
    source = A.copy()
    x = ctx.asarray(source)
    source[...] = 0
    np.testing.assert_array_equal(x.numpy(), A)


def test_too_much_memory_then_the_next_call_works(ctx):
    kept = ctx.asarray(A)
    for nbytes in (ctx._engine.runtime._memory_bytes, 10**18):
        with pytest.raises(MemoryError, match=f"{ctx.device} is out of memory"):
            ctx.empty(nbytes, "uint8")
        assert hip.hipGetLastError() == 0
    assert_factors(A, solvers.qr(kept))


@on_the_stand_in
def test_memory_comes_back(ctx):
    def free():
        gc.collect()
        with ctx._working(()) as queue:
            queue.runtime.trim()
            return queue.runtime.free_bytes()

    before, results = free(), solvers.qr(ctx.asarray(A))
    assert free() == before - sum(x.numpy().nbytes for x in results)
    del results
    assert free() == before


@on_the_stand_in
def test_a_block_with_work_pending_on_another_stream_is_freed_after_it(ctx, new_stream):
    with ctx.on(new_stream()) as own:
        q = solvers.qr(own.asarray(A)).Q
        r = solvers.qr(q, "r")
    expected = np.tile(np.eye(3), (5, 1, 1))
    del q
    with ctx._working(()) as queue:
        queue.runtime.trim()
    np.testing.assert_allclose(abs(r.numpy()), expected, atol=1e-6)


@on_the_stand_in
def test_a_graph_that_is_being_captured_allocates_for_itself(ctx, new_stream):
    own = ctx.on(stream := new_stream())
    cached = own.empty(1000, "uint8").ptr
    stand_in.install().stand_in_set_capturing(ctypes.c_void_p(stream), 1)
    try:
        assert own.empty(1000, "uint8").ptr != cached
    finally:
        stand_in.install().stand_in_set_capturing(ctypes.c_void_p(stream), 0)
    assert own.empty(1000, "uint8").ptr == cached
    own.synchronize()


@on_the_stand_in
@every_operation
def test_scratch_lives_as_long_as_it_is_used(ctx, operation, stream_ordered):
    operands = operation.operands(3, "float32", count=5)
    operation.check(operands, operation(*operands))


@on_the_stand_in
def test_an_unchecked_call_does_not_wait(ctx, new_stream):
    stream = new_stream()
    with ctx.on(stream) as own:
        a, b = own.asarray(A[:, :3]), own.asarray(A[:, :3, :2])
        expected = solvers.solve(a, b).numpy()
        waits = stand_in.install().stand_in_waits()
        x = solvers.solve(a, b, check=False)
        assert stand_in.install().stand_in_waits() == waits
        assert hip.hipStreamQuery(pointer(stream)) == hip.hipErrorNotReady
    np.testing.assert_array_equal(x.numpy(), expected)


@on_the_stand_in
@pytest.mark.parametrize("index", [0, 1])
def test_the_threads_device_is_left_as_found(ctx, index):
    current = hip.ffi.new("int *")
    hip.checked.hipSetDevice(index)
    try:
        assert_factors(A, solvers.qr(ctx.asarray(A)))
        with pytest.raises(solvers.LinAlgError):
            solvers.solve(0 * A[:, :3], A[:, :3, :2])
        hip.checked.hipGetDevice(current)
    finally:
        hip.checked.hipSetDevice(0)
    assert current[0] == index


@pytest.mark.targets("stand-in")
def test_an_old_rocm_is_refused_with_the_fix(target, python):
    code = """
from unittest import mock
from tests.frameworks.kinds import OnlyDLPack
from tests.rocm import stand_in
stand_in.install()
import dynload, solvers
with mock.patch.object(type(dynload.hip), "version", "5.7.31921"):
    print("rocm:0" in solvers.devices())
    try:
        solvers.Context("rocm")
    except dynload.LoadError as error:
        print("is HIP 5.7.31921: install ROCm 6 or later" in str(error))
"""
    assert python("-c", code) == ["False", "True"]


@pytest.mark.targets("stand-in")
def test_two_devices(ctx):
    assert solvers.devices()[-2:] == ["rocm:0", "rocm:1"]
    assert ctx._engine.runtime.describe() == "Stand-in (gfx942:sramecc+:xnack-), 1 GiB"
    with pytest.raises(ValueError, match="no rocm:2"):
        solvers.Context("rocm:2")
    first, second = solvers.Context("rocm").asarray(A), ctx.asarray(A)
    assert solvers.qr(first).Q.device == "rocm:0"
    with pytest.raises(ValueError, match="rocm:0 and rocm:1"):
        solvers.lstsq(first, second)
    with pytest.raises(ValueError, match="is on rocm:0"):
        batched.qr(ctx, Batch.of(first), None, Batch.of(ctx.empty((5, 3, 3), "float32")))


@pytest.mark.targets("stand-in")
def test_chosen_by_the_environment_then_fork_then_exit_with_live_arrays(target, python):
    code = """
import os, warnings, numpy as np, solvers
from tests.frameworks.kinds import OnlyDLPack
from tests.rocm import stand_in
stand_in.install()
warnings.simplefilter("ignore", DeprecationWarning)
os.environ["SOLVERS_DEVICE"] = "rocm"
print(solvers.explain(solvers.qr, np.eye(3)).partition(": ")[0], flush=True)
kept = [solvers.Context("rocm").asarray(np.eye(3))]
if os.fork() == 0:
    try:
        kept[0].numpy()
    except RuntimeError as error:
        print("spawn" in str(error), flush=True)
    kept.clear()
    os._exit(0)
print(os.wait()[1])
"""
    assert python("-c", code) == ["rocm:0", "True", "0"]
