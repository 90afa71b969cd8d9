import numpy as np
import pytest

import solvers
from tests import matrices, ratios
from tests.linalg import cases

pytestmark = pytest.mark.usefixtures("ctx")

REVEALING = (None, "gelsy", "gelsd", "gelss")
both_methods = pytest.mark.parametrize("driver", [None, "gelsd"])


def checked_lstsq(a, b, rcond=None, driver=None):
    """(x, rank), once all that holds at any rank has been checked."""
    x, squares, rank, s = solvers.lstsq(a, b, rcond, driver=driver)
    (count, m, n), nrhs = a.shape, b.shape[-1]
    with_values = driver in ("gelsd", "gelss")
    assert (x.shape, x.dtype) == ((count, n, nrhs), a.dtype)
    assert (squares.shape, squares.dtype) == ((count, nrhs if m > n else 0), a.real.dtype)
    assert (rank.shape, rank.dtype) == ((count,), "int32")
    assert (s.shape, s.dtype) == ((count, min(m, n) if with_values else 0), a.real.dtype)
    if m > n:
        ratios.assert_passes(ratios.residuals(a, b, x, squares))
    if with_values:
        ratios.assert_passes(ratios.singular_values(a, s))
    return x, rank


def check_every_kind(m, n, dtype, driver=None, nrhs=cases.NRHS):
    a = matrices.general(
        m, n, dtype, matrices.NONSINGULAR if driver == "gels" else matrices.GENERAL
    )
    b = matrices.normal((len(a), m, nrhs), dtype, 1)
    x, rank = checked_lstsq(a, b, driver=driver)
    ratios.assert_passes(ratios.lstsq(a, b, x))
    sound = slice(len(matrices.WELL_CONDITIONED))
    assert (rank[sound] == min(m, n)).all()
    ratios.assert_passes(ratios.minimum_norm(a[sound], x[sound]))


