import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy import linalg

import solvers
from solvers.acceleration.router import MENDED, SERVED
from tests.acceleration.calls import (
    assert_alike,
    both,
    conditioned,
    in_order,
    outcomes,
    spoiled,
    with_equal_columns,
)
from tests.linalg import cases

FUNCTIONS = {
    "cholesky": linalg.cholesky,
    "cholesky-upper": lambda a: linalg.cholesky(a, upper=True),
    "det": linalg.det,
    "slogdet": linalg.slogdet,
    "inv": linalg.inv,
    "cond": lambda a: linalg.cond(a, 1),
    "pinv": linalg.pinv,
    "eigh": linalg.eigh,
    "eigh-upper": lambda a: linalg.eigh(a, "U"),
    "eig": linalg.eig,
    "eigvals": linalg.eigvals,
    "eigvalsh": linalg.eigvalsh,
    "eigvalsh-upper": lambda a: linalg.eigvalsh(a, "U"),
    "qr": lambda a: linalg.qr(a[..., :2]),
    "qr-complete": lambda a: linalg.qr(a[..., :2], "complete"),
    "qr-raw": lambda a: linalg.qr(a[..., :2, :], "raw"),
    "solve": lambda a: linalg.solve(a, a[..., ::-1, :2]),
    "solve-vector": lambda a: linalg.solve(a, np.arange(3, dtype=a.dtype)),
    "solve-broadcast": lambda a: linalg.solve(a, np.ones((2, 1, 1, 3, 2), a.dtype)),
    "svd": linalg.svd,
    "svd-thin": lambda a: linalg.svd(a[..., :2], False),
    "svdvals": linalg.svdvals,
}
every_function = pytest.mark.parametrize("name", FUNCTIONS)


def compare(name, a):
    before = a.copy()
    pairs, report = both("numpy", FUNCTIONS[name], a)
    for ours, theirs in pairs:
        assert (type(ours), ours.flags.writeable) == (type(theirs), theirs.flags.writeable)
        assert np.squeeze(ours).strides == np.squeeze(theirs).strides
    for ours, theirs in in_order(pairs) if name in ("eig", "eigvals") else pairs:
        assert_alike(ours, theirs, name.startswith(("eig", "svd")))
    np.testing.assert_array_equal(a, before)
    return outcomes(report)


@every_function
@cases.looping("dtype", ["float32", "float64", "complex64", ">f8", "int16"])
def test_dtypes_and_layouts(name, dtype):
    a = (conditioned(4, 5, 3, 3, dtype=np.result_type(dtype, "f")) * 4).astype(dtype)
    for x in (a, a[0, 0], a[0].T.copy().T, a.mT, a[::-1, ::2]):
        assert compare(name, x) == {SERVED}
    for x in (a.T.copy().T, a.swapaxes(0, 1), np.broadcast_to(a[0], a.shape), a[:0]):
        compare(name, x)


@every_function
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_bad_matrices_get_numpys_errors_warnings_and_values(name, dtype):
    for a in (conditioned(4, 5, 3, 3, dtype=dtype), conditioned(3, 3, dtype=dtype)):
        for bad in spoiled(a):
            # NumPy's SVD may never return from an Inf, and its null vectors are arbitrary.
            if not name.startswith(("svd", "pinv", "eig")) or np.isnan(bad).any():
                compare(name, bad)


@pytest.mark.parametrize("name", ["det", "slogdet", "solve"])
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_larger_matrices_go_on_from_their_factors(name, dtype):
    a = conditioned(4, 5, 9, 9, dtype=dtype)[..., ::-1, :] / 5
    assert compare(name, a) == compare(name, a[0, 0]) == {SERVED}
    for bad in spoiled(a):
        compare(name, bad)
    assert_alike(*both("numpy", linalg.solve, a, a[0, 0, 0])[0][0])


def test_one_bad_matrix_leaves_the_rest_to_us():
    a = conditioned(300, 3, 3)
    a[7, 0, 0], a[9] = np.nan, a[9] * 1e200
    assert compare("det", a) == {MENDED}
    with solvers.accelerate(), np.errstate(over="raise"), pytest.raises(FloatingPointError):
        linalg.det(a)


@pytest.mark.parametrize("n", [2, 3, 9])
def test_numpy_decides_which_matrices_are_exactly_singular(n):
    a = with_equal_columns(n)
    np.testing.assert_array_equal(*(x == 0 for x in both("numpy", linalg.det, a)[0][0]))
    for function in (linalg.inv, lambda a: linalg.solve(a, a), lambda a: linalg.cholesky(a.mT @ a)):
        for one in a[:60:2]:
            both("numpy", function, np.array([np.eye(n), one]))


def test_a_determinant_that_underflows_is_reported_as_numpy_does():
    with np.errstate(under="raise"):
        assert both("numpy", linalg.det, 1e-200 * conditioned(4, 3, 3))[0] == []


def test_single_precision_is_computed_in_double():
    hilbert = np.float32(1 / (1 + np.add.outer(range(5), range(5))))
    with solvers.accelerate(always=True):
        found = linalg.inv(hilbert)
    np.testing.assert_allclose(found, linalg.inv(np.float64(hilbert)), 2e-7)


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@pytest.mark.parametrize("kind", [np.matrix, np.ma.masked_array])
@every_function
def test_subclasses(name, kind):
    if "broadcast" not in name:
        assert SERVED in compare(name, kind(conditioned(3, 3)))


def test_an_entered_context_or_a_bad_device_does_not_reach_it(monkeypatch):
    monkeypatch.setenv("SOLVERS_DEVICE", "nowhere")
    assert compare("inv", conditioned(4, 3, 3)) == {SERVED}


@pytest.mark.slow
def test_numpys_own_tests():
    modules = ["numpy.linalg.tests.test_linalg", "numpy.linalg.tests.test_regression"]
    command = ["-m", "pytest", "-q", "-c", "/dev/null", "-p", "no:cacheprovider", "-m", "not slow"]
    done = subprocess.run(
        [sys.executable, *command, "-p", "tests.acceleration.always", "--pyargs", *modules],
        cwd=Path(__file__).parents[2],
        env={key: value for key, value in os.environ.items() if not key.startswith("PYTEST")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-3000:]
