// Least squares: at full rank, at any rank, and with constraints.

void <t>gels(const char *trans, const lapack_int *m, const lapack_int *n, const lapack_int *nrhs,
    <T> *a, const lapack_int *lda, <T> *b, const lapack_int *ldb, <T> *work,
    const lapack_int *lwork, lapack_int *info);
void <t>getsls(const char *trans, const lapack_int *m, const lapack_int *n, const lapack_int *nrhs,
    <T> *a, const lapack_int *lda, <T> *b, const lapack_int *ldb, <T> *work,
    const lapack_int *lwork, lapack_int *info);

void <t>gelsy(const lapack_int *m, const lapack_int *n, const lapack_int *nrhs, <T> *a,
    const lapack_int *lda, <T> *b, const lapack_int *ldb, lapack_int *jpvt, const <R> *rcond,
    lapack_int *rank, <T> *work, const lapack_int *lwork, {|<R> *rwork,} lapack_int *info);
void <t>gelsd(const lapack_int *m, const lapack_int *n, const lapack_int *nrhs, <T> *a,
    const lapack_int *lda, <T> *b, const lapack_int *ldb, <R> *s, const <R> *rcond,
    lapack_int *rank, <T> *work, const lapack_int *lwork, {|<R> *rwork,} lapack_int *iwork,
    lapack_int *info);
void <t>gelss(const lapack_int *m, const lapack_int *n, const lapack_int *nrhs, <T> *a,
    const lapack_int *lda, <T> *b, const lapack_int *ldb, <R> *s, const <R> *rcond,
    lapack_int *rank, <T> *work, const lapack_int *lwork, {|<R> *rwork,} lapack_int *info);

void <t>gglse(const lapack_int *m, const lapack_int *n, const lapack_int *p, <T> *a,
    const lapack_int *lda, <T> *b, const lapack_int *ldb, <T> *c, <T> *d, <T> *x, <T> *work,
    const lapack_int *lwork, lapack_int *info);
void <t>ggglm(const lapack_int *n, const lapack_int *m, const lapack_int *p, <T> *a,
    const lapack_int *lda, <T> *b, const lapack_int *ldb, <T> *d, <T> *x, <T> *y, <T> *work,
    const lapack_int *lwork, lapack_int *info);
