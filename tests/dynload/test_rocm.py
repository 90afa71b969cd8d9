"""Finding AMD's libraries: in a made-up install, and the real HIP runtime and compiler."""

import os

import pytest

from dynload import hip, rocblas, rocsolver

HIP = """
#include <string.h>
int hipInit(unsigned flags) { return 100; }
int hipRuntimeGetVersion(int *version) { *version = 70152802; return 0; }
int hipGetDeviceProperties(char *p, int device) { strcpy(p, "legacy"); return 0; }
int hipGetDevicePropertiesR0600(char *p, int device) { strcpy(p + 1160, "gfx942"); return 0; }
"""
ROCBLAS = """
#include <string.h>
int rocblas_create_handle(void **handle) { *handle = (void *)5; return 0; }
int rocblas_get_version_string(char *text, size_t n) { strcpy(text, "5.1.0.abc"); return 0; }
"""
ROCSOLVER = "int rocsolver_dgeqrf(void *handle) { return (long)handle; }"


@pytest.mark.parametrize("setting", ["DYNLOAD_HIP", "DYNLOAD_ROCSOLVER"])
def test_an_install_with_any_sonames(setting, build, python, tmp_path):
    runtime = build(tmp_path / "lib/libamdhip64.so.77", HIP)
    blas = build(tmp_path / "lib/librocblas.so.55", ROCBLAS, links=[runtime])
    build(tmp_path / "lib/librocsolver.so.0.9", ROCSOLVER, links=[blas])
    code = """
        from dynload import StatusError, hip, rocblas, rocsolver
        print(rocsolver.version, rocblas.version, hip.version)

        properties = hip.ffi.new("hipDeviceProp_t *")
        hip.checked.hipGetDeviceProperties(properties, 0)
        print(hip.ffi.string(properties.gcnArchName).decode())

        handle, null = rocblas.ffi.new("rocblas_handle *"), rocblas.ffi.NULL
        rocblas.checked.rocblas_create_handle(handle)
        try:
            rocsolver.checked.rocsolver_dgeqrf(handle[0], 0, 0, null, 1, null)
        except StatusError as error:
            print(error.function, error.name)
    """
    assert python(code, **{setting: tmp_path}).splitlines() == [
        "0.9 5.1.0.abc 7.1.52802",  # The first has no version routine, so its file's name tells.
        "gfx942",
        "rocsolver_dgeqrf rocblas_status_memory_error",
    ]


def test_types_and_constants_are_shared():
    assert rocsolver.ffi.typeof("rocblas_handle") is rocblas.ffi.typeof("rocblas_handle")
    assert rocsolver.ffi.typeof("hipStream_t") is hip.ffi.typeof("hipStream_t")
    assert (rocsolver.rocblas_fill_lower, rocsolver.rocblas_evect_none) == (122, 213)


@pytest.mark.parametrize("library", [hip, rocblas, rocsolver], ids=lambda library: library.name)
def test_every_prototype_parses(library):
    prototypes = map(library._prototype, library._routines())
    assert {library.ffi.typeof(p.pointer_type).kind for p in prototypes} == {"function"}


@pytest.fixture
def with_rocm(python):
    root = os.environ.get("ROCM_PATH") or "/opt/rocm"
    if not os.path.exists(f"{root}/lib/libhiprtc.so"):
        pytest.skip("needs HIP under ROCM_PATH, such as conda-forge's hip-runtime-amd")
    return lambda code: python(code, ROCM_PATH=root)


def test_the_real_runtime_exports_and_names_all_that_is_declared(with_rocm):
    code = """
        from dynload import hip, hiprtc
        from dynload.libraries.hip import STATUSES
        for library in hip, hiprtc:
            assert all(callable(getattr(library, name)) for name in library._routines())
        for code, name in STATUSES.names().items():
            assert hip.ffi.string(hip.hipGetErrorName(code)).decode() == name, name
        print(hip.version)
    """
    assert int(with_rocm(code).partition(".")[0]) >= 6


def test_the_real_compiler(with_rocm):
    code = """
        from dynload import StatusError, hiprtc
        ffi, checked = hiprtc.ffi, hiprtc.checked

        def compile(source):
            program, size = ffi.new("hiprtcProgram *"), ffi.new("size_t *")
            checked.hiprtcCreateProgram(program, source, b"k.hip", 0, ffi.NULL, ffi.NULL)
            options = [ffi.new("char[]", b"--offload-arch=gfx90a")]
            checked.hiprtcCompileProgram(program[0], 1, options)
            checked.hiprtcGetCodeSize(program[0], size)
            code = ffi.new("char[]", size[0])
            checked.hiprtcGetCode(program[0], code)
            checked.hiprtcDestroyProgram(program)
            return ffi.buffer(code)[:]

        print(compile(b"__global__ void k(float *x) { *x = 1; }")[1:4].decode())
        try:
            compile(b"nonsense")
        except StatusError as error:
            print(error.function, error.name)
    """
    assert with_rocm(code).splitlines() == ["ELF", "hiprtcCompileProgram HIPRTC_ERROR_COMPILATION"]
