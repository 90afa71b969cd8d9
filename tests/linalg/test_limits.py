"""A matrix that a vendor's integers cannot index is refused before anything is allocated."""

import numpy as np
import pytest

import solvers
from solvers.vendors import lapack
from tests.batched.memory import Allocator, another_context


def assert_refused_at_once(ctx, function, *shapes, words):
    allocator = Allocator(ctx, fail_at=0)
    with another_context(ctx, allocator=allocator), pytest.raises(ValueError, match=words):
        function(*(np.broadcast_to(np.float32(1), shape) for shape in shapes))
    assert allocator.requests == 0


@pytest.mark.targets("stand-in-vendor", "cuda-vendor")
@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (solvers.qr, [(58_720_256, 37)]),
        (solvers.lstsq, [(58_720_256, 37), (58_720_256,)]),
        (solvers.solve, [(46_341, 46_341), (46_341,)]),
        (solvers.eigh, [(46_341, 46_341)]),
    ],
)
def test_a_gpu_vendor(ctx, function, shapes):
    assert_refused_at_once(ctx, function, *shapes, words="too large for .* 32 bits")


@pytest.mark.targets("cpu", "cpu-vendor")
@pytest.mark.parametrize(
    ("served", "refused"),
    [((2**26 - 1, 32), (2**26, 32)), ((1, 2**23 - 1), (8, 2**23)), ((18_918,) * 2, (18_919,) * 2)],
)
def test_a_32_bit_lapack(ctx, monkeypatch, served, refused):
    monkeypatch.setattr(lapack, "_integer", lambda: np.dtype("int32"))
    ctx._engine.vendor.check_size(*served)
    assert_refused_at_once(ctx, solvers.geqrf, refused, words="point DYNLOAD_LAPACK at a 64-bit")
