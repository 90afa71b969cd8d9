// LU with partial pivoting, and triangular matrices.

void <t>getrf(const lapack_int *m, const lapack_int *n, <T> *a, const lapack_int *lda,
    lapack_int *ipiv, lapack_int *info);
void <t>getrs(const char *trans, const lapack_int *n, const lapack_int *nrhs, const <T> *a,
    const lapack_int *lda, const lapack_int *ipiv, <T> *b, const lapack_int *ldb, lapack_int *info);
void <t>gesv(const lapack_int *n, const lapack_int *nrhs, <T> *a, const lapack_int *lda,
    lapack_int *ipiv, <T> *b, const lapack_int *ldb, lapack_int *info);
void <t>getri(const lapack_int *n, <T> *a, const lapack_int *lda, const lapack_int *ipiv, <T> *work,
    const lapack_int *lwork, lapack_int *info);
void <t>laswp(const lapack_int *n, <T> *a, const lapack_int *lda, const lapack_int *k1,
    const lapack_int *k2, const lapack_int *ipiv, const lapack_int *incx);

// Condition, equilibration and iterative refinement.
void <t>gecon(const char *norm, const lapack_int *n, const <T> *a, const lapack_int *lda,
    const <R> *anorm, <R> *rcond, <T> *work, {lapack_int *iwork|<R> *rwork}, lapack_int *info);
void <t>geequ(const lapack_int *m, const lapack_int *n, const <T> *a, const lapack_int *lda, <R> *r,
    <R> *c, <R> *rowcnd, <R> *colcnd, <R> *amax, lapack_int *info);
void <t>gerfs(const char *trans, const lapack_int *n, const lapack_int *nrhs, const <T> *a,
    const lapack_int *lda, const <T> *af, const lapack_int *ldaf, const lapack_int *ipiv,
    const <T> *b, const lapack_int *ldb, <T> *x, const lapack_int *ldx, <R> *ferr, <R> *berr,
    <T> *work, {lapack_int *iwork|<R> *rwork}, lapack_int *info);
void <t>gesvx(const char *fact, const char *trans, const lapack_int *n, const lapack_int *nrhs,
    <T> *a, const lapack_int *lda, <T> *af, const lapack_int *ldaf, lapack_int *ipiv, char *equed,
    <R> *r, <R> *c, <T> *b, const lapack_int *ldb, <T> *x, const lapack_int *ldx, <R> *rcond,
    <R> *ferr, <R> *berr, <T> *work, {lapack_int *iwork|<R> *rwork}, lapack_int *info);
void dsgesv(const lapack_int *n, const lapack_int *nrhs, double *a, const lapack_int *lda,
    lapack_int *ipiv, const double *b, const lapack_int *ldb, double *x, const lapack_int *ldx,
    double *work, float *swork, lapack_int *iter, lapack_int *info);
void zcgesv(const lapack_int *n, const lapack_int *nrhs, double _Complex *a, const lapack_int *lda,
    lapack_int *ipiv, const double _Complex *b, const lapack_int *ldb, double _Complex *x,
    const lapack_int *ldx, double _Complex *work, float _Complex *swork, double *rwork,
    lapack_int *iter, lapack_int *info);

void <t>trtrs(const char *uplo, const char *trans, const char *diag, const lapack_int *n,
    const lapack_int *nrhs, const <T> *a, const lapack_int *lda, <T> *b, const lapack_int *ldb,
    lapack_int *info);
void <t>trtri(const char *uplo, const char *diag, const lapack_int *n, <T> *a,
    const lapack_int *lda, lapack_int *info);
void <t>trcon(const char *norm, const char *uplo, const char *diag, const lapack_int *n,
    const <T> *a, const lapack_int *lda, <R> *rcond, <T> *work, {lapack_int *iwork|<R> *rwork},
    lapack_int *info);
