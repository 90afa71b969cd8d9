// The version, two routines of the BLAS, and the norms that a condition estimate starts from.

void ilaver(lapack_int *major, lapack_int *minor, lapack_int *patch);

void <t>gemm(const char *transa, const char *transb, const lapack_int *m, const lapack_int *n,
    const lapack_int *k, const <T> *alpha, const <T> *a, const lapack_int *lda, const <T> *b,
    const lapack_int *ldb, const <T> *beta, <T> *c, const lapack_int *ldc);
void <t>trsm(const char *side, const char *uplo, const char *transa, const char *diag,
    const lapack_int *m, const lapack_int *n, const <T> *alpha, const <T> *a, const lapack_int *lda,
    <T> *b, const lapack_int *ldb);

<R> <t>lange(const char *norm, const lapack_int *m, const lapack_int *n, const <T> *a,
    const lapack_int *lda, <R> *work);
<R> <t>lansy(const char *norm, const char *uplo, const lapack_int *n, const <T> *a,
    const lapack_int *lda, <R> *work);
<R> <c>lanhe(const char *norm, const char *uplo, const lapack_int *n, const <T> *a,
    const lapack_int *lda, <R> *work);
<R> <t>lantr(const char *norm, const char *uplo, const char *diag, const lapack_int *m,
    const lapack_int *n, const <T> *a, const lapack_int *lda, <R> *work);
