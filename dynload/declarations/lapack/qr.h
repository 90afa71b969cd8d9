// QR, LQ, QL and RQ, and Householder reflectors.

void <t>geqrf(const lapack_int *m, const lapack_int *n, <T> *a, const lapack_int *lda, <T> *tau,
    <T> *work, const lapack_int *lwork, lapack_int *info);
void <t>geqp3(const lapack_int *m, const lapack_int *n, <T> *a, const lapack_int *lda,
    lapack_int *jpvt, <T> *tau, <T> *work, const lapack_int *lwork, {|<R> *rwork,}
    lapack_int *info);
void <t>{orgqr|ungqr}(const lapack_int *m, const lapack_int *n, const lapack_int *k, <T> *a,
    const lapack_int *lda, const <T> *tau, <T> *work, const lapack_int *lwork, lapack_int *info);
void <t>{ormqr|unmqr}(const char *side, const char *trans, const lapack_int *m, const lapack_int *n,
    const lapack_int *k, const <T> *a, const lapack_int *lda, const <T> *tau, <T> *c,
    const lapack_int *ldc, <T> *work, const lapack_int *lwork, lapack_int *info);
void <t>geqrt(const lapack_int *m, const lapack_int *n, const lapack_int *nb, <T> *a,
    const lapack_int *lda, <T> *t, const lapack_int *ldt, <T> *work, lapack_int *info);
void <t>gemqrt(const char *side, const char *trans, const lapack_int *m, const lapack_int *n,
    const lapack_int *k, const lapack_int *nb, const <T> *v, const lapack_int *ldv, const <T> *t,
    const lapack_int *ldt, <T> *c, const lapack_int *ldc, <T> *work, lapack_int *info);

void <t>gelqf(const lapack_int *m, const lapack_int *n, <T> *a, const lapack_int *lda, <T> *tau,
    <T> *work, const lapack_int *lwork, lapack_int *info);
void <t>{orglq|unglq}(const lapack_int *m, const lapack_int *n, const lapack_int *k, <T> *a,
    const lapack_int *lda, const <T> *tau, <T> *work, const lapack_int *lwork, lapack_int *info);
void <t>{ormlq|unmlq}(const char *side, const char *trans, const lapack_int *m, const lapack_int *n,
    const lapack_int *k, const <T> *a, const lapack_int *lda, const <T> *tau, <T> *c,
    const lapack_int *ldc, <T> *work, const lapack_int *lwork, lapack_int *info);

void <t>geqlf(const lapack_int *m, const lapack_int *n, <T> *a, const lapack_int *lda, <T> *tau,
    <T> *work, const lapack_int *lwork, lapack_int *info);
void <t>{orgql|ungql}(const lapack_int *m, const lapack_int *n, const lapack_int *k, <T> *a,
    const lapack_int *lda, const <T> *tau, <T> *work, const lapack_int *lwork, lapack_int *info);
void <t>{ormql|unmql}(const char *side, const char *trans, const lapack_int *m, const lapack_int *n,
    const lapack_int *k, const <T> *a, const lapack_int *lda, const <T> *tau, <T> *c,
    const lapack_int *ldc, <T> *work, const lapack_int *lwork, lapack_int *info);

void <t>gerqf(const lapack_int *m, const lapack_int *n, <T> *a, const lapack_int *lda, <T> *tau,
    <T> *work, const lapack_int *lwork, lapack_int *info);
void <t>{orgrq|ungrq}(const lapack_int *m, const lapack_int *n, const lapack_int *k, <T> *a,
    const lapack_int *lda, const <T> *tau, <T> *work, const lapack_int *lwork, lapack_int *info);
void <t>{ormrq|unmrq}(const char *side, const char *trans, const lapack_int *m, const lapack_int *n,
    const lapack_int *k, const <T> *a, const lapack_int *lda, const <T> *tau, <T> *c,
    const lapack_int *ldc, <T> *work, const lapack_int *lwork, lapack_int *info);

void <t>larfg(const lapack_int *n, <T> *alpha, <T> *x, const lapack_int *incx, <T> *tau);
void <t>larft(const char *direct, const char *storev, const lapack_int *n, const lapack_int *k,
    const <T> *v, const lapack_int *ldv, const <T> *tau, <T> *t, const lapack_int *ldt);
void <t>larfb(const char *side, const char *trans, const char *direct, const char *storev,
    const lapack_int *m, const lapack_int *n, const lapack_int *k, const <T> *v,
    const lapack_int *ldv, const <T> *t, const lapack_int *ldt, <T> *c, const lapack_int *ldc,
    <T> *work, const lapack_int *ldwork);
