"""hipRTC, AMD's run-time compiler. It works without a GPU."""

from __future__ import annotations

from dynload import status
from dynload.libraries.hip import hip
from dynload.libraries.rocm import RocmLibrary
from dynload.system import names

STATUSES = status.Statuses(
    "hiprtc",
    """
    typedef enum {
        HIPRTC_SUCCESS = 0, HIPRTC_ERROR_OUT_OF_MEMORY = 1,
        HIPRTC_ERROR_PROGRAM_CREATION_FAILURE = 2, HIPRTC_ERROR_INVALID_INPUT = 3,
        HIPRTC_ERROR_INVALID_PROGRAM = 4, HIPRTC_ERROR_INVALID_OPTION = 5,
        HIPRTC_ERROR_COMPILATION = 6, HIPRTC_ERROR_BUILTIN_OPERATION_FAILURE = 7,
        HIPRTC_ERROR_NO_NAME_EXPRESSIONS_AFTER_COMPILATION = 8,
        HIPRTC_ERROR_NO_LOWERED_NAMES_BEFORE_COMPILATION = 9,
        HIPRTC_ERROR_NAME_EXPRESSION_NOT_VALID = 10, HIPRTC_ERROR_INTERNAL_ERROR = 11,
        HIPRTC_ERROR_LINKING = 100
    } hiprtcResult;
    """,
    {
        "HIPRTC_ERROR_OUT_OF_MEMORY": "the compiler ran out of host memory",
        "HIPRTC_ERROR_COMPILATION": "hiprtcGetProgramLog has the compiler's messages",
        "HIPRTC_ERROR_LINKING": "hiprtcGetProgramLog has the linker's messages",
    },
)

DECLARATIONS = """
typedef struct _hiprtcProgram *hiprtcProgram;

hiprtcResult hiprtcVersion(int *major, int *minor);
const char *hiprtcGetErrorString(hiprtcResult result);
hiprtcResult hiprtcCreateProgram(hiprtcProgram *program, const char *source, const char *name,
    int headerCount, const char **headers, const char **headerNames);
hiprtcResult hiprtcDestroyProgram(hiprtcProgram *program);
hiprtcResult hiprtcAddNameExpression(hiprtcProgram program, const char *expression);
hiprtcResult hiprtcCompileProgram(hiprtcProgram program, int optionCount, const char **options);
hiprtcResult hiprtcGetLoweredName(hiprtcProgram program, const char *expression, const char **name);
hiprtcResult hiprtcGetProgramLogSize(hiprtcProgram program, size_t *bytes);
hiprtcResult hiprtcGetProgramLog(hiprtcProgram program, char *log);
hiprtcResult hiprtcGetCodeSize(hiprtcProgram program, size_t *bytes);
hiprtcResult hiprtcGetCode(hiprtcProgram program, char *code);
"""


class Hiprtc(RocmLibrary):
    """Its version is its file's: ``hiprtcVersion`` gives 9.0 whatever the release."""

    _base = hip

    def _ask_version(self) -> None:
        return None


hiprtc = Hiprtc(
    "hiprtc",
    names("libhiprtc.so", windows="hiprtc0*.dll hiprtc1*.dll"),
    STATUSES.enum + DECLARATIONS,
    check=STATUSES.check,
)
