// Singular values, and the polar decomposition.

cusolverStatus_t cusolverDn<t>gesvd_bufferSize(cusolverDnHandle_t handle, int m, int n, int *lwork);
cusolverStatus_t cusolverDn<t>gesvd(cusolverDnHandle_t handle, signed char jobu, signed char jobvt,
    int m, int n, <T> *A, int lda, <R> *S, <T> *U, int ldu, <T> *VT, int ldvt, <T> *work, int lwork,
    <R> *rwork, int *info);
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

// Jacobi's method, and the approximate method for tall matrices.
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
cusolverStatus_t cusolverDnCreateGesvdjInfo(gesvdjInfo_t *info);
cusolverStatus_t cusolverDnDestroyGesvdjInfo(gesvdjInfo_t info);
cusolverStatus_t cusolverDnXgesvdjSetTolerance(gesvdjInfo_t info, double tolerance);
cusolverStatus_t cusolverDnXgesvdjSetMaxSweeps(gesvdjInfo_t info, int sweeps);
cusolverStatus_t cusolverDnXgesvdjSetSortEig(gesvdjInfo_t info, int sort);
cusolverStatus_t cusolverDnXgesvdjGetResidual(cusolverDnHandle_t handle, gesvdjInfo_t info,
    double *residual);
cusolverStatus_t cusolverDnXgesvdjGetSweeps(cusolverDnHandle_t handle, gesvdjInfo_t info,
    int *sweeps);

// The polar method.
cusolverStatus_t cusolverDnXgesvdp_bufferSize(cusolverDnHandle_t handle, cusolverDnParams_t params,
    cusolverEigMode_t jobz, int econ, int64_t m, int64_t n, cudaDataType typeA, const void *A,
    int64_t lda, cudaDataType typeS, const void *S, cudaDataType typeU, const void *U, int64_t ldu,
    cudaDataType typeV, const void *V, int64_t ldv, cudaDataType computeType, size_t *deviceBytes,
    size_t *hostBytes);
cusolverStatus_t cusolverDnXgesvdp(cusolverDnHandle_t handle, cusolverDnParams_t params,
    cusolverEigMode_t jobz, int econ, int64_t m, int64_t n, cudaDataType typeA, void *A,
    int64_t lda, cudaDataType typeS, void *S, cudaDataType typeU, void *U, int64_t ldu,
    cudaDataType typeV, void *V, int64_t ldv, cudaDataType computeType, void *deviceWork,
    size_t deviceBytes, void *hostWork, size_t hostBytes, int *info, double *hostError);
cusolverStatus_t cusolverDnXpolar_bufferSize(cusolverDnHandle_t handle, cusolverDnParams_t params,
    cublasFillMode_t uplo, int64_t m, int64_t n, cudaDataType typeA, const void *A, int64_t lda,
    cudaDataType typeH, const void *H, int64_t ldh, cudaDataType computeType, size_t *deviceBytes,
    size_t *hostBytes);
cusolverStatus_t cusolverDnXpolar(cusolverDnHandle_t handle, cusolverDnParams_t params,
    cublasFillMode_t uplo, int64_t m, int64_t n, cudaDataType typeA, void *A, int64_t lda,
    cudaDataType typeH, void *H, int64_t ldh, cudaDataType computeType, void *deviceWork,
    size_t deviceBytes, void *hostWork, size_t hostBytes, double *residual, double *normA,
    double *rcond, int *info);

// The randomised method: k singular values, from k + p samples.
cusolverStatus_t cusolverDnXgesvdr_bufferSize(cusolverDnHandle_t handle, cusolverDnParams_t params,
    signed char jobu, signed char jobv, int64_t m, int64_t n, int64_t k, int64_t p,
    int64_t iterations, cudaDataType typeA, const void *A, int64_t lda, cudaDataType typeS,
    const void *S, cudaDataType typeU, const void *U, int64_t ldu, cudaDataType typeV,
    const void *V, int64_t ldv, cudaDataType computeType, size_t *deviceBytes, size_t *hostBytes);
cusolverStatus_t cusolverDnXgesvdr(cusolverDnHandle_t handle, cusolverDnParams_t params,
    signed char jobu, signed char jobv, int64_t m, int64_t n, int64_t k, int64_t p,
    int64_t iterations, cudaDataType typeA, void *A, int64_t lda, cudaDataType typeS, void *S,
    cudaDataType typeU, void *U, int64_t ldu, cudaDataType typeV, void *V, int64_t ldv,
    cudaDataType computeType, void *deviceWork, size_t deviceBytes, void *hostWork,
    size_t hostBytes, int *info);

// The bidiagonal form.
cusolverStatus_t cusolverDn<t>gebrd_bufferSize(cusolverDnHandle_t handle, int m, int n, int *lwork);
cusolverStatus_t cusolverDn<t>gebrd(cusolverDnHandle_t handle, int m, int n, <T> *A, int lda,
    <R> *D, <R> *E, <T> *tauq, <T> *taup, <T> *work, int lwork, int *info);
cusolverStatus_t cusolverDn<t>{orgbr|ungbr}_bufferSize(cusolverDnHandle_t handle,
    cublasSideMode_t side, int m, int n, int k, const <T> *A, int lda, const <T> *tau, int *lwork);
cusolverStatus_t cusolverDn<t>{orgbr|ungbr}(cusolverDnHandle_t handle, cublasSideMode_t side, int m,
    int n, int k, <T> *A, int lda, const <T> *tau, <T> *work, int lwork, int *info);
