"""Finding cuBLAS and cuSOLVER: in made-up installs of both layouts, and in NVIDIA's wheels."""

import sys
from pathlib import Path

import pytest

from dynload import cublas, cusolver
from tests.dynload.test_headers import AFTER_CUDA_13_0

# The search sees the made-up wheels alone.
ISOLATED = """
import ctypes, os, sys
from dynload import LoadError, cublas, cusolver
from dynload.libraries.nvrtc import nvrtc
cusolver.ffi
sys.modules["cuda.pathfinder"] = None
sys.path[:] = [p for p in sys.path if not os.path.isdir(p + "/nvidia")] + ["{site}"]
"""


@pytest.fixture
def install(build, tmp_path):
    """Lay out wheels without run paths. Each library reports the CUDA release as its version."""

    def install(release):
        def file(name, version):
            own = name.lower().removesuffix("lt").replace("nvrtc", "cuda_nvrtc")
            folder = "cu13" if release == 13 else own
            return tmp_path / "nvidia" / folder / "lib" / f"lib{name}.so.{version}"

        def library(name, version, links=(), source=""):
            source += f"int {name}GetProperty(int k, int *v) {{ *v = !k * {release}; return 0; }}"
            return build(file(name, version), source, links=links)

        legacy = "int cublasCreate() { return 99; } int cublasCreate_v2() { return 0; }"
        wide = "int cublasSgemm_v2_64() { return 0; }"
        blas = library("cublas", release, [library("cublasLt", release)], legacy + wide)
        compiler = f"int nvrtcVersion(int *a, int *b) {{ *a = {release}; *b = 0; return 0; }}"
        library("nvrtc", release, source=compiler)
        sparse = library("cusparse", 12, [library("nvJitLink", release)])
        return blas, library("cusolver", release - 1, [blas, sparse])

    return install


@pytest.fixture
def run(python, tmp_path):
    return lambda code, **settings: python(ISOLATED.format(site=tmp_path) + code, **settings)


@pytest.mark.parametrize("release", [12, 13])
def test_wheels_open_with_their_dependencies(release, install, run):
    blas, solver = install(release)
    output = run("print(cusolver.path, cusolver.version, cublas.path, cublas.found_by)")
    assert output == f"{solver} {release}.0.0 {blas} pip wheel"


def test_the_newer_release_is_preferred(install, run):
    install(12), install(13)
    assert run("print(cublas.version, cusolver.version)") == "13.0.0 13.0.0"


DRIVER = """
int cuInit(unsigned flags) {{ __builtin_trap(); }}
int cuDriverGetVersion(int *version) {{ *version = {version}; return 0; }}
int cuDeviceGetCount(int *count) {{ *count = 2; return {capability} ? 0 : 3; }}
int cuDeviceGet(int *device, int ordinal) {{ *device = ordinal; return 0; }}
int cuDeviceGetAttribute(int *value, int attribute, int device) {{
  int capability = device ? {capability} : 90;
  *value = attribute == 75 ? capability / 10 : capability % 10;
  return 0;
}}
"""


@pytest.mark.parametrize(
    ("version", "capability", "installed", "chosen"),
    [
        (13000, 75, [12, 13], 13),
        (13000, 70, [12, 13], 12),
        (12080, 90, [12, 13], 12),
        (12080, 0, [12, 13], 12),  # With 0, CUDA has not been started.
        (13000, 0, [12, 13], 13),
        (13000, 70, [13], 13),
        (13000, 90, [12], 12),
    ],
)
def test_the_release_suits_the_driver_and_the_gpus(
    version, capability, installed, chosen, install, build, run, tmp_path
):
    newest, _ = [install(release) for release in installed][-1]
    driver = DRIVER.format(version=version, capability=capability)
    folder = build(tmp_path / "driver/libcuda.so.1", driver).parent
    # Like the real one, this pathfinder takes the newest that it finds.
    code = f"""
from types import SimpleNamespace as Fake
newest = lambda name: Fake(abs_path="{newest}" * (name == "cublas"))
sys.modules["cuda.pathfinder"] = Fake(load_nvidia_dynamic_lib=newest)
print(cusolver.version, cublas.version, nvrtc.version)
"""
    assert run(code, LD_LIBRARY_PATH=folder) == f"{chosen}.0.0 {chosen}.0.0 {chosen}.0"


