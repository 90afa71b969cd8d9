"""Each kind of array goes in, and the same kind comes out."""

import gc
import weakref

import numpy as np
import pytest

import solvers
from solvers import Batch, batched
from solvers.array import hand_over
from tests import ratios
from tests.frameworks.kinds import EVERY_KIND, HOST_KINDS, KINDS, OnlyCudaInterface, OnlyDLPack
from tests.gradients.cases import normal


@pytest.fixture(params=EVERY_KIND)
def kind(request):
    return KINDS[request.param]()


def back(kind, results):
    assert all(type(result) is kind.result_type for result in results)
    return [kind.to_numpy(result) for result in results]


@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
@pytest.mark.parametrize("kernels", [True, False])
def test_the_four_operations(kind, dtype, kernels):
    a, b = normal(2, 5, 3, 3, dtype=dtype), normal(5, 3, 1, dtype=dtype)
    x, y = kind.make(a), kind.make(b)
    with solvers.Context(kind.device, kernels=kernels):
        results = [*solvers.qr(x), *solvers.eigh(x), solvers.solve(x, y), *solvers.lstsq(x, y)]
    q, r, w, v, solution, fit, _, rank, _ = back(kind, results)
    ratios.assert_passes(ratios.qr(a, q, r))
    tolerance = 1000 * np.finfo(dtype).eps
    np.testing.assert_allclose(w, np.linalg.eigvalsh(a), atol=tolerance)
    np.testing.assert_allclose(abs(v), abs(np.linalg.eigh(a)[1]), atol=tolerance)
    for found in (solution, fit):
        np.testing.assert_allclose(a @ found, np.broadcast_to(b, found.shape), atol=tolerance)
    np.testing.assert_array_equal(rank, np.full((2, 5), 3))


def test_integers_empties_and_failures(kind):
    a, b = np.array([[[2, 0], [0, 4]], [[1, 1], [1, 1]]]), kind.make(np.array([2, 2], np.int32))
    x, info = back(kind, solvers.solve(kind.make(a), b, return_info=True))
    np.testing.assert_array_equal(x, [[1, 0.5], [np.nan, np.nan]])
    np.testing.assert_array_equal(info, [0, 2])
    with pytest.raises(solvers.LinAlgError, match="index 1 is singular"):
        solvers.solve(kind.make(a), b)
    q, r = back(kind, solvers.qr(kind.make(np.zeros((3, 0))), "complete"))
    np.testing.assert_array_equal(q, np.eye(3))
    assert r.shape == (3, 0)


def test_half_precision_counts_as_float32(kind):
    a = normal(4, 3, 3, dtype=np.float16)
    found, expected = (solvers.qr(kind.make(x), "r") for x in (a, np.float32(a)))
    np.testing.assert_array_equal(kind.to_numpy(found), kind.to_numpy(expected), strict=True)


def test_raw_drivers_take_it_in_place(kind):
    a = normal(4, 3, 3)
    x, r = kind.make(a), kind.make(np.zeros_like(a))
    ctx = solvers.Context(kind.device)
    batched.qr(ctx, Batch.of(x), None, Batch.of(r))
    np.testing.assert_allclose(ctx.asarray(r).numpy(), np.linalg.qr(a, "r"), atol=1e-14)


def test_results_come_from_the_contexts_allocator(kind):
    plain, blocks = solvers.Context(kind.device), []

    def allocator(nbytes, stream):
        blocks.append(plain.empty(nbytes, "uint8"))
        return blocks[-1].ptr, blocks[-1]

    a = normal(4, 3, 3)
    with solvers.Context(kind.device, allocator=allocator):
        r = solvers.qr(kind.make(a), "r")
    assert Batch.of(r).ptr in [block.ptr for block in blocks]
    np.testing.assert_allclose(back(kind, [r])[0], np.linalg.qr(a, "r"), atol=1e-14)


