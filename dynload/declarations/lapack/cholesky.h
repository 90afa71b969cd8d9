// Positive definite matrices. pstrf pivots, and also takes semidefinite ones.

void <t>potrf(const char *uplo, const lapack_int *n, <T> *a, const lapack_int *lda,
    lapack_int *info);
void <t>potrs(const char *uplo, const lapack_int *n, const lapack_int *nrhs, const <T> *a,
    const lapack_int *lda, <T> *b, const lapack_int *ldb, lapack_int *info);
void <t>posv(const char *uplo, const lapack_int *n, const lapack_int *nrhs, <T> *a,
    const lapack_int *lda, <T> *b, const lapack_int *ldb, lapack_int *info);
void <t>potri(const char *uplo, const lapack_int *n, <T> *a, const lapack_int *lda,
    lapack_int *info);
void <t>lauum(const char *uplo, const lapack_int *n, <T> *a, const lapack_int *lda,
    lapack_int *info);
void <t>pstrf(const char *uplo, const lapack_int *n, <T> *a, const lapack_int *lda, lapack_int *piv,
    lapack_int *rank, const <R> *tol, <R> *work, lapack_int *info);

// Condition, equilibration and iterative refinement.
void <t>pocon(const char *uplo, const lapack_int *n, const <T> *a, const lapack_int *lda,
    const <R> *anorm, <R> *rcond, <T> *work, {lapack_int *iwork|<R> *rwork}, lapack_int *info);
void <t>poequ(const lapack_int *n, const <T> *a, const lapack_int *lda, <R> *s, <R> *scond,
    <R> *amax, lapack_int *info);
void <t>porfs(const char *uplo, const lapack_int *n, const lapack_int *nrhs, const <T> *a,
    const lapack_int *lda, const <T> *af, const lapack_int *ldaf, const <T> *b,
    const lapack_int *ldb, <T> *x, const lapack_int *ldx, <R> *ferr, <R> *berr, <T> *work,
    {lapack_int *iwork|<R> *rwork}, lapack_int *info);
void <t>posvx(const char *fact, const char *uplo, const lapack_int *n, const lapack_int *nrhs,
    <T> *a, const lapack_int *lda, <T> *af, const lapack_int *ldaf, char *equed, <R> *s, <T> *b,
    const lapack_int *ldb, <T> *x, const lapack_int *ldx, <R> *rcond, <R> *ferr, <R> *berr,
    <T> *work, {lapack_int *iwork|<R> *rwork}, lapack_int *info);
void dsposv(const char *uplo, const lapack_int *n, const lapack_int *nrhs, double *a,
    const lapack_int *lda, const double *b, const lapack_int *ldb, double *x, const lapack_int *ldx,
    double *work, float *swork, lapack_int *iter, lapack_int *info);
void zcposv(const char *uplo, const lapack_int *n, const lapack_int *nrhs, double _Complex *a,
    const lapack_int *lda, const double _Complex *b, const lapack_int *ldb, double _Complex *x,
    const lapack_int *ldx, double _Complex *work, float _Complex *swork, double *rwork,
    lapack_int *iter, lapack_int *info);
