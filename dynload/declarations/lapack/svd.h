// Singular values.

void <t>gesvd(const char *jobu, const char *jobvt, const lapack_int *m, const lapack_int *n, <T> *a,
    const lapack_int *lda, <R> *s, <T> *u, const lapack_int *ldu, <T> *vt, const lapack_int *ldvt,
    <T> *work, const lapack_int *lwork, {|<R> *rwork,} lapack_int *info);
void <t>gesdd(const char *jobz, const lapack_int *m, const lapack_int *n, <T> *a,
    const lapack_int *lda, <R> *s, <T> *u, const lapack_int *ldu, <T> *vt, const lapack_int *ldvt,
    <T> *work, const lapack_int *lwork, {|<R> *rwork,} lapack_int *iwork, lapack_int *info);
void <t>gesvdx(const char *jobu, const char *jobvt, const char *range, const lapack_int *m,
    const lapack_int *n, <T> *a, const lapack_int *lda, const <R> *vl, const <R> *vu,
    const lapack_int *il, const lapack_int *iu, lapack_int *ns, <R> *s, <T> *u,
    const lapack_int *ldu, <T> *vt, const lapack_int *ldvt, <T> *work, const lapack_int *lwork,
    {|<R> *rwork,} lapack_int *iwork, lapack_int *info);

// Jacobi's method.
void <t>gesvj(const char *joba, const char *jobu, const char *jobv, const lapack_int *m,
    const lapack_int *n, <T> *a, const lapack_int *lda, <R> *sva, const lapack_int *mv, <T> *v,
    const lapack_int *ldv, <T> *work, const lapack_int *lwork,
    {|<R> *rwork, const lapack_int *lrwork,} lapack_int *info);
void <t>gejsv(const char *joba, const char *jobu, const char *jobv, const char *jobr,
    const char *jobt, const char *jobp, const lapack_int *m, const lapack_int *n, <T> *a,
    const lapack_int *lda, <R> *sva, <T> *u, const lapack_int *ldu, <T> *v, const lapack_int *ldv,
    <T> *work, const lapack_int *lwork, {|<R> *rwork, const lapack_int *lrwork,} lapack_int *iwork,
    lapack_int *info);

// The bidiagonal form.
void <t>gebrd(const lapack_int *m, const lapack_int *n, <T> *a, const lapack_int *lda, <R> *d,
    <R> *e, <T> *tauq, <T> *taup, <T> *work, const lapack_int *lwork, lapack_int *info);
void <t>{orgbr|ungbr}(const char *vect, const lapack_int *m, const lapack_int *n,
    const lapack_int *k, <T> *a, const lapack_int *lda, const <T> *tau, <T> *work,
    const lapack_int *lwork, lapack_int *info);
void <t>{ormbr|unmbr}(const char *vect, const char *side, const char *trans, const lapack_int *m,
    const lapack_int *n, const lapack_int *k, const <T> *a, const lapack_int *lda, const <T> *tau,
    <T> *c, const lapack_int *ldc, <T> *work, const lapack_int *lwork, lapack_int *info);
void <t>bdsqr(const char *uplo, const lapack_int *n, const lapack_int *ncvt, const lapack_int *nru,
    const lapack_int *ncc, <R> *d, <R> *e, <T> *vt, const lapack_int *ldvt, <T> *u,
    const lapack_int *ldu, <T> *c, const lapack_int *ldc, <R> *work, lapack_int *info);
void <r>bdsdc(const char *uplo, const char *compq, const lapack_int *n, <R> *d, <R> *e, <T> *u,
    const lapack_int *ldu, <T> *vt, const lapack_int *ldvt, <R> *q, lapack_int *iq, <R> *work,
    lapack_int *iwork, lapack_int *info);
