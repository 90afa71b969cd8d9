// Indefinite matrices, by Bunch and Kaufman's pivoting. For complex input, sy means symmetric.

rocblas_status rocsolver_<t>sytrf<_strided_batched>(rocblas_handle handle, rocblas_fill uplo, int n,
    <T> *A, int lda, rocblas_stride strideA, int *ipiv, rocblas_stride strideP, int *info,
    int batch_count);
rocblas_status rocsolver_<t>sytrs<_strided_batched><_64>(rocblas_handle handle, rocblas_fill uplo,
    <I> n, <I> nrhs, <T> *A, <I> lda, rocblas_stride strideA, <I> *ipiv, rocblas_stride strideP,
    <T> *B, <I> ldb, rocblas_stride strideB, <I> batch_count);
