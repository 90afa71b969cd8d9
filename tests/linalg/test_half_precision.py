"""float16 and bfloat16 count as float32."""

import numpy as np
import pytest

import solvers
from solvers.layout import BFLOAT16
from tests.linalg import cases
from tests.linalg.operations import every_operation

pytestmark = [pytest.mark.usefixtures("ctx"), cases.one_path_a_device]
EVERY_VALUE = np.arange(2**16, dtype=np.uint16)


@every_operation
def test_the_results_are_those_of_float32(operation):
    operands = operation.operands(cases.TINY, "float32")
    halves = [x.astype("float16") if x.dtype.kind == "f" else x for x in operands]
    singles = [x.astype(like.dtype) for x, like in zip(halves, operands, strict=True)]
    for found, expected in zip(operation(*halves), operation(*singles), strict=True):
        np.testing.assert_array_equal(found, expected, strict=True)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (EVERY_VALUE.view("float16"), EVERY_VALUE.view("float16").astype("float32")),
        (EVERY_VALUE.view(">f2"), EVERY_VALUE.view(">f2").astype("float32")),
        (EVERY_VALUE.view(BFLOAT16), (EVERY_VALUE.astype("uint32") << 16).view("float32")),
    ],
    ids=["float16", "swapped", "bfloat16"],
)
def test_every_value_is_converted_exactly(values, expected):
    x = solvers.solve_triangular(np.float32([[1]]), values[None], lower=True, unit=True)
    np.testing.assert_array_equal(x[0], expected, strict=True)


@cases.looping(("other", "result"), [("float64",) * 2, ("complex64",) * 2, ("int8", "float64")])
def test_promotion(other, result):
    assert solvers.solve(np.eye(3, dtype="float16"), np.ones(3, other)).dtype == result
