"""cuBLAS: products, triangular solves and the batched factorisations."""

from __future__ import annotations

from dynload import status
from dynload.libraries.cuda import TYPES, CudaLibrary
from dynload.system import names

TYPE_CHECKING = False
if TYPE_CHECKING:
    from dynload.binary import Binary
    from dynload.prototypes import Prototype

STATUSES = status.Statuses(
    "cublas",
    """
    typedef enum {
        CUBLAS_STATUS_SUCCESS = 0, CUBLAS_STATUS_NOT_INITIALIZED = 1,
        CUBLAS_STATUS_ALLOC_FAILED = 3, CUBLAS_STATUS_INVALID_VALUE = 7,
        CUBLAS_STATUS_ARCH_MISMATCH = 8, CUBLAS_STATUS_MAPPING_ERROR = 11,
        CUBLAS_STATUS_EXECUTION_FAILED = 13, CUBLAS_STATUS_INTERNAL_ERROR = 14,
        CUBLAS_STATUS_NOT_SUPPORTED = 15, CUBLAS_STATUS_LICENSE_ERROR = 16
    } cublasStatus_t;
    """,
    {
        "CUBLAS_STATUS_NOT_INITIALIZED": status.NOT_STARTED,
        "CUBLAS_STATUS_ALLOC_FAILED": status.NO_MEMORY,
        "CUBLAS_STATUS_INVALID_VALUE": status.BAD_ARGUMENT,
        "CUBLAS_STATUS_ARCH_MISMATCH": status.WRONG_GPU,
        "CUBLAS_STATUS_EXECUTION_FAILED": status.KERNEL_FAULT,
        "CUBLAS_STATUS_INTERNAL_ERROR": status.KERNEL_FAULT,
        "CUBLAS_STATUS_NOT_SUPPORTED": status.UNSUPPORTED,
    },
)

