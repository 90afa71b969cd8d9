// The generalised Hermitian eigenproblem, in which B is positive definite.

cusolverStatus_t cusolverDn<t>{sygvd|hegvd}_bufferSize(cusolverDnHandle_t handle,
    cusolverEigType_t itype, cusolverEigMode_t jobz, cublasFillMode_t uplo, int n, const <T> *A,
    int lda, const <T> *B, int ldb, const <R> *W, int *lwork);
cusolverStatus_t cusolverDn<t>{sygvd|hegvd}(cusolverDnHandle_t handle, cusolverEigType_t itype,
    cusolverEigMode_t jobz, cublasFillMode_t uplo, int n, <T> *A, int lda, <T> *B, int ldb, <R> *W,
    <T> *work, int lwork, int *info);
cusolverStatus_t cusolverDn<t>{sygvdx|hegvdx}_bufferSize(cusolverDnHandle_t handle,
    cusolverEigType_t itype, cusolverEigMode_t jobz, cusolverEigRange_t range,
    cublasFillMode_t uplo, int n, const <T> *A, int lda, const <T> *B, int ldb, <R> vl, <R> vu,
    int il, int iu, int *found, const <R> *W, int *lwork);
cusolverStatus_t cusolverDn<t>{sygvdx|hegvdx}(cusolverDnHandle_t handle, cusolverEigType_t itype,
    cusolverEigMode_t jobz, cusolverEigRange_t range, cublasFillMode_t uplo, int n, <T> *A, int lda,
    <T> *B, int ldb, <R> vl, <R> vu, int il, int iu, int *found, <R> *W, <T> *work, int lwork,
    int *info);
cusolverStatus_t cusolverDn<t>{sygvj|hegvj}_bufferSize(cusolverDnHandle_t handle,
    cusolverEigType_t itype, cusolverEigMode_t jobz, cublasFillMode_t uplo, int n, const <T> *A,
    int lda, const <T> *B, int ldb, const <R> *W, int *lwork, syevjInfo_t params);
cusolverStatus_t cusolverDn<t>{sygvj|hegvj}(cusolverDnHandle_t handle, cusolverEigType_t itype,
    cusolverEigMode_t jobz, cublasFillMode_t uplo, int n, <T> *A, int lda, <T> *B, int ldb, <R> *W,
    <T> *work, int lwork, int *info, syevjInfo_t params);

cusolverStatus_t cusolverDnXsygvd_bufferSize(cusolverDnHandle_t handle, cusolverDnParams_t params,
    cusolverEigType_t itype, cusolverEigMode_t jobz, cublasFillMode_t uplo, int64_t n,
    cudaDataType typeA, const void *A, int64_t lda, cudaDataType typeB, const void *B, int64_t ldb,
    cudaDataType typeW, const void *W, cudaDataType computeType, size_t *deviceBytes,
    size_t *hostBytes);
cusolverStatus_t cusolverDnXsygvd(cusolverDnHandle_t handle, cusolverDnParams_t params,
    cusolverEigType_t itype, cusolverEigMode_t jobz, cublasFillMode_t uplo, int64_t n,
    cudaDataType typeA, void *A, int64_t lda, cudaDataType typeB, void *B, int64_t ldb,
    cudaDataType typeW, void *W, cudaDataType computeType, void *deviceWork, size_t deviceBytes,
    void *hostWork, size_t hostBytes, int *info);
cusolverStatus_t cusolverDnXsygvdx_bufferSize(cusolverDnHandle_t handle, cusolverDnParams_t params,
    cusolverEigType_t itype, cusolverEigMode_t jobz, cublasFillMode_t uplo, int64_t n,
    cudaDataType typeA, const void *A, int64_t lda, cudaDataType typeB, const void *B, int64_t ldb,
    void *vl, void *vu, int64_t il, int64_t iu, int64_t *found, cudaDataType typeW, const void *W,
    cudaDataType computeType, size_t *deviceBytes, size_t *hostBytes);
cusolverStatus_t cusolverDnXsygvdx(cusolverDnHandle_t handle, cusolverDnParams_t params,
    cusolverEigType_t itype, cusolverEigMode_t jobz, cusolverEigRange_t range,
    cublasFillMode_t uplo, int64_t n, cudaDataType typeA, void *A, int64_t lda, cudaDataType typeB,
    void *B, int64_t ldb, void *vl, void *vu, int64_t il, int64_t iu, int64_t *found,
    cudaDataType typeW, void *W, cudaDataType computeType, void *deviceWork, size_t deviceBytes,
    void *hostWork, size_t hostBytes, int *info);
cusolverStatus_t cusolverDnXsygvStridedBatched_bufferSize(cusolverDnHandle_t handle,
    cusolverDnParams_t params, cusolverEigType_t itype, cusolverEigMode_t jobz,
    cublasFillMode_t uplo, int64_t n, cudaDataType typeA, const void *A, int64_t lda,
    int64_t strideA, cudaDataType typeB, const void *B, int64_t ldb, int64_t strideB,
    cudaDataType typeW, const void *W, int64_t strideW, cudaDataType computeType, int64_t batchSize,
    size_t *deviceBytes, size_t *hostBytes);
cusolverStatus_t cusolverDnXsygvStridedBatched(cusolverDnHandle_t handle, cusolverDnParams_t params,
    cusolverEigType_t itype, cusolverEigMode_t jobz, cublasFillMode_t uplo, int64_t n,
    cudaDataType typeA, void *A, int64_t lda, int64_t strideA, cudaDataType typeB, void *B,
    int64_t ldb, int64_t strideB, cudaDataType typeW, void *W, int64_t strideW,
    cudaDataType computeType, int64_t batchSize, void *deviceWork, size_t deviceBytes,
    void *hostWork, size_t hostBytes, int *info);
