"""eig and eigvals."""

import numpy as np
import pytest

import solvers
from tests import matrices, ratios
from tests.linalg import cases

pytestmark = pytest.mark.usefixtures("ctx")


def check(a):
    ratios.assert_passes(ratios.eig(a, *solvers.eig(a)))
    ratios.assert_passes(ratios.eigvals(a, solvers.eigvals(a)))


@cases.every_size_and_dtype
def test_every_kind_of_matrix(n, dtype):
    check(matrices.general(n, n, dtype, count={cases.TINY: 45, cases.LARGE: 5}.get(n)))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("n", "dtype"),
    [
        (1, "float32"),
        (2, "float64"),
        (2, "complex64"),
        (6, "float32"),
        (7, "complex128"),
        (5, "complex64"),
        (17, "float32"),
        (65, "float64"),
    ],
)
def test_other_sizes(n, dtype):
    check(np.concatenate([matrices.general(n, n, dtype), matrices.hermitian(n, dtype)]))


@pytest.mark.slow
@pytest.mark.targets("emulated64")
@cases.small_sizes
def test_on_64_lanes(n, dtype):
    check(matrices.general(n, n, dtype))


def companion(roots):
    a = np.eye(len(roots), k=-1)
    a[0] = -np.poly(roots)[1:].real
    return a


def mirrored(coupling):
    """Its eigenvalues mirror each other in both axes, and so do the usual shifts."""
    return np.diag([1, coupling, 1], 1) + np.diag([1, -coupling, 1], -1)


@cases.every_dtype
def test_matrices_on_which_plain_shifts_stall(dtype):
    hadamard = np.kron(np.kron([[1, 1], [1, -1]], [[1, 1], [1, -1]]), [[1, 1], [1, -1]])
    jordan, turn = np.eye(8, k=1), np.linalg.qr(matrices.normal((8, 8), "float64")).Q
    for batch in (
        *([np.roll(np.eye(n), 1, 0), np.roll(np.eye(n), -1, 0)] for n in (2, 3, 4, 8)),
        [hadamard, jordan, jordan.T + np.eye(8), turn @ jordan @ turn.T, companion([1] * 8)],
        [mirrored(x) for x in np.geomspace(1e-12, 1, 25)],
    ):
        check(np.array(batch, dtype))


@cases.every_dtype
def test_a_triangles_eigenvalues_are_exact_in_any_order_of_its_rows(dtype):
    a, order = np.triu(matrices.normal((8, 8), dtype)), np.random.default_rng(0).permutation(8)
    a[range(8), range(8)] = diagonal = [-2, 1, 1, 1, 1, 3, 3, 5]
    w = solvers.eigvals(np.array([a, a.T, a[order][:, order]]))
    np.testing.assert_array_equal(np.sort(w), [diagonal] * 3)


@cases.every_dtype
def test_balancing_finds_the_eigenvalues_whatever_the_units(dtype):
    a = matrices.hermitian(8, dtype, ("even",))[0]
    units = np.ldexp(1.0, 7 * np.arange(8)).astype(dtype)
    for w in (
        solvers.eigvals(a * units / units[:, None]),
        solvers.eig(a / units * units[:, None])[0],
    ):
        ratios.assert_passes(ratios.eigenvalues(a, np.sort(w.real)))
    for roots in (8.0 ** np.arange(-3, 5), 10.0 ** np.arange(-7, 1)):
        a = companion(roots).astype(dtype)
        for w in (solvers.eigvals(a), solvers.eig(a).eigenvalues):
            np.testing.assert_allclose(np.sort(w), roots, rtol=3000 * np.finfo(dtype).eps)


@cases.small_sizes
def test_back_substitution_does_not_overflow(n, dtype):
    a = np.triu(np.ones((2, n, n), dtype), 1)
    a[1] += np.diag(np.arange(n) * 1e-30)
    check(a)


@cases.looping("dtype", ["float32", "float64"])
def test_a_real_matrixs_vectors_are_real_or_conjugate_too(dtype):
    w, v = solvers.eig(matrices.normal((20, 12, 12), dtype))
    matrix, j = np.nonzero(w.imag > 0)
    assert len(j) and not v.mT[w.imag == 0].imag.any()
    np.testing.assert_array_equal(v[matrix, :, j + 1], v[matrix, :, j].conj())
    assert solvers.eigvals(np.eye(3, dtype=dtype)).dtype == np.result_type(dtype, "complex64")


def test_repeated_eigenvalues_keep_independent_vectors():
    w, v = solvers.eig(2 * np.eye(3))
    assert (w == 2).all() and (abs(v) == np.eye(3)).all()


def test_empty_matrices():
    for shape in [(0, 0), (2, 0, 0), (0, 4, 4)]:
        w, v = solvers.eig(np.zeros(shape, "float32"))
        assert (w.shape, v.shape, v.dtype) == (shape[:-1], shape, "complex64")


@pytest.mark.targets("emulated", "cuda")
def test_without_the_vendors_routine_a_gpu_refuses_a_large_matrix(ctx, monkeypatch):
    vendor = ctx._engine.vendor
    monkeypatch.setattr(type(getattr(vendor, "_vendor", vendor)), "geev", None)
    with pytest.raises(ValueError, match=r"up to 512 x 512, .* move it to the CPU"):
        solvers.eigvals(np.eye(514))


@pytest.mark.slow
@pytest.mark.targets("cpu", "emulated", "cuda")
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_the_vendor_takes_it_unless_it_is_amd(ctx, dtype):
    a = matrices.normal((513, 513), dtype)
    if ctx.device.startswith("rocm"):
        with pytest.raises(ValueError, match="rocSOLVER/rocBLAS has no eig"):
            solvers.eig(a)
    else:
        check(a)