DECLARATIONS = """
typedef struct cublasContext *cublasHandle_t;
typedef enum { CUBLAS_OP_N = 0, CUBLAS_OP_T = 1, CUBLAS_OP_C = 2 } cublasOperation_t;
typedef enum {
    CUBLAS_FILL_MODE_LOWER = 0, CUBLAS_FILL_MODE_UPPER = 1, CUBLAS_FILL_MODE_FULL = 2
} cublasFillMode_t;
typedef enum { CUBLAS_DIAG_NON_UNIT = 0, CUBLAS_DIAG_UNIT = 1 } cublasDiagType_t;
typedef enum { CUBLAS_SIDE_LEFT = 0, CUBLAS_SIDE_RIGHT = 1 } cublasSideMode_t;
typedef enum { CUBLAS_POINTER_MODE_HOST = 0, CUBLAS_POINTER_MODE_DEVICE = 1 } cublasPointerMode_t;
typedef enum { CUBLAS_ATOMICS_NOT_ALLOWED = 0, CUBLAS_ATOMICS_ALLOWED = 1 } cublasAtomicsMode_t;
typedef enum {
    CUBLAS_DEFAULT_MATH = 0, CUBLAS_PEDANTIC_MATH = 2, CUBLAS_TF32_TENSOR_OP_MATH = 3,
    CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION = 16
} cublasMath_t;

/* The handle */
cublasStatus_t cublasCreate(cublasHandle_t *handle);
cublasStatus_t cublasDestroy(cublasHandle_t handle);
cublasStatus_t cublasGetProperty(libraryPropertyType type, int *value);
cublasStatus_t cublasGetVersion(cublasHandle_t handle, int *version);
cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream);
cublasStatus_t cublasGetStream(cublasHandle_t handle, cudaStream_t *stream);
cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void *workspace, size_t bytes);
cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode);
cublasStatus_t cublasGetMathMode(cublasHandle_t handle, cublasMath_t *mode);
cublasStatus_t cublasSetPointerMode(cublasHandle_t handle, cublasPointerMode_t mode);
cublasStatus_t cublasGetPointerMode(cublasHandle_t handle, cublasPointerMode_t *mode);
cublasStatus_t cublasSetAtomicsMode(cublasHandle_t handle, cublasAtomicsMode_t mode);
cublasStatus_t cublasGetAtomicsMode(cublasHandle_t handle, cublasAtomicsMode_t *mode);
const char *cublasGetStatusName(cublasStatus_t status);

/* Products */
cublasStatus_t cublas<t>gemm<_64>(cublasHandle_t handle, cublasOperation_t transa,
    cublasOperation_t transb, <I> m, <I> n, <I> k, const <T> *alpha, const <T> *A, <I> lda,
    const <T> *B, <I> ldb, const <T> *beta, <T> *C, <I> ldc);
cublasStatus_t cublas<t>gemmBatched<_64>(cublasHandle_t handle, cublasOperation_t transa,
    cublasOperation_t transb, <I> m, <I> n, <I> k, const <T> *alpha, const <T> *const A[], <I> lda,
    const <T> *const B[], <I> ldb, const <T> *beta, <T> *const C[], <I> ldc, <I> batchCount);
cublasStatus_t cublas<t>gemmStridedBatched<_64>(cublasHandle_t handle, cublasOperation_t transa,
    cublasOperation_t transb, <I> m, <I> n, <I> k, const <T> *alpha, const <T> *A, <I> lda,
    long long strideA, const <T> *B, <I> ldb, long long strideB, const <T> *beta, <T> *C, <I> ldc,
    long long strideC, <I> batchCount);
cublasStatus_t cublas<t>geam<_64>(cublasHandle_t handle, cublasOperation_t transa,
    cublasOperation_t transb, <I> m, <I> n, const <T> *alpha, const <T> *A, <I> lda,
    const <T> *beta, const <T> *B, <I> ldb, <T> *C, <I> ldc);

/* Triangular systems */
cublasStatus_t cublas<t>trsm<_64>(cublasHandle_t handle, cublasSideMode_t side,
    cublasFillMode_t uplo, cublasOperation_t trans, cublasDiagType_t diag, <I> m, <I> n,
    const <T> *alpha, const <T> *A, <I> lda, <T> *B, <I> ldb);
cublasStatus_t cublas<t>trsmBatched<_64>(cublasHandle_t handle, cublasSideMode_t side,
    cublasFillMode_t uplo, cublasOperation_t trans, cublasDiagType_t diag, <I> m, <I> n,
    const <T> *alpha, const <T> *const A[], <I> lda, <T> *const B[], <I> ldb, <I> batchCount);

/* Batched factorisations. `hostInfo` is one int on the host. `info` has one per matrix. */
cublasStatus_t cublas<t>geqrfBatched(cublasHandle_t handle, int m, int n, <T> *const A[], int lda,
    <T> *const tau[], int *hostInfo, int batchSize);
cublasStatus_t cublas<t>getrfBatched(cublasHandle_t handle, int n, <T> *const A[], int lda,
    int *ipiv, int *info, int batchSize);
cublasStatus_t cublas<t>getrsBatched(cublasHandle_t handle, cublasOperation_t trans, int n,
    int nrhs, const <T> *const A[], int lda, const int *ipiv, <T> *const B[], int ldb,
    int *hostInfo, int batchSize);
cublasStatus_t cublas<t>getriBatched(cublasHandle_t handle, int n, const <T> *const A[], int lda,
    const int *ipiv, <T> *const C[], int ldc, int *info, int batchSize);
cublasStatus_t cublas<t>gelsBatched(cublasHandle_t handle, cublasOperation_t trans, int m, int n,
    int nrhs, <T> *const A[], int lda, <T> *const C[], int ldc, int *hostInfo, int *info,
    int batchSize);
"""


class Cublas(CudaLibrary):
    """Follows ``cublas_v2.h``, where ``cublasSgemm`` is a macro for ``cublasSgemm_v2``."""

    _needs = names("libcublasLt.so.*", windows="cublasLt64_*.dll")

    def _prototype(self, name: str) -> Prototype | None:
        return super()._prototype(name) or super()._prototype(name.replace("_v2", ""))

    def _address(self, binary: Binary, name: str) -> int | None:
        # The plain symbol is often exported too, but it is the legacy API's and takes no handle.
        stem = name.removesuffix("_64")
        return binary.address(f"{stem}_v2{name[len(stem) :]}") or binary.address(name)


cublas = Cublas(
    "cublas",
    names("libcublas.so.13 libcublas.so.12", windows="cublas64_13.dll cublas64_12.dll"),
    TYPES + STATUSES.enum + DECLARATIONS,
    check=STATUSES.check,
)
