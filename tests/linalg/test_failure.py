"""Failure is per matrix: its codes, its error, and what it leaves of the other matrices."""

import copy
import pickle

import numpy as np
import pytest

import solvers
from tests import matrices, ratios
from tests.linalg import cases
from tests.linalg.operations import (
    CAN_FAIL,
    each_of,
    every_operation,
    those_that_fail,
    those_with_a_right_side,
)

pytestmark = pytest.mark.usefixtures("ctx")


def pick(arrays, index):
    return [np.ascontiguousarray(x[index]) for x in arrays]


def unchecked(operation, operands):
    results, info = operation(*operands, return_info=True)
    assert info.dtype == "int32"
    return (tuple(results) if isinstance(results, tuple) else (results,)), info


def assert_nan(results):
    assert all(np.isnan(x).all() for x in results if x.dtype.kind != "i")


def raised_by(function, *arguments, **options):
    with pytest.raises(solvers.LinAlgError) as caught:
        function(*arguments, **options)
    return caught.value


@those_that_fail
@cases.every_dtype_once
def test_a_matrix_that_is_not_finite_fails_alone(operation, n, dtype):
    operands = operation.operands(n, dtype, count=7)
    a, bad, good = operands[0], [1, 2, 4, 6], [0, 3, 5]
    a[1, 1, 1] = np.nan
    a[2, -1, 0] = np.inf
    a[4, -1, -1] = -np.inf
    a[6, 2, 1] = complex(1, np.nan) if a.dtype.kind == "c" else np.nan
    results, info = unchecked(operation, operands)
    np.testing.assert_array_equal(info, [0, -1, -1, 0, -1, 0, -1])
    assert_nan(pick(results, bad))
    operation.check(pick(operands, good), pick(results, good))
    for quiet, told in zip(operation(*operands, check=False), results, strict=True):
        np.testing.assert_array_equal(quiet, told)
    error = raised_by(operation, *operands)
    assert (list(error.indices), list(error.info)) == (bad, [-1] * 4)


@those_that_fail
def test_info_is_zero_on_success_and_has_the_batch_shape(operation):
    flat = operation.operands(cases.TINY, "float32", count=6)
    for operands, shape in [
        ([x.reshape(2, 3, *x.shape[1:]) for x in flat], (2, 3)),
        ([x[0] for x in flat], ()),
        ([x[:0] for x in flat], (0,)),
    ]:
        results, info = unchecked(operation, operands)
        np.testing.assert_array_equal(info, np.zeros(shape, "int32"), strict=True)
        operation.check(operands, results)


@those_that_fail
def test_a_failure_does_not_linger(operation):
    operands = operation.operands(cases.TINY, "float32")
    spoiled = [operands[0] * np.nan, *operands[1:]]
    operation(*spoiled, check=False)
    operation.check(operands, operation(*operands))
    raised_by(operation, *spoiled)
    operation.check(operands, operation(*operands))


