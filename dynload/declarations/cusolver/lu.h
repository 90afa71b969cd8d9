// LU with partial pivoting, and the inverse of a triangle.

cusolverStatus_t cusolverDn<t>getrf_bufferSize(cusolverDnHandle_t handle, int m, int n, <T> *A,
    int lda, int *lwork);
cusolverStatus_t cusolverDn<t>getrf(cusolverDnHandle_t handle, int m, int n, <T> *A, int lda,
    <T> *work, int *ipiv, int *info);
cusolverStatus_t cusolverDn<t>getrs(cusolverDnHandle_t handle, cublasOperation_t trans, int n,
    int nrhs, const <T> *A, int lda, const int *ipiv, <T> *B, int ldb, int *info);
cusolverStatus_t cusolverDn<t>laswp(cusolverDnHandle_t handle, int n, <T> *A, int lda, int k1,
    int k2, const int *ipiv, int incx);

cusolverStatus_t cusolverDnXgetrf_bufferSize(cusolverDnHandle_t handle, cusolverDnParams_t params,
    int64_t m, int64_t n, cudaDataType typeA, const void *A, int64_t lda, cudaDataType computeType,
    size_t *deviceBytes, size_t *hostBytes);
cusolverStatus_t cusolverDnXgetrf(cusolverDnHandle_t handle, cusolverDnParams_t params, int64_t m,
    int64_t n, cudaDataType typeA, void *A, int64_t lda, int64_t *ipiv, cudaDataType computeType,
    void *deviceWork, size_t deviceBytes, void *hostWork, size_t hostBytes, int *info);
cusolverStatus_t cusolverDnXgetrs(cusolverDnHandle_t handle, cusolverDnParams_t params,
    cublasOperation_t trans, int64_t n, int64_t nrhs, cudaDataType typeA, const void *A,
    int64_t lda, const int64_t *ipiv, cudaDataType typeB, void *B, int64_t ldb, int *info);
cusolverStatus_t cusolverDnXtrtri_bufferSize(cusolverDnHandle_t handle, cublasFillMode_t uplo,
    cublasDiagType_t diag, int64_t n, cudaDataType typeA, void *A, int64_t lda, size_t *deviceBytes,
    size_t *hostBytes);
cusolverStatus_t cusolverDnXtrtri(cusolverDnHandle_t handle, cublasFillMode_t uplo,
    cublasDiagType_t diag, int64_t n, cudaDataType typeA, void *A, int64_t lda, void *deviceWork,
    size_t deviceBytes, void *hostWork, size_t hostBytes, int *info);
