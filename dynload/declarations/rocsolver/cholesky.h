// Positive definite matrices.

rocblas_status rocsolver_<t>potrf<_strided_batched><_64>(rocblas_handle handle, rocblas_fill uplo,
    <I> n, <T> *A, <I> lda, rocblas_stride strideA, <I> *info, <I> batch_count);
rocblas_status rocsolver_<t>potrs<_strided_batched><_64>(rocblas_handle handle, rocblas_fill uplo,
    <I> n, <I> nrhs, <T> *A, <I> lda, rocblas_stride strideA, <T> *B, <I> ldb,
    rocblas_stride strideB, <I> batch_count);
rocblas_status rocsolver_<t>posv<_strided_batched>(rocblas_handle handle, rocblas_fill uplo, int n,
    int nrhs, <T> *A, int lda, rocblas_stride strideA, <T> *B, int ldb, rocblas_stride strideB,
    int *info, int batch_count);
rocblas_status rocsolver_<t>potri<_strided_batched>(rocblas_handle handle, rocblas_fill uplo, int n,
    <T> *A, int lda, rocblas_stride strideA, int *info, int batch_count);
rocblas_status rocsolver_<t>lauum(rocblas_handle handle, rocblas_fill uplo, int n, <T> *A, int lda);
