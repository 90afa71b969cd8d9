import itertools

import pytest

import solvers
from tests import matrices, ratios
from tests.linalg import cases

pytestmark = pytest.mark.usefixtures("ctx")


def check(n, dtype, nrhs=cases.NRHS, *, lower, left=True, trans="N", unit=False):
    """What is not to be read is NaN: the other triangle, and a unit diagonal."""
    a = matrices.triangular(n, dtype, lower=lower, unit=unit)
    b = matrices.right_sides(a, nrhs, left=left)
    options = {"lower": lower, "left": left, "trans": trans, "unit": unit}
    x = solvers.solve_triangular(a, b, **options)
    assert (x.shape, x.dtype) == (b.shape, dtype)
    assert (ratios.solve_triangular(a, b, x, **options) < ratios.LIMIT).all(), options


@cases.every_dtype_once
@cases.looping("lower", [True, False])
def test_either_triangle(lower, n, dtype):
    check(n, dtype, lower=lower)


@cases.every_size_once
@cases.looping(
    ("lower", "left", "trans", "unit"),
    [
        (True, True, "C", True),
        (True, False, "T", False),
        (False, True, "T", False),
        (False, False, "C", False),
        (False, False, "N", True),
    ],
)
def test_options(lower, left, trans, unit, n, dtype):
    check(n, dtype, lower=lower, left=left, trans=trans, unit=unit)


@cases.cheap_targets
@cases.every_dtype
@cases.looping(("n", "nrhs"), [(1, 3), (6, 1), (6, 9)])
def test_every_combination_of_options(n, nrhs, dtype):
    either = (True, False)
    for lower, left, trans, unit in itertools.product(either, either, "NTC", either):
        check(n, dtype, nrhs, lower=lower, left=left, trans=trans, unit=unit)
