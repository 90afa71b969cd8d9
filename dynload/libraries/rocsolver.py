"""rocSOLVER's dense routines. They take rocBLAS's handle and return its status."""

from __future__ import annotations

from dynload.libraries.rocblas import STATUSES, rocblas
from dynload.libraries.rocm import RocmLibrary

DECLARATIONS = """
typedef enum {
    rocblas_svect_all = 191, rocblas_svect_singular = 192, rocblas_svect_overwrite = 193,
    rocblas_svect_none = 194
} rocblas_svect;
typedef enum { rocblas_outofplace = 201, rocblas_inplace = 202 } rocblas_workmode;
typedef enum { rocblas_evect_original = 211, rocblas_evect_none = 213 } rocblas_evect;
typedef enum { rocblas_esort_none = 251, rocblas_esort_ascending = 252 } rocblas_esort;

rocblas_status rocsolver_get_version_string(char *text, size_t length);

/* QR. There is no info, and orgqr and ormqr have no batched forms. */
rocblas_status rocsolver_<t>geqrf<_64>(rocblas_handle handle, <I> m, <I> n, <T> *A, <I> lda,
    <T> *tau);
rocblas_status rocsolver_<t>geqrf_batched<_64>(rocblas_handle handle, <I> m, <I> n, <T> *const A[],
    <I> lda, <T> *tau, rocblas_stride strideTau, <I> batch_count);
rocblas_status rocsolver_<t>geqrf_strided_batched<_64>(rocblas_handle handle, <I> m, <I> n, <T> *A,
    <I> lda, rocblas_stride strideA, <T> *tau, rocblas_stride strideTau, <I> batch_count);
rocblas_status rocsolver_<t>{orgqr|ungqr}(rocblas_handle handle, int m, int n, int k, <T> *A,
    int lda, <T> *tau);
rocblas_status rocsolver_<t>{ormqr|unmqr}(rocblas_handle handle, rocblas_side side,
    rocblas_operation trans, int m, int n, int k, <T> *A, int lda, <T> *tau, <T> *C, int ldc);

/* LU */
rocblas_status rocsolver_<t>getrf<_64>(rocblas_handle handle, <I> m, <I> n, <T> *A, <I> lda,
    <I> *ipiv, <I> *info);
rocblas_status rocsolver_<t>getrf_batched<_64>(rocblas_handle handle, <I> m, <I> n, <T> *const A[],
    <I> lda, <I> *ipiv, rocblas_stride strideP, <I> *info, <I> batch_count);
rocblas_status rocsolver_<t>getrf_strided_batched<_64>(rocblas_handle handle, <I> m, <I> n, <T> *A,
    <I> lda, rocblas_stride strideA, <I> *ipiv, rocblas_stride strideP, <I> *info, <I> batch_count);
rocblas_status rocsolver_<t>getrs<_64>(rocblas_handle handle, rocblas_operation trans, <I> n,
    <I> nrhs, <T> *A, <I> lda, const <I> *ipiv, <T> *B, <I> ldb);
rocblas_status rocsolver_<t>getrs_batched<_64>(rocblas_handle handle, rocblas_operation trans,
    <I> n, <I> nrhs, <T> *const A[], <I> lda, const <I> *ipiv, rocblas_stride strideP,
    <T> *const B[], <I> ldb, <I> batch_count);
rocblas_status rocsolver_<t>getrs_strided_batched<_64>(rocblas_handle handle,
    rocblas_operation trans, <I> n, <I> nrhs, <T> *A, <I> lda, rocblas_stride strideA,
    const <I> *ipiv, rocblas_stride strideP, <T> *B, <I> ldb, rocblas_stride strideB,
    <I> batch_count);

/* Cholesky */
rocblas_status rocsolver_<t>potrf<_64>(rocblas_handle handle, rocblas_fill uplo, <I> n, <T> *A,
    <I> lda, <I> *info);
rocblas_status rocsolver_<t>potrf_batched<_64>(rocblas_handle handle, rocblas_fill uplo, <I> n,
    <T> *const A[], <I> lda, <I> *info, <I> batch_count);
rocblas_status rocsolver_<t>potrf_strided_batched<_64>(rocblas_handle handle, rocblas_fill uplo,
    <I> n, <T> *A, <I> lda, rocblas_stride strideA, <I> *info, <I> batch_count);
rocblas_status rocsolver_<t>potrs<_64>(rocblas_handle handle, rocblas_fill uplo, <I> n, <I> nrhs,
    <T> *A, <I> lda, <T> *B, <I> ldb);
rocblas_status rocsolver_<t>potrs_batched<_64>(rocblas_handle handle, rocblas_fill uplo, <I> n,
    <I> nrhs, <T> *const A[], <I> lda, <T> *const B[], <I> ldb, <I> batch_count);
rocblas_status rocsolver_<t>potrs_strided_batched<_64>(rocblas_handle handle, rocblas_fill uplo,
    <I> n, <I> nrhs, <T> *A, <I> lda, rocblas_stride strideA, <T> *B, <I> ldb,
    rocblas_stride strideB, <I> batch_count);

/* Least squares */
rocblas_status rocsolver_<t>gels(rocblas_handle handle, rocblas_operation trans, int m, int n,
    int nrhs, <T> *A, int lda, <T> *B, int ldb, int *info);
rocblas_status rocsolver_<t>gels_batched(rocblas_handle handle, rocblas_operation trans, int m,
    int n, int nrhs, <T> *const A[], int lda, <T> *const B[], int ldb, int *info, int batch_count);
rocblas_status rocsolver_<t>gels_strided_batched(rocblas_handle handle, rocblas_operation trans,
    int m, int n, int nrhs, <T> *A, int lda, rocblas_stride strideA, <T> *B, int ldb,
    rocblas_stride strideB, int *info, int batch_count);

/* Eigenvalues. E is n reals of scratch for each matrix. */
rocblas_status rocsolver_<t>{syevd|heevd}(rocblas_handle handle, rocblas_evect evect,
    rocblas_fill uplo, int n, <T> *A, int lda, <R> *D, <R> *E, int *info);
rocblas_status rocsolver_<t>{syevd|heevd}_batched(rocblas_handle handle, rocblas_evect evect,
    rocblas_fill uplo, int n, <T> *const A[], int lda, <R> *D, rocblas_stride strideD, <R> *E,
    rocblas_stride strideE, int *info, int batch_count);
rocblas_status rocsolver_<t>{syevd|heevd}_strided_batched(rocblas_handle handle,
    rocblas_evect evect, rocblas_fill uplo, int n, <T> *A, int lda, rocblas_stride strideA, <R> *D,
    rocblas_stride strideD, <R> *E, rocblas_stride strideE, int *info, int batch_count);
rocblas_status rocsolver_<t>{syevj|heevj}(rocblas_handle handle, rocblas_esort esort,
    rocblas_evect evect, rocblas_fill uplo, int n, <T> *A, int lda, <R> abstol, <R> *residual,
    int max_sweeps, int *n_sweeps, <R> *W, int *info);
rocblas_status rocsolver_<t>{syevj|heevj}_batched(rocblas_handle handle, rocblas_esort esort,
    rocblas_evect evect, rocblas_fill uplo, int n, <T> *const A[], int lda, <R> abstol,
    <R> *residual, int max_sweeps, int *n_sweeps, <R> *W, rocblas_stride strideW, int *info,
    int batch_count);
rocblas_status rocsolver_<t>{syevj|heevj}_strided_batched(rocblas_handle handle,
    rocblas_esort esort, rocblas_evect evect, rocblas_fill uplo, int n, <T> *A, int lda,
    rocblas_stride strideA, <R> abstol, <R> *residual, int max_sweeps, int *n_sweeps, <R> *W,
    rocblas_stride strideW, int *info, int batch_count);

/* Singular values. V comes back as its conjugate transpose. */
rocblas_status rocsolver_<t>gesvd(rocblas_handle handle, rocblas_svect left, rocblas_svect right,
    int m, int n, <T> *A, int lda, <R> *S, <T> *U, int ldu, <T> *V, int ldv, <R> *E,
    rocblas_workmode fast_alg, int *info);
rocblas_status rocsolver_<t>gesvd_batched(rocblas_handle handle, rocblas_svect left,
    rocblas_svect right, int m, int n, <T> *const A[], int lda, <R> *S, rocblas_stride strideS,
    <T> *U, int ldu, rocblas_stride strideU, <T> *V, int ldv, rocblas_stride strideV, <R> *E,
    rocblas_stride strideE, rocblas_workmode fast_alg, int *info, int batch_count);
rocblas_status rocsolver_<t>gesvd_strided_batched(rocblas_handle handle, rocblas_svect left,
    rocblas_svect right, int m, int n, <T> *A, int lda, rocblas_stride strideA, <R> *S,
    rocblas_stride strideS, <T> *U, int ldu, rocblas_stride strideU, <T> *V, int ldv,
    rocblas_stride strideV, <R> *E, rocblas_stride strideE, rocblas_workmode fast_alg, int *info,
    int batch_count);
rocblas_status rocsolver_<t>gesvdj(rocblas_handle handle, rocblas_svect left, rocblas_svect right,
    int m, int n, <T> *A, int lda, <R> abstol, <R> *residual, int max_sweeps, int *n_sweeps, <R> *S,
    <T> *U, int ldu, <T> *V, int ldv, int *info);
rocblas_status rocsolver_<t>gesvdj_batched(rocblas_handle handle, rocblas_svect left,
    rocblas_svect right, int m, int n, <T> *const A[], int lda, <R> abstol, <R> *residual,
    int max_sweeps, int *n_sweeps, <R> *S, rocblas_stride strideS, <T> *U, int ldu,
    rocblas_stride strideU, <T> *V, int ldv, rocblas_stride strideV, int *info, int batch_count);
rocblas_status rocsolver_<t>gesvdj_strided_batched(rocblas_handle handle, rocblas_svect left,
    rocblas_svect right, int m, int n, <T> *A, int lda, rocblas_stride strideA, <R> abstol,
    <R> *residual, int max_sweeps, int *n_sweeps, <R> *S, rocblas_stride strideS, <T> *U, int ldu,
    rocblas_stride strideU, <T> *V, int ldv, rocblas_stride strideV, int *info, int batch_count);
"""


class Rocsolver(RocmLibrary):
    _base = rocblas

    def _ask_version(self) -> str:
        return self._version_string()


rocsolver = Rocsolver(
    "rocsolver", ["librocsolver.so"], DECLARATIONS, includes=[rocblas], check=STATUSES.check
)
