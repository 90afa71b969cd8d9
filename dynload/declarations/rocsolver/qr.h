// QR, LQ, QL and RQ, least squares, and Householder reflectors. Only gels has an info.

rocblas_status rocsolver_<t>geqrf<_strided_batched><_64>(rocblas_handle handle, <I> m, <I> n,
    <T> *A, <I> lda, rocblas_stride strideA, <T> *tau, rocblas_stride strideTau, <I> batch_count);
rocblas_status rocsolver_<t>{orgqr|ungqr}(rocblas_handle handle, int m, int n, int k, <T> *A,
    int lda, <T> *tau);
rocblas_status rocsolver_<t>{ormqr|unmqr}(rocblas_handle handle, rocblas_side side,
    rocblas_operation trans, int m, int n, int k, <T> *A, int lda, <T> *tau, <T> *C, int ldc);
rocblas_status rocsolver_<t>gelqf<_strided_batched>(rocblas_handle handle, int m, int n, <T> *A,
    int lda, rocblas_stride strideA, <T> *tau, rocblas_stride strideTau, int batch_count);
rocblas_status rocsolver_<t>{orglq|unglq}(rocblas_handle handle, int m, int n, int k, <T> *A,
    int lda, <T> *tau);
rocblas_status rocsolver_<t>{ormlq|unmlq}(rocblas_handle handle, rocblas_side side,
    rocblas_operation trans, int m, int n, int k, <T> *A, int lda, <T> *tau, <T> *C, int ldc);
rocblas_status rocsolver_<t>geqlf<_strided_batched>(rocblas_handle handle, int m, int n, <T> *A,
    int lda, rocblas_stride strideA, <T> *tau, rocblas_stride strideTau, int batch_count);
rocblas_status rocsolver_<t>{orgql|ungql}(rocblas_handle handle, int m, int n, int k, <T> *A,
    int lda, <T> *tau);
rocblas_status rocsolver_<t>{ormql|unmql}(rocblas_handle handle, rocblas_side side,
    rocblas_operation trans, int m, int n, int k, <T> *A, int lda, <T> *tau, <T> *C, int ldc);
rocblas_status rocsolver_<t>gerqf<_strided_batched>(rocblas_handle handle, int m, int n, <T> *A,
    int lda, rocblas_stride strideA, <T> *tau, rocblas_stride strideTau, int batch_count);

rocblas_status rocsolver_<t>gels<_strided_batched>(rocblas_handle handle, rocblas_operation trans,
    int m, int n, int nrhs, <T> *A, int lda, rocblas_stride strideA, <T> *B, int ldb,
    rocblas_stride strideB, int *info, int batch_count);

rocblas_status rocsolver_<t>larfg<_64>(rocblas_handle handle, <I> n, <T> *alpha, <T> *x, <I> incx,
    <T> *tau);
rocblas_status rocsolver_<t>larft(rocblas_handle handle, rocblas_direct direct,
    rocblas_storev storev, int n, int k, <T> *V, int ldv, <T> *tau, <T> *T, int ldt);
rocblas_status rocsolver_<t>larfb(rocblas_handle handle, rocblas_side side, rocblas_operation trans,
    rocblas_direct direct, rocblas_storev storev, int m, int n, int k, <T> *V, int ldv, <T> *T,
    int ldt, <T> *A, int lda);
