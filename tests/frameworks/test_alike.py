"""Every array function gives through each framework what it gives on NumPy's arrays."""

import re

import numpy as np
import pytest

import solvers
from tests.frameworks.autodiff import in_64_bits
from tests.linalg import cases
from tests.linalg.operations import CAN_FAIL, OPERATIONS


def through_autograd(function, first, *others):
    """A tensor that requires a gradient takes the call over, and converts the other operands."""
    torch = pytest.importorskip("torch")
    tensor = torch.tensor(first, requires_grad=first.dtype.kind in "fc")
    return [x.detach().numpy() for x in function(tensor, *others)]


def through_jit(function, first, *others):
    """Only the results' shapes and dtypes, since compiling each case would take minutes."""
    jax = pytest.importorskip("jax")
    with in_64_bits(jax):
        return jax.eval_shape(lambda x: function(x, *others), first)


def through_dask(function, first, *others):
    da = pytest.importorskip("dask.array")
    return da.compute(*function(da.from_array(first, chunks=-1), *others), scheduler="sync")


def variations(operands):
    """By name, the operands as another dtype, with nothing in them, or wrong."""
    *others, last = operands

    def converted(dtype):
        return [
            np.nan_to_num(8 * x, posinf=0, neginf=0).astype(dtype) if x.dtype.kind == "f" else x
            for x in operands
        ]

    yield from ((dtype, converted(dtype)) for dtype in ("bool", "int16", "float16"))
    yield "no matrices", [x[:0] for x in operands]
    yield "0 x 0", [x[(slice(None), *[slice(0)] * (x.ndim - 1))] for x in operands]
    yield "one dimension", [operands[0][0, 0], *operands[1:]]
    if others:
        yield "broadcast and complex", [*(x[:, None] for x in others), last.astype("complex64")]
        yield "not broadcast", [*others, last[[0, 1, 0]]]
        yield "big-endian", [*others, last.astype(">f8")]
        yield "our array", [*others, solvers.Context("cpu").asarray(last)]
        yield "extended", [*others, last.astype("longdouble")]
        yield "ragged", [*others, [[1, 2], [3]]]
        yield "text", [*others, "matrix"]


@pytest.mark.parametrize("through", [through_autograd, through_jit, through_dask])
@cases.looping("key", OPERATIONS)
def test_the_results_or_the_error_are_those_on_numpy(key, through):
    operation = OPERATIONS[key]

    def function(*operands):
        return operation(*operands, **({"check": False} if operation.name in CAN_FAIL else {}))

    for name, operands in variations(operation.operands(cases.TINY, "float32", count=2)):
        try:
            expected = list(map(np.asarray, function(*operands)))
        except (TypeError, ValueError) as error:
            assert name not in ("bool", "int16", "float16", "no matrices", "big-endian")
            with pytest.raises(type(error), match=re.escape(str(error))):
                through(function, *operands)
            continue
        for x, y in zip(through(function, *operands), expected, strict=True):
            assert (x.shape, x.dtype) == (y.shape, y.dtype), name
            if through is not through_jit:
                np.testing.assert_allclose(x, y, rtol=1e-4, atol=1e-4, err_msg=name)


@cases.looping("function", [solvers.pinv, solvers.matrix_rank])
@cases.looping("cutoffs", [0.1, [1e-3, 0.1]])
def test_our_array_may_hold_the_cutoffs(function, cutoffs):
    a, ours = np.diag([1, 0.01]), solvers.Context("cpu").asarray
    expected = function(a, rtol=cutoffs)
    np.testing.assert_allclose(function(ours(a), rtol=ours(np.array(cutoffs))).numpy(), expected)


def test_a_traced_number_beside_a_numpy_matrix_gets_advice():
    jax = pytest.importorskip("jax")
    with pytest.raises(TypeError, match="For a traced p, pass the matrices as that kind of array"):
        jax.eval_shape(lambda p: solvers.powmh(np.eye(2), p), 2.0)
