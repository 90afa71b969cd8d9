"""Comparing what a program sees with and without us."""

import re
import threading
import warnings

import numpy as np

import solvers
from tests.gradients.cases import normal


def conditioned(*shape, dtype=np.float64):
    """If square, its Hermitian part is positive definite, with eigenvalues that lie apart."""
    m, n = shape[-2:]
    return (normal(*shape, dtype=dtype) / 8 + np.eye(m, n) * np.arange(2, n + 2)).astype(dtype)


def spoiled(a):
    """Batches in which one matrix is singular, indefinite, not finite, or out of range."""
    for place, value in [
        (np.s_[:, :], 0),
        (np.s_[:, 1], 0),
        (np.s_[1, 1], -9),
        (np.s_[-1, 0], np.nan),
        (np.s_[-1, -1], np.inf),
        (np.s_[0, -1], np.nan),
    ]:
        bad = a.copy()
        bad[(1,) * (a.ndim - 2)][place] = value
        yield bad


def with_equal_columns(n):
    """Only some of these meet a pivot of exactly zero, and which depends on the arithmetic."""
    a = np.random.default_rng(n).integers(1, 10, (400, n, n)).astype(float)
    a[::2, :, -1] = a[::2, :, 0]
    return a


def outcome(function, *arguments):
    """The results as a list, or else the error; and the warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        warnings.filterwarnings("ignore", "ComplexHalf")  # PyTorch says it once in a process.
        try:
            found = function(*arguments)
            found = list(found) if isinstance(found, tuple | list) else [found]
        except Exception as error:
            found = type(error), str(error)
    return found, [(each.category, str(each.message)) for each in caught]


def both(framework, function, *arguments):
    """Pairs of our result and theirs, and the report. Errors and warnings must be the same."""
    theirs, their_warnings = outcome(function, *arguments)
    with solvers.accelerate(framework, always=True) as handle:
        ours, our_warnings = outcome(function, *arguments)
    assert our_warnings == their_warnings
    if isinstance(theirs, tuple) or isinstance(ours, tuple):
        assert ours == theirs
        return [], handle.report()
    return list(zip(ours, theirs, strict=True)), handle.report()


def in_order(pairs):
    """The results of eig or eigvals on each side, sorted by the eigenvalues."""

    def arranged(w, *vectors):
        order = np.argsort(np.round(w, 3), -1)
        return [np.take_along_axis(w, order, -1)] + [
            np.take_along_axis(v, order[..., None, :], -1) for v in vectors
        ]

    sides = (arranged(*map(np.asarray, side)) for side in zip(*pairs, strict=True))
    return list(zip(*sides, strict=True))


def finish_compiling():
    for thread in threading.enumerate():
        if thread.name == "solvers.compiling":
            thread.join()


def outcomes(report):
    return {re.split(r"\s\s+", line)[-1] for line in report.splitlines()[1:]}


def alike_on_a_gpu(name, a):
    """What the manual promises there for a batch of two axes from `spoiled`.

    The bad matrix has NaN or Inf if the framework's has, but in any places. If it held a NaN, or an
    Inf for an iteration, the vendor's finite numbers and pivots mean nothing, and we may have NaN.
    """
    is_iterative = name.startswith(("eig", "svd", "pinv"))
    is_meaningless = np.isnan(a).any() or (is_iterative and np.isinf(a).any())

    def alike(ours, theirs, free_signs):
        ours, theirs = np.array(ours), np.array(theirs)
        if theirs.size:
            bad = np.s_[:, 1, 1] if theirs.ndim > a.ndim else np.s_[1, 1]
            is_finite = np.isfinite(ours[bad]).all()
            assert not is_finite or np.isfinite(theirs[bad]).all()
            is_pivots = ours.dtype.kind == "i" and ours.ndim == 3
            is_free = is_meaningless and (is_pivots or not is_finite)
            if is_free or not np.isfinite(theirs[bad]).all():
                ours[bad] = theirs[bad]
        assert_alike(ours, theirs, free_signs)

    return alike


def assert_alike(ours, theirs, free_signs=False):
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    if free_signs:
        ours, theirs = abs(ours), abs(theirs)
    tolerance = 2000 * np.finfo(theirs.dtype).eps if theirs.dtype.kind in "fc" else 0
    np.testing.assert_allclose(ours, theirs, tolerance, tolerance, strict=True)
