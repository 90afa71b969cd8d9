"""Strides that no 32-bit integer holds, in the host's address space: only what is touched exists.

The emulated GPU runs the real kernels on the host's memory, so their indexing is checked too.
"""

import mmap
import sys

import numpy as np
import pytest

from solvers import Batch
from tests.batched import drivers
from tests.linalg import cases

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="maps terabytes, reserving none")

#: Cut to 32 bits it is 0, so a wrong index gives wrong numbers and not a crash.
STRIDE = 2**32
MAP_NORESERVE = 0x4000


class Spread:
    """As `memory.Placed`, but with one axis of the values STRIDE elements a step."""

    def __init__(self, values, axis):
        axis = min(axis, values.ndim - 1)
        strides = [step // values.itemsize for step in np.take(values, 0, axis).copy().strides]
        strides.insert(axis, STRIDE)
        nbytes = values.shape[axis] * STRIDE * values.itemsize
        memory = mmap.mmap(-1, nbytes, mmap.MAP_PRIVATE | MAP_NORESERVE)
        in_bytes = [step * values.itemsize for step in strides]
        self._view = np.ndarray(values.shape, values.dtype, memory, strides=in_bytes)
        self._view[...] = self._before = values
        self.batch = Batch(self._view.ctypes.data, values.dtype, values.shape, tuple(strides))

    def read(self):
        return self._view.copy()

    def assert_unchanged(self):
        assert self.read().tobytes() == self._before.tobytes(), "an input was changed"


def check(ctx, call, axis):
    placed = {name: Spread(x, axis) for name, x in call.operands.items()}
    call.enqueue(ctx, placed)
    call.check(placed)


@pytest.mark.targets("cpu", "cpu-vendor", "emulated", "emulated-vendor")
@drivers.every_driver
@cases.small_sizes
@cases.looping("axis", [0, 1, 2])
def test_between_matrices_rows_or_columns(ctx, axis, recipe, n, dtype):
    check(ctx, recipe(n, dtype), axis)


@pytest.mark.slow
@pytest.mark.targets("cpu", "emulated")
@drivers.each_recipe(drivers.PLAIN | {"lstsq": drivers.VARIANTS["lstsq gels"]})
def test_between_the_rows_of_large_matrices(ctx, recipe):
    check(ctx, recipe(cases.LARGE, "float64"), axis=1)
