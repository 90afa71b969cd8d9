"""Batches of more elements than 32 bits can count, on each kind of GPU path."""

import math
import os

import numpy as np
import pytest

from tests.linalg import cases
from tests.linalg.operations import each_of, every_operation

pytestmark = [
    pytest.mark.skipif(
        not os.environ.get("FILL_THE_GPU"), reason="it needs 40 GB: set FILL_THE_GPU=1"
    ),
    pytest.mark.targets("cuda"),
]

#: So an index that wraps at a power of two lands in a different matrix.
PERIOD = 7
ELEMENTS = 2**31 + 2**26


def check(operation, size):
    """The batch repeats a few matrices. Its ends are judged, and the rest must match them."""
    cupy = pytest.importorskip("cupy")
    few = operation.operands(size, "float32", count=PERIOD, nrhs=1)
    repeats = ELEMENTS // few[0].size + 1
    copies = (cupy.broadcast_to(cupy.asarray(x), (repeats, *x.shape)).copy() for x in few)
    results = operation(*copies)
    for end in (0, -1):
        operation.check(few, [x[end].get() for x in results])
    for x in (x for x in results if x.size):
        # Chunks may differ in size, and so in rounding.
        tolerance = 1000 * np.finfo("float32").eps * float(abs(x[0]).max())
        for part in cupy.array_split(x, math.ceil(x.size / 2**28)):
            assert float(abs(part - x[0]).max()) <= tolerance


@pytest.fixture(autouse=True)
def _memory_returned():
    yield
    pytest.importorskip("cupy").get_default_memory_pool().free_all_blocks()


@every_operation
@pytest.mark.parametrize("n", [cases.TINY, cases.GROUP, cases.LARGE])
def test_every_operation(ctx, operation, n):
    check(operation, n)


@each_of("qr", "lstsq")
@pytest.mark.parametrize("shape", [(5000, 16), (16, 5000), (300, 2000), (100, 100)], ids=str)
def test_other_shapes(ctx, operation, shape):
    check(operation, shape)


@each_of("solve", "eigh")
@pytest.mark.parametrize("n", [100, 300])
def test_larger_squares(ctx, operation, n):
    check(operation, (n, n))


@pytest.mark.targets("cuda-vendor")
@each_of("solve", "solve_triangular")
def test_through_the_vendor(ctx, operation):
    check(operation, cases.GROUP)
