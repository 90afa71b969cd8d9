"""The CUDA runtime under real use: streams, contexts, threads, memory and processes."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import solvers
from solvers import Batch, batched
from tests import ratios
from tests.gradients.cases import normal
from tests.processes import run_python

pytestmark = pytest.mark.gpu

SPIN = """
extern "C" __global__ void spin(long long cycles) {
  for (long long start = clock64(); clock64() - start < cycles;) {}
}
"""


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


@pytest.fixture
def stall(cupy):
    """Keeps the current stream busy for about a tenth of a second."""
    kernel = cupy.RawKernel(SPIN, "spin")
    kernel.compile()
    return lambda: kernel((1,), (1,), (np.int64(200_000_000),))


@pytest.mark.parametrize("kernels", [True, False])
def test_input_written_late_on_another_stream(cupy, stall, kernels):
    a = normal(50, 4, 4)
    source, late = cupy.asarray(a), cupy.zeros(a.shape)
    writer, worker = (cupy.cuda.Stream(non_blocking=True) for _ in range(2))
    with solvers.Context("cuda:0", stream=worker, kernels=kernels), writer:
        solvers.qr(source)
        cupy.cuda.Device().synchronize()
        stall()
        late[...] = source
        q, r = (x.get() for x in solvers.qr(late))
    ratios.assert_passes(ratios.qr(a, q, r))


@pytest.mark.parametrize("kernels", [True, False])
def test_four_streams_at_once(cupy, stall, kernels):
    a, ctx = normal(4, 20, 4, 4), solvers.Context("cuda:0", kernels=kernels)
    streams, results = [cupy.cuda.Stream(non_blocking=True) for _ in a], []
    for stream, part in zip(streams, a, strict=True):
        with ctx.on(stream) as own, stream:
            x = own.asarray(part)
            stall()
            results.append(solvers.qr(x))
    for part, (q, r) in zip(a, results, strict=True):
        ratios.assert_passes(ratios.qr(part, q.numpy(), r.numpy()))


def test_an_export_waits_for_the_array(cupy, stall):
    a = normal(50, 4, 4)
    producer, consumer = (cupy.cuda.Stream(non_blocking=True) for _ in range(2))
    with solvers.Context("cuda:0", stream=producer) as ctx, producer:
        x = ctx.asarray(a)
        stale = solvers.qr(ctx.asarray(-2 * a), "r")
        del stale
        stall()
        r = solvers.qr(x, "r")
    with consumer:
        np.testing.assert_allclose(cupy.from_dlpack(r).get(), np.linalg.qr(a, "r"), atol=1e-13)


@pytest.mark.parametrize("kernels", [True, False])
def test_an_unchecked_call_does_not_wait(cupy, stall, kernels):
    a, b = cupy.asarray(normal(50, 4, 4)), cupy.asarray(normal(50, 4, 1))
    with solvers.Context("cuda:0", kernels=kernels), cupy.cuda.Stream(non_blocking=True) as stream:
        for stalled in (False, True):
            if stalled:
                stall()
            solvers.solve(a, b, check=False)
            solvers.qr(a)
        assert not stream.done
        stream.synchronize()


def test_the_threads_context_is_left_as_found():
    from cuda.bindings import driver

    seen = []

    def work():
        with solvers.Context("cuda:0"):
            seen.append(solvers.solve(2 * np.eye(3), np.ones(3)))
        seen.append(int(driver.cuCtxGetCurrent()[1]))

    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
    np.testing.assert_array_equal(seen[0], 0.5)
    assert seen[1] == 0


def test_too_much_memory_then_the_next_call_works():
    with solvers.Context("cuda:0") as ctx:
        total = ctx._engine.runtime._memory_bytes
        for nbytes in (total, 10**18):
            with pytest.raises(MemoryError, match="out of memory"):
                ctx.empty(nbytes, "uint8")
        np.testing.assert_array_equal(solvers.solve(2 * np.eye(3), np.ones(3)), 0.5)


def test_arrays_on_different_devices():
    ctx = solvers.Context("cuda:0")
    with pytest.raises(ValueError, match="cuda:0 and cpu"):
        solvers.solve(ctx.asarray(np.eye(3)), np.ones(3))
    with pytest.raises(ValueError, match="is on cpu"):
        batched.qr(ctx, Batch.of(np.eye(3)), None, Batch.of(ctx.empty((3, 3), float)))
    with pytest.raises(ValueError, match="no cuda:99"):
        solvers.Context("cuda:99")


def test_first_use_from_eight_threads_then_fork_then_exit_with_live_arrays():
    code = """
import os, threading, warnings, numpy as np, solvers
warnings.simplefilter("ignore", DeprecationWarning)
start, kept = threading.Barrier(8), []
def work(i):
    start.wait()
    with solvers.Context("gpu", kernels=i % 2 == 0) as ctx:
        kept.append(solvers.eigvalsh(ctx.asarray(np.diag([3.0, 1.0, 2.0]))))
threads = [threading.Thread(target=work, args=(i,)) for i in range(8)]
[t.start() for t in threads], [t.join() for t in threads]
print(sum(np.allclose(w.numpy(), [1, 2, 3]) for w in kept), flush=True)
if os.fork() == 0:
    try:
        kept[0].numpy()
    except RuntimeError as error:
        print("spawn" in str(error), solvers.solve([[2.0]], [4.0])[0], flush=True)
    kept.clear()
    os._exit(0)
os.wait()
capsule = kept[0].__dlpack__()
"""
    assert run_python(code) == ["8", "True", "2.0"]


@pytest.mark.parametrize("kernels", [True, False])
def test_an_array_from_another_threads_default_stream(cupy, stall, kernels):
    a, ctx = normal(50, 4, 4), solvers.Context("cuda:0", stream=2, kernels=kernels)

    def late():
        with ctx, cupy.cuda.Stream.ptds:
            x = ctx.asarray(a)
            solvers.qr(ctx.asarray(-2 * a), "r")  # It leaves wrong values in the pool.
            stall()
            return solvers.qr(x, "r")

    with ThreadPoolExecutor(1) as thread, ctx:
        for use in (solvers.Array.numpy, lambda r: solvers.qr(r, "r").numpy()):
            found = use(thread.submit(late).result())
            np.testing.assert_allclose(found, np.linalg.qr(a, "r"), atol=1e-13)


@pytest.mark.parametrize("framework", ["cupy", "torch"])
def test_a_result_is_not_reused_while_its_framework_reads_it(cupy, stall, framework):
    xp, a = pytest.importorskip(framework), normal(50, 4, 4)
    worker, reader = (cupy.cuda.Stream(non_blocking=True) for _ in range(2))
    on_reader = reader if xp is cupy else xp.cuda.stream(xp.cuda.ExternalStream(reader.ptr))
    block, released = cupy.zeros(a.shape), []

    class Owner:
        def __del__(self):
            released.append(True)
            block.data.memset_async(0, block.nbytes, worker)

    def allocator(nbytes, stream):
        assert (nbytes, stream) == (block.nbytes, worker.ptr)
        return block.data.ptr, Owner()

    with solvers.Context("cuda:0", stream=worker, allocator=allocator), on_reader:
        x = xp.from_dlpack(cupy.asarray(a))
        copy = x + 0
        cupy.cuda.Device().synchronize()
        r = solvers.qr(x, "r")
        with reader:
            stall()
        copy[...] = r
        del r
    assert released
    cupy.cuda.Device().synchronize()
    np.testing.assert_allclose(cupy.from_dlpack(copy).get(), np.linalg.qr(a, "r"), atol=1e-13)
