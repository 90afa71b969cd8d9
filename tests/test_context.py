import asyncio
import copy
import logging
import pickle
import threading

import numpy as np
import pytest

import solvers
from dynload import LoadError
from solvers import Batch, Context, batched
from tests.conftest import has_gpu

A = np.eye(3)


def where():
    return solvers.explain(solvers.qr, A).partition(": ")[0]


@pytest.mark.targets("emulated", "cuda")
def test_contexts_nest_and_belong_to_their_thread_or_task(ctx):
    assert where() == ctx.device
    with Context("cpu"):
        assert where() == "cpu"
        with ctx:
            assert where() == ctx.device
        assert solvers.qr(ctx.asarray(A), "r").device == ctx.device
    assert where() == ctx.device

    async def task(context):
        with context:
            await asyncio.sleep(0)
            return where()

    async def both():
        return await asyncio.gather(task(Context("cpu")), task(ctx))

    assert asyncio.run(both()) == ["cpu", ctx.device]
    seen = []
    thread = threading.Thread(target=lambda: seen.append(where()))
    thread.start()
    thread.join()
    assert seen == ["cpu"]


@pytest.mark.targets("emulated", "cuda")
def test_the_environment_chooses_where_no_context_is_entered(ctx, monkeypatch):
    seen = []

    def look():
        seen.append(where())
        with Context("cpu"):
            seen.append(where())

    monkeypatch.setenv("SOLVERS_DEVICE", ctx.device)
    thread = threading.Thread(target=look)
    thread.start()
    thread.join()
    assert seen == [ctx.device, "cpu"]


def test_a_wrong_environment_is_named(monkeypatch):
    monkeypatch.setenv("SOLVERS_DEVICE", "tpu")
    with pytest.raises(ValueError, match="SOLVERS_DEVICE=tpu"):
        solvers.qr(A)


@pytest.mark.parametrize("name", ["", "tpu", "cuda:", "cuda:-1", "cuda:x", "cpu:1", "CUDA:0"])
def test_not_a_device(name):
    with pytest.raises(ValueError, match="cpu"):
        Context(name)


def test_the_first_gpu_or_the_reason_there_is_none():
    if has_gpu():
        assert Context("gpu").device == Context("cuda").device == "cuda:0"
        return
    for name in ("gpu", "cuda:0"):
        with pytest.raises(LoadError, match=r"driver|cuda-python|no device"):
            Context(name)


def test_wrong_options():
    for options in (
        {"stream": "default"},
        {"stream": 1.0},
        {"stream": True},
        {"allocator": 3},
        {"kernels": "False"},
    ):
        with pytest.raises(TypeError, match=next(iter(options))):
            Context("cpu", **options)
    with pytest.raises(ValueError, match="no streams"):
        Context("cpu", stream=7)
    with pytest.raises(TypeError, match="string"):
        Context(0)
    with pytest.raises(TypeError, match="array function"):
        solvers.explain([].append, A)
    for pointer, error in ((0, MemoryError), (8, ValueError)):
        context = Context("cpu", allocator=lambda *_, pointer=pointer: (pointer, None))
        with pytest.raises(error, match="allocator"):
            context.empty(3, float)


def test_use_after_close(ctx):
    context = Context(ctx.device, kernels=ctx.kernels)
    sibling, x = context.on(0), context.asarray(A)
    copied, in_a_model = copy.copy(context), copy.deepcopy([context])[0]
    with context:
        context.close()
        context.close()
        with pytest.raises(RuntimeError, match="closed"):
            solvers.qr(A)
    uses = [
        context.__enter__,
        context.synchronize,
        lambda: sibling.asarray(A),
        copied.synchronize,
        in_a_model.synchronize,
        lambda: context.on(0),
        lambda: batched.qr(context, Batch.of(x), None, Batch.of(ctx.empty((3, 3), float))),
    ]
    for use in uses:
        with pytest.raises(RuntimeError, match="closed"):
            use()
    np.testing.assert_array_equal(abs(solvers.qr(x, "r").numpy()), A)


@pytest.mark.targets("cpu", "emulated", "cuda")
def test_arrays_hold_a_copy(ctx):
    for source in (np.arange(24.0).reshape(2, 3, 4).T[::-1], np.array(2, ">i4"), np.empty((0, 3))):
        x = ctx.asarray(source)
        assert (x.shape, x.dtype, x.device) == (source.shape, source.dtype.name, ctx.device)
        again = ctx.asarray(x)
        assert again.ptr != x.ptr or not source.size
        for found in (x.numpy(), again.numpy()):
            np.testing.assert_array_equal(found, source)
    for misuse in (solvers.Array, lambda: pickle.dumps(x), lambda: copy.copy(x)):
        with pytest.raises(TypeError, match="Array"):
            misuse()
    with pytest.raises(ValueError, match="shape"):
        ctx.empty((2, -1), float)
    with pytest.raises(TypeError, match="numbers"):
        ctx.asarray(["text"])


@pytest.mark.targets("emulated", "cuda")
def test_a_device_array_reaches_numpy_only_by_a_copy(ctx):
    x = ctx.asarray(A)
    with pytest.raises(TypeError, match=r"\.numpy\(\)"):
        np.asarray(x)
    with pytest.raises(BufferError):
        x.__dlpack__(dl_device=(1, 0), copy=False)
    host = type("Host", (), {"__dlpack__": lambda self, **_: x.__dlpack__(dl_device=(1, 0))})()
    np.testing.assert_array_equal(np.from_dlpack(host), A)


def test_decisions_are_logged(caplog):
    with caplog.at_level(logging.DEBUG, "solvers"):
        solvers.qr(np.ones((13, 5, 7)))
    assert any("qr of float64 (13, 5, 7) on cpu" in line for line in caplog.messages)


@pytest.mark.targets("cpu", "emulated", "cuda")
def test_an_empty_result_reaches_the_plan_as_no_operand(ctx, monkeypatch):
    """NumPy's empty arrays have addresses, and kernels write to any operand that has one."""
    seen, plan_for = [], ctx._engine.plan

    class Spy:
        path = ""

        def __init__(self, problem):
            self.problem = problem

        def __call__(self, queue, pointers):
            seen.append((self.problem, list(pointers)))
            plan_for(self.problem)(queue, pointers)

    monkeypatch.setattr(ctx._engine, "plan", Spy)
    fit = solvers.lstsq(np.tile(np.eye(4, dtype="f"), (37, 1, 1)), np.ones((37, 4, 2), "f"))
    np.testing.assert_array_equal(fit.solution, 1)
    problem, pointers = seen[0]
    assert (problem.residuals, problem.singular_values) == (None, None)
    assert (pointers[3], pointers[5]) == (0, 0)
