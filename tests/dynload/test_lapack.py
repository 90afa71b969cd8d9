"""The binding of LAPACK, on whichever build the search finds."""

import re
from pathlib import Path

import numpy as np
import pytest

from dynload import StatusError, lapack
from tests.dynload.lapack_calls import Precision, call


def test_every_declared_routine_is_run_by_a_test():
    source = "".join(path.read_text() for path in Path(__file__).parent.glob("test_lapack*.py"))
    named = set(re.findall(r'"(\w+)"', source))
    named |= {Precision(letter).name(family) for letter in "sdcz" for family in named}
    named |= {name.replace("he", "sy", 1) for name in named}
    assert set(lapack._routines()) - named == set()


def test_ilaver():
    out = call("ilaver")
    assert lapack.version == f"3.{out.minor[0]}.{out.patch[0]}"
    assert out.major[0] == 3


@pytest.mark.parametrize(
    ("routine", "given", "failure"),
    [
        ("sgetrf", {"m": 2}, r"SINGULAR \(2\).* pivot 2"),
        ("zpotrf", {"uplo": b"L"}, r"NOT_POSITIVE_DEFINITE \(2\)"),
        ("chetrf", {"uplo": b"L"}, r"SINGULAR \(2\).* block diagonal"),
        ("dgesvx", {"fact": b"N", "trans": b"N", "b": (2, 2)}, r"SINGULAR \(2\).* rcond"),
        ("dpstrf", {"uplo": b"L", "tol": -1}, "RANK_DEFICIENT"),
        ("dsygv", {"itype": 1, "jobz": b"N", "uplo": b"L", "b": (2, 2)}, "past n, b is not"),
    ],
)
def test_checked_reads_info(routine, given, failure):
    with pytest.raises(StatusError, match=f"{routine} failed with .*{failure}"):
        call(routine, n=2, a=np.ones((2, 2)), **given)


def test_a_routine_of_ones_own():
    own = type(lapack)("lapack", lapack._sonames, "")
    own.declare("""
        void <t>lacpy(const char *uplo, const lapack_int *m, const lapack_int *n, const <T> *a,
            const lapack_int *lda, <T> *b, const lapack_int *ldb);
        double dlamch(const char *which, size_t length);
    """)
    n, b = own.ffi.new("lapack_int *", 2), own.ffi.new("float[4]")
    own.slacpy(b"U", n, n, [1, 2, 3, 4], n, b, n)
    assert list(b) == [1, 0, 3, 4]
    assert own.dlamch(b"Precision", 9) == np.finfo(float).eps
