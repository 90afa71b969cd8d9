"""Every family of the CPU's kernels at every size, whichever the planner would have chosen."""

import contextlib
import functools

import numpy as np
import pytest

import solvers
from solvers import Batch, backends, batched, problems
from solvers.kernels.cpu import costs, lanes, library, looped, nonsymmetric
from solvers.planning import cpu
from solvers.planning.engine import Engine
from solvers.runtime import HOST
from tests import matrices, ratios
from tests.batched import drivers
from tests.batched.memory import LAYOUTS
from tests.linalg import cases
from tests.linalg.operations import OPERATIONS, every_operation, those_that_fail

_NATIVE = library.load()
#: Those that this processor can run. Without the library one stands for all, and skips.
VECTORS = _NATIVE.instruction_sets if _NATIVE else ["baseline"]
BLOCKED = _NATIVE.blocked_families if _NATIVE else ["blocked_avx2"]
FAMILIES = [*VECTORS, *BLOCKED, "lapack"]
#: More than a group of the widest vectors, and not a multiple of any.
COUNT = 11


def require_library():
    return library.load() or pytest.skip(library.describe())


@functools.cache
def engine_of(family):
    def path(engine, problem):
        native = library.load()
        if isinstance(problem, problems.Eig):
            return nonsymmetric.plan(native, problem, family) if family in VECTORS else None
        if family not in VECTORS:
            if isinstance(problem, costs.IN_LANES_ALONE):
                return None
            chosen = family if costs.has_blocked(problem) else "lapack"
            return cpu._with_fallback(engine, problem, looped.plan(native, problem, chosen))
        return cpu._with_fallback(engine, problem, lanes.plan(native, problem, family))

    base = backends.engine_for(HOST)
    return Engine(base.runtime, base.vendor, base.passes, dict.fromkeys(cpu.CPU_PATHS, (path,)))


@contextlib.contextmanager
def using(family):
    require_library()
    context = solvers.Context("cpu")
    context._engine = engine_of(family)
    with context:
        assert family in solvers.explain(solvers.eigh, np.eye(2)).lower()
        yield context


@pytest.fixture(params=FAMILIES)
def family(request):
    with using(request.param) as context:
        yield context


@contextlib.contextmanager
def noting(*case):
    try:
        yield
    except AssertionError as error:
        error.add_note(f"case: {case}")
        raise


def in_every_family(case, operation, operands):
    for name in FAMILIES:
        with using(name), noting(name, *case):
            operation.check(operands, operation(*operands))


@every_operation
@cases.every_dtype
def test_every_size(operation, dtype):
    """Each remainder of the blocks, strips and panels, with the other side longer and shorter."""
    for n in [*range(1, 20), 32, 33, 35]:
        m = n + n % 3 if n % 4 else n - 1
        operands = operation.operands((m, n), dtype, COUNT, nrhs=(1, 2, 1, 7, 1, 19)[n % 6])
        in_every_family((m, n), operation, operands)


@pytest.mark.slow
@every_operation
@pytest.mark.parametrize(("shape", "dtype"), [((70, 65), "complex64"), ((64, 97), "float64")])
def test_several_panels(operation, shape, dtype):
    in_every_family(shape, operation, operation.operands(shape, dtype, 2, nrhs=3))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["solve", "lstsq", "ormqr"])
def test_more_right_hand_sides_than_a_panel(name):
    operation = OPERATIONS[name]
    in_every_family((), operation, operation.operands((5, 3), "float32", 3, nrhs=1030))


