"""solve, lu_factor and lu_solve."""

import numpy as np
import pytest

import solvers
from tests import matrices, ratios
from tests.linalg import cases

pytestmark = pytest.mark.usefixtures("ctx")


def check_solve(n, dtype, nrhs=cases.NRHS, left=True):
    a = matrices.general(n, n, dtype, matrices.NONSINGULAR)
    b = matrices.right_sides(a, nrhs, left=left)
    x = solvers.solve(a, b, left=left)
    assert (x.shape, x.dtype) == (b.shape, dtype)
    ratios.assert_passes(ratios.solve(a, b, x, left=left))


def check_lu_factor(m, n, dtype):
    a = matrices.general(m, n, dtype)
    lu, pivots = solvers.lu_factor(a, check=False)
    assert (lu.dtype, pivots.dtype) == (dtype, "int32")
    ratios.assert_passes(ratios.lu(a, lu, pivots))
    # LAPACK compares complex pivots by |re| + |im|, which lets a multiplier reach sqrt(2).
    largest = np.sqrt(2) if a.dtype.kind == "c" else 1
    assert abs(np.tril(lu, -1)).max() <= largest * (1 + 4 * np.finfo(dtype).eps)


def check_lu_solve(n, dtype, trans, nrhs=cases.NRHS):
    a = matrices.general(n, n, dtype, (*matrices.WELL_CONDITIONED, "normal", "ill"))
    b = matrices.right_sides(a, nrhs)
    x = solvers.lu_solve(*matrices.packed_lu(a), b, trans=trans)
    assert (x.shape, x.dtype) == (b.shape, dtype)
    ratios.assert_passes(ratios.solve(a, b, x, trans=trans))


@cases.every_size_and_dtype
def test_solve(n, dtype):
    check_solve(n, dtype)


@cases.every_dtype_once
def test_solve_from_the_right(n, dtype):
    check_solve(n, dtype, left=False)


@pytest.mark.slow
@cases.both_sides_of_each_crossover(2)
def test_other_sizes(n, dtype):
    check_solve(n, dtype, nrhs=1)


@cases.every_size_once
def test_more_right_sides_than_lanes(n, dtype):
    check_solve(n, dtype, nrhs=67)


@pytest.mark.slow
@pytest.mark.targets("emulated64")
@cases.small_sizes
def test_on_64_lanes(n, dtype):
    check_solve(n, dtype)


@cases.every_dtype_once
def test_columns_of_opposite_extreme_scales(n, dtype):
    """One scale factor for the whole matrix would flush the small columns to zero."""
    plain = matrices.general(n, n, dtype, ("diagonal", "random", "permuted"))
    b = matrices.right_sides(plain, cases.NRHS)
    exponent = int(np.log2(matrices.near_underflow(dtype))) + 4
    scales = (2.0 ** (exponent * np.resize([-1, 1], n))).astype(plain.real.dtype)
    x = solvers.solve(plain * scales, b)
    ratios.assert_passes(ratios.solve(plain, b, x * scales[:, None]))


@cases.every_dtype_once
def test_right_sides_of_opposite_extreme_scales(n, dtype):
    a = matrices.general(n, n, dtype, ("random",), count=3)
    small = matrices.near_underflow(dtype)
    b = matrices.right_sides(a, 2) * np.array([small, 1 / small], a.real.dtype)
    ratios.assert_passes(ratios.solve(a, b, solvers.solve(a, b)))


@cases.every_dtype_once
def test_lu_factor(n, dtype):
    check_lu_factor(n, n, dtype)


@cases.every_size_once
@pytest.mark.parametrize("shape", [cases.tall, cases.wide])
def test_lu_factor_of_any_shape(shape, n, dtype):
    check_lu_factor(*shape(n), dtype)


@cases.every_dtype_once
def test_the_pivot_is_the_largest_to_the_last_bit(n, dtype):
    rows = np.array([1, n // 2, n - 1])
    a = matrices.general(n, n, dtype, ("random",), count=3)
    a[:, :, 0] = 1
    a[range(3), rows, 0] = -1 - np.finfo(dtype).eps
    _, pivots = solvers.lu_factor(a)
    np.testing.assert_array_equal(pivots[:, 0], rows + 1)


@cases.every_dtype_once
def test_lu_solve(n, dtype):
    check_lu_solve(n, dtype, "N")


@cases.every_size_once
@cases.looping("trans", "TC")
def test_lu_solve_transposed(trans, n, dtype):
    check_lu_solve(n, dtype, trans)


@cases.cheap_targets
@cases.every_dtype
@cases.looping(("n", "nrhs"), [(1, 1), (2, 5), (7, 1), (7, 7)])
def test_every_option(n, nrhs, dtype):
    for left in (True, False):
        check_solve(n, dtype, nrhs, left)
    for trans in "NTC":
        check_lu_solve(n, dtype, trans, nrhs)
    check_lu_factor(n, nrhs, dtype)
