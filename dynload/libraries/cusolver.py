"""cuSOLVER's dense routines."""

from __future__ import annotations

from dynload import status
from dynload.libraries.cublas import cublas
from dynload.libraries.cuda import CudaLibrary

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

DECLARATIONS = """
typedef struct cusolverDnContext *cusolverDnHandle_t;
typedef struct cusolverDnParams *cusolverDnParams_t;
typedef struct syevjInfo *syevjInfo_t;
typedef struct gesvdjInfo *gesvdjInfo_t;
typedef enum { CUSOLVER_EIG_MODE_NOVECTOR = 0, CUSOLVER_EIG_MODE_VECTOR = 1 } cusolverEigMode_t;
typedef enum { CUSOLVER_ALG_0 = 0, CUSOLVER_ALG_1 = 1, CUSOLVER_ALG_2 = 2 } cusolverAlgMode_t;
typedef enum { CUSOLVERDN_GETRF = 0, CUSOLVERDN_POTRF = 1 } cusolverDnFunction_t;
typedef enum {
    CUSOLVER_DETERMINISTIC_RESULTS = 1, CUSOLVER_ALLOW_NON_DETERMINISTIC_RESULTS = 2
} cusolverDeterministicMode_t;

/* The handle and the option objects */
cusolverStatus_t cusolverDnCreate(cusolverDnHandle_t *handle);
cusolverStatus_t cusolverDnDestroy(cusolverDnHandle_t handle);
cusolverStatus_t cusolverGetProperty(libraryPropertyType type, int *value);
cusolverStatus_t cusolverGetVersion(int *version);
cusolverStatus_t cusolverDnSetStream(cusolverDnHandle_t handle, cudaStream_t stream);
cusolverStatus_t cusolverDnGetStream(cusolverDnHandle_t handle, cudaStream_t *stream);
cusolverStatus_t cusolverDnSetDeterministicMode(cusolverDnHandle_t handle,
    cusolverDeterministicMode_t mode);
cusolverStatus_t cusolverDnGetDeterministicMode(cusolverDnHandle_t handle,
    cusolverDeterministicMode_t *mode);

cusolverStatus_t cusolverDnCreateParams(cusolverDnParams_t *params);
cusolverStatus_t cusolverDnDestroyParams(cusolverDnParams_t params);
cusolverStatus_t cusolverDnSetAdvOptions(cusolverDnParams_t params, cusolverDnFunction_t function,
    cusolverAlgMode_t algo);

cusolverStatus_t cusolverDnCreateSyevjInfo(syevjInfo_t *info);
cusolverStatus_t cusolverDnDestroySyevjInfo(syevjInfo_t info);
cusolverStatus_t cusolverDnXsyevjSetTolerance(syevjInfo_t info, double tolerance);
cusolverStatus_t cusolverDnXsyevjSetMaxSweeps(syevjInfo_t info, int sweeps);
cusolverStatus_t cusolverDnXsyevjSetSortEig(syevjInfo_t info, int sort);
cusolverStatus_t cusolverDnXsyevjGetResidual(cusolverDnHandle_t handle, syevjInfo_t info,
    double *residual);
cusolverStatus_t cusolverDnXsyevjGetSweeps(cusolverDnHandle_t handle, syevjInfo_t info,
    int *sweeps);

cusolverStatus_t cusolverDnCreateGesvdjInfo(gesvdjInfo_t *info);
cusolverStatus_t cusolverDnDestroyGesvdjInfo(gesvdjInfo_t info);
cusolverStatus_t cusolverDnXgesvdjSetTolerance(gesvdjInfo_t info, double tolerance);
cusolverStatus_t cusolverDnXgesvdjSetMaxSweeps(gesvdjInfo_t info, int sweeps);
cusolverStatus_t cusolverDnXgesvdjSetSortEig(gesvdjInfo_t info, int sort);
cusolverStatus_t cusolverDnXgesvdjGetResidual(cusolverDnHandle_t handle, gesvdjInfo_t info,
    double *residual);
cusolverStatus_t cusolverDnXgesvdjGetSweeps(cusolverDnHandle_t handle, gesvdjInfo_t info,
    int *sweeps);

/* QR */
cusolverStatus_t cusolverDn<t>geqrf_bufferSize(cusolverDnHandle_t handle, int m, int n, <T> *A,
    int lda, int *lwork);
cusolverStatus_t cusolverDn<t>geqrf(cusolverDnHandle_t handle, int m, int n, <T> *A, int lda,
    <T> *tau, <T> *work, int lwork, int *info);
cusolverStatus_t cusolverDn<t>{orgqr|ungqr}_bufferSize(cusolverDnHandle_t handle, int m, int n,
    int k, const <T> *A, int lda, const <T> *tau, int *lwork);
cusolverStatus_t cusolverDn<t>{orgqr|ungqr}(cusolverDnHandle_t handle, int m, int n, int k, <T> *A,
    int lda, const <T> *tau, <T> *work, int lwork, int *info);
cusolverStatus_t cusolverDn<t>{ormqr|unmqr}_bufferSize(cusolverDnHandle_t handle,
    cublasSideMode_t side, cublasOperation_t trans, int m, int n, int k, const <T> *A, int lda,
    const <T> *tau, const <T> *C, int ldc, int *lwork);
cusolverStatus_t cusolverDn<t>{ormqr|unmqr}(cusolverDnHandle_t handle, cublasSideMode_t side,
    cublasOperation_t trans, int m, int n, int k, const <T> *A, int lda, const <T> *tau, <T> *C,
    int ldc, <T> *work, int lwork, int *info);

/* LU */
cusolverStatus_t cusolverDn<t>getrf_bufferSize(cusolverDnHandle_t handle, int m, int n, <T> *A,
    int lda, int *lwork);
cusolverStatus_t cusolverDn<t>getrf(cusolverDnHandle_t handle, int m, int n, <T> *A, int lda,
    <T> *work, int *ipiv, int *info);
cusolverStatus_t cusolverDn<t>getrs(cusolverDnHandle_t handle, cublasOperation_t trans, int n,
    int nrhs, const <T> *A, int lda, const int *ipiv, <T> *B, int ldb, int *info);

/* Cholesky */
cusolverStatus_t cusolverDn<t>potrf_bufferSize(cusolverDnHandle_t handle, cublasFillMode_t uplo,
    int n, <T> *A, int lda, int *lwork);
cusolverStatus_t cusolverDn<t>potrf(cusolverDnHandle_t handle, cublasFillMode_t uplo, int n,
    <T> *A, int lda, <T> *work, int lwork, int *info);
cusolverStatus_t cusolverDn<t>potrs(cusolverDnHandle_t handle, cublasFillMode_t uplo, int n,
    int nrhs, const <T> *A, int lda, <T> *B, int ldb, int *info);
cusolverStatus_t cusolverDn<t>potrfBatched(cusolverDnHandle_t handle, cublasFillMode_t uplo, int n,
    <T> *A[], int lda, int *info, int batchSize);
cusolverStatus_t cusolverDn<t>potrsBatched(cusolverDnHandle_t handle, cublasFillMode_t uplo, int n,
    int nrhs, <T> *A[], int lda, <T> *B[], int ldb, int *info, int batchSize);

/* Eigenvalues */
cusolverStatus_t cusolverDn<t>{syevd|heevd}_bufferSize(cusolverDnHandle_t handle,
    cusolverEigMode_t jobz, cublasFillMode_t uplo, int n, const <T> *A, int lda, const <R> *W,
    int *lwork);
cusolverStatus_t cusolverDn<t>{syevd|heevd}(cusolverDnHandle_t handle, cusolverEigMode_t jobz,
    cublasFillMode_t uplo, int n, <T> *A, int lda, <R> *W, <T> *work, int lwork, int *info);
cusolverStatus_t cusolverDn<t>{syevj|heevj}_bufferSize(cusolverDnHandle_t handle,
    cusolverEigMode_t jobz, cublasFillMode_t uplo, int n, const <T> *A, int lda, const <R> *W,
    int *lwork, syevjInfo_t params);
cusolverStatus_t cusolverDn<t>{syevj|heevj}(cusolverDnHandle_t handle, cusolverEigMode_t jobz,
    cublasFillMode_t uplo, int n, <T> *A, int lda, <R> *W, <T> *work, int lwork, int *info,
    syevjInfo_t params);
cusolverStatus_t cusolverDn<t>{syevj|heevj}Batched_bufferSize(cusolverDnHandle_t handle,
    cusolverEigMode_t jobz, cublasFillMode_t uplo, int n, const <T> *A, int lda, const <R> *W,
    int *lwork, syevjInfo_t params, int batchSize);
cusolverStatus_t cusolverDn<t>{syevj|heevj}Batched(cusolverDnHandle_t handle,
    cusolverEigMode_t jobz, cublasFillMode_t uplo, int n, <T> *A, int lda, <R> *W, <T> *work,
    int lwork, int *info, syevjInfo_t params, int batchSize);

/* Singular values */
cusolverStatus_t cusolverDn<t>gesvd_bufferSize(cusolverDnHandle_t handle, int m, int n, int *lwork);
cusolverStatus_t cusolverDn<t>gesvd(cusolverDnHandle_t handle, signed char jobu, signed char jobvt,
    int m, int n, <T> *A, int lda, <R> *S, <T> *U, int ldu, <T> *VT, int ldvt, <T> *work,
    int lwork, <R> *rwork, int *info);
cusolverStatus_t cusolverDn<t>gesvdj_bufferSize(cusolverDnHandle_t handle, cusolverEigMode_t jobz,
    int econ, int m, int n, const <T> *A, int lda, const <R> *S, const <T> *U, int ldu,
    const <T> *V, int ldv, int *lwork, gesvdjInfo_t params);
cusolverStatus_t cusolverDn<t>gesvdj(cusolverDnHandle_t handle, cusolverEigMode_t jobz, int econ,
    int m, int n, <T> *A, int lda, <R> *S, <T> *U, int ldu, <T> *V, int ldv, <T> *work, int lwork,
    int *info, gesvdjInfo_t params);
cusolverStatus_t cusolverDn<t>gesvdjBatched_bufferSize(cusolverDnHandle_t handle,
    cusolverEigMode_t jobz, int m, int n, const <T> *A, int lda, const <R> *S, const <T> *U,
    int ldu, const <T> *V, int ldv, int *lwork, gesvdjInfo_t params, int batchSize);
cusolverStatus_t cusolverDn<t>gesvdjBatched(cusolverDnHandle_t handle, cusolverEigMode_t jobz,
    int m, int n, <T> *A, int lda, <R> *S, <T> *U, int ldu, <T> *V, int ldv, <T> *work, int lwork,
    int *info, gesvdjInfo_t params, int batchSize);
cusolverStatus_t cusolverDn<t>gesvdaStridedBatched_bufferSize(cusolverDnHandle_t handle,
    cusolverEigMode_t jobz, int rank, int m, int n, const <T> *A, int lda, long long strideA,
    const <R> *S, long long strideS, const <T> *U, int ldu, long long strideU, const <T> *V,
    int ldv, long long strideV, int *lwork, int batchSize);
cusolverStatus_t cusolverDn<t>gesvdaStridedBatched(cusolverDnHandle_t handle,
    cusolverEigMode_t jobz, int rank, int m, int n, const <T> *A, int lda, long long strideA,
    <R> *S, long long strideS, <T> *U, int ldu, long long strideU, <T> *V, int ldv,
    long long strideV, <T> *work, int lwork, int *info, double *hostResiduals, int batchSize);

/* The 64-bit interface: types are arguments, and workspaces are counted in bytes. */
cusolverStatus_t cusolverDnXgeqrf_bufferSize(cusolverDnHandle_t handle, cusolverDnParams_t params,
    int64_t m, int64_t n, cudaDataType typeA, const void *A, int64_t lda, cudaDataType typeTau,
    const void *tau, cudaDataType computeType, size_t *deviceBytes, size_t *hostBytes);
cusolverStatus_t cusolverDnXgeqrf(cusolverDnHandle_t handle, cusolverDnParams_t params, int64_t m,
    int64_t n, cudaDataType typeA, void *A, int64_t lda, cudaDataType typeTau, void *tau,
    cudaDataType computeType, void *deviceWork, size_t deviceBytes, void *hostWork,
    size_t hostBytes, int *info);
cusolverStatus_t cusolverDnXgetrf_bufferSize(cusolverDnHandle_t handle, cusolverDnParams_t params,
    int64_t m, int64_t n, cudaDataType typeA, const void *A, int64_t lda, cudaDataType computeType,
    size_t *deviceBytes, size_t *hostBytes);
cusolverStatus_t cusolverDnXgetrf(cusolverDnHandle_t handle, cusolverDnParams_t params, int64_t m,
    int64_t n, cudaDataType typeA, void *A, int64_t lda, int64_t *ipiv, cudaDataType computeType,
    void *deviceWork, size_t deviceBytes, void *hostWork, size_t hostBytes, int *info);
cusolverStatus_t cusolverDnXgetrs(cusolverDnHandle_t handle, cusolverDnParams_t params,
    cublasOperation_t trans, int64_t n, int64_t nrhs, cudaDataType typeA, const void *A,
    int64_t lda, const int64_t *ipiv, cudaDataType typeB, void *B, int64_t ldb, int *info);
cusolverStatus_t cusolverDnXpotrf_bufferSize(cusolverDnHandle_t handle, cusolverDnParams_t params,
    cublasFillMode_t uplo, int64_t n, cudaDataType typeA, const void *A, int64_t lda,
    cudaDataType computeType, size_t *deviceBytes, size_t *hostBytes);
cusolverStatus_t cusolverDnXpotrf(cusolverDnHandle_t handle, cusolverDnParams_t params,
    cublasFillMode_t uplo, int64_t n, cudaDataType typeA, void *A, int64_t lda,
    cudaDataType computeType, void *deviceWork, size_t deviceBytes, void *hostWork,
    size_t hostBytes, int *info);
cusolverStatus_t cusolverDnXpotrs(cusolverDnHandle_t handle, cusolverDnParams_t params,
    cublasFillMode_t uplo, int64_t n, int64_t nrhs, cudaDataType typeA, const void *A, int64_t lda,
    cudaDataType typeB, void *B, int64_t ldb, int *info);
cusolverStatus_t cusolverDnXsyevd_bufferSize(cusolverDnHandle_t handle, cusolverDnParams_t params,
    cusolverEigMode_t jobz, cublasFillMode_t uplo, int64_t n, cudaDataType typeA, const void *A,
    int64_t lda, cudaDataType typeW, const void *W, cudaDataType computeType, size_t *deviceBytes,
    size_t *hostBytes);
cusolverStatus_t cusolverDnXsyevd(cusolverDnHandle_t handle, cusolverDnParams_t params,
    cusolverEigMode_t jobz, cublasFillMode_t uplo, int64_t n, cudaDataType typeA, void *A,
    int64_t lda, cudaDataType typeW, void *W, cudaDataType computeType, void *deviceWork,
    size_t deviceBytes, void *hostWork, size_t hostBytes, int *info);
cusolverStatus_t cusolverDnXsyevBatched_bufferSize(cusolverDnHandle_t handle,
    cusolverDnParams_t params, cusolverEigMode_t jobz, cublasFillMode_t uplo, int64_t n,
    cudaDataType typeA, const void *A, int64_t lda, cudaDataType typeW, const void *W,
    cudaDataType computeType, size_t *deviceBytes, size_t *hostBytes, int64_t batchSize);
cusolverStatus_t cusolverDnXsyevBatched(cusolverDnHandle_t handle, cusolverDnParams_t params,
    cusolverEigMode_t jobz, cublasFillMode_t uplo, int64_t n, cudaDataType typeA, void *A,
    int64_t lda, cudaDataType typeW, void *W, cudaDataType computeType, void *deviceWork,
    size_t deviceBytes, void *hostWork, size_t hostBytes, int *info, int64_t batchSize);
cusolverStatus_t cusolverDnXgesvd_bufferSize(cusolverDnHandle_t handle, cusolverDnParams_t params,
    signed char jobu, signed char jobvt, int64_t m, int64_t n, cudaDataType typeA, const void *A,
    int64_t lda, cudaDataType typeS, const void *S, cudaDataType typeU, const void *U, int64_t ldu,
    cudaDataType typeVT, const void *VT, int64_t ldvt, cudaDataType computeType,
    size_t *deviceBytes, size_t *hostBytes);
cusolverStatus_t cusolverDnXgesvd(cusolverDnHandle_t handle, cusolverDnParams_t params,
    signed char jobu, signed char jobvt, int64_t m, int64_t n, cudaDataType typeA, void *A,
    int64_t lda, cudaDataType typeS, void *S, cudaDataType typeU, void *U, int64_t ldu,
    cudaDataType typeVT, void *VT, int64_t ldvt, cudaDataType computeType, void *deviceWork,
    size_t deviceBytes, void *hostWork, size_t hostBytes, int *info);
"""


class Cusolver(CudaLibrary):
    _base = cublas
    _needs = ("libnvJitLink.so.*", "libcusparse.so.*")


cusolver = Cusolver(
    "cusolver",
    ["libcusolver.so.12", "libcusolver.so.11"],  # CUDA 13 and CUDA 12.
    STATUSES.enum + DECLARATIONS,
    includes=[cublas],
    check=STATUSES.check,
)
