// Positive definite matrices.

cusolverStatus_t cusolverDn<t>potrf_bufferSize(cusolverDnHandle_t handle, cublasFillMode_t uplo,
    int n, <T> *A, int lda, int *lwork);
cusolverStatus_t cusolverDn<t>potrf(cusolverDnHandle_t handle, cublasFillMode_t uplo, int n, <T> *A,
    int lda, <T> *work, int lwork, int *info);
cusolverStatus_t cusolverDn<t>potrs(cusolverDnHandle_t handle, cublasFillMode_t uplo, int n,
    int nrhs, const <T> *A, int lda, <T> *B, int ldb, int *info);
cusolverStatus_t cusolverDn<t>potrfBatched(cusolverDnHandle_t handle, cublasFillMode_t uplo, int n,
    <T> *A[], int lda, int *info, int batchSize);
cusolverStatus_t cusolverDn<t>potrsBatched(cusolverDnHandle_t handle, cublasFillMode_t uplo, int n,
    int nrhs, <T> *A[], int lda, <T> *B[], int ldb, int *info, int batchSize);
cusolverStatus_t cusolverDn<t>potri_bufferSize(cusolverDnHandle_t handle, cublasFillMode_t uplo,
    int n, <T> *A, int lda, int *lwork);
cusolverStatus_t cusolverDn<t>potri(cusolverDnHandle_t handle, cublasFillMode_t uplo, int n, <T> *A,
    int lda, <T> *work, int lwork, int *info);
cusolverStatus_t cusolverDn<t>lauum_bufferSize(cusolverDnHandle_t handle, cublasFillMode_t uplo,
    int n, <T> *A, int lda, int *lwork);
cusolverStatus_t cusolverDn<t>lauum(cusolverDnHandle_t handle, cublasFillMode_t uplo, int n, <T> *A,
    int lda, <T> *work, int lwork, int *info);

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
