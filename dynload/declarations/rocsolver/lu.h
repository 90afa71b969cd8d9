// LU, inverses, and the inverse of a triangle. npvt means without pivoting.

rocblas_status rocsolver_<t>getrf<_strided_batched><_64>(rocblas_handle handle, <I> m, <I> n,
    <T> *A, <I> lda, rocblas_stride strideA, <I> *ipiv, rocblas_stride strideP, <I> *info,
    <I> batch_count);
rocblas_status rocsolver_<t>getrs<_strided_batched><_64>(rocblas_handle handle,
    rocblas_operation trans, <I> n, <I> nrhs, <T> *A, <I> lda, rocblas_stride strideA,
    const <I> *ipiv, rocblas_stride strideP, <T> *B, <I> ldb, rocblas_stride strideB,
    <I> batch_count);
rocblas_status rocsolver_<t>gesv<_strided_batched>(rocblas_handle handle, int n, int nrhs, <T> *A,
    int lda, rocblas_stride strideA, int *ipiv, rocblas_stride strideP, <T> *B, int ldb,
    rocblas_stride strideB, int *info, int batch_count);
rocblas_status rocsolver_<t>getri<_strided_batched>(rocblas_handle handle, int n, <T> *A, int lda,
    rocblas_stride strideA, int *ipiv, rocblas_stride strideP, int *info, int batch_count);
rocblas_status rocsolver_<t>getri_outofplace<_strided_batched>(rocblas_handle handle, int n, <T> *A,
    int lda, rocblas_stride strideA, int *ipiv, rocblas_stride strideP, <T> *C, int ldc,
    rocblas_stride strideC, int *info, int batch_count);
rocblas_status rocsolver_<t>laswp(rocblas_handle handle, int n, <T> *A, int lda, int k1, int k2,
    const int *ipiv, int incx);

rocblas_status rocsolver_<t>getrf_npvt<_strided_batched><_64>(rocblas_handle handle, <I> m, <I> n,
    <T> *A, <I> lda, rocblas_stride strideA, <I> *info, <I> batch_count);
rocblas_status rocsolver_<t>getrs_npvt<_strided_batched><_64>(rocblas_handle handle,
    rocblas_operation trans, <I> n, <I> nrhs, <T> *A, <I> lda, rocblas_stride strideA, <T> *B,
    <I> ldb, rocblas_stride strideB, <I> batch_count);
rocblas_status rocsolver_<t>getri_npvt<_strided_batched>(rocblas_handle handle, int n, <T> *A,
    int lda, rocblas_stride strideA, int *info, int batch_count);
rocblas_status rocsolver_<t>getri_npvt_outofplace<_strided_batched>(rocblas_handle handle, int n,
    <T> *A, int lda, rocblas_stride strideA, <T> *C, int ldc, rocblas_stride strideC, int *info,
    int batch_count);

rocblas_status rocsolver_<t>trtri<_strided_batched>(rocblas_handle handle, rocblas_fill uplo,
    rocblas_diagonal diag, int n, <T> *A, int lda, rocblas_stride strideA, int *info,
    int batch_count);

// The condition number.
rocblas_status rocsolver_<t>lange<_64>(rocblas_handle handle, rocsolver_norm_type kind, <I> m,
    <I> n, <T> *A, <I> lda, <R> *norm);
rocblas_status rocsolver_<t>gecon<_64>(rocblas_handle handle, rocsolver_norm_type kind, <I> n,
    <T> *A, <I> lda, <R> *anorm, <R> *rcond);
