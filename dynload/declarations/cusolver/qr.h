// QR, and products of Householder reflectors.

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

cusolverStatus_t cusolverDnXgeqrf_bufferSize(cusolverDnHandle_t handle, cusolverDnParams_t params,
    int64_t m, int64_t n, cudaDataType typeA, const void *A, int64_t lda, cudaDataType typeTau,
    const void *tau, cudaDataType computeType, size_t *deviceBytes, size_t *hostBytes);
cusolverStatus_t cusolverDnXgeqrf(cusolverDnHandle_t handle, cusolverDnParams_t params, int64_t m,
    int64_t n, cudaDataType typeA, void *A, int64_t lda, cudaDataType typeTau, void *tau,
    cudaDataType computeType, void *deviceWork, size_t deviceBytes, void *hostWork,
    size_t hostBytes, int *info);
cusolverStatus_t cusolverDnXlarft_bufferSize(cusolverDnHandle_t handle, cusolverDnParams_t params,
    cusolverDirectMode_t direct, cusolverStorevMode_t storev, int64_t n, int64_t k,
    cudaDataType typeV, const void *V, int64_t ldv, cudaDataType typeTau, const void *tau,
    cudaDataType typeT, void *T, int64_t ldt, cudaDataType computeType, size_t *deviceBytes,
    size_t *hostBytes);
cusolverStatus_t cusolverDnXlarft(cusolverDnHandle_t handle, cusolverDnParams_t params,
    cusolverDirectMode_t direct, cusolverStorevMode_t storev, int64_t n, int64_t k,
    cudaDataType typeV, const void *V, int64_t ldv, cudaDataType typeTau, const void *tau,
    cudaDataType typeT, void *T, int64_t ldt, cudaDataType computeType, void *deviceWork,
    size_t deviceBytes, void *hostWork, size_t hostBytes);
