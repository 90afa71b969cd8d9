// The generalised Hermitian eigenproblem, in which B is positive definite.

rocblas_status rocsolver_<t>{sygv|hegv}<_strided_batched>(rocblas_handle handle,
    rocblas_eform itype, rocblas_evect evect, rocblas_fill uplo, int n, <T> *A, int lda,
    rocblas_stride strideA, <T> *B, int ldb, rocblas_stride strideB, <R> *D, rocblas_stride strideD,
    <R> *E, rocblas_stride strideE, int *info, int batch_count);
rocblas_status rocsolver_<t>{sygvd|hegvd}<_strided_batched>(rocblas_handle handle,
    rocblas_eform itype, rocblas_evect evect, rocblas_fill uplo, int n, <T> *A, int lda,
    rocblas_stride strideA, <T> *B, int ldb, rocblas_stride strideB, <R> *D, rocblas_stride strideD,
    <R> *E, rocblas_stride strideE, int *info, int batch_count);
rocblas_status rocsolver_<t>{sygvj|hegvj}<_strided_batched>(rocblas_handle handle,
    rocblas_eform itype, rocblas_evect evect, rocblas_fill uplo, int n, <T> *A, int lda,
    rocblas_stride strideA, <T> *B, int ldb, rocblas_stride strideB, <R> abstol, <R> *residual,
    int max_sweeps, int *n_sweeps, <R> *W, rocblas_stride strideW, int *info, int batch_count);
rocblas_status rocsolver_<t>{sygvdj|hegvdj}<_strided_batched>(rocblas_handle handle,
    rocblas_eform itype, rocblas_evect evect, rocblas_fill uplo, int n, <T> *A, int lda,
    rocblas_stride strideA, <T> *B, int ldb, rocblas_stride strideB, <R> *D, rocblas_stride strideD,
    int *info, int batch_count);
rocblas_status rocsolver_<t>{sygvx|hegvx}<_strided_batched>(rocblas_handle handle,
    rocblas_eform itype, rocblas_evect evect, rocblas_erange erange, rocblas_fill uplo, int n,
    <T> *A, int lda, rocblas_stride strideA, <T> *B, int ldb, rocblas_stride strideB, <R> vl,
    <R> vu, int il, int iu, <R> abstol, int *found, <R> *W, rocblas_stride strideW, <T> *Z, int ldz,
    rocblas_stride strideZ, int *ifail, rocblas_stride strideF, int *info, int batch_count);
rocblas_status rocsolver_<t>{sygvdx|hegvdx}<_strided_batched>(rocblas_handle handle,
    rocblas_eform itype, rocblas_evect evect, rocblas_erange erange, rocblas_fill uplo, int n,
    <T> *A, int lda, rocblas_stride strideA, <T> *B, int ldb, rocblas_stride strideB, <R> vl,
    <R> vu, int il, int iu, int *found, <R> *W, rocblas_stride strideW, <T> *Z, int ldz,
    rocblas_stride strideZ, int *info, int batch_count);
rocblas_status rocsolver_<t>{sygst|hegst}<_strided_batched>(rocblas_handle handle,
    rocblas_eform itype, rocblas_fill uplo, int n, <T> *A, int lda, rocblas_stride strideA, <T> *B,
    int ldb, rocblas_stride strideB, int batch_count);
