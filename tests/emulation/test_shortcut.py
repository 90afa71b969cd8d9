import logging

import numpy as np
import pytest

from tests import matrices, ratios
from tests.linalg.test_lstsq import checked_lstsq


@pytest.mark.slow
@pytest.mark.targets("emulated", "emulated64")
def test_a_large_lstsq_of_lost_rank_through_our_own_eigh(ctx, target, caplog):
    """Tall and real at 32 lanes, wide and complex at 64."""
    m, n, dtype = (131, 140, "complex64") if target == "emulated64" else (140, 131, "float64")
    ranks = [130, 65]
    a, b = matrices.of_rank(m, n, dtype, ranks), matrices.normal((2, m, 2), dtype)
    with caplog.at_level(logging.DEBUG, "solvers"):
        x, rank = checked_lstsq(a, b, driver="gelsd")
    assert any("262, 262" in line and "divide and conquer" in line for line in caplog.messages)
    np.testing.assert_array_equal(rank, ranks)
    ratios.assert_passes(ratios.lstsq(a, b, x))
    ratios.assert_passes(ratios.minimum_norm(a, x, rank))
