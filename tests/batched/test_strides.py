"""The drivers take any strides, write their outputs whole, and write nothing else."""

import numpy as np
import pytest

from solvers import Batch, batched
from tests import matrices, ratios
from tests.batched import drivers
from tests.batched.drivers import every_driver, every_variant
from tests.batched.memory import LAYOUTS, Placed, poison
from tests.linalg import cases


def run_in_layouts(ctx, call, choices):
    for layouts in choices:
        try:
            call.run(ctx, layouts)
        except Exception as error:
            error.add_note(f"layouts: {layouts}")
            raise


@every_variant
@cases.small_sizes
def test_every_layout_alike_and_mixed(ctx, recipe, n, dtype):
    names = list(LAYOUTS)
    mixed = [names[i:] + names[:i] for i in range(len(names))]
    run_in_layouts(ctx, recipe(n, dtype), [[name] for name in names] + mixed)


@pytest.mark.slow
@every_variant
def test_layouts_of_large_matrices(ctx, recipe):
    choices = [["padded columns"], ["row-major", "backwards"]]
    run_in_layouts(ctx, recipe(cases.LARGE, "float64"), choices)


def repeated(placed, values):
    """A Batch of stride 0 that stands for `values`, whose first matrix is in `placed`."""
    strides = (0, *(step // values.itemsize for step in values[0].copy().strides))
    return Batch(placed.batch.ptr, values.dtype, values.shape, strides)


@cases.every_size_once
@cases.looping(
    ("name", "shared"),
    [
        ("qr", ["a"]),
        ("evd", ["a"]),
        ("solve", ["a"]),
        ("solve", ["b"]),
        ("lstsq", ["a"]),
        ("lstsq", ["b"]),
        ("trsm", ["a"]),
        ("getrs", ["lu", "pivots"]),
        ("ormqr", ["a", "tau"]),
        ("orgqr", ["tau"]),
    ],
)
def test_an_input_of_batch_stride_zero_is_as_good_as_copies_of_it(ctx, name, shared, n, dtype):
    call = drivers.PLAIN[name](n, dtype)
    for key, x in call.operands.items():
        # The second system is near underflow: against the first matrix it would mean nothing.
        call.operands[key] = x[[0] * len(x)] if key in shared else x[[0, 2, 0, 2, 2]]
    copies, placed = call.place(ctx), call.place(ctx)
    placed |= {key: Placed(ctx, call.operands[key][:1]) for key in shared}
    call.enqueue(ctx, copies)
    call.enqueue(ctx, placed, **{key: repeated(placed[key], call.operands[key]) for key in shared})
    for key in shared:
        placed[key].assert_unchanged()
    for key in call.written:
        found, expected = (x[key].read().reshape(drivers.COUNT, 1, -1) for x in (placed, copies))
        if found.dtype.kind == "i":
            np.testing.assert_array_equal(found, expected)
        else:
            ratios.assert_passes(ratios.forward(found, expected, n))


@cases.every_size_once
def test_rows_and_columns_of_stride_zero(ctx, n, dtype):
    m = cases.tall(n)[0]
    row, column = matrices.normal((2, 1, n), dtype), matrices.normal((2, m, 1), dtype, 1)
    one_row, one_column = Placed(ctx, row), Placed(ctx, column)
    a = Batch(one_row.batch.ptr, dtype, (2, m, n), (n, 0, 1))
    b = Batch(one_column.batch.ptr, dtype, (2, m, 2), (m, 1, 0))
    x, info = Placed(ctx, poison((2, n, 2), dtype)), Placed(ctx, poison(2, "int32"))
    batched.lstsq(ctx, a, b, x.batch, info.batch, rcond=1e-3)
    assert info.read().tolist() == [0, 0]
    full = row.repeat(m, 1)
    ratios.assert_passes(ratios.lstsq(full, column.repeat(2, 2), x.read()))
    ratios.assert_passes(ratios.minimum_norm(full, x.read(), 1))


@cases.every_size_once
@cases.looping("lower", [True, False])
@cases.looping("layout", ["row-major", "column-major", "padded, rows backwards"])
def test_eigenvectors_in_place(ctx, layout, lower, n, dtype):
    call = drivers.evd(n, dtype, lower=lower)
    placed = call.place(ctx, [layout])
    call.enqueue(ctx, placed, v=placed["a"].batch)
    assert not placed["info"].read().any()
    ratios.assert_passes(call.judge(placed["w"].read(), placed["a"].read()))


@cases.every_size_once
def test_orgqr_completes_q_in_columns_that_hold_no_reflector(ctx, n, dtype):
    h, tau = matrices.packed_qr(matrices.general(*cases.tall(n), dtype, drivers.KINDS))
    m = h.shape[1]
    padded = poison((len(h), m, m), dtype)
    padded[..., :n] = h
    q, scalars = Placed(ctx, padded, "padded rows"), Placed(ctx, tau)
    batched.orgqr(ctx, q.batch, scalars.batch)
    ratios.assert_passes(ratios.forward(q.read(), ratios.explicit_q(h, tau), m))


@cases.every_size_once
def test_steps_chain_without_waiting_on_blocks_of_one_augmented_matrix(ctx, n, dtype):
    m, width = cases.tall(n)[0], n + cases.NRHS
    a = matrices.general(m, n, dtype, drivers.KINDS)
    b = matrices.right_sides(a, cases.NRHS)
    both, tau = Placed(ctx, np.concatenate([a, b], 2)), Placed(ctx, poison((len(a), n), dtype))

    def block(rows, first, columns):
        pointer = both.batch.ptr + first * a.itemsize
        return Batch(pointer, dtype, (len(a), rows, columns), (m * width, width, 1))

    batched.geqrf(ctx, block(m, 0, n), tau.batch)
    batched.ormqr(ctx, block(m, 0, n), tau.batch, block(m, n, cases.NRHS), trans="C")
    batched.trsm(ctx, block(n, 0, n), block(n, n, cases.NRHS), lower=False)
    ratios.assert_passes(ratios.lstsq(a, b, both.read()[:, :n, n:]))


@every_driver
def test_an_empty_batch_touches_nothing(ctx, recipe):
    call = recipe(cases.TINY, "float32")
    placed = call.place(ctx)
    empty = {
        name: Batch(placed[name].batch.ptr, x.dtype, (0, *x.shape[1:]))
        for name, x in call.operands.items()
    }
    call.enqueue(ctx, placed, **empty)
    for x in placed.values():
        x.assert_unchanged()


@cases.every_size_once
@pytest.mark.parametrize("name", ["getrf", "evd", "solve", "lstsq"])
def test_failure_goes_to_info_and_is_not_raised(ctx, name, n, dtype):
    call = drivers.PLAIN[name](n, dtype)
    call.operands["a"][2, -1, 0] = np.inf
    for key in set(call.written) - {"a"}:
        call.operands[key][...] = 7
    placed = call.place(ctx, ["padded columns"])
    call.enqueue(ctx, placed)
    results = {key: placed[key].read() for key in call.written}
    assert results.pop("info").tolist() == [0, 0, -1, 0, 0]
    assert all(np.isnan(x[2]).all() for x in results.values() if x.dtype.kind != "i")
    assert "rank" not in results or results.pop("rank").tolist() == [n, n - 1, -1, 1, 0]
    ratios.assert_passes(np.delete(call.judge(**results), 2))


@cases.every_size_once
def test_a_pivot_out_of_range_reaches_no_other_memory(ctx, n, dtype):
    call = drivers.getrs(n, dtype)
    call.operands["pivots"][[0, 2, 4], [0, 1, -1]] = [0, 2**31 - 1, n + 1]
    placed = call.place(ctx, ["padded columns"])
    try:
        call.enqueue(ctx, placed)
    except ValueError as error:
        assert "pivot" in str(error)
        placed["b"].assert_unchanged()
    else:
        x = placed["b"].read()
        assert np.isnan(x[::2]).all()
        ratios.assert_passes(call.judge(x)[1::2])
