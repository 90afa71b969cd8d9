"""A wrong argument gets NumPy's class of error, with a message that says what is wrong."""

import numpy as np
import pytest
from numpy.linalg import LinAlgError

import solvers
from solvers import Batch, batched
from tests import matrices, ratios
from tests.linalg import cases
from tests.linalg.operations import OPERATIONS, each_of, every_operation, those_with_a_right_side

pytestmark = [pytest.mark.usefixtures("ctx"), cases.one_path_a_device]

# An error that slipped out of the internals ("tuple index out of range") has none of these words.
ABOUT_SHAPE = r"(?i)shape|dimension|square|rows|columns|broadcast"


def operands_of(operation):
    return list(operation.operands(cases.TINY, "float32", count=2))


@every_operation
@cases.looping("shape", [(), (3,)])
def test_a_needs_two_dimensions(shape, operation):
    with pytest.raises(LinAlgError, match=ABOUT_SHAPE):
        operation(np.ones(shape, "float32"), *operands_of(operation)[1:])


@each_of(*(key for key, each in OPERATIONS.items() if each.square and key != "lu_factor"))
@cases.looping("shape", [(2, 3, 4), (2, 3, 2), (0, 3, 2), (3, 0)])
def test_a_must_be_square(shape, operation):
    with pytest.raises(LinAlgError, match="square"):
        operation(np.ones(shape, "float32"), *operands_of(operation)[1:])


@those_with_a_right_side
@cases.looping("shape", [(), (5,), (1,), (5, 2), (1, 2), (2, 0, 2)])
def test_b_must_have_as_many_rows_as_a(shape, operation):
    with pytest.raises(LinAlgError if operation.name == "lstsq" else ValueError, match=ABOUT_SHAPE):
        operation(*operands_of(operation)[:-1], np.ones(shape, "float32"))


@each_of("solve", "solve_triangular", "ormqr")
def test_from_the_right_b_must_have_as_many_columns(operation):
    with pytest.raises(ValueError, match=ABOUT_SHAPE):
        operation(*operands_of(operation), left=False)


def test_a_stack_of_vectors_is_not_guessed():
    with pytest.raises(ValueError, match=ABOUT_SHAPE):
        solvers.solve(np.tile(np.eye(3), (5, 1, 1)), np.ones((5, 3)))


@each_of("solve", "solve_triangular", "lu_solve", "lstsq", "orgqr", "ormqr", "cho_solve")
def test_batches_must_broadcast(operation):
    operands = operands_of(operation)
    for i, x in enumerate(operands):
        with pytest.raises(ValueError, match=ABOUT_SHAPE):
            operation(*operands[:i], x[[0, 1, 0]], *operands[i + 1 :])


@every_operation
@cases.looping("dtype", ["longdouble", "clongdouble", "O", "U8", "m8[s]"])
def test_unsupported_dtypes(dtype, operation):
    operands = operands_of(operation)
    for i, x in enumerate(operands):
        with pytest.raises(TypeError, match=r"(?i)type|integer"):
            operation(*operands[:i], np.ones(x.shape, dtype), *operands[i + 1 :])


@every_operation
@cases.looping("thing", [None, "matrix", {}, [[1, 2], [3]]])
def test_things_that_are_not_arrays(thing, operation):
    operands = operands_of(operation)
    for i in range(len(operands) - (operation.has_b and thing is None)):
        with pytest.raises((TypeError, ValueError)):
            operation(*operands[:i], thing, *operands[i + 1 :])


@cases.looping(
    ("name", "option", "value"),
    [
        *[("qr", "mode", value) for value in ("economic", "R", "", None, ["r"])],
        *[("orgqr", "mode", value) for value in ("r", "full", None)],
        *[(name, "UPLO", value) for name in ("eigh", "eigvalsh") for value in ("X", "lower", "")],
        *[(name, "assume_a", x) for name in ("solve", "inv", "slogdet") for x in ("sym", "", None)],
        *[("lstsq", "driver", value) for value in ("qr", "", 0)],
        *[("lstsq", "rcond", value) for value in (np.inf, -np.inf, np.nan)],
        *[
            (name, "trans", value)
            for name in ("lu_solve", "solve_triangular", "ormqr")
            for value in ("H", "", "NT", None, 1)
        ],
    ],
)
def test_a_wrong_option_is_named_even_for_an_empty_batch(name, option, value):
    operation = OPERATIONS[name]
    for count in (2, 0):
        with pytest.raises(ValueError, match=option):
            operation(*(x[:count] for x in operands_of(operation)), **{option: value})