@cases.every_dtype
@pytest.mark.parametrize("n", [2, 3, 5, 8, 18])
def test_every_kind_of_matrix_side_by_side(family, n, dtype):
    for shape in [(n + 2, n), (n, n + 1)]:
        a = matrices.general(*shape, dtype)
        for mode in ("reduced", "complete"):
            ratios.assert_passes(ratios.qr(a, *solvers.qr(a, mode, positive=n % 2)))
        ratios.assert_passes(ratios.lu(a, *solvers.lu_factor(a, check=False)))
        ratios.assert_passes(ratios.svd(a, *solvers.svd(a, n % 2)))
        b = matrices.normal((len(a), shape[0], 2), dtype)
        ratios.assert_passes(ratios.lstsq(a, b, solvers.lstsq(a, b)[0]))
    a = matrices.general(n, n, dtype, matrices.NONSINGULAR)
    b = matrices.right_sides(a, 1)
    ratios.assert_passes(ratios.solve(a, b, solvers.solve(a, b)))
    a = matrices.hermitian(n, dtype)
    ratios.assert_passes(ratios.eigh(a, *solvers.eigh(a)), ratios.EIGEN_LIMIT)
    ratios.assert_passes(ratios.svd(a, *solvers.svd(matrices.one_triangle(a), hermitian=True)))


@drivers.every_variant
@pytest.mark.parametrize(("n", "dtype"), [(cases.TINY, "complex64"), (cases.GROUP, "float32")])
def test_every_option_and_layout(family, recipe, n, dtype):
    names, call = list(LAYOUTS), recipe(n, dtype)
    for i in range(len(names)):
        call.run(family, names[i:] + names[:i])


@those_that_fail
@pytest.mark.parametrize(("n", "dtype"), [(3, "complex128"), (7, "float32"), (10, "float64")])
def test_a_bad_neighbour_changes_not_one_bit(family, operation, n, dtype):
    operands = [x.copy() for x in operation.operands((n + 1, n), dtype, COUNT, nrhs=1)]
    a = operands[0]
    a[4] = np.eye(*a.shape[1:]) * np.arange(n, 0, -1)  # It waits while the others iterate.
    before = operation(*operands)
    a[1, -1, 0], a[9, 0, 0], a[3], a[5] = np.nan, np.inf, 0, a[5] * 1e-30
    after, info = operation(*operands, return_info=True)
    singular = int(operation.name.startswith(("solve", "lu_factor", "cholesky", "inv")))
    singular -= 3 * (operation.name == "logmh")
    assert info.tolist() == [0, -1, 0, singular, 0, 0, 0, 0, 0, -1, 0]
    for new, old in zip(after if isinstance(after, tuple) else [after], before, strict=True):
        assert new[::2].tobytes() == old[::2].tobytes()
        assert new.dtype.kind == "i" or np.isnan(new[[1, 9]]).all()


@pytest.mark.parametrize("vectors", VECTORS)
@cases.every_dtype
@pytest.mark.parametrize("n", range(2, 11))
def test_pivoting_is_lapacks_and_equal_rows_are_singular(vectors, n, dtype):
    a, b = matrices.normal((COUNT, n, n), dtype).copy(), matrices.normal((COUNT, n, 2), dtype)
    with solvers.Context("cpu", kernels=False):
        expected = solvers.lu_factor(a)[1]
    with using(vectors):
        np.testing.assert_array_equal(solvers.lu_factor(a)[1], expected)
        # One contiguous right-hand side has a kernel of its own at the smallest sizes.
        alone = b[..., :1].copy()
        np.testing.assert_array_equal(solvers.solve(a, alone), solvers.solve(a, b)[..., :1])
        a[:, -1] = a[:, 0]
        for sides in (alone, b):
            x, info = solvers.solve(a, sides, return_info=True)
            assert (info == n).all()
            assert np.isnan(x).all()


@pytest.mark.parametrize("vectors", VECTORS)
@cases.every_dtype
def test_subnormal_matrices(vectors, dtype):
    tiny = np.finfo(dtype).smallest_normal / 64
    a = np.array([[3, 8], [4, -6]], dtype) * tiny
    with using(vectors):
        np.testing.assert_array_equal(solvers.solve(a, a[:, 0].copy()), [1, 0])
        np.testing.assert_array_equal(abs(solvers.qr(a).R), np.diag([5, 10]) * float(tiny))
        w = solvers.eigvalsh(np.array([[3, 4], [4, -3]], dtype) * tiny)
        np.testing.assert_array_equal(w, np.array([-5, 5]) * float(tiny))


