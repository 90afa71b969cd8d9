"""Statuses and `info` values as errors."""

import enum
import pickle

import cffi
import numpy as np
import pytest

from dynload import StatusError, enforce
from dynload.libraries import cublas, cuda, cusolver, hip, hiprtc, rocblas

OUT_OF_MEMORY = [
    ("cuda", 2, "CUDA_ERROR_OUT_OF_MEMORY"),
    ("cublas", 3, "CUBLAS_STATUS_ALLOC_FAILED"),
    ("cusolver", 2, "CUSOLVER_STATUS_ALLOC_FAILED"),
    ("hip", 2, "hipErrorOutOfMemory"),
    ("hiprtc", 1, "HIPRTC_ERROR_OUT_OF_MEMORY"),
    ("rocblas", 5, "rocblas_status_memory_error"),
]


def raised(function, *arguments):
    with pytest.raises(StatusError) as caught:
        function(*arguments)
    return caught.value


@pytest.mark.parametrize(("library", "code", "name"), OUT_OF_MEMORY)
def test_a_status(library, code, name):
    check = getattr(enforce, library)
    assert check(0) is None
    error = raised(check, code, "f")
    assert (error.library, error.function, error.code, error.name) == (library, "f", code, name)
    assert "memory" in error.hint
    assert str(error) == f"f failed with {name} ({code}): {error.hint}"
    assert str(raised(check, 12345)) == f"a {library} call failed with an unknown status (12345)"


@pytest.mark.parametrize("module", [cuda, cublas, cusolver, hip, hiprtc, rocblas])
def test_every_hint_is_for_a_status(module):
    assert set(module.STATUSES.hints) <= set(module.STATUSES.names().values())


def test_an_enum_supplies_a_name_that_we_lack():
    CUresult = enum.IntEnum("CUresult", {"CUDA_SUCCESS": 0, "CUDA_ERROR_NEW": 12345})
    enforce.cuda(CUresult.CUDA_SUCCESS)
    error = raised(enforce.cuda, CUresult.CUDA_ERROR_NEW)
    assert (error.name, type(error.code)) == ("CUDA_ERROR_NEW", int)


def test_cuda_pythons_statuses():
    driver = pytest.importorskip("cuda.bindings.driver")
    enforce.cuda(driver.CUresult.CUDA_SUCCESS)
    error = raised(enforce.cuda, driver.CUresult.CUDA_ERROR_NO_DEVICE)
    assert (error.code, error.name) == (100, "CUDA_ERROR_NO_DEVICE")


@pytest.mark.parametrize("status", [None, (0,), "0", 1.5])
def test_what_is_not_a_status_never_passes(status):
    with pytest.raises(TypeError):
        enforce.cuda(status)


def test_naming_a_status_opens_and_parses_nothing(python):
    code = """
        import sys
        from dynload import StatusError, enforce
        for name in set(enforce.__all__) - {"info"}:
            try:
                getattr(enforce, name)(1)
            except StatusError:
                print("cffi" in sys.modules or "dynload.search" in sys.modules)
    """
    assert python(code).split() == ["False"] * 6


def test_errors_pickle():
    error = raised(enforce.cusolver, 3)
    error.function = "cusolverDnSgeqrf"  # As `checked` sets it.
    clone = pickle.loads(pickle.dumps(error))
    assert isinstance(clone, RuntimeError)
    assert (type(clone), str(clone), vars(clone)) == (StatusError, str(error), vars(error))


@pytest.mark.parametrize(
    "kind",
    [
        list,
        iter,
        np.int32,
        lambda codes: np.asfortranarray(np.reshape(codes, (2, 2))),
        lambda codes: cffi.FFI().new("int[]", codes),
    ],
    ids=["list", "iterator", "array", "fortran", "cffi"],
)
def test_info_names_the_first_index(kind):
    assert enforce.info(kind([0, 0, 0, 0]), "dgetrf") is None
    error = raised(enforce.info, kind([0, 3, 1, 0]), "dgetrf")
    assert (error.function, error.code, type(error.code)) == ("dgetrf", 3, int)
    assert error.hint == "at batch index 1, pivot 3 is exactly zero (2 matrices failed in all)"


def test_info_of_one_matrix_and_of_none():
    for codes in 0, np.int32(0), [], np.empty((0, 3), int):
        assert enforce.info(codes, "dgetrf") is None
    for code in -4, np.int64(-4):
        assert "index 0, argument 4 has an illegal value" in str(raised(enforce.info, code, "f"))


@pytest.mark.parametrize(
    ("name", "routines"),
    [
        ("SINGULAR", "dgesv ztrtrs cublasSgetrfBatched rocsolver_dgesv_batched"),
        ("NOT_POSITIVE_DEFINITE", "spotrf cusolverDnXpotrf"),
        ("RANK_DEFICIENT", "dgels cublasDgelsBatched rocsolver_zgels_strided_batched"),
        ("NO_CONVERGENCE", "dgelsd dgelss dgesvd dgesvj zheevd sgeev cusolverDnXsyevBatched"),
        ("SINGULAR", "dsytrf zhesv cpotri sgesvx cusolverDnDSgesv cusolverDnXhetrf"),
        ("NO_CONVERGENCE", "dgees zhseqr dsteqr dggev sgesvdx cusolverDnXgesvdp"),
        ("FAILED", "dsygvd dtrsyl"),
    ],
)
def test_info_knows_what_a_positive_value_means(name, routines):
    assert {raised(enforce.info, 1, routine).name for routine in routines.split()} == {name}
