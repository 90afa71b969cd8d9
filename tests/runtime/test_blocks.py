"""The cache of plain allocations, on a device that only keeps accounts."""

import gc
import itertools
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from solvers.runtime.blocks import BlockCache
from solvers.runtime.per_thread import PER_THREAD
from tests.runtime.test_per_thread import in_a_new_thread


class Device:
    def __init__(self, capacity=10_000, kept=1000):
        self.capacity, self.held, self.waits = capacity, {}, 0
        self.addresses = itertools.count(256, 256)
        self.cache = BlockCache(self.new, self.delete, kept)

    def new(self, nbytes):
        if sum(self.held.copy().values()) + nbytes > self.capacity:
            raise MemoryError
        self.held[address := next(self.addresses)] = nbytes
        return address

    def delete(self, addresses):
        self.waits += 1
        for address in addresses:
            del self.held[address]

    def use(self, nbytes, stream=0):
        """The address of a block that is released at once."""
        return self.cache.take(nbytes, stream)[0]


def test_a_block_is_lent_again_once_released_and_only_on_its_stream():
    device = Device()
    address, owner = device.cache.take(100, 7)
    assert device.use(100, 7) != address
    del owner
    assert device.use(100, 8) != address
    assert device.use(100, 7) == address
    assert (len(device.held), device.waits) == (3, 0)


def test_each_thread_has_its_own_default_stream():
    device = Device()
    ours = device.use(100, PER_THREAD)
    assert in_a_new_thread(device.use, 100, PER_THREAD) != ours
    assert device.use(100, PER_THREAD) == ours


def test_the_smallest_block_that_fits_serves_unless_it_is_far_too_large():
    device = Device()
    small, middle, large = (device.use(nbytes) for nbytes in (100, 110, 120))
    assert [device.use(n) for n in (80, 100, 101, 111)] == [small, small, middle, large]
    assert not {device.use(79), device.use(121)} & {small, middle, large}


def test_a_repeated_call_never_waits_however_large():
    device = Device(kept=10)
    assert len({device.use(9000) for _ in range(5)}) == 1
    assert device.waits == 0


def test_growing_requests_leave_a_bounded_amount_and_the_oldest_go_first():
    device = Device()
    for nbytes in range(100, 500):
        device.use(nbytes)
        assert sum(device.held.values()) <= 1000 + nbytes
    device.cache.shrink()
    assert list(device.held.values()) == [498, 499]


def test_idle_blocks_of_every_stream_make_room_and_lent_ones_stay():
    device = Device(kept=10_000)
    address, _owner = device.cache.take(1000, 0)
    device.use(4000, 1), device.use(4000, 2)
    with pytest.raises(MemoryError):
        device.use(9001)
    device.use(9000)
    device.cache.shrink(0)
    assert device.held == {address: 1000}


def test_a_release_by_the_collector_while_the_cache_is_locked():
    device = Device()
    address, owner = device.cache.take(100, 0)
    cycle = [owner]
    cycle.append(cycle)
    del owner, cycle
    with device.cache._lock:
        gc.collect()
    assert device.use(100) == address


def test_threads_never_hold_one_block_at_once():
    device, holders = Device(capacity=10**6), {}

    def work(seed):
        rng = random.Random(seed)
        for _ in range(2000):
            nbytes = rng.randrange(50, 400)
            address, owner = device.cache.take(nbytes, rng.randrange(2))
            assert holders.setdefault(address, seed) == seed
            assert device.held[address] >= nbytes
            del holders[address], owner

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(work, range(4)))
    device.cache.shrink(0)
    assert device.held == {}
