"""The products and pseudo-inverses that gradients are made of."""

import numpy as np
import pytest

from solvers import problems
from solvers.algebra.base import Algebra
from solvers.kernels.gpu import arithmetic
from solvers.layout import Layout
from solvers.linalg.householder import QrSides
from solvers.linalg.least_squares import SolutionOperator
from solvers.runtime import Limits
from tests.gradients.cases import adjoint, normal
from tests.kernels.offline import OfflineRuntime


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


@pytest.mark.targets("emulated", "cuda")
@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
def test_the_fused_part_of_qrs_gradient(ctx, dtype):
    for m, n in [(5, 1), (8, 8), (9, 7), (16, 16), (17, 17), (25, 3), (31, 30), (32, 32)]:
        q, dq = normal(2, 7, m, n, dtype=dtype)
        r, dr = normal(2, 7, n, n, dtype=dtype, seed=1).mT
        q[3, -1, -1] = np.nan
        for has_dq, has_dr in [(True, True), (True, False), (False, True)]:
            upper = np.triu(has_dr * dr @ adjoint(r) - has_dq * adjoint(q) @ dq)
            hermitian = (upper + adjoint(upper)) * (1 - np.eye(n) / 2)
            expected = has_dq * dq + q @ hermitian
            (found,) = Algebra().run(QrSides(has_dq, has_dr), q, r, dq, dr)
            error = abs(found - expected).max((1, 2)) / abs(expected).max((1, 2))
            assert (error < 30 * np.finfo(dtype).eps).tolist() == [i != 3 for i in range(7)]


@pytest.mark.parametrize("shape", [(2, 5, 3), (2, 3, 5), (2, 3, 3)])
def test_pseudo_inverses(ctx, shape):
    a = normal(*shape, dtype=np.complex128)
    a[1] = a[1, :, :2] @ a[1, :2]
    p, rank = Algebra().run(SolutionOperator(1e-10, "gelsy"), a)
    np.testing.assert_allclose(p, np.linalg.pinv(a, 1e-10), atol=1e-12)
    assert rank.tolist() == [3, 2]


def test_the_largest_qr_sides_fits_the_least_shared_memory_that_a_gpu_has():
    runtime = OfflineRuntime(compiler=object(), limits=Limits(32, 48 * 1024, 20))
    square = Layout.row_major(np.dtype("complex128"), 1, *[problems.QR_SIDES_ROWS[-1]] * 2)
    launch = arithmetic.qr_sides(runtime, problems.QrSides(*[square] * 5, True, True))
    assert launch.geometry[2] == runtime.limits.shared_bytes
