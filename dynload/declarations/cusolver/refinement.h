// Solves in a lower precision, with iterative refinement. <tt> is two letters: the precision of
// the arrays, and then the lowest one that is used inside.

cusolverStatus_t cusolverDn<tt>gesv_bufferSize(cusolverDnHandle_t handle, int n, int nrhs, <T> *A,
    int lda, int *ipiv, <T> *B, int ldb, <T> *X, int ldx, void *work, size_t *workBytes);
cusolverStatus_t cusolverDn<tt>gesv(cusolverDnHandle_t handle, int n, int nrhs, <T> *A, int lda,
    int *ipiv, <T> *B, int ldb, <T> *X, int ldx, void *work, size_t workBytes, int *iterations,
    int *info);
cusolverStatus_t cusolverDn<tt>gels_bufferSize(cusolverDnHandle_t handle, int m, int n, int nrhs,
    <T> *A, int lda, <T> *B, int ldb, <T> *X, int ldx, void *work, size_t *workBytes);
cusolverStatus_t cusolverDn<tt>gels(cusolverDnHandle_t handle, int m, int n, int nrhs, <T> *A,
    int lda, <T> *B, int ldb, <T> *X, int ldx, void *work, size_t workBytes, int *iterations,
    int *info);

cusolverStatus_t cusolverDnIRSXgesv_bufferSize(cusolverDnHandle_t handle,
    cusolverDnIRSParams_t params, int n, int nrhs, size_t *workBytes);
cusolverStatus_t cusolverDnIRSXgesv(cusolverDnHandle_t handle, cusolverDnIRSParams_t params,
    cusolverDnIRSInfos_t infos, int n, int nrhs, void *A, int lda, void *B, int ldb, void *X,
    int ldx, void *work, size_t workBytes, int *iterations, int *info);
cusolverStatus_t cusolverDnIRSXgels_bufferSize(cusolverDnHandle_t handle,
    cusolverDnIRSParams_t params, int m, int n, int nrhs, size_t *workBytes);
cusolverStatus_t cusolverDnIRSXgels(cusolverDnHandle_t handle, cusolverDnIRSParams_t params,
    cusolverDnIRSInfos_t infos, int m, int n, int nrhs, void *A, int lda, void *B, int ldb, void *X,
    int ldx, void *work, size_t workBytes, int *iterations, int *info);

cusolverStatus_t cusolverDnIRSParamsCreate(cusolverDnIRSParams_t *params);
cusolverStatus_t cusolverDnIRSParamsDestroy(cusolverDnIRSParams_t params);
cusolverStatus_t cusolverDnIRSParamsSetRefinementSolver(cusolverDnIRSParams_t params,
    cusolverIRSRefinement_t solver);
cusolverStatus_t cusolverDnIRSParamsSetSolverMainPrecision(cusolverDnIRSParams_t params,
    cusolverPrecType_t precision);
cusolverStatus_t cusolverDnIRSParamsSetSolverLowestPrecision(cusolverDnIRSParams_t params,
    cusolverPrecType_t precision);
cusolverStatus_t cusolverDnIRSParamsSetSolverPrecisions(cusolverDnIRSParams_t params,
    cusolverPrecType_t mainPrecision, cusolverPrecType_t lowestPrecision);
cusolverStatus_t cusolverDnIRSParamsSetTol(cusolverDnIRSParams_t params, double tolerance);
cusolverStatus_t cusolverDnIRSParamsSetTolInner(cusolverDnIRSParams_t params, double tolerance);
cusolverStatus_t cusolverDnIRSParamsSetMaxIters(cusolverDnIRSParams_t params, int iterations);
cusolverStatus_t cusolverDnIRSParamsSetMaxItersInner(cusolverDnIRSParams_t params, int iterations);
cusolverStatus_t cusolverDnIRSParamsGetMaxIters(cusolverDnIRSParams_t params, int *iterations);
cusolverStatus_t cusolverDnIRSParamsEnableFallback(cusolverDnIRSParams_t params);
cusolverStatus_t cusolverDnIRSParamsDisableFallback(cusolverDnIRSParams_t params);

cusolverStatus_t cusolverDnIRSInfosCreate(cusolverDnIRSInfos_t *infos);
cusolverStatus_t cusolverDnIRSInfosDestroy(cusolverDnIRSInfos_t infos);
cusolverStatus_t cusolverDnIRSInfosGetNiters(cusolverDnIRSInfos_t infos, int *iterations);
cusolverStatus_t cusolverDnIRSInfosGetOuterNiters(cusolverDnIRSInfos_t infos, int *iterations);
cusolverStatus_t cusolverDnIRSInfosGetMaxIters(cusolverDnIRSInfos_t infos, int *iterations);
cusolverStatus_t cusolverDnIRSInfosRequestResidual(cusolverDnIRSInfos_t infos);
cusolverStatus_t cusolverDnIRSInfosGetResidualHistory(cusolverDnIRSInfos_t infos, void **history);
