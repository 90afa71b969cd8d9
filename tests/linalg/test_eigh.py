import numpy as np
import pytest

import solvers
from tests import matrices, ratios
from tests.linalg import cases

pytestmark = pytest.mark.usefixtures("ctx")


def check_eigh(a, UPLO="L"):
    w, v = solvers.eigh(a, UPLO)
    assert (w.shape, w.dtype, v.shape, v.dtype) == (a.shape[:-1], a.real.dtype, a.shape, a.dtype)
    ratios.assert_passes(ratios.eigh(a, w, v, lower=UPLO == "L"), ratios.EIGEN_LIMIT)


def check_eigvalsh(a, UPLO="L"):
    w = solvers.eigvalsh(a, UPLO)
    assert (w.shape, w.dtype) == (a.shape[:-1], a.real.dtype)
    ratios.assert_passes(ratios.eigenvalues(a, w, lower=UPLO == "L"), ratios.EIGEN_LIMIT)


@cases.every_size_and_dtype
def test_eigh(n, dtype):
    check_eigh(matrices.hermitian(n, dtype, count=45 if n == cases.TINY else None))


@cases.every_dtype_once
def test_eigvalsh(n, dtype):
    check_eigvalsh(matrices.hermitian(n, dtype))


@pytest.mark.slow
@cases.both_sides_of_each_crossover(1)
def test_other_sizes(n, dtype):
    check_eigh(matrices.hermitian(n, dtype))


@pytest.mark.slow
@pytest.mark.targets("emulated64")
@cases.small_sizes
def test_on_64_lanes(n, dtype):
    check_eigh(matrices.hermitian(n, dtype))


@cases.every_size_once
@cases.looping("UPLO", ["L", "U"])
def test_the_other_triangle_has_no_effect(UPLO, n, dtype):
    a = matrices.normal((3, n, n), dtype) * 1e-10
    (w, v), alone = solvers.eigh(a, UPLO), solvers.eigvalsh(a, UPLO)
    ratios.assert_passes(ratios.eigh(a, w, v, lower=UPLO == "L"), ratios.EIGEN_LIMIT)
    ratios.assert_passes(ratios.eigenvalues(a, alone, lower=UPLO == "L"), ratios.EIGEN_LIMIT)
    for filler in (np.nan, np.inf, 1e38):
        filled = np.where(ratios.triangle(np.ones((n, n), bool), lower=UPLO == "L"), a, filler)
        found = (*solvers.eigh(filled, UPLO), solvers.eigvalsh(filled, UPLO))
        for ours, clean in zip(found, (w, v, alone), strict=True):
            np.testing.assert_array_equal(ours, clean, f"with {filler}")


def test_the_lower_triangle_is_the_default_and_uplo_may_be_lower_case():
    a = np.array([[2, 0, 0], [1, 2, 0], [0, 0, 7]], "float32")
    for w in (solvers.eigh(a).eigenvalues, solvers.eigvalsh(a), solvers.eigvalsh(a, UPLO="l")):
        np.testing.assert_allclose(w, [1, 3, 7], rtol=1e-6)
    np.testing.assert_allclose(solvers.eigh(a, UPLO="u").eigenvalues, [2, 2, 7], rtol=1e-6)


@cases.every_dtype
def test_nearly_degenerate_3_by_3(dtype):
    """Closed forms lose half their digits here."""
    gaps = np.geomspace(np.finfo(dtype).eps, 0.1, 20)
    spectra = [s for gap in gaps for s in ([1, 1 + gap, 2], [0, gap, 1], [1 - gap, 1, 1 + gap])]
    q = np.linalg.qr(matrices.normal((len(spectra), 3, 3), dtype)).Q
    check_eigh(((q * np.array(spectra)[:, None]) @ ratios.adjoint(q)).astype(dtype))


@cases.every_dtype_once
def test_off_diagonal_entries_whose_squares_underflow(n, dtype):
    coupling = matrices.hermitian(n, dtype, ("hollow",), count=4) * matrices.near_underflow(dtype)
    diagonals = [np.ones(n), np.arange(n), np.arange(n) == 0, np.arange(n) == n - 1]
    check_eigh(coupling + np.array([np.diag(d) for d in diagonals], dtype))


@pytest.mark.targets("cuda-vendor")
@pytest.mark.parametrize(("n", "dtype"), [(200, "float32"), (300, "float64")])
def test_a_cluster_that_the_vendor_misorders(n, dtype):
    check_eigh(matrices.hermitian(n, dtype))


@pytest.mark.targets("emulated-vendor")
def test_a_vendors_order_is_mended_within_rounding_and_refused_beyond(ctx, monkeypatch):
    vendor, after_one = ctx._engine.vendor._vendor, np.nextafter(np.float32(1), 2)
    syevd = vendor.syevd

    def misordering(queue, a, w, info, **options):
        syevd(queue, a, w, info, **options)
        found = np.float32([[1, after_one, 1], [1, 1, 1], [1, 1.5, 1]])
        queue.runtime.upload(w.ptr, found.ctypes.data, found.nbytes, queue.stream)

    monkeypatch.setattr(vendor, "syevd", misordering)
    w, info = solvers.eigvalsh(np.tile(np.eye(3, dtype="float32"), (3, 1, 1)), return_info=True)
    np.testing.assert_array_equal(w[:2], [[1, after_one, after_one], [1, 1, 1]])
    assert info.tolist() == [0, 0, -2]
