"""The builds of LAPACK differ in their symbols' names and in their integers' width."""

import importlib.util
import sysconfig
from pathlib import Path

import pytest

from dynload import LoadError, lapack
from dynload.libraries.lapack import SONAMES, SPELLINGS

SYSTEM = Path("/usr/lib", sysconfig.get_config_var("MULTIARCH") or "")
DESCRIBE = "from dynload import lapack; print(lapack.found_by, lapack.int_type, lapack.path)"


def folder_of(package):
    if package == "scipy-openblas32":
        spec = importlib.util.find_spec("scipy_openblas32")
        folder = spec and Path(spec.origin).parent / "lib"
    else:
        folder = SYSTEM / package.removeprefix("lib").rstrip("-3")
    return folder if folder and folder.is_dir() else pytest.skip(f"needs {package}")


def run_the_routines(python, **settings):
    tests = [Path(__file__).with_name(f"test_lapack{x}.py") for x in ("", "_factors", "_spectra")]
    options = [*map(str, tests), "-q", "--noconftest", "-p", "no:cacheprovider"]
    code = f"import pytest; status = pytest.main({options}); {DESCRIBE}; raise SystemExit(status)"
    # The reference build ends the process with status 0 on a bad argument: the last line counts.
    output = python(code, PYTEST_DISABLE_PLUGIN_AUTOLOAD=1, PYTEST_ADDOPTS="", **settings)
    return output.splitlines()[-1]


def test_numpys_own_build_is_the_default(python):
    found_by, _, path = run_the_routines(python).split(maxsplit=2)
    assert found_by == "NumPy"
    assert "_umath_linalg" not in path
    assert Path(path).is_file()


@pytest.mark.parametrize(
    ("package", "int_type"),
    [("liblapack3", "int32_t"), ("liblapack64-3", "int64_t"), ("scipy-openblas32", "int32_t")],
)
def test_another_build(package, int_type, python):
    folder = folder_of(package)
    last_line = run_the_routines(python, DYNLOAD_LAPACK=folder)
    assert last_line.startswith(f"DYNLOAD_LAPACK {int_type} {folder}/")


def test_without_numpy(python):
    folder_of("scipy-openblas32")
    output = python(f"import sys; sys.modules['numpy'] = None; {DESCRIBE}")
    assert output.startswith("pip wheel int")


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("integer", ["int32_t", "int64_t"])
def test_spelling_and_width_are_probed(spelling, integer, build, tmp_path, monkeypatch):
    source = f"""
        #include <stddef.h>
        #include <stdint.h>
        typedef {integer} *n;
        void {spelling.format("ilaver")}(n a, n b, n c) {{ *a = 3; *b = 9; *c = 0; }}
        void {spelling.format("dgeqrf")}(void) {{}}
        void {spelling.format("dtrtri")}(char *u, char *d, n m, double *a, n lda, n info,
            size_t first, size_t second) {{ *info = 10 * first + second; }}
    """
    monkeypatch.setenv("DYNLOAD_LAPACK", str(build(tmp_path / "libfake.so", source)))
    fake = type(lapack)("lapack", SONAMES, lapack._declarations)
    assert (fake.int_type, fake.version) == (integer, "3.9.0")
    info, null = fake.ffi.new("lapack_int *"), fake.ffi.NULL
    fake.dtrtri(b"U", b"N", null, null, null, info)
    assert info[0] == 11  # Both hidden lengths arrived.


def test_a_blas_alone_is_refused(build, tmp_path, monkeypatch):
    monkeypatch.setenv("DYNLOAD_LAPACK", str(build(tmp_path / "libblas.so", "void dgemm_() {}")))
    with pytest.raises(LoadError, match="it is not a LAPACK"):
        type(lapack)("lapack", SONAMES, lapack._declarations).dgemm()
