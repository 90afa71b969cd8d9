"""What every function does with shapes, dtypes and memory layouts: as NumPy 2 does."""

import numpy as np
import pytest

import solvers
from tests import matrices, ratios
from tests.linalg import cases
from tests.linalg.operations import each_of, every_operation, those_with_a_right_side
from tests.linalg.views import VIEWS

pytestmark = pytest.mark.usefixtures("ctx")

with_two_free_operands = each_of("solve", "solve_triangular", "lstsq")


@every_operation
@cases.every_size_once
def test_any_view_is_as_good_as_a_copy_and_stays_unchanged(operation, n, dtype):
    operands = operation.operands(n, dtype, count=2 if n == cases.LARGE else 5)
    for name in list(VIEWS)[1::3] if n == cases.LARGE else VIEWS:
        views = [VIEWS[name](x) for x in operands]
        results = operation(*views)
        try:
            operation.check(operands, results)
            assert [x.astype(x.dtype.name).tobytes() for x in views] == [
                x.tobytes() for x in operands
            ]
            assert not any(np.may_share_memory(x, view) for x in results for view in views)
        except AssertionError as error:
            error.add_note(f"view: {name}")
            raise


@cases.one_path_a_device
@every_operation
def test_results_are_writable_and_outlive_the_next_call(operation):
    operands = operation.operands(cases.TINY, "float32")
    first = operation(*operands)
    for x in operation(*operation.operands(cases.TINY, "float32", seed=9)):
        x[...] = 0
    operation.check(operands, first)


@cases.one_path_a_device
@every_operation
@cases.looping("batch", [(), (1,), (2, 3), (1, 3, 1, 2), (0,), (2, 0, 3)])
def test_batch_dimensions(batch, operation):
    count = int(np.prod(batch))
    flat = operation.operands(cases.TINY, "float32", count=6)
    operands = [x[:count].reshape(*batch, *x.shape[1:]) for x in flat]
    operation.check(operands, operation(*operands))


@cases.one_path_a_device
@every_operation
def test_batch_dimensions_that_no_single_stride_spans(operation):
    flat = operation.operands(cases.TINY, "float32", count=12)
    operands = [x.reshape(3, 4, *x.shape[1:]).swapaxes(0, 1)[:3, ::-1] for x in flat]
    operation.check(operands, operation(*operands))


@cases.one_path_a_device
@every_operation
@cases.small_sizes
def test_a_batch_that_ends_inside_a_block(operation, n, dtype):
    few = operation.operands(n, dtype, count=7)
    operands = [x[np.arange(259 if n == cases.TINY else 37) % 7] for x in few]
    operation.check(operands, operation(*operands))


@every_operation
@cases.small_sizes
def test_a_batch_made_by_broadcast_to(operation, n, dtype):
    operands = [np.broadcast_to(x, (4, *x.shape[1:])) for x in operation.operands(n, dtype, 1)]
    operation.check(operands, operation(*operands))


@those_with_a_right_side
@cases.every_size_once
@cases.looping(
    ("of_a", "of_b"),
    [((), (3,)), ((3,), ()), ((2, 1), (3,)), ((2,), (3, 1)), ((2, 1, 1), (1, 2)), ((1,), (0,))],
)
def test_broadcasting(of_a, of_b, operation, n, dtype):
    *factors, b = operation.operands(n, dtype, count=3)
    pairs = [*((x, of_a) for x in factors), (b, of_b)]
    operands = [x[: int(np.prod(batch))].reshape(*batch, *x.shape[1:]) for x, batch in pairs]
    operation.check(operands, operation(*operands))


def test_broadcasting_from_the_right():
    a = matrices.general(3, 3, "float32", ("random",), count=2)[:, None]
    b = matrices.normal((4, 2, 3), "float32")
    x = solvers.solve(a, b, left=False)
    assert (x.shape, x.flags.c_contiguous) == ((2, 4, 2, 3), True)
    ratios.assert_passes(ratios.solve(a, b, x, left=False))
    x = solvers.solve_triangular(a, b, lower=False, left=False, trans="C")
    assert (x.shape, x.flags.c_contiguous) == ((2, 4, 2, 3), True)
    ratios.assert_passes(ratios.solve_triangular(a, b, x, lower=False, left=False, trans="C"))


