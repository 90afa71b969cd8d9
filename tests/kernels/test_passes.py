"""Copies and fills move what they are asked to, whether or not it lies in whole packets."""

import itertools

import numpy as np
import pytest

from solvers.kernels.passes import ABOVE_DIAGONAL, LOWER, Band
from solvers.layout import Layout, View
from tests import matrices

pytestmark = pytest.mark.targets("emulated", "cuda")

SHAPE = (3, 72, 136)
BLOCKS = [np.s_[:, :, :], np.s_[1:, 3:40, 4:132], np.s_[:, :, 1:9], np.s_[:, :7, 4:11]]


def after(ctx, a, b, work):
    """What b holds after work(passes, a, b)."""
    arrays = [ctx.asarray(x.copy()) for x in (a, b)]
    views = [View(x.ptr, Layout.row_major(a.dtype, *x.shape)) for x in arrays]
    with ctx._working([]) as queue:
        work(ctx._engine.passes(queue), *views)
    return arrays[1].numpy()


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64"])
def test_a_block_is_copied_or_cleared_alone(ctx, dtype):
    a, b = (matrices.normal(SHAPE, dtype, seed) for seed in range(2))
    for block, turns in itertools.product(BLOCKS, (False, True)):

        def part(x, block=block, turns=turns):
            return x[block].transposed if turns else x[block]

        expected = b.copy()
        expected[block] = a[block]
        found = after(ctx, a, b, lambda passes, x, y: passes.copy(part(x), part(y)))
        np.testing.assert_array_equal(found, expected)
        expected[block] = 0
        found = after(ctx, a, b, lambda passes, _, y: passes.fill(part(y), 0))
        np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("band", [LOWER, ABOVE_DIAGONAL, Band(-33, 33), Band(31, 32)])
@pytest.mark.parametrize("clear", [False, True])
def test_a_band_is_transposed_alone(ctx, band, clear):
    a, b = matrices.normal((3, 136, 72), "float32"), matrices.normal(SHAPE, "float32", 1)
    offsets = np.arange(136) - np.arange(72)[:, None]
    expected = np.where((band.first <= offsets) & (offsets <= band.last), a.mT, 0 if clear else b)
    found = after(ctx, a, b, lambda passes, x, y: passes.copy(x.transposed, y, band, clear=clear))
    np.testing.assert_array_equal(found, expected)