@pytest.mark.targets("emulated", "cuda")
@pytest.mark.parametrize("name", HOST_KINDS)
def test_a_host_array_is_computed_in_the_context_and_comes_back(ctx, name):
    kind, a = HOST_KINDS[name](), normal(4, 3, 3)
    assert solvers.explain(solvers.qr, kind.make(a)).startswith(ctx.device)
    q, r = solvers.qr(kind.make(a))
    ratios.assert_passes(ratios.qr(a, np.from_dlpack(q), np.from_dlpack(r)))


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda:0", marks=pytest.mark.gpu)])
def test_torch_views_and_export(device):
    torch, a = pytest.importorskip("torch"), normal(4, 3, 3, dtype=np.complex128)
    tensor = torch.tensor(a, device=device)
    views = [(tensor.mH, a.conj().mT), (tensor.conj().imag, -a.imag), (tensor[::2], a[::2])]
    for view, values in views:
        ratios.assert_passes(ratios.qr(values, *(x.cpu().numpy() for x in solvers.qr(view))))
    with pytest.raises(ValueError, match="lazy view"):
        Batch.of(tensor.conj())
    with pytest.raises(TypeError):
        solvers.qr(tensor.to_sparse())

    array = solvers.Context(device).asarray(a)
    alive, pointer, exported = weakref.ref(array), array.ptr, torch.from_dlpack(array)
    del array
    assert (exported.data_ptr(), exported.device) == (pointer, torch.device(device))
    np.testing.assert_array_equal(exported.cpu(), a)
    assert alive() is not None
    del exported
    gc.collect()
    assert alive() is None


@pytest.mark.gpu
@pytest.mark.parametrize("wrap", [lambda x: x, OnlyDLPack, OnlyCudaInterface])
def test_cupy_negative_strides(wrap):
    cupy, a = pytest.importorskip("cupy"), normal(4, 3, 3)
    q, r = (cupy.asarray(x).get() for x in solvers.qr(wrap(cupy.asarray(a)[::-1, :, ::-1])))
    ratios.assert_passes(ratios.qr(a[::-1, :, ::-1], q, r))


class Pool(list):
    """An allocator that is false, as an empty container is."""

    def __init__(self, ctx):
        self.plain, self.requests = solvers.Context(ctx.device), 0

    def __call__(self, nbytes, stream):
        self.requests += 1
        block = self.plain.empty(nbytes, "uint8")
        return block.ptr, block


@pytest.mark.targets("emulated", "cuda")
def test_a_result_keeps_borrowed_input_alive(ctx):
    pool, a = Pool(ctx), normal(4, 3, 3, dtype=np.float32)

    def pooled(x):
        with solvers.Context(ctx.device, allocator=pool):
            return solvers.qr(x, "r")

    uses = [
        lambda x: solvers.qr(x, "r"),
        lambda x: solvers.solve(ctx.asarray(a), x, check=False),
        ctx.asarray,
        pooled,
    ]
    for use in uses:
        source = ctx.asarray(a)
        alive, result = weakref.ref(source), use(OnlyDLPack(source))
        del source
        assert alive() is not None
        del result
        assert alive() is None
    assert pool.requests == 1


@pytest.mark.targets("emulated")
def test_a_result_keeps_its_stream_alive(ctx):
    class Stream:
        ptr = 7

    def pooled(x):
        with solvers.Context(ctx.device, allocator=Pool(ctx)):
            return solvers.qr(x, "r")

    for use in (lambda x: solvers.qr(x, "r"), ctx.asarray, pooled):
        stream = Stream()
        alive, result = weakref.ref(stream), use(ctx.on(stream).asarray(np.eye(3, dtype="f")))
        del stream
        assert alive() is not None
        del result
        assert alive() is None


@pytest.mark.targets("emulated")
def test_a_frameworks_result_is_dropped_after_that_frameworks_work(ctx, monkeypatch):
    runtime, events, capturing = ctx._engine.runtime, [], set()
    monkeypatch.setattr(runtime, "order", lambda *streams: events.append(streams))
    monkeypatch.setattr(runtime, "is_capturing", capturing.__contains__)

    class Owner:
        def __del__(self):
            events.append("dropped")

    def result(stream):
        own = solvers.Context(ctx.device, stream=7, allocator=lambda *_: (256, Owner()))
        return hand_over(own.empty(3, float), stream)

    result(7)
    result(9)
    assert events == ["dropped", (9, 7), "dropped"]
    for stream in (7, 9):
        events.clear()
        capturing.add(stream)
        result(9)
        assert events == []
        capturing.clear()
        result(0)
        assert events == [(9, 7), "dropped", (0, 7), "dropped"]
