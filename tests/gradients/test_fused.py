"""The backward passes that are one GPU kernel, against the general formulas on the CPU."""

import numpy as np
import pytest

import solvers
from solvers import problems
from solvers.algebra.base import Algebra
from solvers.dispatch.call import IGNORE, run
from solvers.kernels.gpu.gradients.plans import gradient
from solvers.linalg.cholesky import Cholesky
from solvers.linalg.eigen import Eigh
from solvers.linalg.householder import Qr
from solvers.linalg.inverse import Inv
from solvers.linalg.lu import Solve
from solvers.linalg.singular import Svd
from solvers.runtime import Limits
from tests.gradients.cases import adjoint, normal
from tests.kernels.launches import problem_of
from tests.kernels.offline import OfflineRuntime

on_gpus = pytest.mark.targets("emulated", "emulated64", "cuda")
OPERATIONS = {
    "eigh": Eigh(),
    "svd": Svd(full=False),
    "qr": Qr(),
    "cholesky": Cholesky(),
    "upper cholesky": Cholesky(lower=False),
    "inv": Inv(),
}
#: Each size class, and each dtype.
SIZES = [(3, "float32"), (4, "complex128"), (7, "complex64"), (13, "float64"), (32, "float64")]
SIZES += [(16, "float32"), (25, "complex128"), (64, "float32")]


class Fusing(Algebra):
    """NumPy's arrays, which the entered context takes to its GPU."""

    def __init__(self):
        self.operations = []

    def may_fuse(self, *values):
        return True

    def run(self, operation, *arrays):
        self.operations.append(operation)
        return super().run(operation, *arrays)


def both(operation, a, cotangents_for):
    """The kernel's gradient and the formula's, from the same results."""
    names, xp = operation.problem.outputs, Fusing()
    with solvers.Context("cpu"), np.errstate(all="ignore"):
        at = dict(zip(names, run(operation, [a], IGNORE), strict=True))
        cotangents = cotangents_for([x for x in at.values() if x is not None])
        (expected,) = operation.cotangent(Algebra(), at, [a.shape], *cotangents)
    (found,) = operation.cotangent(xp, at, [a.shape], *cotangents)
    assert [x.name.endswith("_gradient") for x in xp.operations] == [True]
    return found, expected


def sample(name, m, n, dtype):
    """Well conditioned, with distinct values."""
    u, v = (
        np.linalg.qr(normal(5, k, min(m, n), dtype=dtype, seed=i)).Q for i, k in enumerate([m, n])
    )
    v = u if name == "eigh" or "cholesky" in name else v
    return ((u * np.linspace(1, 2, min(m, n))) @ adjoint(v)).astype(dtype)


def assert_agree(found, expected, dtype):
    error = abs(found - expected).max((1, 2)) / abs(expected).max((1, 2))
    assert (error < 4 * max(found.shape[1:]) * np.finfo(dtype).eps).all(), error


@on_gpus
@pytest.mark.parametrize(("n", "dtype"), SIZES)
@pytest.mark.parametrize("name", OPERATIONS)
def test_with_each_cotangent_alone_and_with_all(ctx, name, n, dtype):
    shapes = [(n, n), (n, n // 2 + 1), (n // 2 + 1, n)][: {"svd": 3, "qr": 2}.get(name, 1)]
    for shape in shapes:
        for only in [None, *range({"svd": 3, "qr": 2, "eigh": 2}.get(name, 0))]:

            def cotangents(results, only=only):
                # With the sample's own seeds, the gradient would all but cancel.
                given = [normal(*x.shape, dtype=x.dtype, seed=i) for i, x in enumerate(results, 2)]
                return [x if only in (None, i) else None for i, x in enumerate(given)]

            assert_agree(*both(OPERATIONS[name], sample(name, *shape, dtype), cotangents), dtype)


@on_gpus
@pytest.mark.parametrize(("n", "dtype"), [SIZES[0], SIZES[2]])
@pytest.mark.parametrize("name", OPERATIONS)
def test_a_failed_matrix_adds_zero_only_if_nothing_depends_on_it(ctx, name, n, dtype):
    a = sample(name, n, n, dtype)
    a[1:3] = np.nan

    def cotangents(results):
        given = [np.ones_like(x) for x in results]
        for x in given:
            x[1] = 0
        return given

    found, _ = both(OPERATIONS[name], a, cotangents)
    assert not found[1].any() and np.isnan(found[2]).all() and np.isfinite(found[[0, 3, 4]]).all()


@on_gpus
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize(("name", "rows"), [("eigh", 3), ("svd", 3), ("svd", 4)])
def test_equal_values_matter_only_where_their_vectors_do(ctx, name, rows, dtype):
    a = np.array([np.eye(rows, 3) * [2, 0, 0]] * 2, dtype)
    own = 2 if name == "eigh" else 0

    def cotangents(results):
        given = [np.zeros_like(x) for x in results]
        vectors = given[name == "eigh"]
        vectors[:, :, own], vectors[1, :, 1] = 1, 1
        return given

    found, expected = both(OPERATIONS[name], a, cotangents)
    assert_agree(found[:1], expected[:1], dtype)
    assert not np.isfinite(found[1]).all()


@pytest.mark.targets("emulated", "emulated-vendor", "cuda", "cuda-vendor")
@pytest.mark.parametrize(("n", "dtype"), SIZES[:5])
@pytest.mark.parametrize("left", [True, False])
def test_a_solve_takes_one_call(ctx, left, n, dtype):
    """The second matrix is singular, and nothing depends on it."""
    a, xp = sample("solve", n, n, dtype), Fusing()
    b, dx = (normal(5, *(n, 2)[:: 1 if left else -1], dtype=dtype, seed=i) for i in range(2))
    a[1] = dx[1] = 0
    at, wanted = {"a": a, "x": solvers.solve(a, b, left=left, check=False)}, [a.shape, b.shape]
    found = Solve(left).cotangent(xp, at, wanted, dx)
    assert [x.name for x in xp.operations] == ["solve_backward"]
    with solvers.Context("cpu"), np.errstate(all="ignore"):
        expected = Solve(left).cotangent(Algebra(), at, wanted, dx)
    for x, y in zip(found, expected, strict=True):
        assert not x[1].any()
        assert_agree(np.delete(x, 1, 0), np.delete(y, 1, 0), dtype)


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex128"])
def test_every_admitted_size_fits_the_least_shared_memory_that_a_gpu_has(dtype):
    runtime, dtype = OfflineRuntime(object(), Limits(32, 48 * 1024, 20)), np.dtype(dtype)
    sizes = [n for n in range(200) if problems.has_fused_gradient(dtype, n)]
    launches = [gradient(runtime, problem_of(f"invgradient:{n}x{n}", dtype)) for n in sizes]
    assert len(launches) >= 32 and max(each.geometry[2] for each in launches) <= 48 * 1024
