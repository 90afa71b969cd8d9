"""Seeded random calls: shapes, batch dimensions, broadcasting, layouts and dtypes all at once."""

import numpy as np
import pytest

import solvers
from tests import matrices, ratios
from tests.linalg import cases
from tests.linalg.operations import each_of, every_operation
from tests.linalg.views import VIEWS

pytestmark = pytest.mark.usefixtures("ctx")


def draw(rng, choices):
    return choices[rng.integers(len(choices))]


def random_batches(rng):
    """Two batch shapes that broadcast together."""
    full = rng.choice([1, 2, 3], rng.integers(4))
    return [
        tuple(np.where(rng.random(len(full)) < 0.7, full, 1)[draw(rng, [0, 0, 1]) :].tolist())
        for _ in range(2)
    ]


def shaped(x, batch):
    return x[: int(np.prod(batch))].reshape(*batch, *x.shape[1:])


def check_random_call(operation, rng, size, dtype, nrhs):
    of_a, of_b = random_batches(rng)
    count = int(max(np.prod(of_a), np.prod(of_b)))
    operands = operation.operands(size, dtype, count, int(rng.integers(2**31)), nrhs)
    has_b = len(operands) > 1 and operands[-1].ndim == 3
    batches = [of_a] * (len(operands) - has_b) + [of_b] * has_b
    operands = [shaped(x, batch) for x, batch in zip(operands, batches, strict=True)]
    views = [draw(rng, list(VIEWS)) for _ in operands]
    try:
        results = operation(*(VIEWS[view](x) for view, x in zip(views, operands, strict=True)))
        operation.check(operands, results)
    except Exception as error:
        error.add_note(f"{dtype}, shapes {[x.shape for x in operands]}, views {views}")
        raise


@every_operation
@cases.small_sizes
def test_any_batch_and_layout(operation, n, dtype):
    rng = np.random.default_rng([n, *operation.name.encode()])
    for _ in range(12):
        check_random_call(operation, rng, n, dtype, cases.NRHS)


@pytest.mark.slow
@cases.one_path_a_device
@each_of("eigvalsh", "lu_factor", "lu_solve", "solve_triangular", "geqrf", "orgqr", "ormqr")
@pytest.mark.parametrize(("n", "dtype"), [(33, "complex128"), (128, "float32")])
def test_the_steps_where_a_matrix_outgrows_a_warp(operation, n, dtype):
    check_random_call(operation, np.random.default_rng(n), (n, n), dtype, cases.NRHS)


@cases.cheap_targets
@every_operation
def test_any_shape_and_dtype(operation):
    rng = np.random.default_rng(list(operation.name.encode()))
    for _ in range(24):
        m, n, nrhs = rng.integers(1, draw(rng, [6, 12, 40]), 3).tolist()
        check_random_call(operation, rng, (m, n), draw(rng, matrices.DTYPES), nrhs)


@cases.cheap_targets
@cases.looping("seed", range(4))
def test_solve_agrees_with_numpy(seed):
    rng = np.random.default_rng(seed)
    for _ in range(15):
        of_a, of_b = random_batches(rng)
        n, nrhs = rng.integers(1, 10, 2).tolist()
        a = shaped(matrices.general(n, n, draw(rng, matrices.DTYPES), ("random",), count=27), of_a)
        b = matrices.normal(draw(rng, [(n,), (*of_b, n, nrhs)]), draw(rng, matrices.DTYPES), rng)
        x, expected = solvers.solve(a, b), np.linalg.solve(a, b)
        assert (x.shape, x.dtype) == (expected.shape, expected.dtype)
        ratios.assert_passes(ratios.forward(np.atleast_2d(x), np.atleast_2d(expected), 2))


@cases.cheap_targets
@cases.looping("seed", range(4))
def test_lstsq_agrees_with_numpy_at_any_rank(seed):
    rng = np.random.default_rng(seed)
    for _ in range(10):
        m, n, nrhs = rng.integers(1, 14, 3).tolist()
        dtype, driver = draw(rng, matrices.DTYPES), draw(rng, [None, "gelsy", "gelsd", "gelss"])
        a = matrices.of_rank(m, n, dtype, rng.integers(min(m, n) + 1, size=3), seed=rng)
        b = matrices.normal((m, nrhs), dtype, rng)
        x, _, rank, _ = solvers.lstsq(a, b, 1e-4, driver=driver)
        expected = [np.linalg.lstsq(matrix, b, 1e-4) for matrix in a]
        assert rank.tolist() == [result[2] for result in expected]
        # The error of x scales with b, whose part in the range of a may be much smaller.
        error = abs(x - [result[0] for result in expected]).max()
        assert error < ratios.LIMIT * max(m, n) * np.finfo(dtype).eps * abs(b).max()
