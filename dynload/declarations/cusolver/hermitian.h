// The symmetric and Hermitian eigenproblem.

cusolverStatus_t cusolverDn<t>{syevd|heevd}_bufferSize(cusolverDnHandle_t handle,
    cusolverEigMode_t jobz, cublasFillMode_t uplo, int n, const <T> *A, int lda, const <R> *W,
    int *lwork);
cusolverStatus_t cusolverDn<t>{syevd|heevd}(cusolverDnHandle_t handle, cusolverEigMode_t jobz,
    cublasFillMode_t uplo, int n, <T> *A, int lda, <R> *W, <T> *work, int lwork, int *info);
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

// Selected eigenvalues. `found` is on the host.
cusolverStatus_t cusolverDn<t>{syevdx|heevdx}_bufferSize(cusolverDnHandle_t handle,
    cusolverEigMode_t jobz, cusolverEigRange_t range, cublasFillMode_t uplo, int n, const <T> *A,
    int lda, <R> vl, <R> vu, int il, int iu, int *found, const <R> *W, int *lwork);
cusolverStatus_t cusolverDn<t>{syevdx|heevdx}(cusolverDnHandle_t handle, cusolverEigMode_t jobz,
    cusolverEigRange_t range, cublasFillMode_t uplo, int n, <T> *A, int lda, <R> vl, <R> vu, int il,
    int iu, int *found, <R> *W, <T> *work, int lwork, int *info);
cusolverStatus_t cusolverDnXsyevdx_bufferSize(cusolverDnHandle_t handle, cusolverDnParams_t params,
    cusolverEigMode_t jobz, cusolverEigRange_t range, cublasFillMode_t uplo, int64_t n,
    cudaDataType typeA, const void *A, int64_t lda, void *vl, void *vu, int64_t il, int64_t iu,
    int64_t *found, cudaDataType typeW, const void *W, cudaDataType computeType,
    size_t *deviceBytes, size_t *hostBytes);
cusolverStatus_t cusolverDnXsyevdx(cusolverDnHandle_t handle, cusolverDnParams_t params,
    cusolverEigMode_t jobz, cusolverEigRange_t range, cublasFillMode_t uplo, int64_t n,
    cudaDataType typeA, void *A, int64_t lda, void *vl, void *vu, int64_t il, int64_t iu,
    int64_t *found, cudaDataType typeW, void *W, cudaDataType computeType, void *deviceWork,
    size_t deviceBytes, void *hostWork, size_t hostBytes, int *info);

// Jacobi's method.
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
cusolverStatus_t cusolverDnCreateSyevjInfo(syevjInfo_t *info);
cusolverStatus_t cusolverDnDestroySyevjInfo(syevjInfo_t info);
cusolverStatus_t cusolverDnXsyevjSetTolerance(syevjInfo_t info, double tolerance);
cusolverStatus_t cusolverDnXsyevjSetMaxSweeps(syevjInfo_t info, int sweeps);
cusolverStatus_t cusolverDnXsyevjSetSortEig(syevjInfo_t info, int sort);
cusolverStatus_t cusolverDnXsyevjGetResidual(cusolverDnHandle_t handle, syevjInfo_t info,
    double *residual);
cusolverStatus_t cusolverDnXsyevjGetSweeps(cusolverDnHandle_t handle, syevjInfo_t info,
    int *sweeps);

// The tridiagonal form.
cusolverStatus_t cusolverDn<t>{sytrd|hetrd}_bufferSize(cusolverDnHandle_t handle,
    cublasFillMode_t uplo, int n, const <T> *A, int lda, const <R> *D, const <R> *E, const <T> *tau,
    int *lwork);
cusolverStatus_t cusolverDn<t>{sytrd|hetrd}(cusolverDnHandle_t handle, cublasFillMode_t uplo, int n,
    <T> *A, int lda, <R> *D, <R> *E, <T> *tau, <T> *work, int lwork, int *info);
cusolverStatus_t cusolverDn<t>{orgtr|ungtr}_bufferSize(cusolverDnHandle_t handle,
    cublasFillMode_t uplo, int n, const <T> *A, int lda, const <T> *tau, int *lwork);
cusolverStatus_t cusolverDn<t>{orgtr|ungtr}(cusolverDnHandle_t handle, cublasFillMode_t uplo, int n,
    <T> *A, int lda, const <T> *tau, <T> *work, int lwork, int *info);
cusolverStatus_t cusolverDn<t>{ormtr|unmtr}_bufferSize(cusolverDnHandle_t handle,
    cublasSideMode_t side, cublasFillMode_t uplo, cublasOperation_t trans, int m, int n,
    const <T> *A, int lda, const <T> *tau, const <T> *C, int ldc, int *lwork);
cusolverStatus_t cusolverDn<t>{ormtr|unmtr}(cusolverDnHandle_t handle, cublasSideMode_t side,
    cublasFillMode_t uplo, cublasOperation_t trans, int m, int n, <T> *A, int lda, <T> *tau, <T> *C,
    int ldc, <T> *work, int lwork, int *info);
cusolverStatus_t cusolverDnXstedc_bufferSize(cusolverDnHandle_t handle, cusolverDnParams_t params,
    cusolverEigComp_t compz, int64_t n, cudaDataType typeDE, const void *D, const void *E,
    cudaDataType typeZ, const void *Z, int64_t ldz, cudaDataType computeType, size_t *deviceBytes,
    size_t *hostBytes);
cusolverStatus_t cusolverDnXstedc(cusolverDnHandle_t handle, cusolverDnParams_t params,
    cusolverEigComp_t compz, int64_t n, cudaDataType typeDE, void *D, void *E, cudaDataType typeZ,
    void *Z, int64_t ldz, cudaDataType computeType, void *deviceWork, size_t deviceBytes,
    void *hostWork, size_t hostBytes, int *info);
