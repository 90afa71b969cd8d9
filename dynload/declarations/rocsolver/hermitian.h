// The symmetric and Hermitian eigenproblem. In the drivers, E is n reals of scratch for a matrix.

rocblas_status rocsolver_<t>{syev|heev}<_strided_batched>(rocblas_handle handle,
    rocblas_evect evect, rocblas_fill uplo, int n, <T> *A, int lda, rocblas_stride strideA, <R> *D,
    rocblas_stride strideD, <R> *E, rocblas_stride strideE, int *info, int batch_count);
rocblas_status rocsolver_<t>{syevd|heevd}<_strided_batched>(rocblas_handle handle,
    rocblas_evect evect, rocblas_fill uplo, int n, <T> *A, int lda, rocblas_stride strideA, <R> *D,
    rocblas_stride strideD, <R> *E, rocblas_stride strideE, int *info, int batch_count);
rocblas_status rocsolver_<t>{syevj|heevj}<_strided_batched>(rocblas_handle handle,
    rocblas_esort esort, rocblas_evect evect, rocblas_fill uplo, int n, <T> *A, int lda,
    rocblas_stride strideA, <R> abstol, <R> *residual, int max_sweeps, int *n_sweeps, <R> *W,
    rocblas_stride strideW, int *info, int batch_count);
rocblas_status rocsolver_<t>{syevdj|heevdj}<_strided_batched>(rocblas_handle handle,
    rocblas_evect evect, rocblas_fill uplo, int n, <T> *A, int lda, rocblas_stride strideA, <R> *D,
    rocblas_stride strideD, int *info, int batch_count);

// Selected eigenvalues.
rocblas_status rocsolver_<t>{syevx|heevx}<_strided_batched>(rocblas_handle handle,
    rocblas_evect evect, rocblas_erange erange, rocblas_fill uplo, int n, <T> *A, int lda,
    rocblas_stride strideA, <R> vl, <R> vu, int il, int iu, <R> abstol, int *found, <R> *W,
    rocblas_stride strideW, <T> *Z, int ldz, rocblas_stride strideZ, int *ifail,
    rocblas_stride strideF, int *info, int batch_count);
rocblas_status rocsolver_<t>{syevdx|heevdx}<_strided_batched>(rocblas_handle handle,
    rocblas_evect evect, rocblas_erange erange, rocblas_fill uplo, int n, <T> *A, int lda,
    rocblas_stride strideA, <R> vl, <R> vu, int il, int iu, int *found, <R> *W,
    rocblas_stride strideW, <T> *Z, int ldz, rocblas_stride strideZ, int *info, int batch_count);

// The tridiagonal form.
rocblas_status rocsolver_<t>{sytrd|hetrd}<_strided_batched>(rocblas_handle handle,
    rocblas_fill uplo, int n, <T> *A, int lda, rocblas_stride strideA, <R> *D,
    rocblas_stride strideD, <R> *E, rocblas_stride strideE, <T> *tau, rocblas_stride strideTau,
    int batch_count);
rocblas_status rocsolver_<t>{orgtr|ungtr}(rocblas_handle handle, rocblas_fill uplo, int n, <T> *A,
    int lda, <T> *tau);
rocblas_status rocsolver_<t>{ormtr|unmtr}(rocblas_handle handle, rocblas_side side,
    rocblas_fill uplo, rocblas_operation trans, int m, int n, <T> *A, int lda, <T> *tau, <T> *C,
    int ldc);
rocblas_status rocsolver_<r>sterf(rocblas_handle handle, int n, <R> *D, <R> *E, int *info);
rocblas_status rocsolver_<t>steqr(rocblas_handle handle, rocblas_evect evect, int n, <R> *D, <R> *E,
    <T> *C, int ldc, int *info);
rocblas_status rocsolver_<t>stedc(rocblas_handle handle, rocblas_evect evect, int n, <R> *D, <R> *E,
    <T> *C, int ldc, int *info);
rocblas_status rocsolver_<r>stebz(rocblas_handle handle, rocblas_erange erange,
    rocblas_eorder eorder, int n, <R> vl, <R> vu, int il, int iu, <R> abstol, <R> *D, <R> *E,
    int *found, int *nsplit, <R> *W, int *iblock, int *isplit, int *info);
rocblas_status rocsolver_<t>stein(rocblas_handle handle, int n, <R> *D, <R> *E, int *found, <R> *W,
    int *iblock, int *isplit, <T> *Z, int ldz, int *ifail, int *info);
