// Problems of two matrices. In the Hermitian ones, b is positive definite.

void <t>{sygv|hegv}(const lapack_int *itype, const char *jobz, const char *uplo,
    const lapack_int *n, <T> *a, const lapack_int *lda, <T> *b, const lapack_int *ldb, <R> *w,
    <T> *work, const lapack_int *lwork, {|<R> *rwork,} lapack_int *info);
void <t>{sygvd|hegvd}(const lapack_int *itype, const char *jobz, const char *uplo,
    const lapack_int *n, <T> *a, const lapack_int *lda, <T> *b, const lapack_int *ldb, <R> *w,
    <T> *work, const lapack_int *lwork, {|<R> *rwork, const lapack_int *lrwork,} lapack_int *iwork,
    const lapack_int *liwork, lapack_int *info);
void <t>{sygvx|hegvx}(const lapack_int *itype, const char *jobz, const char *range,
    const char *uplo, const lapack_int *n, <T> *a, const lapack_int *lda, <T> *b,
    const lapack_int *ldb, const <R> *vl, const <R> *vu, const lapack_int *il, const lapack_int *iu,
    const <R> *abstol, lapack_int *m, <R> *w, <T> *z, const lapack_int *ldz, <T> *work,
    const lapack_int *lwork, {|<R> *rwork,} lapack_int *iwork, lapack_int *ifail, lapack_int *info);
void <t>{sygst|hegst}(const lapack_int *itype, const char *uplo, const lapack_int *n, <T> *a,
    const lapack_int *lda, const <T> *b, const lapack_int *ldb, lapack_int *info);

// The QZ method.
void <t>ggev(const char *jobvl, const char *jobvr, const lapack_int *n, <T> *a,
    const lapack_int *lda, <T> *b, const lapack_int *ldb, {<T> *alphar, <T> *alphai|<T> *alpha},
    <T> *beta, <T> *vl, const lapack_int *ldvl, <T> *vr, const lapack_int *ldvr, <T> *work,
    const lapack_int *lwork, {|<R> *rwork,} lapack_int *info);
void <t>gges(const char *jobvsl, const char *jobvsr, const char *sort,
    lapack_int (*selctg)(const <T> *, const <T> *{, const <T> *|}), const lapack_int *n, <T> *a,
    const lapack_int *lda, <T> *b, const lapack_int *ldb, lapack_int *sdim,
    {<T> *alphar, <T> *alphai|<T> *alpha}, <T> *beta, <T> *vsl, const lapack_int *ldvsl, <T> *vsr,
    const lapack_int *ldvsr, <T> *work, const lapack_int *lwork, {|<R> *rwork,} lapack_int *bwork,
    lapack_int *info);
void <t>gghrd(const char *compq, const char *compz, const lapack_int *n, const lapack_int *ilo,
    const lapack_int *ihi, <T> *a, const lapack_int *lda, <T> *b, const lapack_int *ldb, <T> *q,
    const lapack_int *ldq, <T> *z, const lapack_int *ldz, lapack_int *info);
void <t>hgeqz(const char *job, const char *compq, const char *compz, const lapack_int *n,
    const lapack_int *ilo, const lapack_int *ihi, <T> *h, const lapack_int *ldh, <T> *t,
    const lapack_int *ldt, {<T> *alphar, <T> *alphai|<T> *alpha}, <T> *beta, <T> *q,
    const lapack_int *ldq, <T> *z, const lapack_int *ldz, <T> *work, const lapack_int *lwork,
    {|<R> *rwork,} lapack_int *info);
void <t>tgevc(const char *side, const char *howmny, const lapack_int *select, const lapack_int *n,
    const <T> *s, const lapack_int *lds, const <T> *p, const lapack_int *ldp, <T> *vl,
    const lapack_int *ldvl, <T> *vr, const lapack_int *ldvr, const lapack_int *mm, lapack_int *m,
    <T> *work, {|<R> *rwork,} lapack_int *info);

// The generalised SVD.
void <t>ggsvd3(const char *jobu, const char *jobv, const char *jobq, const lapack_int *m,
    const lapack_int *n, const lapack_int *p, lapack_int *k, lapack_int *l, <T> *a,
    const lapack_int *lda, <T> *b, const lapack_int *ldb, <R> *alpha, <R> *beta, <T> *u,
    const lapack_int *ldu, <T> *v, const lapack_int *ldv, <T> *q, const lapack_int *ldq, <T> *work,
    const lapack_int *lwork, {|<R> *rwork,} lapack_int *iwork, lapack_int *info);
