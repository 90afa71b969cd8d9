// The non-symmetric eigenproblem.

cusolverStatus_t cusolverDnXgeev_bufferSize(cusolverDnHandle_t handle, cusolverDnParams_t params,
    cusolverEigMode_t jobvl, cusolverEigMode_t jobvr, int64_t n, cudaDataType typeA, const void *A,
    int64_t lda, cudaDataType typeW, const void *W, cudaDataType typeVL, const void *VL,
    int64_t ldvl, cudaDataType typeVR, const void *VR, int64_t ldvr, cudaDataType computeType,
    size_t *deviceBytes, size_t *hostBytes);
cusolverStatus_t cusolverDnXgeev(cusolverDnHandle_t handle, cusolverDnParams_t params,
    cusolverEigMode_t jobvl, cusolverEigMode_t jobvr, int64_t n, cudaDataType typeA, void *A,
    int64_t lda, cudaDataType typeW, void *W, cudaDataType typeVL, void *VL, int64_t ldvl,
    cudaDataType typeVR, void *VR, int64_t ldvr, cudaDataType computeType, void *deviceWork,
    size_t deviceBytes, void *hostWork, size_t hostBytes, int *info);
