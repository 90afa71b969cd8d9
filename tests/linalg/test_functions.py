"""sqrtmh, logmh, expmh and powmh."""

import numpy as np
import pytest

import solvers
from tests import matrices, ratios
from tests.linalg import cases

pytestmark = pytest.mark.usefixtures("ctx")

CLEARLY_DEFINITE = ("random", "tiny", "diagonal", "huge", "ill")


def root(w):
    return np.sqrt(np.maximum(w, 0))


def check(f, a, x):
    assert (x.shape, x.dtype) == (a.shape, a.dtype)
    ratios.assert_passes(ratios.matrix_function(f, a, x))


def diagonals(dtype, *rows):
    return np.array([np.diag(row) for row in rows], dtype)


@cases.every_size_and_dtype
def test_definite_matrices_at_any_scale(n, dtype):
    a = matrices.definite(n, dtype, CLEARLY_DEFINITE, count=45 if n == cases.TINY else None)
    check(root, a, solvers.sqrtmh(a))
    check(np.log, a, solvers.logmh(a))
    check(lambda w: w**-0.25, a, solvers.powmh(a, -0.25))


@cases.every_dtype_once
def test_indefinite_matrices(n, dtype):
    a = matrices.hermitian(n, dtype, tuple(x for x in matrices.HERMITIAN if x != "huge")) / 4
    check(np.exp, a, solvers.expmh(a))
    check(root, a, solvers.sqrtmh(a, floor=0))


@cases.every_size_once
@cases.looping("p", [0, 1, 2, 3, -1, -2])
def test_a_whole_power_takes_negative_eigenvalues(p, n, dtype):
    a = matrices.definite(n, dtype, ("random",)) * 8 - 5.3 * np.eye(n, dtype=dtype)
    check(lambda w: w**p, a, solvers.powmh(a, p))


@pytest.mark.slow
@cases.both_sides_of_each_crossover(2)
def test_other_sizes(n, dtype):
    a = matrices.definite(n, dtype, CLEARLY_DEFINITE)
    check(np.log, a, solvers.logmh(a))


@pytest.mark.slow
@pytest.mark.targets("emulated64")
@cases.small_sizes
def test_on_64_lanes(n, dtype):
    a = matrices.definite(n, dtype, CLEARLY_DEFINITE)
    check(np.log, a, solvers.logmh(a))


@cases.every_size_once
@cases.looping("UPLO", ["L", "U"])
def test_the_other_triangle_has_no_effect(UPLO, n, dtype):
    a = matrices.definite(n, dtype, ("random",), count=3)
    check(root, a, solvers.sqrtmh(matrices.one_triangle(a, lower=UPLO == "L"), UPLO=UPLO))


@cases.every_dtype_once
def test_a_singular_covariance_has_a_root(n, dtype):
    x = matrices.normal((4, n, n // 3), dtype)
    a = x @ ratios.adjoint(x)
    found = solvers.sqrtmh(a)
    ratios.assert_passes(ratios.forward(found @ found, a, n))
    check(lambda w: root(w) ** 3, a, solvers.powmh(a, 1.5))


@cases.every_size_once
def test_an_eigenvalue_outside_the_domain_fails_its_matrix_alone(n, dtype):
    edge = np.finfo(dtype).eps ** 0.5 * 4
    a = diagonals(dtype, *([w] + [4] * (n - 1) for w in (1, 0, -0.9 * edge, -1.1 * edge, 1e30)))
    for function, codes in [
        (solvers.sqrtmh, [0, 0, 0, -3, 0]),
        (solvers.logmh, [0, -3, -3, -3, 0]),
        (solvers.expmh, [0, 0, 0, 0, -3]),
        (lambda a, **options: solvers.powmh(a, -0.5, **options), [0, -3, -3, -3, 0]),
        (lambda a, **options: solvers.powmh(a, -1, **options), [0, -3, 0, 0, 0]),
        (lambda a, **options: solvers.logmh(a, floor=0.1, **options), [0] * 5),
    ]:
        x, info = function(a, return_info=True)
        assert info.tolist() == codes
        assert np.isnan(x[info != 0]).all() and np.isfinite(x[info == 0]).all()
    assert solvers.sqrtmh(a[2])[0, 0] == 0
    with pytest.raises(solvers.LinAlgError, match=r"logmh: .* 1 .*undefined") as caught:
        solvers.logmh(a)
    assert (list(caught.value.indices), list(caught.value.info)) == ([1, 2, 3], [-3] * 3)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_scalars_are_right_to_a_few_ulps_over_the_whole_range(dtype):
    limits, rng = np.finfo(dtype), np.random.default_rng(0)
    wide = np.ldexp(rng.uniform(1, 2, 500), rng.integers(limits.minexp, limits.maxexp - 1, 500))
    positive = np.concatenate([wide, 1 + rng.uniform(-1, 1, 500) * np.geomspace(1e-9, 1, 500)])
    signed = np.log(positive)
    for function, f, w in [
        (solvers.logmh, np.log, positive),
        (solvers.sqrtmh, np.sqrt, positive),
        (solvers.expmh, np.exp, signed),
        (lambda a: solvers.powmh(a, -0.875), lambda w: w**-0.875, positive),
        (lambda a: solvers.powmh(a, 7), lambda w: w**7, signed + 2),
    ]:
        w = w.astype(dtype)[:, None, None]
        np.testing.assert_allclose(function(w), f(w.astype(np.longdouble)), rtol=4 * limits.eps)


def test_empty_matrices():
    for shape in [(0, 0), (2, 0, 0), (0, 4, 4)]:
        x, info = solvers.logmh(np.zeros(shape, "float32"), return_info=True)
        assert (x.shape, x.dtype) == (shape, "float32")
        np.testing.assert_array_equal(info, np.zeros(shape[:-2], "int32"), strict=True)


@cases.one_path_a_device
def test_bad_arguments():
    a = np.eye(3)
    for p in (None, "2", 1j, np.ones(2)):
        with pytest.raises(TypeError, match="p must be"):
            solvers.powmh(a, p)
    with pytest.raises(ValueError, match="p must be"):
        solvers.powmh(a, np.nan)
    with pytest.raises(ValueError, match="floor must be"):
        solvers.logmh(a, floor=np.nan)
    with pytest.raises(ValueError, match="UPLO must be"):
        solvers.expmh(a, UPLO="lower")
    with pytest.raises(solvers.LinAlgError, match="square"):
        solvers.sqrtmh(a[:2])
