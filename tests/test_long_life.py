"""Inside a long-running host: threads, forks, interrupts, faults, and memory that stays flat."""

import concurrent.futures
import gc
import itertools
import mmap
import sys

import numpy as np
import pytest

import solvers
from solvers import Context
from tests.batched.memory import Ledger
from tests.processes import run_python

RNG = np.random.default_rng(0)
A, B = RNG.standard_normal((6, 4, 4)), RNG.standard_normal((6, 4, 2))
DEFICIENT = np.concatenate([A[:5], np.ones((1, 4, 4))])
CALLS = {
    "qr": lambda: solvers.qr(A, positive=True),
    "eigh": lambda: solvers.eigh(A),
    "solve": lambda: [solvers.solve(A[0].astype(">f8"), B)],
    "lstsq": lambda: solvers.lstsq(DEFICIENT, B),
}


def assert_same(found, expected):
    for x, y in zip(found, expected, strict=True):
        np.testing.assert_array_equal(x, y)


@pytest.mark.parametrize("shared", [True, False])
def test_many_threads(ctx, shared):
    expected = {name: call() for name, call in CALLS.items()}

    def work(name):
        with ctx if shared else Context(ctx.device, kernels=ctx.kernels):
            assert_same(CALLS[name](), expected[name])
            # Each thread has an error flag of its own, so only this call may raise.
            with pytest.raises(solvers.LinAlgError, match="index 5"):
                solvers.solve(DEFICIENT, B)

    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        list(pool.map(work, list(CALLS) * 8))


def outcome(ctx, ledger, call):
    """The results, or None. Scratch must go at once, not when a collector gets to it."""
    gc.disable()
    try:
        with Context(ctx.device, allocator=ledger, kernels=ctx.kernels):
            try:
                results = [np.array(x) for x in call()]
            except (MemoryError, KeyboardInterrupt):
                results = None
        assert not ledger.held
    finally:
        gc.enable()
    return results


@pytest.mark.parametrize("name", CALLS)
def test_a_failed_allocation_at_each_step(ctx, name):
    expected = CALLS[name]()
    for step in itertools.count(1):
        results = outcome(ctx, Ledger(ctx, fail_at=step), CALLS[name])
        if results is not None:
            break
    assert step > 1
    assert_same(results, expected)


@pytest.mark.targets("cpu-vendor", "emulated-vendor", "cuda-vendor")
@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("error", [MemoryError, KeyboardInterrupt])
def test_a_failed_or_interrupted_vendor_call_at_each_step(ctx, name, error, monkeypatch):
    expected, vendor = CALLS[name](), ctx._engine.vendor
    countdown = [0]

    def failing(routine):
        def call(*arguments, **options):
            routine(*arguments, **options)
            countdown[0] -= 1
            if countdown[0] == 0:
                raise error

        return call

    for each in ("geqrf", "orgqr", "ormqr", "getrf", "getrs", "trsm", "gemm", "syevd", "gesvd"):
        monkeypatch.setattr(vendor, each, failing(getattr(vendor, each)))
    for step in itertools.count(1):
        countdown[0] = step
        results = outcome(ctx, Ledger(ctx), CALLS[name])
        if results is not None:
            break
    assert step > 1
    assert_same(results, expected)


def mixed_calls(ctx, count):
    a, b, singular = (ctx.asarray(x) for x in (A, B, DEFICIENT))

    def fail():
        with pytest.raises(solvers.LinAlgError):
            solvers.solve(singular, b)

    calls = [
        lambda: solvers.qr(a),
        lambda: solvers.eigh(a),
        lambda: solvers.solve(a, b),
        lambda: solvers.lstsq(a, b),
        lambda: solvers.solve(singular, b, return_info=True),
        lambda: solvers.eigvalsh(A),
        fail,
    ]
    for call in itertools.islice(itertools.cycle(calls), count):
        call()
    ctx.synchronize()
    gc.collect()


@pytest.mark.slow
@pytest.mark.targets("cpu", "cpu-vendor")
def test_pythons_memory_stays_flat(ctx):
    def blocks_after(count):
        mixed_calls(ctx, count)
        # The interpreter's own cache holds on to the names of attributes that were looked up.
        (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
        return sys.getallocatedblocks()

    before = blocks_after(70)
    assert blocks_after(700) - before < 50  # One a round would be 100.


def resident_bytes():
    with open("/proc/self/statm") as file:
        return int(file.read().split()[1]) * mmap.PAGESIZE


@pytest.mark.slow
@pytest.mark.targets("cpu")
def test_the_native_librarys_memory_stays_flat(ctx):
    """At this size its scratch comes from malloc: 20 KB or more a call, which Python never sees."""
    a = RNG.standard_normal((52, 52))

    def resident_after(rounds):
        for _ in range(rounds):
            solvers.qr(a), solvers.eigh(a), solvers.solve(a, a[0]), solvers.lstsq(a, a[0])
            solvers.lu_factor(0 * a, check=False)
        return resident_bytes()

    before = resident_after(20)
    assert resident_after(300) - before < 2 << 20


@pytest.mark.slow
@pytest.mark.targets("cuda")
def test_a_hundred_thousand_calls_leave_host_and_device_memory_flat(ctx):
    from cuda.bindings import driver

    def used():
        attribute = driver.CUmemPool_attribute.CU_MEMPOOL_ATTR_USED_MEM_CURRENT
        device = int(driver.cuMemPoolGetAttribute(ctx._engine.runtime._pool, attribute)[1])
        return device, resident_bytes()

    mixed_calls(ctx, 2000)
    device, host = used()
    mixed_calls(ctx, 100_000)
    assert used()[0] == device
    assert used()[1] - host < 1 << 20


def test_fork_then_exit_with_live_arrays_and_capsules():
    code = """
import os, warnings, numpy as np, solvers
warnings.simplefilter("ignore", DeprecationWarning)
a = np.tile(np.diag([3.0, 1.0, 2.0]), (20000, 1, 1))
kept = solvers.eigvalsh(solvers.Context("cpu").asarray(a))
if os.fork() == 0:
    print(solvers.eigvalsh(a)[-1, -1], flush=True)
    os._exit(0)
os.wait()
capsule, view = kept.__dlpack__(), np.from_dlpack(kept)
try:
    (kept.__dlpack__(), 1 / 0)
except ZeroDivisionError:
    print(view[0, 0])
"""
    assert run_python(code) == ["3.0", "1.0"]


@pytest.mark.parametrize("kernels", [True, False])
def test_ctrl_c_stops_a_batch_that_would_take_an_hour(kernels):
    code = f"""
import signal, numpy as np, solvers
a = np.broadcast_to(np.random.default_rng(0).standard_normal((300, 300)), (1_000_000, 300, 300))
signal.signal(signal.SIGALRM, signal.default_int_handler)
with solvers.Context("cpu", kernels={kernels}):
    solvers.eigvalsh(a[:2])
    signal.setitimer(signal.ITIMER_REAL, 0.3)
    try:
        solvers.eigvalsh(a)
    except KeyboardInterrupt:
        print(solvers.eigvalsh([[2.0]])[0])
"""
    assert run_python(code) == ["2.0"]


def test_sizes_past_the_limits_are_refused_at_once(ctx):
    with pytest.raises(ValueError, match="2,147,483,647"):
        solvers.qr(np.broadcast_to(np.float32(1), (2**31, 1)), "r")
    with pytest.raises(MemoryError):
        solvers.qr(np.broadcast_to(A[0], (10**15, 4, 4)))
    assert solvers.qr(A, "r").shape == A.shape
