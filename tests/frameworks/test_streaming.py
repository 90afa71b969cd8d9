"""A host batch that the device cannot hold goes through it in chunks."""

import weakref

import numpy as np
import pytest

import solvers
from solvers.dispatch import call, transfers
from tests import plans
from tests.gradients.cases import normal

pytestmark = pytest.mark.targets("emulated", "cuda")
CHUNK_BYTES, DEVICE_BYTES = 2000, 6000


@pytest.fixture
def small_device(ctx, monkeypatch):
    """A context whose allocator runs out."""
    blocks = weakref.WeakSet()

    def allocator(nbytes, stream):
        if nbytes + sum(block.shape[0] for block in blocks) > DEVICE_BYTES:
            raise MemoryError("the device is full")
        blocks.add(block := ctx.empty(nbytes, "uint8"))
        return block.ptr, block

    monkeypatch.setattr(transfers, "CHUNK_BYTES", CHUNK_BYTES)
    call._request.cache_clear()
    with solvers.Context(ctx.device, allocator=allocator) as context:
        yield context
    call._request.cache_clear()


@pytest.mark.parametrize(
    ("a_batch", "b_batch"),
    [((101,), (101,)), ((1, 2, 50), (50,)), ((), (301,)), ((97,), ()), ((11, 1), (13,))],
)
def test_any_arrangement_of_the_batch(small_device, a_batch, b_batch):
    a, b = (normal(*a_batch, 3, 3) + 6 * np.eye(3))[..., ::-1, :], normal(*b_batch, 3, 2)
    assert isinstance(plans.of(solvers.solve, a, b)[0], transfers.InChunks)
    x, info = solvers.solve(a, b, return_info=True)
    np.testing.assert_allclose(x, np.linalg.solve(a, b), atol=1e-14)
    np.testing.assert_array_equal(info, np.zeros(x.shape[:-2]))


def test_the_whole_would_not_fit(small_device):
    a = normal(101, 3, 3)[::-1]
    with pytest.raises(MemoryError):
        small_device.asarray(a)
    np.testing.assert_allclose(solvers.qr(a, "r"), np.linalg.qr(a, "r"), atol=1e-14)


def test_a_failure_keeps_its_index(small_device):
    a = normal(101, 3, 3)
    a[[57, 100]] = 0
    with pytest.raises(solvers.LinAlgError, match="index 57") as caught:
        solvers.solve(a, np.ones((3, 2)))
    assert caught.value.indices.tolist() == [57, 100]
