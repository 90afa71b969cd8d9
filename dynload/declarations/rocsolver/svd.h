// Singular values. V comes back as its conjugate transpose.

rocblas_status rocsolver_<t>gesvd<_strided_batched>(rocblas_handle handle, rocblas_svect left,
    rocblas_svect right, int m, int n, <T> *A, int lda, rocblas_stride strideA, <R> *S,
    rocblas_stride strideS, <T> *U, int ldu, rocblas_stride strideU, <T> *V, int ldv,
    rocblas_stride strideV, <R> *E, rocblas_stride strideE, rocblas_workmode fast_alg, int *info,
    int batch_count);
rocblas_status rocsolver_<t>gesdd<_strided_batched>(rocblas_handle handle, rocblas_svect left,
    rocblas_svect right, int m, int n, <T> *A, int lda, rocblas_stride strideA, <R> *S,
    rocblas_stride strideS, <T> *U, int ldu, rocblas_stride strideU, <T> *V, int ldv,
    rocblas_stride strideV, int *info, int batch_count);
rocblas_status rocsolver_<t>gesvdj<_strided_batched>(rocblas_handle handle, rocblas_svect left,
    rocblas_svect right, int m, int n, <T> *A, int lda, rocblas_stride strideA, <R> abstol,
    <R> *residual, int max_sweeps, int *n_sweeps, <R> *S, rocblas_stride strideS, <T> *U, int ldu,
    rocblas_stride strideU, <T> *V, int ldv, rocblas_stride strideV, int *info, int batch_count);
rocblas_status rocsolver_<t>gesvdx<_strided_batched>(rocblas_handle handle, rocblas_svect left,
    rocblas_svect right, rocblas_srange srange, int m, int n, <T> *A, int lda,
    rocblas_stride strideA, <R> vl, <R> vu, int il, int iu, int *found, <R> *S,
    rocblas_stride strideS, <T> *U, int ldu, rocblas_stride strideU, <T> *V, int ldv,
    rocblas_stride strideV, int *ifail, rocblas_stride strideF, int *info, int batch_count);

// The bidiagonal form.
rocblas_status rocsolver_<t>gebrd<_strided_batched>(rocblas_handle handle, int m, int n, <T> *A,
    int lda, rocblas_stride strideA, <R> *D, rocblas_stride strideD, <R> *E, rocblas_stride strideE,
    <T> *tauq, rocblas_stride strideQ, <T> *taup, rocblas_stride strideP, int batch_count);
rocblas_status rocsolver_<t>{orgbr|ungbr}(rocblas_handle handle, rocblas_storev storev, int m,
    int n, int k, <T> *A, int lda, <T> *tau);
rocblas_status rocsolver_<t>{ormbr|unmbr}(rocblas_handle handle, rocblas_storev storev,
    rocblas_side side, rocblas_operation trans, int m, int n, int k, <T> *A, int lda, <T> *tau,
    <T> *C, int ldc);
rocblas_status rocsolver_<t>bdsqr(rocblas_handle handle, rocblas_fill uplo, int n, int nv, int nu,
    int nc, <R> *D, <R> *E, <T> *V, int ldv, <T> *U, int ldu, <T> *C, int ldc, int *info);
rocblas_status rocsolver_<r>bdsvdx(rocblas_handle handle, rocblas_fill uplo, rocblas_svect svect,
    rocblas_srange srange, int n, <R> *D, <R> *E, <R> vl, <R> vu, int il, int iu, int *found,
    <R> *S, <T> *Z, int ldz, int *ifail, int *info);
