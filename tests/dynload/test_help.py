"""What a routine says about itself, and about a call that is wrong."""

import pydoc

import pytest

from dynload import Library, cusolver, enforce, hip, lapack, rocsolver

SOURCE = "int cusolverDnDgeqrf(void *handle, int m) { return m; }"


@pytest.fixture
def fake(build, tmp_path):
    """cuSOLVER's declarations over a file that has one of its routines."""
    kind = type("Fake", (type(cusolver),), {"_base": None, "_toolkit": ()})
    file = build(tmp_path / "libfake.so", SOURCE)
    options = {"includes": cusolver._includes, "check": enforce.cusolver}
    return kind("fake", [file], cusolver._declarations, **options)


@pytest.fixture(params=["raw", "checked"])
def geqrf(request, fake):
    return (fake if request.param == "raw" else fake.checked).cusolverDnDgeqrf


def test_help_shows_the_prototype(geqrf):
    text = " ".join(pydoc.plain(pydoc.render_doc(geqrf)).split())
    assert "cusolverStatus_t cusolverDnDgeqrf( cusolverDnHandle_t handle, int m, int n," in text
    assert text.endswith("double *work, int lwork, int *info)")


def test_help_leaves_out_the_hidden_lengths():
    assert lapack.dpotrf.__doc__.endswith("lapack_int *info)")
    assert "\n    lapack_int (*select)(const double *, const double *),\n" in lapack.dgees.__doc__


def test_a_wrong_count(geqrf):
    with pytest.raises(TypeError, match=r"^cusolverDnDgeqrf takes 9 arguments, not 2: .*int m,"):
        geqrf(0, 1)
    with pytest.raises(TypeError, match=r"^dpotrf takes 5 arguments, not 0"):
        lapack.dpotrf()


@pytest.mark.parametrize(
    ("index", "value", "error", "parameter"),
    [
        (0, 12345, TypeError, "cusolverDnHandle_t handle"),
        (1, 2.5, TypeError, "int m"),
        (2, 2**40, OverflowError, "int n"),
        (3, None, TypeError, r"double \*A"),
        (3, b"text", TypeError, r"double \*A"),
        (5, ["text"], TypeError, r"double \*tau"),
        (8, cusolver.ffi.new("float *"), TypeError, r"int \*info"),
    ],
)
def test_a_wrong_type(geqrf, fake, index, value, error, parameter):
    arguments = [fake.ffi.NULL, 0, 1, [1.0], 1, (1.0,), fake.ffi.NULL, 1, fake.ffi.new("int *")]
    assert not geqrf(*arguments)
    arguments[index] = value
    with pytest.raises(error, match=rf"^cusolverDnDgeqrf, argument {index + 1} \({parameter}\): "):
        geqrf(*arguments)


def test_a_character_given_as_text():
    with pytest.raises(TypeError, match=r"^dpotrf, argument 1 \(const char \*uplo\)"):
        lapack.dpotrf("L", [1], [1.0], [1], [0])
    with pytest.raises(TypeError, match=r"^dpotrf, argument 2 \(const lapack_int \*n\)"):
        lapack.dpotrf(b"L", 1, [1.0], [1], [0])


def test_a_routine_casts_to_its_address(fake):
    pointer = fake.ffi.cast("int (*)(void *, int)", fake.cusolverDnDgeqrf)
    assert pointer(fake.ffi.NULL, 7) == 7
    assert int(fake.ffi.cast("uintptr_t", fake.cusolverDnDgeqrf)) == int(fake.cusolverDnDgeqrf)


def test_a_library_of_ones_own_gives_plain_function_pointers():
    libm = Library("m", ["libm.so.6", "libm.dylib"], "double cbrt(double x);")
    assert isinstance(libm.cbrt, libm.ffi.CData)


@pytest.mark.parametrize(
    ("library", "typed", "meant"),
    [
        (cusolver, "cusolverDnDgeqfr", "cusolverDnDgeqrf"),
        (cusolver, "cusolverDnDgeqrf_buffersize", "cusolverDnDgeqrf_bufferSize"),
        (cusolver, "cusolverDnZsyevd", "cusolverDnZheevd"),
        (cusolver, "CUBLAS_FILL_LOWER", "CUBLAS_FILL_MODE_LOWER"),
        (rocsolver.checked, "rocsolver_dgetrf_stridedbatched", "rocsolver_dgetrf_strided_batched"),
        (hip, "hipMemCpy", "hipMemcpy"),
        (lapack, "zorgqr", "zungqr"),
        (lapack, "dgeqrf_", "dgeqrf"),
    ],
)
def test_a_misspelt_name(library, typed, meant):
    with pytest.raises(
        AttributeError, match=f"no '{typed}'; did you mean '{meant}'\\? If not, add"
    ):
        getattr(library, typed)


def test_a_name_like_no_other_gets_no_suggestion():
    with pytest.raises(AttributeError, match="no 'fourier'; add its prototype"):
        lapack.fourier()


def test_a_program_may_declare_what_is_declared_already(fake):
    fake.declare("""
        typedef enum { CUSOLVER_EIG_RANGE_ALL = 1001, CUSOLVER_EIG_RANGE_I } cusolverEigRange_t;
        typedef struct cusolverDnIRSInfos *cusolverDnIRSInfos_t;
        int cusolverDnDgeqrf(cusolverDnIRSInfos_t infos, cusolverEigRange_t range);
    """)
    assert fake.cusolverDnDgeqrf(fake.ffi.NULL, fake.CUSOLVER_EIG_RANGE_I) == 1002
    assert fake.CUSOLVER_EIG_RANGE_V == 1003
