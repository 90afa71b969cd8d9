"""The products and pseudo-inverses that gradients are made of."""

import numpy as np
import pytest

from solvers.algebra.base import Algebra
from solvers.linalg.least_squares import SolutionOperator
from tests.gradients.cases import normal


@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
def test_products_of_any_size_and_strides(ctx, dtype):
    sizes = [(3, 3, 3), (1, 1, 1), (40, 1, 40), (16, 16, 16), (17, 16, 18), (2, 300, 1), (3, 0, 2)]
    for m, k, n in sizes:
        count = 2500 // (m * n + k) + 2
        a, b = normal(count, m, k, dtype=dtype), normal(count, n, 2 * k, dtype=dtype).mT
        for x, y in [(a, b[:, :k]), (a[0], b[:, ::-2]), (a[:, ::-1], b[0, k:])]:
            exact = x.astype(np.complex128) @ y
            bound = 2 * k * np.finfo(dtype).eps * (abs(x) @ abs(y))
            assert (abs(Algebra().product(x, y) - exact) <= bound).all()
        assert (abs(Algebra().product(x, y, negative=True) + exact) <= bound).all()


@pytest.mark.parametrize("shape", [(2, 5, 3), (2, 3, 5), (2, 3, 3)])
def test_pseudo_inverses(ctx, shape):
    a = normal(*shape, dtype=np.complex128)
    a[1] = a[1, :, :2] @ a[1, :2]
    p, rank = Algebra().run(SolutionOperator(1e-10, "gelsy"), a)
    np.testing.assert_allclose(p, np.linalg.pinv(a, 1e-10), atol=1e-12)
    assert rank.tolist() == [3, 2]
