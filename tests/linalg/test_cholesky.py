"""cholesky, cho_solve, and solve, inv and slogdet with assume_a="pos"."""

import numpy as np
import pytest

import solvers
from tests import matrices, ratios
from tests.linalg import cases
from tests.linalg.test_failure import raised_by

pytestmark = pytest.mark.usefixtures("ctx")
POS = {"assume_a": "pos"}


def check_all(a, nrhs=cases.NRHS):
    """Every function, with NaN in all that it is not to read."""
    given, b = matrices.one_triangle(a), matrices.right_sides(a, nrhs)
    c = solvers.cholesky(given)
    ratios.assert_passes(ratios.cholesky(a, c))
    unread = np.where(np.tri(a.shape[-1], dtype=bool), c, np.nan)
    ratios.assert_passes(ratios.solve(a, b, solvers.cho_solve(unread, b)))
    ratios.assert_passes(ratios.solve(a, b, solvers.solve(given, b, **POS)))
    ratios.assert_passes(ratios.definite_inverse(a, solvers.inv(given, **POS)))
    sign, log = solvers.slogdet(given, **POS)
    np.testing.assert_array_equal(sign, np.ones(len(a), a.dtype), strict=True)
    ratios.assert_passes(ratios.determinant(a, sign, log))


def check_failures(n, dtype):
    """The code is the first leading minor that is not positive, and NaN or Inf outranks it."""
    a = matrices.definite(n, dtype, ("random",), count=9)
    a[1, -1, -1], a[2, -1, -1], a[3, -1, -1], a[5, n // 2, n // 2] = 0, -1, np.nan, -1
    a[6], a[7, 0, 0], a[7, -1, 0] = 1, -1, np.inf
    a[8, 0, 0], a[8, 1:, 0] = 1e-30, 1e30  # Its factor overflows, but it is finite.
    codes = np.array([0, n, n, -1, 0, n // 2 + 1, 2, -1, 2], "int32")
    b = matrices.normal((9, n, cases.NRHS), dtype)
    for x, info in [
        solvers.cholesky(a, return_info=True),
        solvers.solve(a, b, return_info=True, **POS),
        solvers.inv(a, return_info=True, **POS),
    ]:
        np.testing.assert_array_equal(info, codes, strict=True)
        assert np.isnan(x[codes != 0]).all() and np.isfinite(x[codes == 0]).all()
    for x in solvers.slogdet(a, **POS):
        np.testing.assert_array_equal(np.isnan(x), codes != 0)


@cases.every_size_and_dtype
def test_every_kind_of_matrix(n, dtype):
    check_all(matrices.definite(n, dtype))


@cases.every_dtype_once
def test_a_matrix_that_is_not_definite_fails_alone(n, dtype):
    check_failures(n, dtype)


@cases.every_dtype_once
def test_the_upper_factor_and_the_right_side(n, dtype):
    a = matrices.definite(n, dtype, ("random", "ill"))
    b = matrices.right_sides(a, cases.NRHS)
    c = solvers.cholesky(matrices.one_triangle(a, lower=False), upper=True)
    ratios.assert_passes(ratios.cholesky(a, c, lower=False))
    unread = np.where(np.tri(n, dtype=bool).T, c, np.nan)
    ratios.assert_passes(ratios.solve(a, b, solvers.cho_solve(unread, b, lower=False)))
    x = solvers.solve(matrices.one_triangle(a), b.mT, left=False, **POS)
    ratios.assert_passes(ratios.solve(a, b.mT, x, left=False))


@cases.every_size_once
def test_fifty_columns(n, dtype):
    check_all(matrices.definite(n, dtype, ("random", "huge")), nrhs=50)


@cases.small_sizes
def test_a_subnormal_matrix_whose_factor_is_exact(n, dtype):
    c = (np.tril(np.arange(n * n).reshape(n, n) % 3 - 1, -1) + 2 * np.eye(n)).astype(dtype)
    root = np.finfo(dtype).dtype.type(2.0**-72)
    np.testing.assert_array_equal(solvers.cholesky((c * root) @ (c.T * root)), c * root)


def test_exact_roots_stay_exact():
    squares = np.float32(np.arange(1, 1000) ** 2)[:, None, None] * np.eye(3, dtype="float32")
    np.testing.assert_array_equal(solvers.cholesky(squares), np.sqrt(squares))


@cases.looping(
    ("name", "call"),
    [
        ("cholesky", solvers.cholesky),
        ("solve", lambda a: solvers.solve(a, a[0], **POS)),
        ("inv", lambda a: solvers.inv(a, **POS)),
    ],
)
def test_the_error_names_the_function_and_its_own_cause(name, call):
    error = raised_by(call, np.float32([np.eye(3), np.diag([1, -1, 1])]))
    assert str(error).startswith(f"{name}: the matrix at batch index 1 is not positive definite")
    assert "leading minor 2" in str(error)


def test_scipys_pair_is_recognised():
    with pytest.raises(TypeError, match=r"write cho_solve\(c, b, lower=lower\)"):
        solvers.cho_solve((np.eye(2), True), np.ones(2))