@cases.every_dtype
@pytest.mark.parametrize("shape", [(7, 5), (5, 7)], ids=str)
@pytest.mark.parametrize("driver", [None, "gelsd"])
def test_every_rank_side_by_side(family, monkeypatch, driver, shape, dtype):
    monkeypatch.delattr(cpu._WithFallback, "_solve_again")
    ranks = [5, 4, 5, 0, 1, 5, 5, 2, 3, 5, 4]
    a, b = matrices.of_rank(*shape, dtype, ranks), matrices.normal((COUNT, shape[0], 2), dtype)
    x, squares, rank, values = solvers.lstsq(a, b, driver=driver)
    assert rank.tolist() == ranks
    ratios.assert_passes(ratios.lstsq(a, b, x))
    ratios.assert_passes(ratios.minimum_norm(a, x, rank))
    if squares.size:
        ratios.assert_passes(ratios.residuals(a, b, x, squares))
    if driver:
        ratios.assert_passes(ratios.singular_values(a, values))
    others = np.where(np.arange(COUNT)[:, None, None] % 2, matrices.normal(a.shape, dtype), a)
    assert solvers.lstsq(others, b, driver=driver)[0][::2].tobytes() == x[::2].tobytes()


@cases.every_dtype
@pytest.mark.parametrize("n", [1, 2, 3, 9, 20, 53])
def test_every_kind_has_its_svd_without_the_fallback(family, monkeypatch, n, dtype):
    monkeypatch.delattr(cpu._WithFallback, "_solve_again")
    for shape in [(n + 3, n), (n, n + 1)]:
        a = matrices.general(*shape, dtype)
        b = matrices.normal((len(a), shape[0], 2), dtype)
        x, _, _, values = solvers.lstsq(a, b, driver="gelss")
        ratios.assert_passes(ratios.singular_values(a, values))
        ratios.assert_passes(ratios.lstsq(a, b, x))