def test_cusolver_follows_the_cublas_that_a_framework_loaded(install, run):
    (blas, solver), _ = install(12), install(13)
    load = f"ctypes.CDLL('{blas.parent}/libcublasLt.so.12'), ctypes.CDLL('{blas}')\n"
    assert run(load + "print(cusolver.path, cublas.found_by)") == f"{solver} already loaded"


@pytest.mark.parametrize("which", [0, 1], ids=["cublas", "cusolver"])
def test_one_override_moves_both(which, install, run):
    files, _ = install(12), install(13)
    setting = {("DYNLOAD_CUBLAS", "DYNLOAD_CUSOLVER")[which]: files[which]}
    assert run("print(cublas.version, cusolver.version)", **setting) == "12.0.0 12.0.0"


REPORT = "try: cusolver.path\nexcept LoadError as error: print(error)"


def test_a_mixed_pair_is_refused(install, run):
    (old_blas, old_solver), (new_blas, _) = install(12), install(13)
    output = run(
        REPORT,
        DYNLOAD_CUBLAS=new_blas,
        DYNLOAD_CUSOLVER=old_solver,
        LD_LIBRARY_PATH=old_blas.parent,
    )
    assert f"{old_solver}: it is linked to another cublas than {new_blas}" in output


def test_a_wrong_cublas_override_stops_cusolver(install, run, tmp_path):
    install(13)
    assert "DYNLOAD_CUBLAS is set" in run(REPORT, DYNLOAD_CUBLAS=tmp_path / "missing.so")


def test_dependencies_come_from_the_same_install(install, build, run, tmp_path):
    _, solver = install(12)
    build(tmp_path / "stale/libnvJitLink.so.12", "int stale;")
    code = "print(cusolver.path, cusolver.has('nvJitLinkGetProperty'), cusolver.has('stale'))"
    assert run(code, LD_LIBRARY_PATH=tmp_path / "stale") == f"{solver} True False"


def test_cublas_names_never_bind_the_legacy_symbols(install, run):
    install(13)
    code = """
print(cublas.cublasCreate(cublas.ffi.NULL), cublas.cublasCreate_v2(cublas.ffi.NULL))
print(cublas.has("cublasSgemm_64"), cublas.has("cublasSgemm_v2_64"), cublas.has("cublasSgemm"))
"""
    assert run(code).split() == ["0", "0", "True", "True", "False"]


def test_pathfinder_is_asked_first_and_may_fail(install, run):
    (old_blas, _), _ = install(12), install(13)
    fake = """
from types import SimpleNamespace as Fake
sys.modules["cuda.pathfinder"] = Fake(load_nvidia_dynamic_lib=lambda name: {})
print(cusolver.version, cublas.found_by)
"""
    assert run(fake.format(f"Fake(abs_path='{old_blas}')")) == "12.0.0 cuda.pathfinder"
    assert run(fake.format("1 / 0")) == "13.0.0 pip wheel"


def test_cusolver_shares_the_types_and_constants_of_cublas():
    for name in "cudaStream_t", "cuComplex", "cublasOperation_t", "cublasHandle_t":
        assert cusolver.ffi.typeof(name) is cublas.ffi.typeof(name)
    assert (cusolver.CUBLAS_OP_C, cusolver.CUDA_C_64F) == (2, 5)


@pytest.mark.parametrize("pathfinder", [False, True], ids=["alone", "pathfinder"])
def test_nvidias_wheels_export_all_that_is_declared(pathfinder, python):
    if not any(any(Path(root).glob("nvidia/*/lib/libcusolver.so.*")) for root in sys.path):
        pytest.skip("needs NVIDIA's cuSOLVER wheel")
    if pathfinder:
        pytest.importorskip("cuda.pathfinder")
    code = f"""
        import sys
        if not {pathfinder}:
            sys.modules["cuda.pathfinder"] = None
        import re
        from dynload import cublas, cusolver
        for library in cusolver, cublas:
            absent = "Logger|{AFTER_CUDA_13_0}"  # NVIDIA declares the logger, and leaves it out.
            names = [name for name in library._routines() if not re.search(absent, name)]
            assert all(callable(getattr(library, name)) for name in names)
            major, minor, patch = library.version.split(".")
            assert library.path.endswith(".so." + major)
        print(cublas.ffi.string(cublas.cublasGetStatusName(3)).decode(), cublas.found_by)
    """
    found_by = "cuda.pathfinder" if pathfinder else "pip wheel"
    assert python(code) == f"CUBLAS_STATUS_ALLOC_FAILED {found_by}"
