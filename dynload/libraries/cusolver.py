"""cuSOLVER's dense routines."""

from __future__ import annotations

from dynload import status
from dynload.libraries.cublas import cublas
from dynload.libraries.cuda import CudaLibrary
from dynload.prototypes import read_families
from dynload.system import names

STATUSES = status.Statuses(
    "cusolver",
    """
    typedef enum {
        CUSOLVER_STATUS_SUCCESS = 0, CUSOLVER_STATUS_NOT_INITIALIZED = 1,
        CUSOLVER_STATUS_ALLOC_FAILED = 2, CUSOLVER_STATUS_INVALID_VALUE = 3,
        CUSOLVER_STATUS_ARCH_MISMATCH = 4, CUSOLVER_STATUS_MAPPING_ERROR = 5,
        CUSOLVER_STATUS_EXECUTION_FAILED = 6, CUSOLVER_STATUS_INTERNAL_ERROR = 7,
        CUSOLVER_STATUS_MATRIX_TYPE_NOT_SUPPORTED = 8, CUSOLVER_STATUS_NOT_SUPPORTED = 9,
        CUSOLVER_STATUS_ZERO_PIVOT = 10, CUSOLVER_STATUS_INVALID_LICENSE = 11,
        CUSOLVER_STATUS_IRS_PARAMS_NOT_INITIALIZED = 12, CUSOLVER_STATUS_IRS_PARAMS_INVALID = 13,
        CUSOLVER_STATUS_IRS_PARAMS_INVALID_PREC = 14,
        CUSOLVER_STATUS_IRS_PARAMS_INVALID_REFINE = 15,
        CUSOLVER_STATUS_IRS_PARAMS_INVALID_MAXITER = 16, CUSOLVER_STATUS_IRS_INTERNAL_ERROR = 20,
        CUSOLVER_STATUS_IRS_NOT_SUPPORTED = 21, CUSOLVER_STATUS_IRS_OUT_OF_RANGE = 22,
        CUSOLVER_STATUS_IRS_NRHS_NOT_SUPPORTED_FOR_REFINE_GMRES = 23,
        CUSOLVER_STATUS_IRS_INFOS_NOT_INITIALIZED = 25,
        CUSOLVER_STATUS_IRS_INFOS_NOT_DESTROYED = 26, CUSOLVER_STATUS_IRS_MATRIX_SINGULAR = 30,
        CUSOLVER_STATUS_INVALID_WORKSPACE = 31
    } cusolverStatus_t;
    """,
    {
        "CUSOLVER_STATUS_NOT_INITIALIZED": status.NOT_STARTED,
        "CUSOLVER_STATUS_ALLOC_FAILED": status.NO_MEMORY,
        "CUSOLVER_STATUS_INVALID_VALUE": status.BAD_ARGUMENT,
        "CUSOLVER_STATUS_ARCH_MISMATCH": status.WRONG_GPU,
        "CUSOLVER_STATUS_EXECUTION_FAILED": status.KERNEL_FAULT,
        "CUSOLVER_STATUS_INTERNAL_ERROR": status.KERNEL_FAULT,
        "CUSOLVER_STATUS_NOT_SUPPORTED": status.UNSUPPORTED,
        "CUSOLVER_STATUS_INVALID_WORKSPACE": "pass the workspace that _bufferSize asks for",
    },
)