def check_every_rank(m, n, dtype, driver=None, rcond=None):
    k = min(m, n)
    ranks = [k, k - 1, 0, 1, k // 2, k - 1, k // 2]
    a = matrices.of_rank(m, n, dtype, ranks)
    small = 2.0 ** int(np.log2(matrices.near_underflow(dtype)))
    a[-2] *= small
    a[-1] /= small
    b = matrices.normal((len(a), m, cases.NRHS), dtype, 1)
    x, rank = checked_lstsq(a, b, rcond, driver)
    np.testing.assert_array_equal(rank, ranks)
    ratios.assert_passes(ratios.lstsq(a, b, x))
    ratios.assert_passes(ratios.minimum_norm(a, x, rank))


@cases.every_size_and_dtype
def test_tall(n, dtype):
    check_every_kind(*cases.tall(n), dtype)


@cases.every_dtype_once
def test_wide(n, dtype):
    check_every_kind(*cases.wide(n), dtype)


@pytest.mark.slow
@cases.both_sides_of_each_crossover(3)
def test_square(n, dtype):
    check_every_kind(n, n, dtype)
    if n < 100:
        check_every_rank(n, n, dtype)


@cases.every_size_once
@pytest.mark.parametrize("shape", [cases.tall, cases.wide])
@pytest.mark.parametrize("driver", ["gels", "gelsd"])
def test_other_drivers(driver, shape, n, dtype):
    check_every_kind(*shape(n), dtype, driver)


@cases.every_dtype_once
@pytest.mark.parametrize("shape", [cases.tall, cases.wide])
def test_minimum_norm_at_every_rank(shape, n, dtype):
    check_every_rank(*shape(n), dtype)


@cases.every_size_once
@cases.looping("driver", REVEALING)
def test_every_rank_with_a_given_rcond(driver, n, dtype):
    check_every_rank(*cases.tall(n), dtype, driver, rcond=1e-3)


@cases.cheap_targets
@cases.every_dtype
@cases.looping("shape", [(1, 1), (6, 1), (1, 6), (7, 7), (40, 5), (5, 40)])
@cases.looping("driver", [None, "gels", "gelss"])
def test_every_shape_and_driver(driver, shape, dtype):
    check_every_kind(*shape, dtype, driver, nrhs=8)
    if driver != "gels":
        check_every_rank(*shape, dtype, driver)


@pytest.mark.slow
@pytest.mark.targets("emulated64")
@cases.small_sizes
def test_on_64_lanes(n, dtype):
    check_every_kind(*cases.tall(n), dtype)
    check_every_rank(*cases.tall(n), dtype)


@cases.every_size_once
@both_methods
def test_a_and_b_at_the_same_extreme_scale(driver, n, dtype):
    a = matrices.general(*cases.tall(n), dtype, ("tiny", "huge", "random"), count=6)
    a[3:, :, 1] = a[3:, :, 0]
    b = matrices.right_sides(a, cases.NRHS)
    x, _, rank, _ = solvers.lstsq(a, b, driver=driver)
    np.testing.assert_array_equal(rank, [n] * 3 + [n - 1] * 3)
    ratios.assert_passes(ratios.lstsq(a, b, x))


@cases.every_size_once
@both_methods
def test_rcond_cuts_the_spectrum_where_it_says(driver, n, dtype):
    m, ranks = cases.tall(n)[0], [n, n - 1, n // 2, 1]
    spectra = [np.where(np.arange(n) < rank, np.geomspace(50, 10, n), 2.5) for rank in ranks]
    a = np.array([matrices.with_singular_values(m, n, dtype, s, i) for i, s in enumerate(spectra)])
    b = matrices.normal((len(a), m, cases.NRHS), dtype, 1)
    x, rank = checked_lstsq(a, b, 0.1, driver)
    np.testing.assert_array_equal(rank, ranks)
    exact = np.linalg.pinv(a.astype(np.result_type(dtype, "float64")), 0.1) @ b
    ratios.assert_passes(ratios.forward(x, exact, 5 * m))


@both_methods
@cases.looping(("rcond", "kept"), [(0, 3), (1e-8, 2), (1e-2, 1), (2, 0)])
def test_rcond_from_zero_to_above_one(rcond, kept, driver):
    values = np.array([1, 1e-4, 1e-12], "float32")
    a = (np.eye(4, 3, dtype="float32") * values)[None]
    x, rank = checked_lstsq(a, np.ones((1, 4, 2), "float32"), rcond, driver)
    assert rank == kept
    np.testing.assert_allclose(x[0, :, 0], (np.arange(3) < kept) / values, rtol=1e-6)


@pytest.mark.parametrize(
    ("n", "dtype", "angle"),
    [(cases.GROUP, "complex64", 0.4), pytest.param(130, "float64", 1.2, marks=pytest.mark.slow)],
)
def test_lost_rank_that_the_diagonal_of_r_does_not_show(n, dtype, angle):
    m = cases.tall(n)[0]
    a = np.zeros((1, m, n), dtype)
    a[0, :n] = matrices.kahan(n, dtype, angle)
    s, cutoff = np.linalg.svdvals(a[0].astype("complex128")), m * np.finfo(dtype).eps
    assert s[-1] * 10 < cutoff * s[0] < min(s[-2], abs(np.diag(a[0])).min()) / 5
    b = matrices.normal((1, m, cases.NRHS), dtype)
    x, rank = checked_lstsq(a, b)
    assert rank == n - 1
    ratios.assert_passes(ratios.lstsq(a, b, x))
    ratios.assert_passes(ratios.minimum_norm(a, x, rank))


@cases.every_dtype_once
@cases.looping("driver", [None, "gelsy"])
def test_the_units_of_a_column_do_not_matter_by_default(driver, n, dtype):
    plain = matrices.general(*cases.tall(n), dtype, ("random",), count=3)
    b = matrices.right_sides(plain, cases.NRHS)
    exponent = int(np.log2(matrices.near_underflow(dtype))) + 8
    units = (2.0 ** (exponent * np.resize([0, 1, -1], n))).astype(plain.real.dtype)
    x, _, rank, _ = solvers.lstsq(plain * units, b, driver=driver)
    assert (rank == n).all()
    ratios.assert_passes(ratios.lstsq(plain, b, x * units[:, None]))


@cases.looping(
    ("shape", "options", "rank"),
    [
        (cases.tall, {}, 3),
        (cases.tall, {"rcond": 1e-6}, 2),
        (cases.tall, {"driver": "gelsd"}, 2),
        (cases.tall, {"driver": "gelss"}, 2),
        (cases.wide, {}, 2),
    ],
)
def test_units_are_ignored_for_the_default_call_on_tall_input_only(shape, options, rank):
    a = np.eye(*shape(3), dtype="float32")
    a[2, 2] = 1e-12
    x, _, found, _ = solvers.lstsq(a, np.ones((len(a), 2), "float32"), **options)
    assert found == rank
    np.testing.assert_allclose(x[:3, 0], [1, 1, 1e12 if rank == 3 else 0], rtol=1e-6)


def test_a_deficient_matrix_gets_the_minimum_norm_in_its_own_units():
    a = np.array([[1, 8, 0], [1, 8, 0], [0, 0, 1], [0, 0, 1]], "float32")
    x, _, rank, _ = solvers.lstsq(a, np.full((4, 2), 65, "float32"))
    assert rank == 2
    ratios.assert_passes(ratios.forward(x, [[1, 1], [8, 8], [65, 65]], 8))


@cases.looping(("multiple", "rank"), [(4, 12), (0.25, 11)])
@cases.looping("dtype", ["complex64", "float64"])
def test_the_default_rcond_is_the_dtypes_eps_times_the_long_side(dtype, multiple, rank):
    a = np.eye(*cases.wide(12), dtype=dtype)
    a[5, 5] = multiple * max(a.shape) * np.finfo(dtype).eps
    assert solvers.lstsq(a, np.ones((12, 2), dtype))[2] == rank


@pytest.mark.slow
def test_the_default_rcond_is_capped_on_very_tall_input():
    m = 40_000
    eps = np.finfo("float32").eps
    assert 3e-5 < np.sqrt(eps) < 1.5e-3 < m * eps / 3
    a = np.array([matrices.with_singular_values(m, 2, "float32", [1, s]) for s in (1.5e-3, 3e-5)])
    for driver in (None, "gelsd"):
        x, rank = checked_lstsq(a, a.sum(-1, keepdims=True), driver=driver)
        np.testing.assert_array_equal(rank, [2, 1])
        ratios.assert_passes(ratios.forward(x[0], np.ones((2, 1)), 1 / 1.5e-3))


def test_gels_reports_full_rank_without_looking():
    a = matrices.with_singular_values(4, 3, "float32", [1, 1, 1e-5])
    assert solvers.lstsq(a, np.ones((4, 2), "float32"), 1e-2, driver="gels")[2] == 3


@pytest.mark.targets("cpu", "cpu-vendor", "emulated-vendor")
def test_a_subnormal_singular_value_that_counts():
    b = np.float32([1, 2.0**-130])
    x, _, rank, _ = solvers.lstsq(np.diag(b), b, 0, driver="gelsd")
    assert rank == 2
    np.testing.assert_allclose(x, 1, rtol=1e-5)
