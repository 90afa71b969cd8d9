// The non-symmetric eigenproblem and the Schur form. A Fortran logical is a lapack_int.

void <t>geev(const char *jobvl, const char *jobvr, const lapack_int *n, <T> *a,
    const lapack_int *lda, {<T> *wr, <T> *wi|<T> *w}, <T> *vl, const lapack_int *ldvl, <T> *vr,
    const lapack_int *ldvr, <T> *work, const lapack_int *lwork, {|<R> *rwork,} lapack_int *info);
void <t>geevx(const char *balanc, const char *jobvl, const char *jobvr, const char *sense,
    const lapack_int *n, <T> *a, const lapack_int *lda, {<T> *wr, <T> *wi|<T> *w}, <T> *vl,
    const lapack_int *ldvl, <T> *vr, const lapack_int *ldvr, lapack_int *ilo, lapack_int *ihi,
    <R> *scale, <R> *abnrm, <R> *rconde, <R> *rcondv, <T> *work, const lapack_int *lwork,
    {lapack_int *iwork|<R> *rwork}, lapack_int *info);
void <t>gees(const char *jobvs, const char *sort, lapack_int (*select)(const <T> *{, const <T> *|}),
    const lapack_int *n, <T> *a, const lapack_int *lda, lapack_int *sdim, {<T> *wr, <T> *wi|<T> *w},
    <T> *vs, const lapack_int *ldvs, <T> *work, const lapack_int *lwork, {|<R> *rwork,}
    lapack_int *bwork, lapack_int *info);

// Their steps.
void <t>gebal(const char *job, const lapack_int *n, <T> *a, const lapack_int *lda, lapack_int *ilo,
    lapack_int *ihi, <R> *scale, lapack_int *info);
void <t>gebak(const char *job, const char *side, const lapack_int *n, const lapack_int *ilo,
    const lapack_int *ihi, const <R> *scale, const lapack_int *m, <T> *v, const lapack_int *ldv,
    lapack_int *info);
void <t>gehrd(const lapack_int *n, const lapack_int *ilo, const lapack_int *ihi, <T> *a,
    const lapack_int *lda, <T> *tau, <T> *work, const lapack_int *lwork, lapack_int *info);
void <t>{orghr|unghr}(const lapack_int *n, const lapack_int *ilo, const lapack_int *ihi, <T> *a,
    const lapack_int *lda, const <T> *tau, <T> *work, const lapack_int *lwork, lapack_int *info);
void <t>{ormhr|unmhr}(const char *side, const char *trans, const lapack_int *m, const lapack_int *n,
    const lapack_int *ilo, const lapack_int *ihi, const <T> *a, const lapack_int *lda,
    const <T> *tau, <T> *c, const lapack_int *ldc, <T> *work, const lapack_int *lwork,
    lapack_int *info);
void <t>hseqr(const char *job, const char *compz, const lapack_int *n, const lapack_int *ilo,
    const lapack_int *ihi, <T> *h, const lapack_int *ldh, {<T> *wr, <T> *wi|<T> *w}, <T> *z,
    const lapack_int *ldz, <T> *work, const lapack_int *lwork, lapack_int *info);
void <t>trevc(const char *side, const char *howmny, {lapack_int *select|const lapack_int *select},
    const lapack_int *n, {const <T> *t|<T> *t}, const lapack_int *ldt, <T> *vl,
    const lapack_int *ldvl, <T> *vr, const lapack_int *ldvr, const lapack_int *mm, lapack_int *m,
    <T> *work, {|<R> *rwork,} lapack_int *info);

// Reordering the Schur form, and Sylvester's equation.
void <t>trexc(const char *compq, const lapack_int *n, <T> *t, const lapack_int *ldt, <T> *q,
    const lapack_int *ldq,
    {lapack_int *ifst, lapack_int *ilst, <T> *work|const lapack_int *ifst, const lapack_int *ilst},
    lapack_int *info);
void <t>trsen(const char *job, const char *compq, const lapack_int *select, const lapack_int *n,
    <T> *t, const lapack_int *ldt, <T> *q, const lapack_int *ldq, {<T> *wr, <T> *wi|<T> *w},
    lapack_int *m, <R> *s, <R> *sep, <T> *work, const lapack_int *lwork,
    {lapack_int *iwork, const lapack_int *liwork,|} lapack_int *info);
void <t>trsyl(const char *trana, const char *tranb, const lapack_int *isgn, const lapack_int *m,
    const lapack_int *n, const <T> *a, const lapack_int *lda, const <T> *b, const lapack_int *ldb,
    <T> *c, const lapack_int *ldc, <R> *scale, lapack_int *info);
