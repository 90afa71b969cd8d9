"""NVRTC, NVIDIA's run-time compiler, as far as `solvers` uses it. It works without a GPU.

cuda-python binds it too, but loads the newest release whatever the driver and the GPU can run.
"""

from __future__ import annotations

from dynload import status
from dynload.libraries.cuda import CudaLibrary
from dynload.system import names

STATUSES = status.Statuses(
    "nvrtc",
    """
    typedef enum {
        NVRTC_SUCCESS = 0, NVRTC_ERROR_OUT_OF_MEMORY = 1, NVRTC_ERROR_PROGRAM_CREATION_FAILURE = 2,
        NVRTC_ERROR_INVALID_INPUT = 3, NVRTC_ERROR_INVALID_PROGRAM = 4,
        NVRTC_ERROR_INVALID_OPTION = 5, NVRTC_ERROR_COMPILATION = 6,
        NVRTC_ERROR_BUILTIN_OPERATION_FAILURE = 7, NVRTC_ERROR_INTERNAL_ERROR = 11
    } nvrtcResult;
    """,
    {"NVRTC_ERROR_OUT_OF_MEMORY": "the compiler ran out of host memory"},
)

DECLARATIONS = """
typedef struct _nvrtcProgram *nvrtcProgram;

nvrtcResult nvrtcVersion(int *major, int *minor);
nvrtcResult nvrtcGetNumSupportedArchs(int *count);
nvrtcResult nvrtcGetSupportedArchs(int *capabilities);
nvrtcResult nvrtcCreateProgram(nvrtcProgram *program, const char *source, const char *name,
    int headerCount, const char *const *headers, const char *const *headerNames);
nvrtcResult nvrtcDestroyProgram(nvrtcProgram *program);
nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int optionCount, const char *const *options);
nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t *bytes);
nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char *log);
nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t *bytes);
nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char *cubin);
nvrtcResult nvrtcGetPTXSize(nvrtcProgram program, size_t *bytes);
nvrtcResult nvrtcGetPTX(nvrtcProgram program, char *ptx);
"""


class Nvrtc(CudaLibrary):
    _needs = names("libnvrtc-builtins.so.*", windows="nvrtc-builtins64_*.dll")
    _advice = 'run pip install ".[cuda13]" in the checkout (cuda12, if nvidia-smi shows CUDA 12)'

    def _ask_version(self) -> str:
        numbers = self.ffi.new("int[2]")
        self.checked.nvrtcVersion(numbers, numbers + 1)
        return ".".join(map(str, numbers))


nvrtc = Nvrtc(
    "nvrtc",
    names("libnvrtc.so.13 libnvrtc.so.12", windows="nvrtc64_130_0.dll nvrtc64_120_0.dll"),
    STATUSES.enum + DECLARATIONS,
    check=STATUSES.check,
)