@cases.looping(
    ("name", "option", "value"),
    [
        ("eigh", "UPLO", None),
        ("lstsq", "rcond", "small"),
        ("lstsq", "rcond", 1j),
        ("lstsq", "rcond", [0.1, 0.2]),
    ],
)
def test_an_option_of_the_wrong_type_is_named(name, option, value):
    with pytest.raises((TypeError, ValueError), match=option):
        OPERATIONS[name](*operands_of(OPERATIONS[name]), **{option: value})


def test_solve_triangular_has_no_default_triangle():
    with pytest.raises(TypeError, match="lower"):
        solvers.solve_triangular(np.eye(3), np.ones(3))


def test_ormqr_refuses_a_plain_transpose_of_complex_input():
    ormqr = OPERATIONS["ormqr"]
    with pytest.raises(ValueError, match="trans"):
        ormqr(*ormqr.operands(cases.TINY, "complex64"), trans="T")


@each_of("orgqr", "ormqr")
@cases.looping(("shape", "of_tau"), [((4, 3), (4,)), ((3, 4), (4,)), ((4, 3), ())])
def test_tau_must_fit_the_matrix(shape, of_tau, operation):
    operands = [np.ones(shape), np.ones(of_tau), np.ones((shape[0], 2))]
    with pytest.raises(ValueError, match="tau"):
        operation(*operands[: len(operation.ndims)])


@cases.looping("shape", [(), (2,), (4,), (3, 1)])
def test_there_is_one_pivot_a_row(shape):
    with pytest.raises(ValueError, match="pivots"):
        solvers.lu_solve(np.eye(3), np.ones(shape, "int32"), np.ones(3))


@cases.looping("dtype", ["float32", "complex128"])
def test_pivots_must_be_integers(dtype):
    with pytest.raises(TypeError, match="pivots"):
        solvers.lu_solve(np.eye(3), np.array([1, 2, 3], dtype), np.ones(3))


@pytest.mark.targets("cpu", "cpu-vendor", "emulated", "emulated-vendor", "cuda", "cuda-vendor")
@cases.every_size_once
@cases.looping("trans", "NC")
def test_a_pivot_out_of_range_is_an_error_or_nan_for_its_matrix(trans, n, dtype):
    a = matrices.general(n, n, dtype, ("random",), count=3)
    b = matrices.right_sides(a, cases.NRHS)
    lu, pivots = matrices.packed_lu(a)
    # The last would pass for a right one if it were cut to 32 bits.
    for bad in (0, -1, n + 1, 2**31 - 1, -(2**31), 2**32 + n):
        spoiled = pivots.astype("int32" if bad < 2**31 else "int64")
        spoiled[1, 1] = bad
        try:
            x = solvers.lu_solve(lu, spoiled, b, trans=trans)
        except ValueError as error:
            assert "pivot" in str(error)
        else:
            assert np.isnan(x[1]).all(), bad
            ratios.assert_passes(ratios.solve(a, b, x, trans=trans)[::2])


def test_scipys_pivots_get_advice():
    a = np.array([[1.0, 2, 0], [4, 1, 1], [0, 5, 2]])
    (lu,), (pivots,) = matrices.packed_lu(a[None])
    assert (pivots - 1).tolist() == [1, 2, 2]  # All of these lie in 1..n.
    with pytest.raises(ValueError, match="add 1 to SciPy's"):
        solvers.lu_solve(lu, pivots - 1, a @ [1, 2, 3])
    np.testing.assert_allclose(solvers.lu_solve(lu, pivots, a @ [1, 2, 3]), [1, 2, 3], rtol=1e-14)


@pytest.mark.targets("cpu", "cpu-vendor", "emulated", "emulated-vendor", "cuda", "cuda-vendor")
@cases.every_size_once
def test_pivots_from_0_are_nan_where_they_cannot_be_checked_first(ctx, n, dtype):
    a = matrices.general(n, n, dtype, ("random",), count=3)
    a[:, -1, 0] = 10 * abs(a).max()  # So the first pivot is not 0.
    b = matrices.right_sides(a, cases.NRHS)
    lu, pivots = matrices.packed_lu(a)
    pivots = np.int32(pivots - [[0], [1], [0]])
    x, on_device = ctx.asarray(b.copy()), Batch.of(ctx.asarray(pivots), core_ndim=1)
    batched.getrs(ctx, Batch.of(ctx.asarray(lu)), on_device, Batch.of(x))
    assert np.isnan(x.numpy()[1]).all()
    ratios.assert_passes(ratios.solve(a, b, x.numpy())[::2])
