// Indefinite matrices, by Bunch and Kaufman's pivoting. <tsy> is ssy, dsy, csy and zsy for
// symmetric matrices, and che and zhe for Hermitian ones.

void <tsy>trf(const char *uplo, const lapack_int *n, <T> *a, const lapack_int *lda,
    lapack_int *ipiv, <T> *work, const lapack_int *lwork, lapack_int *info);
void <tsy>trs(const char *uplo, const lapack_int *n, const lapack_int *nrhs, const <T> *a,
    const lapack_int *lda, const lapack_int *ipiv, <T> *b, const lapack_int *ldb, lapack_int *info);
void <tsy>sv(const char *uplo, const lapack_int *n, const lapack_int *nrhs, <T> *a,
    const lapack_int *lda, lapack_int *ipiv, <T> *b, const lapack_int *ldb, <T> *work,
    const lapack_int *lwork, lapack_int *info);
void <tsy>tri(const char *uplo, const lapack_int *n, <T> *a, const lapack_int *lda,
    const lapack_int *ipiv, <T> *work, lapack_int *info);

// Condition and iterative refinement.
void <tsy>con(const char *uplo, const lapack_int *n, const <T> *a, const lapack_int *lda,
    const lapack_int *ipiv, const <R> *anorm, <R> *rcond, <T> *work, {lapack_int *iwork,|}
    lapack_int *info);
void <tsy>rfs(const char *uplo, const lapack_int *n, const lapack_int *nrhs, const <T> *a,
    const lapack_int *lda, const <T> *af, const lapack_int *ldaf, const lapack_int *ipiv,
    const <T> *b, const lapack_int *ldb, <T> *x, const lapack_int *ldx, <R> *ferr, <R> *berr,
    <T> *work, {lapack_int *iwork|<R> *rwork}, lapack_int *info);
void <tsy>svx(const char *fact, const char *uplo, const lapack_int *n, const lapack_int *nrhs,
    const <T> *a, const lapack_int *lda, <T> *af, const lapack_int *ldaf, lapack_int *ipiv,
    const <T> *b, const lapack_int *ldb, <T> *x, const lapack_int *ldx, <R> *rcond, <R> *ferr,
    <R> *berr, <T> *work, const lapack_int *lwork, {lapack_int *iwork|<R> *rwork},
    lapack_int *info);