@each_of("solve", "solve_triangular", "lu_solve", "lstsq", "cho_solve", "solve-pos")
@cases.looping("index", [0, slice(None)])
def test_b_is_a_vector_when_it_has_one_dimension(index, operation):
    *factors, b = operation.operands(cases.TINY, "float32", count=3)
    factors, column = [x[index] for x in factors], b[0, :, 1]
    x, *others = operation(*factors, column)
    assert x.shape == (*factors[0].shape[:-2], 3)
    operation.check([*factors, column[:, None]], [x[..., None], *others])


def test_a_vector_from_the_right_is_a_row():
    a = matrices.general(3, 3, "float32", ("random",), count=4)
    b = matrices.normal(3, "float32")
    x = solvers.solve(a, b, left=False)
    assert x.shape == (4, 3)
    ratios.assert_passes(ratios.solve(a, b[None], x[:, None], left=False))


@with_two_free_operands
@cases.looping(
    ("of_a", "of_b", "expected"),
    [
        ("float32", "float64", "float64"),
        ("float64", "float32", "float64"),
        ("float32", "complex64", "complex64"),
        ("complex64", "float32", "complex64"),
        ("complex64", "float64", "complex128"),
        ("float32", "int8", "float64"),
        ("bool", "float32", "float64"),
        ("uint8", "complex64", "complex128"),
        ("int64", "int32", "float64"),
    ],
)
def test_mixed_dtypes_are_promoted_before_any_arithmetic(of_a, of_b, expected, operation):
    a = np.array([[3, 0, 0], [1, 7, 0], [0, 5, 3], [1, 0, 1]], of_a)[: 3 if operation.square else 4]
    b = np.arange(1, 1 + 2 * len(a)).reshape(-1, 2).astype(of_b)
    assert np.linalg.solve(a[:3], b[:3]).dtype == expected
    operation.check([a.astype(expected), b.astype(expected)], operation(a, b))


@each_of("qr", "eigh", "eigvalsh", "lu_factor", "geqrf")
@cases.looping("dtype", ["bool", "int8", "uint16", ">i4", "int64", "uint64"])
def test_integers_are_computed_in_float64(dtype, operation):
    a = np.array([[3, 1, 0], [1, 0, 5], [0, 5, 3], [1, 0, 1]], dtype)[
        : 3 if operation.square else 4
    ]
    operation.check([a.astype("float64")], operation(a))


@cases.one_path_a_device
@every_operation
def test_nested_lists(operation):
    operands = operation.operands(cases.TINY, "complex128", count=2)
    operation.check(operands, operation(*(x.tolist() for x in operands)))


@cases.looping("dtype", ["int8", "uint32", "int64"])
def test_pivots_may_be_of_any_integer_dtype(dtype):
    a = matrices.general(3, 3, "float32", matrices.WELL_CONDITIONED)
    b = matrices.right_sides(a, 2)
    lu, pivots = matrices.packed_lu(a)
    x = solvers.lu_solve(lu, pivots.astype(dtype), b)
    assert x.dtype == "float32"
    ratios.assert_passes(ratios.solve(a, b, x))


def test_results_are_numpys_named_tuples():
    assert solvers.qr(np.eye(4, 3, dtype="float32"))._fields == ("Q", "R")
    assert solvers.eigh(np.eye(3, dtype="float32"))._fields == ("eigenvalues", "eigenvectors")


def test_one_array_as_both_operands():
    a = matrices.general(3, 3, "float32", matrices.WELL_CONDITIONED)
    ratios.assert_passes(
        ratios.forward(solvers.solve(a, a), np.broadcast_to(np.eye(3), a.shape), 2)
    )


@pytest.mark.targets("cpu")
def test_more_than_32_batch_axes_broadcast(ctx):
    a = 2 * np.eye(3).reshape((1,) * 40 + (3, 3))
    x = solvers.solve(a, np.ones((2, 3, 1)))
    np.testing.assert_array_equal(x.reshape(2, 3), 0.5)
    assert x.ndim == 42