def with_zero_columns(m, n, dtype):
    """A batch and its codes: a zero column makes its pivot exactly zero in any elimination."""
    a = matrices.general(m, n, dtype, ("random",), count=7)
    a[1, :, 0] = a[2, :, -1] = a[4, :, n // 2 :] = a[5] = a[6] = 0
    a[6, -1, -1] = np.nan
    return a, [0, 1, n, 0, n // 2 + 1, 1, -1]


@cases.every_dtype_once
def test_solve_reports_the_first_zero_pivot(n, dtype):
    a, codes = with_zero_columns(n, n, dtype)
    b = matrices.right_sides(a, cases.NRHS)
    x, info = solvers.solve(a, b, return_info=True)
    np.testing.assert_array_equal(info, codes)
    assert np.isnan(x[info != 0]).all()
    ratios.assert_passes(ratios.solve(a, b, x)[info == 0])


@cases.every_dtype_once
def test_lu_factor_keeps_the_factors_of_a_singular_matrix(n, dtype):
    a, codes = with_zero_columns(n, n, dtype)
    (lu, pivots), info = solvers.lu_factor(a, return_info=True)
    np.testing.assert_array_equal(info, codes)
    ratios.assert_passes(ratios.lu(a, lu, pivots)[:-1])
    assert list(raised_by(solvers.lu_factor, a).info) == [code for code in codes if code]


@cases.every_size_once
def test_gels_reports_the_first_zero_pivot(n, dtype):
    a, codes = with_zero_columns(*cases.tall(n), dtype)
    b = matrices.right_sides(a, cases.NRHS)
    (x, squares, rank, _), info = solvers.lstsq(a, b, driver="gels", return_info=True)
    np.testing.assert_array_equal(info, codes)
    np.testing.assert_array_equal(rank, np.where(info, -1, n))
    assert_nan(pick([x, squares], info != 0))
    ratios.assert_passes(ratios.lstsq(*pick([a, b, x], info == 0)))


@cases.every_size_once
@cases.looping("driver", [None, "gelsd"])
def test_lost_rank_is_no_failure_and_a_failed_matrix_has_rank_minus_one(driver, n, dtype):
    a, _ = with_zero_columns(*cases.tall(n), dtype)
    b = matrices.right_sides(a, cases.NRHS)
    results, info = solvers.lstsq(a, b, driver=driver, return_info=True)
    np.testing.assert_array_equal(info, [0] * 6 + [-1])
    np.testing.assert_array_equal(results[2], [n, n - 1, n - 1, n, n // 2, 0, -1])
    assert_nan(pick(results, -1))


@cases.every_size_once
@cases.looping("lower", [True, False])
def test_solve_triangular_reports_the_first_zero_on_the_diagonal(lower, n, dtype):
    a = matrices.triangular(n, dtype, ("random",), lower=lower, count=4)
    a[1, 0, 0] = a[2, -1, -1] = a[3, 1, 1] = a[3, -1, -1] = 0
    b = matrices.right_sides(a, cases.NRHS)
    x, info = solvers.solve_triangular(a, b, lower=lower, return_info=True)
    np.testing.assert_array_equal(info, [0, 1, n, 2])
    assert np.isnan(x[1:]).all()
    ratios.assert_passes(ratios.solve_triangular(a[0], b[0], x[0], lower=lower))


def test_a_unit_triangle_is_never_singular():
    b = matrices.normal((3, 2), "float32")
    x = solvers.solve_triangular(np.zeros((3, 3), "float32"), b, lower=True, trans="C", unit=True)
    np.testing.assert_array_equal(x, b)


def test_the_error_names_the_first_batch_index_and_the_cause():
    a = np.tile(np.eye(3, dtype="float32"), (60, 1, 1))
    b = np.ones((3, 2), "float32")
    a[47, 1, 1], a[53, 0, 0] = 0, np.nan
    error = raised_by(solvers.solve, a, b)
    assert isinstance(error, np.linalg.LinAlgError)
    assert (list(error.indices), list(error.info)) == ([47, 53], [2, -1])
    assert "47" in str(error)
    assert "singular" in str(error).lower()
    assert "NaN" in str(raised_by(solvers.solve, a[48:], b))


def test_indices_are_flat_and_count_the_broadcast_batch():
    a = np.tile(np.eye(3, dtype="float32"), (3, 1, 1))
    a[1, 2, 2] = 0
    b = np.ones((2, 1, 3, 2), "float32")
    assert list(raised_by(solvers.solve, a, b).indices) == [1, 4]
    assert list(raised_by(solvers.solve, a[:, None], b[:, 0]).indices) == [2, 3]
    x, info = solvers.solve(a, b, return_info=True)
    np.testing.assert_array_equal(info, [[0, 3, 0]] * 2)
    np.testing.assert_array_equal(np.isnan(x).all((2, 3)), info != 0)


@each_of("solve", "solve_triangular", "lstsq", "solve-pos")
@cases.every_size_once
def test_one_failed_matrix_fails_every_b_it_is_broadcast_against(operation, n, dtype):
    a, b = operation.operands(n, dtype, count=4)
    a[0, 1, 0] = np.nan
    results, info = unchecked(operation, [a[0], b])
    np.testing.assert_array_equal(info, np.full(4, -1, "int32"), strict=True)
    assert_nan(results)


@cases.looping("clone", [lambda e: pickle.loads(pickle.dumps(e)), copy.deepcopy])
def test_the_error_pickles(clone):
    a = np.array([np.eye(3), np.zeros((3, 3))], "float32")
    error = raised_by(solvers.solve, a, np.ones((3, 2), "float32"))
    twin = clone(error)
    assert (type(twin), str(twin)) == (solvers.LinAlgError, str(error))
    assert (list(twin.indices), list(twin.info)) == ([1], [1])


@each_of("qr", "geqrf", "orgqr", "ormqr", "lu_solve", "cho_solve", "det", "slogdet", "slogdet-pos")
@cases.every_size_once
@cases.looping("value", [np.nan, np.inf])
def test_elsewhere_nan_and_inf_propagate(value, operation, n, dtype):
    operands = operation.operands(n, dtype, count=3)
    operands[0][1, 1, 0] = value
    results = operation(*operands)
    assert not np.isfinite(results[-1][1]).all()
    operation.check(pick(operands, [0, 2]), pick(results, [0, 2]))


@those_with_a_right_side
@cases.every_size_once
@cases.looping("value", [np.nan, np.inf])
def test_a_bad_column_of_b_spoils_itself_alone(value, operation, n, dtype):
    *others, b = operation.operands(n, dtype, count=3)
    b[0, 0, 0] = b[2, 0, 0] = value
    x = operation(*others, b)[0]
    assert not np.isfinite(x[::2, :, 0]).all(-1).any()
    clean = operation(*others, np.nan_to_num(b, posinf=0))[0]
    ratios.assert_passes(ratios.forward(x[..., 1:], clean[..., 1:]))
    ratios.assert_passes(ratios.forward(x[1], clean[1]))


@cases.every_size_once
@cases.looping("driver", [None, "gelsd"])
def test_a_bad_column_of_b_spoils_itself_alone_at_any_rank(driver, n, dtype):
    a = matrices.of_rank(*cases.tall(n), dtype, [n - 1, 1, n])
    b = matrices.right_sides(a, 2)
    b[:, 0, 0] = np.nan
    x, squares, rank, _ = solvers.lstsq(a, b, driver=driver)
    np.testing.assert_array_equal(rank, [n - 1, 1, n])
    assert np.isnan(x[..., 0]).all()
    assert np.isnan(squares[:, 0]).all()
    ratios.assert_passes(ratios.lstsq(a, b[..., 1:], x[..., 1:]))
    ratios.assert_passes(ratios.residuals(a, b[..., 1:], x[..., 1:], squares[:, 1:]))


@every_operation
@cases.every_size_once
def test_a_result_does_not_depend_on_its_neighbours_by_one_bit(operation, n, dtype):
    operands = operation.operands(n, dtype, count=9)
    options = {"check": False} if operation.name in CAN_FAIL else {}
    before = operation(*operands, **options)
    a = operands[0]
    a[1], a[3], a[5], a[7] = np.nan, 0, a[5] * 1e30, 1
    for result, expected in zip(operation(*operands, **options), before, strict=True):
        np.testing.assert_array_equal(result[::2], expected[::2])


@pytest.mark.targets("cpu")
@cases.every_dtype
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("n", [2, 9, 13])
def test_lu_finds_a_bad_entry_in_any_place_whatever_the_zeros_around_it(ctx, n, value, dtype):
    """The lanes look only at the diagonal of the factors."""
    signs = np.random.default_rng(0).integers(-1, 2, (3, n, n))
    clean = np.array([np.zeros((n, n)), np.eye(n), np.eye(n)[::-1], np.ones((n, n)), *signs])
    a = np.where(np.eye(n * n, dtype=bool).reshape(-1, 1, n, n), value, clean).astype(dtype)
    for function, *sides in (solvers.lu_factor,), (solvers.inv,), (solvers.solve, a[0, 1, -1]):
        assert (function(a, *sides, return_info=True)[1] == -1).all()
