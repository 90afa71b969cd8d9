import numpy as np
import pytest

import solvers
from tests import matrices, ratios
from tests.linalg import cases

pytestmark = pytest.mark.usefixtures("ctx")

# No pivot of these, and no column below one, is near zero.
UNAMBIGUOUS = ("random", "tiny", "huge")


def check_reduced(m, n, dtype, kinds=matrices.GENERAL):
    a = matrices.general(m, n, dtype, kinds)
    q, r = solvers.qr(a)
    k = min(m, n)
    assert (q.shape, r.shape) == ((len(a), m, k), (len(a), k, n))
    assert q.dtype == r.dtype == dtype
    ratios.assert_passes(ratios.qr(a, q, r))


@cases.every_size_and_dtype
def test_tall(n, dtype):
    check_reduced(*cases.tall(n), dtype)


@cases.every_dtype_once
def test_wide(n, dtype):
    check_reduced(*cases.wide(n), dtype)


@pytest.mark.slow
@cases.both_sides_of_each_crossover(0)
def test_square(n, dtype):
    check_reduced(n, n, dtype)


@pytest.mark.slow
@cases.looping(
    ("m", "n", "dtype"),
    [(9, 1, "complex64"), (1, 9, "float64"), (100, 6, "float64"), (6, 200, "float32")],
)
def test_far_from_square(m, n, dtype):
    check_reduced(m, n, dtype)


@pytest.mark.slow
def test_very_tall():
    check_reduced(20_000, 3, "float32", ("random", "tiny", "very ill", "zero first column"))


@pytest.mark.slow
@pytest.mark.targets("emulated64")
@cases.small_sizes
def test_on_64_lanes(n, dtype):
    check_reduced(*cases.tall(n), dtype)


@cases.every_size_once
@pytest.mark.parametrize("shape", [cases.tall, cases.wide])
def test_complete(shape, n, dtype):
    a = matrices.general(*shape(n), dtype)
    q, r = solvers.qr(a, "complete")
    assert (q.shape, r.shape) == ((len(a), a.shape[1], a.shape[1]), a.shape)
    ratios.assert_passes(ratios.qr(a, q, r))


@cases.every_size_once
def test_r_alone(n, dtype):
    a = matrices.general(*cases.tall(n), dtype)
    r = solvers.qr(a, mode="r")
    assert (r.shape, r.dtype) == ((len(a), n, n), dtype)
    ratios.assert_passes(ratios.r_factor(a, r))


@cases.cheap_targets
@cases.every_dtype
@cases.looping("shape", [(1, 1), (5, 5), (7, 4), (4, 7)])
@cases.looping("mode", ["reduced", "complete", "r"])
def test_every_mode_gives_what_numpy_gives(mode, shape, dtype):
    a = matrices.general(*shape, dtype, UNAMBIGUOUS)
    ours, theirs = solvers.qr(a, mode), np.linalg.qr(a, mode)
    pairs = [(ours, theirs)] if mode == "r" else [(ours.Q, theirs.Q), (ours.R, theirs.R)]
    for result, expected in pairs:
        ratios.assert_passes(ratios.forward(result, expected, shape[0]))


@cases.every_dtype_once
@pytest.mark.parametrize("shape", [cases.tall, cases.wide])
def test_signs_are_lapacks(shape, n, dtype):
    a = matrices.general(*shape(n), dtype, UNAMBIGUOUS, count=9)
    ours, theirs = (np.diagonal(qr(a).R, 0, 1, 2).real for qr in (solvers.qr, np.linalg.qr))
    np.testing.assert_array_equal(np.sign(ours), np.sign(theirs))


@cases.every_size_once
@cases.looping("mode", ["reduced", "complete"])
def test_positive(mode, n, dtype):
    a = matrices.general(*cases.tall(n), dtype)
    q, r = solvers.qr(a, mode, positive=True)
    assert (np.diagonal(r, 0, 1, 2).real >= 0).all()
    ratios.assert_passes(ratios.qr(a, q, r))


@cases.cheap_targets
@cases.every_dtype
@cases.looping("shape", [(1, 1), (5, 5), (7, 4), (4, 7)])
def test_positive_r_is_the_same_with_and_without_q(shape, dtype):
    a = matrices.general(*shape, dtype, matrices.WELL_CONDITIONED)
    q, r = solvers.qr(a, positive=True)
    assert (np.diagonal(r, 0, 1, 2).real >= 0).all()
    ratios.assert_passes(ratios.qr(a, q, r))
    ratios.assert_passes(ratios.forward(solvers.qr(a, "r", positive=True), r, shape[0]))


@cases.every_dtype_once
def test_columns_of_opposite_extreme_scales_each_keep_their_accuracy(n, dtype):
    plain = matrices.general(*cases.tall(n), dtype, ("random",), count=4)
    exponent = int(np.log2(matrices.near_underflow(dtype)))
    signs = np.random.default_rng(0).permuted(np.resize([1, -1, 0], (4, 1, n)), axis=-1)
    scales = (2.0 ** (exponent * signs)).astype(plain.real.dtype)
    q, r = solvers.qr(plain * scales)
    ratios.assert_passes(ratios.qr(plain, q, r / scales))