@pytest.mark.parametrize("vectors", VECTORS)
@cases.every_dtype
@pytest.mark.parametrize("n", [2, 3, 4, 7, 16])
def test_the_lanes_svd_converges_past_zeros_and_grading(monkeypatch, vectors, n, dtype):
    """A zero or a tiny entry on a bidiagonal's diagonal stops a shifted sweep."""
    monkeypatch.delattr(cpu._WithFallback, "_solve_again")
    rng, shape = np.random.default_rng(n), (4000 // n**2, n, n)
    signs, band = rng.integers(-1, 2, shape), np.eye(n) + np.eye(n, k=1)
    graded = matrices.normal(shape, dtype) * np.finfo(dtype).eps ** (1.2 * rng.random(shape))
    rotations = np.linalg.qr(matrices.normal(shape, dtype)).Q
    a = np.concatenate([signs, signs * band, graded, graded * band, rotations]).astype(dtype)
    b = matrices.normal((len(a), n, 1), dtype)
    with using(vectors):
        x, _, _, values = solvers.lstsq(a, b, driver="gelsd")
        apart = solvers.lstsq(a[::-3], b[::-3], driver="gelsd")
    ratios.assert_passes(ratios.singular_values(a, values))
    ratios.assert_passes(ratios.lstsq(a, b, x))
    assert (apart[0].tobytes(), apart[3].tobytes()) == (x[::-3].tobytes(), values[::-3].tobytes())


@cases.every_dtype
@pytest.mark.parametrize("shape", [(48, 48), (60, 40), (40, 60)], ids=str)
@pytest.mark.parametrize("rcond", [None, 1e-2])
def test_lost_rank_with_a_gap_and_without(family, monkeypatch, rcond, shape, dtype):
    """Pivoted QR may solve the first kind. The second must go on to an SVD."""
    monkeypatch.delattr(cpu._WithFallback, "_solve_again")
    k, ranks = min(shape), [1, 24, min(shape) - 1]
    tails = [np.full(k, 0 if rcond is None else rcond / 2), np.zeros(k)]
    spectra = [np.where(np.arange(k) < rank, 1, tail) for tail in tails for rank in ranks]
    a = np.array([matrices.with_singular_values(*shape, dtype, s) for s in spectra], dtype)
    b = matrices.normal((len(a), shape[0], 3), dtype)
    b[:, 0, 1] = np.inf
    x, _, rank, _ = solvers.lstsq(a, b, rcond)
    assert rank.tolist() == ranks * 2
    expected = np.linalg.pinv(a.astype(np.result_type(dtype, float)), 0.1) @ b[..., ::2]
    ratios.assert_passes(ratios.forward(x[..., ::2], expected, max(shape)))
    assert not np.isfinite(x[..., 1]).any()
    assert solvers.lstsq(a, b[..., :0], rcond)[2].tolist() == ranks * 2


@pytest.mark.parametrize("driver", [None, "gelsd"])
def test_a_cutoff_below_eps_goes_to_the_fallback_in_chunks(family, monkeypatch, driver):
    monkeypatch.setattr(cpu, "_CHUNK_BYTES", 200)
    diagonals = np.array([[1, 1e-20, 1e-40], [1, 1, 1], [0, 2, 0]] * 3)
    x, _, rank, _ = solvers.lstsq(
        diagonals[..., None] * np.eye(3), np.ones(3), 1e-30, driver=driver
    )
    assert rank.tolist() == [2, 3, 1] * 3
    np.testing.assert_allclose(x, [[1, 1e20, 0], [1, 1, 1], [0, 0.5, 0]] * 3, rtol=1e-14)


@pytest.mark.parametrize("trans", "NC")
def test_pivots_that_count_from_zero_give_nan(family, trans):
    a = np.array([[[1.0, 2, 0], [4, 1, 1], [0, 5, 2]]] * 2)
    lu, pivots = solvers.lu_factor(a)
    pivots[1] -= 1
    assert pivots.tolist() == [[2, 3, 3], [1, 2, 2]]
    x = ratios.transposed(a, trans) @ [[1.0], [2], [3]]
    batched.getrs(family, Batch.of(lu), Batch.of(pivots, core_ndim=1), Batch.of(x), trans=trans)
    np.testing.assert_allclose(x[..., 0], [[1, 2, 3], [np.nan] * 3], rtol=1e-14)


@pytest.mark.parametrize("shape", [(52, 50), (50, 52)], ids=str)
def test_a_well_conditioned_matrix_never_needs_the_fallback(family, monkeypatch, shape):
    monkeypatch.delattr(cpu._WithFallback, "_solve_again")
    a = matrices.general(*shape, "float32", matrices.WELL_CONDITIONED)
    assert (solvers.lstsq(a, matrices.right_sides(a, 1))[2] == min(shape)).all()


def test_the_planner_chooses_by_size_and_count():
    require_library()

    def path(*shape, kernels=True, function=solvers.qr):
        with solvers.Context("cpu", kernels=kernels):
            return solvers.explain(function, np.broadcast_to(np.zeros(shape[1:]), shape))

    assert "lanes" in path(1, 8, 8)
    assert "lanes" in path(100, 128, 128)
    assert "native loop" in path(1, 1000, 1000)
    assert "native loop" in path(1, 8, 20_000)
    for shape in [(1, 200, 200), (100, 600, 600), (8, 100_000, 20)]:
        assert ("blocked" if BLOCKED else "native loop") in path(*shape)
    assert ("blocked" in path(4, 600, 600, function=solvers.eigh)) == bool(BLOCKED)
    assert "native loop" in path(1, 600, 600, function=solvers.eigh)
    assert "native" not in path(1, 2_000_000, 20)
    assert path(100, 8, 8, kernels=False) == "cpu: LAPACK geqrf, then LAPACK orgqr"
