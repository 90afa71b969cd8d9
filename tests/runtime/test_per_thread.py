"""Handle 2, the per-thread default stream, is another stream in each thread."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from solvers.runtime.gpu import PooledRuntime
from solvers.runtime.per_thread import PER_THREAD
from solvers.vendors.handles import HandlePool


def in_a_new_thread(function, *arguments):
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(function, *arguments).result()


def test_threads_do_not_share_a_handle():
    pool = HandlePool(lambda stream: [stream], lambda handle: None)

    def borrowed(stream):
        with pool.borrow(stream) as handle:
            return handle

    # The second thread starts after the first has ended, and so usually gets its number.
    handles = [borrowed(PER_THREAD), *(in_a_new_thread(borrowed, PER_THREAD) for _ in range(2))]
    assert handles == [[PER_THREAD]] * 3
    assert len(set(map(id, handles))) == 3
    assert borrowed(PER_THREAD) is handles[0]
    assert borrowed(7) is in_a_new_thread(borrowed, 7)


def test_another_thread_frees_on_the_default_stream(monkeypatch):
    monkeypatch.setattr(PooledRuntime, "__abstractmethods__", frozenset())
    runtime, freed = PooledRuntime(100, has_sound_pools=True), []
    runtime._take = lambda nbytes, stream: nbytes
    runtime.free = lambda address, stream: freed.append((address, stream))
    runtime.allocate(1, PER_THREAD)
    in_a_new_thread(runtime.allocate, 2, PER_THREAD)
    in_a_new_thread(runtime.allocate, 3, 7)
    assert freed == [(1, PER_THREAD), (2, 0), (3, 7)]


@pytest.mark.targets("emulated")
def test_another_thread_waits_for_the_default_stream(ctx, monkeypatch):
    own, waits = ctx.on(PER_THREAD), []
    x = own.asarray(np.eye(3, dtype="f"))
    monkeypatch.setattr(ctx._engine.runtime, "order", lambda *streams: waits.append(streams))
    own.asarray(x)
    assert waits == []
    in_a_new_thread(own.asarray, x)
    assert waits == [(0, PER_THREAD), (PER_THREAD, 0)]
