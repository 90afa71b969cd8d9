"""The table that chooses between our blocked kernels and the vendor, and what `explain` says."""

import numpy as np
import pytest

import solvers
from solvers.layout import Layout
from solvers.planning import crossovers
from solvers.runtime import Limits
from tests import matrices, plans, ratios
from tests.kernels.offline import H100

LINE = crossovers.Crossover("ours", {100: (1, 1, 1, 1), 200: (5, 9, 13, 17)}, tall=(10, 50))


def square(n, dtype="float32", count=1):
    return Layout.row_major(np.dtype(dtype), count, n, n)


@pytest.mark.parametrize(
    ("a", "least"),
    [
        (square(100), 1),
        (square(101), 5),
        (square(200, "float64"), 9),
        (square(200, "complex64"), 13),
        (square(200, "complex128"), 17),
        (square(201), None),
        (Layout.row_major(np.dtype("float32"), 1, 1320, 26), 1),
        (Layout.row_major(np.dtype("float32"), 1, 1320, 27), None),
        (Layout.row_major(np.dtype("float32"), 1, 1319, 2), None),
    ],
)
def test_a_line_goes_by_rows_and_dtype(a, least):
    assert LINE.least_batch(H100, a) == least


def test_a_line_goes_by_the_devices_properties():
    quarter, cramped = Limits(32, H100.shared_bytes, 33), Limits(64, 65536, 132)
    assert [LINE.least_batch(quarter, square(n)) for n in (100, 200)] == [1, 3]
    assert LINE.least_batch(cramped, square(200)) == 5
    assert LINE._replace(has_panels=True).least_batch(cramped, square(200)) == 9


def test_the_sizes_of_each_line_rise():
    lines = [each for each in vars(crossovers).values() if isinstance(each, crossovers.Crossover)]
    assert len(lines) > 3
    for line in lines:
        assert list(line.batches) == sorted(line.batches), line.method


@pytest.mark.targets("emulated", "cuda")
@pytest.mark.parametrize(
    ("function", "line"),
    [
        (solvers.qr, crossovers.QR),
        (solvers.lu_factor, crossovers.LU),
        (solvers.eigh, crossovers.EIGH),
    ],
)
@plans.before_hopper
def test_explain_reports_the_line_on_both_sides_of_it(ctx, monkeypatch, function, line):
    monkeypatch.setitem(line.batches, next(rows for rows in line.batches if rows >= 333), (30,) * 4)
    least = line.least_batch(ctx._engine.gpu.limits, square(333))
    assert least > 1
    for count in (least - 1, least):
        a = np.zeros((count, 333, 333), "float32")
        assert plans.methods(function, a) == {"blocked" if count == least else "general"}
        assert str(least) in solvers.explain(function, a)


@pytest.mark.targets("emulated", "cuda")
@plans.before_hopper
def test_an_lu_with_too_many_rows_for_its_line_goes_by_its_columns(ctx):
    narrow, broad = (np.broadcast_to(np.float32(1), (4000, n)) for n in (20, 600))
    assert plans.methods(solvers.lu_factor, broad) == {"general"}
    assert plans.methods(solvers.lu_factor, narrow) == {"blocked"}
    a = matrices.normal((2, *narrow.shape), "float32")
    ratios.assert_passes(ratios.lu(a, *solvers.lu_factor(a)))
