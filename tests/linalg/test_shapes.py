"""Heights against widths, across the size classes, which only a GPU runs in good time."""

import numpy as np
import pytest

import solvers
from tests import matrices, ratios
from tests.linalg import cases

pytestmark = [pytest.mark.usefixtures("ctx"), pytest.mark.slow, pytest.mark.targets("cuda")]

SIZES = (7, 22, 60, 90, 120, 140, 250, 530)


@pytest.mark.parametrize("m", SIZES)
@pytest.mark.parametrize("n", SIZES)
@cases.every_dtype
def test_rectangles(m, n, dtype):
    a, b = matrices.normal((5, m, n), dtype), matrices.normal((5, m, 3), dtype, 1)
    ratios.assert_passes(ratios.qr(a, *solvers.qr(a)))
    ratios.assert_passes(ratios.lu(a, *solvers.lu_factor(a)))
    ratios.assert_passes(ratios.lstsq(a, b, solvers.lstsq(a, b).solution))
    h, tau = solvers.geqrf(a)
    r = np.triu(h)
    ratios.assert_passes(ratios.qr(a, solvers.orgqr(h, tau, mode="complete"), r))
    ratios.assert_passes(ratios.ormqr(h, tau, b, solvers.ormqr(h, tau, b)))
    if m > n:
        ratios.assert_passes(ratios.qr(a, *solvers.qr(a, "complete")))
    if m <= 250:
        square, sides = matrices.normal((5, m, m), dtype), matrices.normal((5, m, n), dtype, 2)
        ratios.assert_passes(ratios.solve(square, sides, solvers.solve(square, sides)))
