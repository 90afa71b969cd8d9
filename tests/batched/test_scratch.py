"""Scratch from the caller's allocator: stale, scarce or absent."""

import contextlib
import gc

import numpy as np
import pytest

import solvers
from solvers import Batch, batched
from solvers.planning import job, steps
from tests import matrices, ratios
from tests.batched import drivers
from tests.batched.memory import Allocator, Ledger, another_context
from tests.linalg import cases
from tests.linalg.operations import each_of, every_operation

on_a_device = pytest.mark.targets("emulated", "emulated-vendor", "cuda", "cuda-vendor")
through_the_vendor = pytest.mark.targets("emulated-vendor", "cuda-vendor")


@pytest.fixture
def no_collection():
    """Memory that a cycle of references holds would come back only at some later time."""
    gc.disable()
    yield
    gc.enable()


def allocating_from(allocator, ctx):
    return contextlib.closing(another_context(ctx, allocator=allocator))


@drivers.every_variant
@cases.every_size_once
def test_stale_scratch_and_outputs_change_nothing(ctx, monkeypatch, recipe, n, dtype):
    """The last run is not replayed, so each piece of its scratch has guards of its own."""
    call, allocator = recipe(n, dtype), Allocator(ctx)
    expected = call.run(ctx)
    with allocating_from(allocator, ctx) as poisoned:
        for left in reversed(range(1 if n == cases.LARGE else 4)):
            if not left:
                for module in (job, steps):
                    monkeypatch.setattr(module, "replay", lambda routine, *call: routine(*call))
            for name, x in call.run(poisoned).items():
                np.testing.assert_array_equal(x, expected[name])
    allocator.assert_no_overrun()


@on_a_device
@every_operation
@cases.small_sizes
@pytest.mark.usefixtures("no_collection")
def test_array_functions_take_their_memory_from_the_allocator_and_return_it(
    ctx, operation, n, dtype
):
    operands, allocator = operation.operands(n, dtype), Allocator(ctx)
    with allocating_from(allocator, ctx) as poisoned, poisoned:
        results = operation(*operands)
    operation.check(operands, results)
    allocator.assert_no_overrun()
    assert allocator.peak >= sum(x.nbytes for x in operands)
    assert allocator.held == 0


@on_a_device
@each_of("qr", "eigh", "solve", "lstsq")
def test_a_full_device_is_a_memory_error_and_the_next_call_works(ctx, operation):
    operands, counting = operation.operands(cases.GROUP, "complex64"), Allocator(ctx)
    with allocating_from(counting, ctx) as roomy, roomy:
        operation(*operands)
    assert counting.requests
    for step in range(1, counting.requests + 1):
        with allocating_from(Allocator(ctx, fail_at=step), ctx) as tight, tight:
            with pytest.raises(MemoryError, match=r"full|memory"):
                operation(*operands)
            operation.check(operands, operation(*operands))


@through_the_vendor
@each_of("solve", "lstsq")
def test_a_matrix_broadcast_against_many_is_not_factored_once_for_each(ctx, operation):
    (a,), _ = operation.operands((64, 64), "float32", count=1)
    # So many that one factorisation's workspace, 3 MB in cuSOLVER, is small beside them.
    b, allocator = matrices.normal((1200, 64, 1), "float32"), Allocator(ctx)
    with allocating_from(allocator, ctx) as counted, counted:
        results = operation(a, b)
    ratios.assert_passes(ratios.solve(a, b, results[0]))
    assert allocator.peak < len(b) * a.nbytes / 2


@pytest.mark.slow
@pytest.mark.targets("cuda", "cuda-vendor")
def test_the_scratch_of_a_huge_batch_is_bounded(ctx):
    a, allocator = matrices.normal((210_000, 3, 3), "float32"), Ledger(ctx)
    v, w, info = ctx.asarray(a), ctx.empty(a.shape[:2], a.dtype), ctx.empty(a.shape[:1], "int32")
    with allocating_from(allocator, ctx) as counted:
        matrix = Batch.of(v)
        batched.evd(counted, matrix, Batch.of(w, core_ndim=1), matrix, Batch.of(info, core_ndim=0))
        counted.synchronize()
    assert allocator.peak <= 256 * 2**20 + a.nbytes
    assert not info.numpy().any()
    ratios.assert_passes(ratios.eigh(a, w.numpy(), v.numpy()), ratios.EIGEN_LIMIT)


def test_more_than_the_device_holds_is_a_memory_error(ctx):
    with pytest.raises(MemoryError):
        ctx.empty((2**20, 2**20, 2**10), "float64")
    x = solvers.solve(2 * np.eye(3, dtype="float32"), np.ones((3, 2), "float32"))
    np.testing.assert_allclose(x, 0.5, rtol=1e-6)
