"""A launch keeps its argument between calls, and must still pass each call's own addresses."""

import ctypes

import numpy as np
import pytest

from solvers.kernels.gpu import launch
from solvers.kernels.gpu.source import Kernel
from solvers.layout import Layout
from solvers.runtime import Queue

LAYOUT = Layout.row_major(np.dtype("float32"), 5, 2, 3)


class Runtime:
    """Logs the words that each launch would give its kernel."""

    def __init__(self):
        self.arguments = []

    def load(self, binary, entry):
        return binary

    def launcher(self, *geometry):
        def enqueue(stream, parameters):
            address = ctypes.c_int64.from_address(parameters).value
            self.arguments.append(list((ctypes.c_int64 * 9).from_address(address)))

        return enqueue


@pytest.mark.parametrize("places", [(), (1, 0), (None, 1)])
def test_the_argument_follows_the_addresses(monkeypatch, places):
    monkeypatch.setattr(launch, "_binary", lambda *_: b"")
    runtime, kernel = Runtime(), Kernel.of("passes/add.cu", LAYOUT.dtype)
    plan = launch.Launch(runtime, kernel, [LAYOUT] * 2, [7], 1, 32).rearranged(places)
    pointers, expected = [], []
    for pointers[:] in (16, 32), (16, 32), (32, 16), (32, 48), (0, 48), (16, 32):
        plan(Queue(runtime), pointers)  # It is one list, which changes.
        x, y = (0 if place is None else pointers[place] for place in places or (0, 1))
        expected.append([x, 6, 3, 1, y, 6, 3, 1, 7])
    assert runtime.arguments == expected
