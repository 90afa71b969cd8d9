"""Matrices of a size near 1 with columns that are, or become, so small that squares underflow."""

import numpy as np
import pytest

import solvers
from tests import matrices, ratios
from tests.linalg import cases

pytestmark = pytest.mark.usefixtures("ctx")

sizes = pytest.mark.parametrize(("n", "dtype"), [(12, "float64"), (12, "complex64")])


def decaying(n, dtype):
    """Hermitian. The first three hold the R of a matrix of low rank, whose rows fall fast."""
    half = n // 2
    low_rank = [*matrices.of_rank(n + 60, half, dtype, [1, 2]), np.ones((n + 60, half), dtype)]
    triangles = solvers.qr(np.array([a / abs(a).max() for a in low_rank]), mode="r")
    doubled = [np.block([[0 * r, r.conj().T], [r, 0 * r]]) for r in triangles]
    scales, x = np.geomspace(1, np.finfo(dtype).tiny ** 0.5, n), matrices.normal((n, n), dtype)
    graded = np.outer(scales, scales)
    others = [
        np.ones((n, n)),
        graded,
        (x + x.conj().T) * graded,
        np.flip(x + x.conj().T) * np.flip(graded),
    ]
    return np.array(doubled + others, dtype)


def check_eigh(n, dtype):
    a = decaying(n, dtype)
    alone = [np.array(each) for each in zip(*map(solvers.eigh, a), strict=True)]
    for w, v in (alone, solvers.eigh(a)):
        ratios.assert_passes(ratios.eigh(a, w, v), ratios.EIGEN_LIMIT)
    ratios.assert_passes(ratios.eigenvalues(a, solvers.eigvalsh(a)), ratios.EIGEN_LIMIT)


def check_qr_and_lstsq(n, dtype):
    a = decaying(n, dtype)
    ratios.assert_passes(ratios.qr(a, *solvers.qr(a)))
    b = matrices.right_sides(a, cases.NRHS)
    x, _, _, s = solvers.lstsq(a, b, driver="gelsd")
    ratios.assert_passes(ratios.singular_values(a, s))
    ratios.assert_passes(ratios.lstsq(a, b, x))


@sizes
def test_eigh(n, dtype):
    check_eigh(n, dtype)


@sizes
def test_qr_and_lstsq(n, dtype):
    check_qr_and_lstsq(n, dtype)


@pytest.mark.targets("cuda", "cuda-vendor")
@pytest.mark.parametrize("n", [30, 120])
@cases.every_dtype
def test_eigh_on_a_gpu(n, dtype):
    """The vendor has other algorithms for a lone matrix, for a batch, and past each size."""
    check_eigh(n, dtype)


@pytest.mark.slow
@pytest.mark.targets("cuda")
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_eigh_past_our_kernels(dtype):
    check_eigh(1040, dtype)


@pytest.mark.targets("cuda", "cuda-vendor")
@pytest.mark.parametrize("n", [30, 120, 530])
@cases.every_dtype
def test_qr_and_lstsq_on_a_gpu(n, dtype):
    check_qr_and_lstsq(n, dtype)
