// The symmetric and Hermitian eigenproblem.

void <t>{syev|heev}(const char *jobz, const char *uplo, const lapack_int *n, <T> *a,
    const lapack_int *lda, <R> *w, <T> *work, const lapack_int *lwork, {|<R> *rwork,}
    lapack_int *info);
void <t>{syevd|heevd}(const char *jobz, const char *uplo, const lapack_int *n, <T> *a,
    const lapack_int *lda, <R> *w, <T> *work, const lapack_int *lwork,
    {|<R> *rwork, const lapack_int *lrwork,} lapack_int *iwork, const lapack_int *liwork,
    lapack_int *info);

// Selected eigenvalues.
void <t>{syevx|heevx}(const char *jobz, const char *range, const char *uplo, const lapack_int *n,
    <T> *a, const lapack_int *lda, const <R> *vl, const <R> *vu, const lapack_int *il,
    const lapack_int *iu, const <R> *abstol, lapack_int *m, <R> *w, <T> *z, const lapack_int *ldz,
    <T> *work, const lapack_int *lwork, {|<R> *rwork,} lapack_int *iwork, lapack_int *ifail,
    lapack_int *info);
void <t>{syevr|heevr}(const char *jobz, const char *range, const char *uplo, const lapack_int *n,
    <T> *a, const lapack_int *lda, const <R> *vl, const <R> *vu, const lapack_int *il,
    const lapack_int *iu, const <R> *abstol, lapack_int *m, <R> *w, <T> *z, const lapack_int *ldz,
    lapack_int *isuppz, <T> *work, const lapack_int *lwork, {|<R> *rwork, const lapack_int *lrwork,}
    lapack_int *iwork, const lapack_int *liwork, lapack_int *info);

// The tridiagonal form.
void <t>{sytrd|hetrd}(const char *uplo, const lapack_int *n, <T> *a, const lapack_int *lda, <R> *d,
    <R> *e, <T> *tau, <T> *work, const lapack_int *lwork, lapack_int *info);
void <t>{orgtr|ungtr}(const char *uplo, const lapack_int *n, <T> *a, const lapack_int *lda,
    const <T> *tau, <T> *work, const lapack_int *lwork, lapack_int *info);
void <t>{ormtr|unmtr}(const char *side, const char *uplo, const char *trans, const lapack_int *m,
    const lapack_int *n, const <T> *a, const lapack_int *lda, const <T> *tau, <T> *c,
    const lapack_int *ldc, <T> *work, const lapack_int *lwork, lapack_int *info);
void <r>sterf(const lapack_int *n, <R> *d, <R> *e, lapack_int *info);
void <t>steqr(const char *compz, const lapack_int *n, <R> *d, <R> *e, <T> *z, const lapack_int *ldz,
    <R> *work, lapack_int *info);
void <t>stedc(const char *compz, const lapack_int *n, <R> *d, <R> *e, <T> *z, const lapack_int *ldz,
    <T> *work, const lapack_int *lwork, {|<R> *rwork, const lapack_int *lrwork,} lapack_int *iwork,
    const lapack_int *liwork, lapack_int *info);
void <t>stemr(const char *jobz, const char *range, const lapack_int *n, <R> *d, <R> *e,
    const <R> *vl, const <R> *vu, const lapack_int *il, const lapack_int *iu, lapack_int *m, <R> *w,
    <T> *z, const lapack_int *ldz, const lapack_int *nzc, lapack_int *isuppz, lapack_int *tryrac,
    <R> *work, const lapack_int *lwork, lapack_int *iwork, const lapack_int *liwork,
    lapack_int *info);
void <r>stebz(const char *range, const char *order, const lapack_int *n, const <R> *vl,
    const <R> *vu, const lapack_int *il, const lapack_int *iu, const <R> *abstol, const <R> *d,
    const <R> *e, lapack_int *m, lapack_int *nsplit, <R> *w, lapack_int *iblock, lapack_int *isplit,
    <R> *work, lapack_int *iwork, lapack_int *info);
void <t>stein(const lapack_int *n, const <R> *d, const <R> *e, const lapack_int *m, const <R> *w,
    const lapack_int *iblock, const lapack_int *isplit, <T> *z, const lapack_int *ldz, <R> *work,
    lapack_int *iwork, lapack_int *ifail, lapack_int *info);
