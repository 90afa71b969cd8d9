"""What the rocSOLVER vendor does about that library's limits."""

import ctypes

import numpy as np
import pytest

import dynload
import solvers
from solvers.vendors import rocsolver, underflow
from tests import matrices, ratios
from tests.batched.memory import Allocator, another_context
from tests.linalg.operations import every_operation

pytestmark = pytest.mark.targets("stand-in-vendor", "rocm-vendor")


@pytest.mark.parametrize("count", [65535, 65536, 65537])
def test_a_batch_beyond_the_grids_limit(ctx, count):
    a = matrices.normal((count, 2, 2), "float32") + 4 * np.eye(2, dtype="float32")
    b = matrices.normal((count, 2, 1), "float32", seed=1)
    ratios.assert_passes(ratios.solve(a, b, solvers.solve(a, b)))


@every_operation
def test_every_routine_in_uneven_chunks(ctx, operation, monkeypatch):
    monkeypatch.setattr(rocsolver, "_MOST_MATRICES", 2)
    monkeypatch.setattr(underflow, "_COPY_BYTES", 150)
    operands = operation.operands(3, "float32", count=5)
    operation.check(operands, operation(*operands))


@pytest.mark.targets("stand-in-vendor")
def test_the_workspace_is_the_allocators_and_is_bounded(ctx, monkeypatch):
    a, peaks = matrices.hermitian(3, "float32", count=301), []
    for limit in (2**30, 2**16):
        monkeypatch.setattr(rocsolver, "_WORKSPACE_BYTES", limit)
        with another_context(ctx, allocator=(allocator := Allocator(ctx))):
            ratios.assert_passes(ratios.eigh(a, *solvers.eigh(a)), ratios.EIGEN_LIMIT)
        peaks.append(allocator.peak)
    assert peaks[1] < 2**17 < 2**20 < peaks[0]


@pytest.fixture
def release(ctx):
    """Makes the stand-in rocSOLVER 3.minor, and gives the routines called from then on."""
    vendor, called = ctx._engine.vendor._vendor, []
    set_minor = ctypes.CDLL(dynload.rocsolver.path).stand_in_set_minor_version

    def run(queue, routine, *arguments):
        called.append(routine)
        rocsolver.Rocsolver._run(vendor, queue, routine, *arguments)

    def release(minor):
        set_minor(minor)
        vars(vendor).pop("_release", None)
        return called

    vendor._run = run
    yield release
    del vendor._run
    release(27)


def lu_ratio(shape, dtype):
    a = matrices.normal((3, *shape), dtype)
    return np.max(ratios.lu(a, *solvers.lu_factor(a)))


@pytest.mark.targets("stand-in-vendor")
@pytest.mark.parametrize("minor", [9, 32, 33, 100])
@pytest.mark.parametrize("dtype", matrices.DTYPES)
def test_getrf_is_called_only_in_releases_where_it_is_sound(release, minor, dtype):
    called = release(minor)
    for shape in [(1, 1), (5, 5), (32, 32), (33, 33), (100, 70), (64, 101), (1, 40), (40, 1)]:
        assert lu_ratio(shape, dtype) < ratios.LIMIT, shape
    assert ("getrf" in called) == (minor >= 33)


@pytest.mark.targets("stand-in-vendor")
def test_an_older_getrf_does_give_wrong_factors(release, monkeypatch):
    release(32)
    monkeypatch.setattr(rocsolver, "_FIRST_SOUND_GETRF", (3, 0))
    assert lu_ratio((5, 5), "float64") > 100 * ratios.LIMIT


def near_the_root_of_underflow(n, dtype):
    """Hermitian matrices whose first column is at sizes where squares lose their digits."""
    info = np.finfo(dtype)
    sizes = np.geomspace(np.sqrt(info.smallest_subnormal) / 8, np.sqrt(info.tiny) * 8, 24)
    a = matrices.hermitian(n, dtype, ("normal",), count=len(sizes)).copy()
    a[:, 0] *= sizes[:, None]
    a[:, :, 0] *= sizes[:, None]
    return a


def decaying(dtype):
    """Rank-one matrices whose columns shrink by eps at each step, ahead of some full columns."""
    for n in range(6, 48, 3):
        a = matrices.normal((2, n + 4, n), dtype).copy()
        a[0], a[1, :, :-3] = 1, 0.7
        yield a


def worst_qr(dtype):
    hidden = near_the_root_of_underflow(6, dtype)
    hidden = np.concatenate([np.zeros_like(hidden[:, :, :1]), hidden], axis=2)
    hidden[:, 0, :2] = 1  # Scaling the second column does not lift the rest of it.
    return max(np.max(ratios.qr(a, *solvers.qr(a))) for a in [hidden, *decaying(dtype)])


def worst_eigh(dtype):
    batches = [near_the_root_of_underflow(6, dtype)]
    batches += [np.ones((1, n, n), dtype) for n in range(6, 48, 3)]
    return max(np.max(ratios.eigh(a, *solvers.eigh(a))) for a in batches)


def worst_svd(dtype):
    a = np.triu(near_the_root_of_underflow(6, dtype))
    values = solvers.lstsq(a, a[:, :, :2], driver="gelsd").singular_values
    return np.max(ratios.singular_values(a, values))


reductions = pytest.mark.parametrize("worst", [worst_qr, worst_eigh, worst_svd])


@reductions
@pytest.mark.parametrize("dtype", matrices.DTYPES)
def test_columns_that_underflow_when_squared(ctx, worst, dtype):
    assert worst(dtype) < ratios.LIMIT


@reductions
@pytest.mark.targets("stand-in-vendor")
def test_those_columns_do_need_the_guards(ctx, worst, monkeypatch):
    for routine in ("geqrf", "syevd", "gesvd"):
        monkeypatch.delattr(
            underflow.GuardedEigh if routine == "syevd" else underflow.Guarded, routine
        )
    assert not worst("float32") < 100 * ratios.LIMIT


@pytest.mark.parametrize("dtype", matrices.DTYPES)
def test_a_diagonal_matrix_stays_exact(ctx, dtype):
    values = np.array([[0, 0, 0, 0], [0, 2.0**-90, 3, 5]])
    a = (values[:, None] * np.eye(4)).astype(dtype)
    np.testing.assert_array_equal(solvers.qr(a, "r"), a)
    np.testing.assert_array_equal(solvers.eigvalsh(a), values)
    assert solvers.lstsq(a, a, rcond=0, driver="gelsd").rank.tolist() == [0, 3]
