"""Batch: a description of memory, which never copies it."""

import gc
import weakref

import numpy as np
import pytest

import solvers
from solvers import Batch, batched
from tests import matrices, ratios

ADDRESS = 4096


def described(batch):
    return batch.ptr, np.dtype(batch.dtype), tuple(batch.shape), tuple(batch.strides)


def test_both_modules_export_it():
    assert solvers.Batch is batched.Batch


@pytest.mark.parametrize(
    ("shape", "strides"), [((5, 4, 3), (12, 3, 1)), ((5, 4), (4, 1)), ((5,), (1,))]
)
@pytest.mark.parametrize("dtype", ["complex64", np.float64, np.dtype("int32")], ids=str)
def test_the_default_strides_are_c_order_in_elements(dtype, shape, strides):
    assert described(Batch(ADDRESS, dtype, shape)) == (ADDRESS, dtype, shape, strides)


@pytest.mark.parametrize(
    ("options", "strides"),
    [
        ({}, (12, 1, 4)),
        ({"ld": 6}, (18, 1, 6)),
        ({"ld": 6, "stride": 50}, (50, 1, 6)),
        ({"stride": 0}, (0, 1, 4)),
    ],
)
def test_column_major(options, strides):
    batch = Batch.column_major(ADDRESS, "float32", 5, 4, 3, **options)
    assert described(batch) == (ADDRESS, "float32", (5, 4, 3), strides)


def test_a_leading_dimension_below_the_rows_is_refused():
    with pytest.raises(ValueError, match="ld"):
        Batch.column_major(ADDRESS, "float32", 5, 4, 3, ld=3)


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ((ADDRESS, "float16", (2, 3, 3)), TypeError),
        ((ADDRESS, object, (2, 3, 3)), TypeError),
        ((ADDRESS, np.dtype("float32").newbyteorder(), (2, 3, 3)), (TypeError, ValueError)),
        ((ADDRESS, "float32", ()), ValueError),
        ((ADDRESS, "float32", (2, 2, 3, 3)), ValueError),
        ((ADDRESS, "float32", (2, -3, 3)), ValueError),
        ((ADDRESS, "float32", (2, 3.5, 3)), TypeError),
        ((ADDRESS, "float32", (2, 3, 3), (3, 1)), ValueError),
        ((ADDRESS, "float32", (2, 3, 3), (9, 3, 0.5)), TypeError),
        ((0, "float32", (2, 3, 3)), ValueError),
        ((-ADDRESS, "float32", (2, 3, 3)), ValueError),
        ((None, "float32", (2, 3, 3)), TypeError),
    ],
    ids=str,
)
def test_what_describes_no_usable_memory_is_refused(arguments, error):
    with pytest.raises(error):
        Batch(*arguments)


def test_an_empty_batch_may_be_null():
    assert described(Batch(0, "float32", (0, 3, 3)))[:3] == (0, "float32", (0, 3, 3))


@pytest.mark.parametrize(
    ("view", "core_ndim", "shape", "strides"),
    [
        (lambda x: x, 2, (6, 4, 5), (20, 5, 1)),
        (lambda x: x.mT, 2, (6, 5, 4), (20, 1, 5)),
        (lambda x: x[::-1, ::-1, 1:, ::-2], 2, (6, 3, 3), (-20, 5, -2)),
        (lambda x: x[:, None, 1], 2, (2, 4, 5), (60, 5, 1)),
        (lambda x: np.broadcast_to(x[0, 0], x.shape), 2, (6, 4, 5), (0, 5, 1)),
        (lambda x: x, 1, (24, 5), (5, 1)),
        (lambda x: x[..., 2], 0, (24,), (5,)),
    ],
)
def test_of_folds_the_batch_dimensions_of_a_view(view, core_ndim, shape, strides):
    x = view(np.zeros((2, 3, 4, 5), "float32"))
    assert described(Batch.of(x, core_ndim=core_ndim)) == (x.ctypes.data, "float32", shape, strides)


def test_of_one_matrix_is_a_batch_of_one():
    assert tuple(Batch.of(np.zeros((4, 5))).shape) == (1, 4, 5)


@pytest.mark.parametrize(
    "array",
    [
        pytest.param(np.zeros((2, 3, 4, 5))[:, :2], id="two batch strides"),
        pytest.param(np.zeros((3, 3), np.dtype(float).newbyteorder()), id="byte-swapped"),
        pytest.param(np.zeros((3, 3), "f8,u1")["f0"], id="stride of 9 bytes"),
        pytest.param(np.zeros((3, 3), "float16"), id="half precision"),
        pytest.param(np.zeros(3), id="too few dimensions"),
        pytest.param([[1.0, 0.0], [0.0, 1.0]], id="list"),
    ],
)
def test_of_raises_rather_than_copy(array):
    with pytest.raises((TypeError, ValueError)):
        Batch.of(array)


@pytest.mark.parametrize("core_ndim", [-1, 3])
def test_of_takes_up_to_two_core_dimensions(core_ndim):
    with pytest.raises(ValueError, match="core_ndim"):
        Batch.of(np.zeros((2, 3, 4, 5)), core_ndim=core_ndim)


def test_of_keeps_its_array_alive_and_no_longer():
    array = np.zeros((3, 3))
    alive, batch = weakref.ref(array), Batch.of(array)
    del array
    gc.collect()
    assert alive() is not None
    del batch
    gc.collect()
    assert alive() is None


def test_of_a_contexts_arrays(ctx):
    a = matrices.general(3, 3, "float32", matrices.WELL_CONDITIONED)
    b = matrices.right_sides(a, 2)
    x, info = ctx.empty(b.shape, "float32"), ctx.empty((len(a),), "int32")
    assert described(Batch.of(x)) == (x.ptr, "float32", b.shape, (6, 2, 1))
    inputs = Batch.of(ctx.asarray(a)), Batch.of(ctx.asarray(b))
    batched.solve(ctx, *inputs, Batch.of(x), Batch.of(info, core_ndim=0))
    assert not info.numpy().any()
    ratios.assert_passes(ratios.solve(a, b, x.numpy()))


def test_operands_that_share_part_of_their_memory_are_refused():
    memory, ctx = np.arange(48.0).reshape(12, 2, 2), solvers.Context("cpu")
    spread = np.broadcast_to(memory[3], (4, 2, 2))
    for a, r in [
        (memory[:4], memory[3:7]),
        (memory[3:7], memory[:4].mT),
        (memory[:4], memory[3:7][::-1]),
        (spread, memory[:4]),
        (memory[:4], memory[1:9:2]),
    ]:
        with pytest.raises(ValueError, match="a and r must not share memory"):
            batched.qr(ctx, Batch.of(a), None, Batch.of(r))
    np.testing.assert_array_equal(memory.ravel(), np.arange(48))
    for a, r in [
        (memory[:4], memory[4:8][::-1]),
        (spread, memory[4:8]),
        (memory[::2], memory[1::2]),
    ]:
        batched.qr(ctx, Batch.of(a), None, Batch.of(r))
        np.testing.assert_allclose(r, np.linalg.qr(a, "r"), atol=1e-12)
