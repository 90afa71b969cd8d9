"""Long sums, judged against the error of the CPU's LAPACK on the same matrix.

The usual ratios divide by up to 1000 rows, which hides a sum that loses digits with its length.
Here the terms of every sum are alike, so rounding errors add up instead of cancelling.
"""

import functools

import numpy as np
import pytest

import solvers
from tests.kernels.test_cpu import FAMILIES, using
from tests.linalg import cases

pytestmark = pytest.mark.targets("cpu", "cuda")

#: Our error may be FACTOR times LAPACK's, or times FLOOR eps where LAPACK was lucky.
FACTOR, FLOOR = 3, 3


def alike(shape, dtype, offset=100):
    """A column of ones, and others that are `offset` plus a uniform random number."""
    rng = np.random.default_rng(0)
    a = offset + rng.random(shape)
    a[..., 0] = 1
    return (a * (0.6 + 0.8j) if np.dtype(dtype).kind == "c" else a).astype(dtype)


def columns(x):
    """Each column as a contiguous row with more digits, which NumPy sums pairwise."""
    wider = np.float64 if x.dtype.char in "fF" else np.longdouble
    return np.ascontiguousarray(x.mT, np.result_type(x, wider))


def relative(error, size):
    return (np.linalg.norm(error, axis=-1) / np.linalg.norm(size, axis=-1)).max()


def qr_errors(a, q, r):
    a, q = columns(a), columns(q)
    gram = np.stack([(q.conj() * q[..., j, None, :]).sum(-1) for j in range(q.shape[-2])], -1)
    return abs(gram - np.eye(gram.shape[-1])).max(), relative(a - columns(r) @ q, a)


def by_qr(a):
    return qr_errors(a, *solvers.qr(a))


def by_steps(a):
    n, (h, tau) = a.shape[-1], solvers.geqrf(a)
    product = columns(solvers.ormqr(h, tau, a, trans="C"))
    r = np.triu(h)
    errors = qr_errors(a, solvers.orgqr(h, tau), r[..., :n, :])
    return *errors, relative(product - columns(r), columns(a))


def by_lstsq(a):
    """The second right-hand side is far from the range, so that its residual is a long sum."""
    b = np.stack([a.sum(-1) * 1.05, np.resize([1.1, -1.1], a.shape[:-1]).astype(a.dtype)], -1)
    x, squares, _, _ = solvers.lstsq(a, b, driver="gels")
    residual = columns(b) - columns(x) @ columns(a)
    exact = (abs(residual[:, 1]) ** 2).sum(-1)
    return relative(residual[:, 0], columns(b)[:, 0]), abs(squares[:, 1] / exact - 1).max()


def by_wide_lstsq(a):
    b = (columns(a).conj() * columns(a)[:, -1:]).sum(-1).astype(a.dtype)[..., None]
    x = columns(solvers.lstsq(a.conj().mT, b, driver="gels")[0])
    sizes = np.linalg.norm(columns(a), axis=-1) * np.linalg.norm(x, axis=-1)
    return ((abs((columns(a).conj() * x).sum(-1) - b[..., 0]) / sizes).max(),)


slow = functools.partial(pytest.param, marks=pytest.mark.slow)
every_way = pytest.mark.parametrize("errors_of", [by_qr, by_steps, by_lstsq, by_wide_lstsq])


def assert_near_lapack(errors_of, a):
    eps = np.finfo(a.dtype).eps
    ours = np.array(errors_of(a), float) / eps
    with solvers.Context("cpu", kernels=False):
        lapacks = np.array(errors_of(a), float) / eps
    assert (ours <= FACTOR * np.maximum(lapacks, FLOOR)).all(), (ours, lapacks)


@cases.every_dtype
@every_way
@pytest.mark.parametrize(
    "shape", [(8, 4000, 3), (1, 1030, 7), slow((1, 3000, 37)), slow((2, 500_000, 2))], ids=str
)
def test_the_error_is_near_lapacks(ctx, shape, errors_of, dtype):
    assert_near_lapack(errors_of, alike(shape, dtype))


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
@every_way
@pytest.mark.parametrize("family", FAMILIES)
def test_every_cpu_family_whatever_the_planner_prefers(family, errors_of, dtype):
    with using(family):
        assert_near_lapack(errors_of, alike((1, 100_000, 3), dtype))


@pytest.mark.parametrize("dtype", ["float32", slow("complex64")])
@pytest.mark.parametrize(
    ("rows", "offset"), [(4_000_000, 100), slow(5_000_000, 200), slow(8_000_000, 200)]
)
def test_a_line_through_millions_of_points_in_single_precision(ctx, rows, offset, dtype):
    a = alike((rows, 2), dtype, offset)
    x, squares, rank, _ = solvers.lstsq(a, a @ np.float32([2.1, 3]))
    assert rank == 2
    np.testing.assert_allclose(x, [2.1, 3], atol=1e-3)
    assert squares[0] < rows * (4 * 3 * offset * np.finfo(dtype).eps) ** 2


@pytest.mark.slow
@pytest.mark.targets("cpu")
@pytest.mark.parametrize("errors_of", [by_qr, by_wide_lstsq])
def test_a_matrix_beyond_the_usual_scratch_keeps_its_digits(ctx, errors_of):
    """LAPACK's own error is over 100 eps here, so it is no standard."""
    errors = np.array(errors_of(alike((1, 5_000_000, 2), "complex64", 200)))
    assert (errors <= FACTOR * FLOOR * np.finfo("float32").eps).all(), errors
