"""The drivers refuse a wrong operand before they touch any memory."""

import numpy as np
import pytest

import solvers
from solvers import Batch, batched
from solvers.dispatch.call import Planned, explaining
from tests import matrices
from tests.batched import drivers
from tests.batched.drivers import every_driver
from tests.linalg import cases

pytestmark = cases.one_path_a_device


class Refusals:
    """A right call, to be spoiled in one argument at a time."""

    def __init__(self, ctx, recipe, dtype="float64"):
        self.ctx, self.call = ctx, recipe(cases.TINY, dtype)
        self.operands = self.call.operands
        self.placed = self.call.place(ctx)

    def altered(self, name, *, shape=None, dtype=None, strides=None):
        x, pointer = self.operands[name], self.placed[name].batch.ptr
        return {name: Batch(pointer, dtype or x.dtype, shape or x.shape, strides)}

    def expect(self, error, match=None, **replaced):
        try:
            with pytest.raises(error, match=match):
                self.call.enqueue(self.ctx, self.placed, **replaced)
        except BaseException as failure:
            failure.add_note(f"with {replaced}")
            raise
        for x in self.placed.values():
            x.assert_unchanged()


@every_driver
def test_counts_must_agree(ctx, recipe):
    refusals = Refusals(ctx, recipe)
    for name, x in refusals.operands.items():
        refusals.expect(ValueError, **refusals.altered(name, shape=(len(x) - 1, *x.shape[1:])))


@every_driver
def test_each_operand_has_its_number_of_dimensions(ctx, recipe):
    refusals = Refusals(ctx, recipe)
    for name, x in refusals.operands.items():
        shape = x.shape[:2] if x.ndim == 3 else (*x.shape, 1)
        refusals.expect(ValueError, rf"\b{name}\b", **refusals.altered(name, shape=shape))


@cases.looping(
    ("driver", "name", "core"),
    [
        ("geqrf", "tau", (2,)),
        ("geqrf", "tau", (4,)),
        ("orgqr", "tau", (4,)),
        ("orgqr", "a", (3, 4)),
        ("ormqr", "tau", (4,)),
        ("ormqr", "c", (3, 2)),
        ("getrf", "pivots", (2,)),
        ("getrs", "lu", (3, 2)),
        ("getrs", "pivots", (2,)),
        ("getrs", "b", (2, 3)),
        ("trsm", "a", (3, 2)),
        ("trsm", "b", (2, 3)),
        ("evd", "a", (3, 2)),
        ("evd", "w", (2,)),
        ("evd", "v", (3, 2)),
        ("gvd", "b", (2, 2)),
        ("gvd", "v", (3, 2)),
        ("qr", "q", (3, 3)),
        ("qr", "q", (4, 2)),
        ("qr", "q", (4, 4)),
        ("qr", "r", (4, 3)),
        ("qr", "r", (3, 2)),
        ("solve", "a", (3, 2)),
        ("solve", "b", (2, 2)),
        ("solve", "x", (3, 1)),
        ("lstsq", "b", (3, 2)),
        ("lstsq", "x", (4, 2)),
        ("lstsq", "x", (3, 1)),
        ("lstsq", "residuals", (1,)),
        ("lstsq", "singular_values", (2,)),
    ],
)
def test_shapes_must_fit(ctx, driver, name, core):
    refusals = Refusals(ctx, drivers.PLAIN[driver])
    refusals.expect(ValueError, **refusals.altered(name, shape=(drivers.COUNT, *core)))


@every_driver
def test_each_operand_has_its_dtype(ctx, recipe):
    refusals = Refusals(ctx, recipe)
    for name in list(refusals.operands)[1:]:
        refusals.expect(TypeError, **refusals.altered(name, dtype="float32"))


@every_driver
def test_operands_must_be_aligned(ctx, recipe):
    refusals = Refusals(ctx, recipe)
    for name, x in refusals.operands.items():
        odd = Batch(refusals.placed[name].batch.ptr + 1, x.dtype, x.shape)
        refusals.expect(ValueError, "align", **{name: odd})


