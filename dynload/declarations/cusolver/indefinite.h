// Indefinite matrices, by Bunch and Kaufman's pivoting. For complex input, sy means symmetric.

cusolverStatus_t cusolverDn<t>sytrf_bufferSize(cusolverDnHandle_t handle, int n, <T> *A, int lda,
    int *lwork);
cusolverStatus_t cusolverDn<t>sytrf(cusolverDnHandle_t handle, cublasFillMode_t uplo, int n, <T> *A,
    int lda, int *ipiv, <T> *work, int lwork, int *info);
cusolverStatus_t cusolverDn<t>sytri_bufferSize(cusolverDnHandle_t handle, cublasFillMode_t uplo,
    int n, <T> *A, int lda, const int *ipiv, int *lwork);
cusolverStatus_t cusolverDn<t>sytri(cusolverDnHandle_t handle, cublasFillMode_t uplo, int n, <T> *A,
    int lda, const int *ipiv, <T> *work, int lwork, int *info);

cusolverStatus_t cusolverDnXsytrf_bufferSize(cusolverDnHandle_t handle, cusolverDnParams_t params,
    cublasFillMode_t uplo, int64_t n, cudaDataType typeA, const void *A, int64_t lda,
    const int64_t *ipiv, cudaDataType computeType, size_t *deviceBytes, size_t *hostBytes);
cusolverStatus_t cusolverDnXsytrf(cusolverDnHandle_t handle, cusolverDnParams_t params,
    cublasFillMode_t uplo, int64_t n, cudaDataType typeA, void *A, int64_t lda, int64_t *ipiv,
    cudaDataType computeType, void *deviceWork, size_t deviceBytes, void *hostWork,
    size_t hostBytes, int *info);
cusolverStatus_t cusolverDnXsytrs_bufferSize(cusolverDnHandle_t handle, cublasFillMode_t uplo,
    int64_t n, int64_t nrhs, cudaDataType typeA, const void *A, int64_t lda, const int64_t *ipiv,
    cudaDataType typeB, void *B, int64_t ldb, size_t *deviceBytes, size_t *hostBytes);
cusolverStatus_t cusolverDnXsytrs(cusolverDnHandle_t handle, cublasFillMode_t uplo, int64_t n,
    int64_t nrhs, cudaDataType typeA, const void *A, int64_t lda, const int64_t *ipiv,
    cudaDataType typeB, void *B, int64_t ldb, void *deviceWork, size_t deviceBytes, void *hostWork,
    size_t hostBytes, int *info);

cusolverStatus_t cusolverDnXhetrf_bufferSize(cusolverDnHandle_t handle, cusolverDnParams_t params,
    cublasFillMode_t uplo, int64_t n, cudaDataType typeA, const void *A, int64_t lda,
    const int64_t *ipiv, cudaDataType computeType, size_t *deviceBytes, size_t *hostBytes);
cusolverStatus_t cusolverDnXhetrf(cusolverDnHandle_t handle, cusolverDnParams_t params,
    cublasFillMode_t uplo, int64_t n, cudaDataType typeA, void *A, int64_t lda, int64_t *ipiv,
    cudaDataType computeType, void *deviceWork, size_t deviceBytes, void *hostWork,
    size_t hostBytes, int *info);
cusolverStatus_t cusolverDnXhetrs_bufferSize(cusolverDnHandle_t handle, cusolverDnParams_t params,
    cublasFillMode_t uplo, int64_t n, int64_t nrhs, cudaDataType typeA, const void *A, int64_t lda,
    const int64_t *ipiv, cudaDataType typeB, void *B, int64_t ldb, size_t *deviceBytes,
    size_t *hostBytes);
cusolverStatus_t cusolverDnXhetrs(cusolverDnHandle_t handle, cusolverDnParams_t params,
    cublasFillMode_t uplo, int64_t n, int64_t nrhs, cudaDataType typeA, const void *A, int64_t lda,
    const int64_t *ipiv, cudaDataType typeB, void *B, int64_t ldb, void *deviceWork,
    size_t deviceBytes, void *hostWork, size_t hostBytes, int *info);