TYPES = """
typedef int cusolver_int_t;
typedef struct cusolverDnContext *cusolverDnHandle_t;
typedef struct cusolverDnParams *cusolverDnParams_t;
typedef struct cusolverDnIRSParams *cusolverDnIRSParams_t;
typedef struct cusolverDnIRSInfos *cusolverDnIRSInfos_t;
typedef struct syevjInfo *syevjInfo_t;
typedef struct gesvdjInfo *gesvdjInfo_t;
typedef void (*cusolverDnLoggerCallback_t)(int level, const char *function, const char *message);

typedef enum { CUSOLVER_EIG_MODE_NOVECTOR = 0, CUSOLVER_EIG_MODE_VECTOR = 1 } cusolverEigMode_t;
typedef enum {
    CUSOLVER_EIG_TYPE_1 = 1, CUSOLVER_EIG_TYPE_2 = 2, CUSOLVER_EIG_TYPE_3 = 3
} cusolverEigType_t;
typedef enum {
    CUSOLVER_EIG_RANGE_ALL = 1001, CUSOLVER_EIG_RANGE_I = 1002, CUSOLVER_EIG_RANGE_V = 1003
} cusolverEigRange_t;
typedef enum {
    CUSOLVER_EIG_COMP_N = 10, CUSOLVER_EIG_COMP_I = 11, CUSOLVER_EIG_COMP_V = 12
} cusolverEigComp_t;
typedef enum { CUBLAS_STOREV_COLUMNWISE = 0, CUBLAS_STOREV_ROWWISE = 1 } cusolverStorevMode_t;
typedef enum { CUBLAS_DIRECT_FORWARD = 0, CUBLAS_DIRECT_BACKWARD = 1 } cusolverDirectMode_t;

typedef enum { CUSOLVER_ALG_0 = 0, CUSOLVER_ALG_1 = 1, CUSOLVER_ALG_2 = 2 } cusolverAlgMode_t;
typedef enum {
    CUSOLVERDN_GETRF = 0, CUSOLVERDN_POTRF = 1, CUSOLVERDN_SYEVBATCHED = 2, CUSOLVERDN_GEQRF = 3,
    CUSOLVERDN_SYEVD = 4, CUSOLVERDN_GESVD = 5, CUSOLVERDN_GEEV = 6
} cusolverDnFunction_t;
typedef enum {
    CUSOLVER_DETERMINISTIC_RESULTS = 1, CUSOLVER_ALLOW_NON_DETERMINISTIC_RESULTS = 2
} cusolverDeterministicMode_t;

typedef enum {
    CUSOLVER_IRS_REFINE_NOT_SET = 1100, CUSOLVER_IRS_REFINE_NONE = 1101,
    CUSOLVER_IRS_REFINE_CLASSICAL = 1102, CUSOLVER_IRS_REFINE_CLASSICAL_GMRES = 1103,
    CUSOLVER_IRS_REFINE_GMRES = 1104, CUSOLVER_IRS_REFINE_GMRES_GMRES = 1105,
    CUSOLVER_IRS_REFINE_GMRES_NOPCOND = 1106
} cusolverIRSRefinement_t;
typedef enum {
    CUSOLVER_R_64F = 1203, CUSOLVER_R_32F = 1204, CUSOLVER_R_16F = 1205, CUSOLVER_R_16BF = 1206,
    CUSOLVER_R_TF32 = 1207, CUSOLVER_C_64F = 1213, CUSOLVER_C_32F = 1214, CUSOLVER_C_16F = 1215,
    CUSOLVER_C_16BF = 1216, CUSOLVER_C_TF32 = 1217
} cusolverPrecType_t;

typedef enum {
    CUSOLVER_DEFAULT_MATH = 1, CUSOLVER_FP32_EMULATED_BF16X9_MATH = 2,
    CUSOLVER_FP64_EMULATED_FIXEDPOINT_MATH = 4, CUSOLVER_FP32_FP64_EMULATED_MATH = 6
} cusolverMathMode_t;
typedef enum {
    CUDA_EMULATION_STRATEGY_DEFAULT = 0, CUDA_EMULATION_STRATEGY_PERFORMANT = 1,
    CUDA_EMULATION_STRATEGY_EAGER = 2
} cudaEmulationStrategy_t;
typedef enum {
    CUDA_EMULATION_MANTISSA_CONTROL_DYNAMIC = 0, CUDA_EMULATION_MANTISSA_CONTROL_FIXED = 1
} cudaEmulationMantissaControl_t;
typedef enum {
    CUDA_EMULATION_SPECIAL_VALUES_SUPPORT_DEFAULT = 65535,
    CUDA_EMULATION_SPECIAL_VALUES_SUPPORT_NONE = 0,
    CUDA_EMULATION_SPECIAL_VALUES_SUPPORT_INFINITY = 1,
    CUDA_EMULATION_SPECIAL_VALUES_SUPPORT_NAN = 2
} cudaEmulationSpecialValuesSupport_t;
"""

DECLARATIONS = TYPES + read_families(
    "cusolver", "handle qr lu cholesky indefinite refinement hermitian generalised nonsymmetric svd"
)


class Cusolver(CudaLibrary):
    _base = cublas
    _needs = names("libnvJitLink.so.* libcusparse.so.*", windows="nvJitLink_*.dll cusparse64_*.dll")


cusolver = Cusolver(
    "cusolver",
    names("libcusolver.so.12 libcusolver.so.11", windows="cusolver64_12.dll cusolver64_11.dll"),
    STATUSES.enum + DECLARATIONS,
    includes=[cublas],
    check=STATUSES.check,
)