@every_driver
def test_matrices_cannot_be_integers(ctx, recipe):
    refusals, integers = Refusals(ctx, recipe), {}
    for name in refusals.operands:
        integers |= refusals.altered(name, dtype="int32")
    refusals.expect(TypeError, **integers)


@cases.looping(
    ("driver", "name"), [("evd", "w"), ("lstsq", "residuals"), ("lstsq", "singular_values")]
)
def test_real_results_of_complex_input_are_real(ctx, driver, name):
    refusals = Refusals(ctx, drivers.PLAIN[driver], "complex64")
    refusals.expect(TypeError, name, **refusals.altered(name, dtype="complex64"))


@every_driver
def test_operands_must_be_batches(ctx, recipe):
    refusals = Refusals(ctx, recipe)
    for name, x in refusals.operands.items():
        refusals.expect(TypeError, "Batch", **{name: x})
        if name not in ("u", "v", "vh", "q", "residuals", "rank", "singular_values"):
            refusals.expect(TypeError, **{name: None})


@every_driver
def test_an_output_cannot_be_broadcast(ctx, recipe):
    refusals = Refusals(ctx, recipe)
    for name in refusals.call.written:
        x = np.ascontiguousarray(refusals.operands[name])
        for axis in range(x.ndim):
            strides = [0 if i == axis else step // x.itemsize for i, step in enumerate(x.strides)]
            refusals.expect(ValueError, **refusals.altered(name, strides=tuple(strides)))


@cases.looping(
    ("driver", "option", "value"),
    [
        ("ormqr", "trans", "H"),
        ("ormqr", "trans", "T"),
        ("getrs", "trans", ""),
        ("trsm", "trans", None),
        ("lstsq", "driver", "svd"),
        ("lstsq", "rcond", np.inf),
        ("lstsq", "rcond", np.nan),
    ],
)
def test_a_wrong_option_is_named(ctx, driver, option, value):
    Refusals(ctx, drivers.PLAIN[driver], "complex64").expect(ValueError, option, **{option: value})


def test_ormqr_may_update_the_columns_of_a_that_hold_no_reflector():
    cpu, a, tau = solvers.Context("cpu"), matrices.normal((1, 6, 5), "float64"), np.empty((1, 2))
    work, scalars = a.copy(), Batch.of(tau, core_ndim=1)
    batched.geqrf(cpu, Batch.of(work[:, :, :2]), scalars)
    batched.ormqr(cpu, Batch.of(work), scalars, Batch.of(work[:, :, 2:]), trans="T")
    np.testing.assert_allclose(np.triu(work[:, :2]), np.linalg.qr(a, "r")[:, :2], atol=1e-14)


@every_driver
def test_explain_takes_a_driver_and_runs_nothing(ctx, recipe):
    call = recipe(cases.TINY, "float64")
    placed = call.place(ctx)
    token = explaining.set(True)
    with pytest.raises(Planned):
        call.enqueue(ctx, placed)
    explaining.reset(token)
    for x in placed.values():
        x.assert_unchanged()


def test_explain_names_the_same_path_for_a_driver_and_its_array_function():
    a, r = np.ones((50, 6, 4)), np.zeros((50, 4, 4))
    found = solvers.explain(batched.qr, solvers.Context("cpu"), Batch.of(a), None, Batch.of(r))
    assert found == solvers.explain(solvers.qr, a, "r") and not r.any()


def test_layouts_that_have_passed_are_still_checked_at_each_address():
    ctx, memory = solvers.Context("cpu"), np.ones(40)

    def factor(start):
        a, r = memory[16:24].reshape(2, 2, 2), memory[start : start + 8].reshape(2, 2, 2)
        batched.qr(ctx, Batch.of(a), None, Batch.of(r))

    for start in range(33):
        if 8 < start < 24:
            with pytest.raises(ValueError, match="a and r must not share memory"):
                factor(start)
        else:
            factor(start)
    memory.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        factor(0)
