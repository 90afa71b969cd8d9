// librocsolver: the reductions of reductions.h, and the host's LAPACK for the rest.
// potrf, potri and getri, which are wrong in some releases, are absent, so a call to one fails.

#include <cmath>
#include <cstdio>

#include "reductions.h"

namespace {

using Stride = rocblas_stride;

int minor_version = 27;  // ROCm 6.3's

// Enough workspace for any of LAPACK's routines here, on up to n rows or columns.
template <class T> std::vector<T> work_for(int n) { return std::vector<T>(64 * n + 64); }

template <class T> void multiply(char trans, Matrices<T> a, Matrices<T> b, Matrices<T> c) {
  const int n = c.rows;
  lapack<T>("gemm", 'N', trans, n, n, n, T(1), a.data, a.ld, b.data, b.ld, T(0), c.data, c.ld);
}

// For scratch, and for what the real routine overwrites and only later restores.
template <class T> void spoil(Matrices<T> scratch) { std::fill_n(scratch.data, scratch.rows, NAN); }

template <class T>
rocblas_status geqrf(rocblas_handle handle, Matrices<T> a, Matrices<T> tau, int count) {
  Routine routine(handle, {}, count, sizeof(T) * a.cols);
  routine.writes(a), routine.writes(tau);
  return routine.each([=](int i) { factor_qr(a[i], tau[i]); });
}

template <class T> rocblas_status orgqr(rocblas_handle handle, Matrices<T> a, Matrices<T> tau) {
  Routine routine(handle, {}, 1, sizeof(T) * a.cols);
  routine.require(tau.rows <= a.cols && a.cols <= a.rows, rocblas_status_invalid_size);
  routine.writes(a), routine.writes(tau);
  return routine.each([=](int) {
    auto work = work_for<T>(a.rows);
    lapack<T>(IS_COMPLEX<T> ? "ungqr" : "orgqr", a.rows, a.cols, tau.rows, a.data, a.ld, tau.data,
              work.data(), int(work.size()), 0);
    spoil(tau);
  });
}

template <class T>
rocblas_status ormqr(rocblas_handle handle, int side, int trans, Matrices<T> h, Matrices<T> tau,
                     Matrices<T> c) {
  const char s = letter(side, rocblas_side_left, "LR");
  const char t = letter(trans, rocblas_operation_none, IS_COMPLEX<T> ? "N C" : "NT");
  Routine routine(handle, {s, t}, 1, sizeof(T) * c.cols);
  routine.require(h.cols <= h.rows, rocblas_status_invalid_size);
  routine.writes(h), routine.writes(tau), routine.writes(c);
  return routine.each([=](int) {
    auto work = work_for<T>(std::max(c.rows, c.cols));
    lapack<T>(IS_COMPLEX<T> ? "unmqr" : "ormqr", s, t, c.rows, c.cols, h.cols, h.data, h.ld,
              tau.data, c.data, c.ld, work.data(), int(work.size()), 0);
    spoil(tau);
  });
}

template <class T>
rocblas_status getrf(rocblas_handle handle, Matrices<T> a, Matrices<int> pivots, int *info,
                     int count) {
  Routine routine(handle, {}, count, sizeof(T) * a.rows);
  routine.writes(a), routine.writes(pivots), routine.writes(vectors(info, 1, 1));
  const bool lacks_barrier = minor_version < 33;
  return routine.each([=](int i) {
    const T stale = a[i](a.rows - 1, a.cols - 1);
    info[i] = factor_lu(a[i], pivots[i]);
    // The real routine loses its race now and then. This one always does.
    if (lacks_barrier) a[i](a.rows - 1, a.cols - 1) = stale;
  });
}

template <class T>
rocblas_status getrs(rocblas_handle handle, int trans, Matrices<T> lu, Matrices<int> pivots,
                     Matrices<T> b, int count) {
  const char t = letter(trans, rocblas_operation_none, "NTC");
  Routine routine(handle, {t}, count, sizeof(T) * b.rows * b.cols);
  routine.reads(lu), routine.reads(pivots), routine.writes(b);
  return routine.each([=](int i) {
    const int n = b.rows;
    const auto swap = [&](int k) {
      for (int j = 0; j < b.cols; ++j) std::swap(b[i](k, j), b[i](pivots[i](k) - 1, j));
    };
    const auto solve = [&](char fill, char diagonal) {
      lapack<T>("trsm", 'L', fill, t, diagonal, n, b.cols, T(1), lu[i].data, lu.ld, b[i].data,
                b.ld);
    };
    if (t == 'N') {
      for (int k = 0; k < n; ++k) swap(k);
      solve('L', 'U'), solve('U', 'N');
    } else {
      solve('U', 'N'), solve('L', 'U');
      for (int k = n - 1; k >= 0; --k) swap(k);
    }
  });
}

template <class T, class R>
rocblas_status syevd(rocblas_handle handle, int evect, int fill, Matrices<T> a, Matrices<R> w,
                     Matrices<R> e, int *info, int count) {
  const int n = a.rows;
  const char job = letter(evect, rocblas_evect_original, "V N");
  const char f = letter(fill, rocblas_fill_upper, "UL");
  Routine routine(handle, {job, f}, count, sizeof(T) * (4 * n * n + 1024));
  routine.require(f == 'L', rocblas_status_not_implemented);
  routine.writes(a), routine.writes(w), routine.writes(e), routine.writes(vectors(info, 1, 1));
  return routine.each([=](int i) {
    Square<T> q(n), z(n);
    tridiagonalise(a[i], q);
    for (int j = 0; j < n; ++j) std::copy_n(&a[i](0, j), n, &z(0, j));
    auto work = work_for<T>(n);
    auto reals = work_for<R>(n);
    int64_t code = 0;
    const int length = work.size();
    if constexpr (IS_COMPLEX<T>)
      lapack<T>("heev", job, f, n, z.data, n, w[i].data, work.data(), length, reals.data(), &code);
    else
      lapack<T>("syev", job, f, n, z.data, n, w[i].data, work.data(), length, &code);
    if (job == 'V') multiply('N', q, z, a[i]);
    spoil(e[i]), info[i] = code;
  });
}

template <class T, class R>
rocblas_status gesvd(rocblas_handle handle, int left, int right, Matrices<T> a, Matrices<R> s,
                     Matrices<T> u, Matrices<T> vh, Matrices<R> e, int mode, int *info, int count) {
  const int n = a.rows;
  const char job = letter(left, rocblas_svect_singular, "S N");
  Routine routine(handle, {job, letter(mode, rocblas_outofplace, "OI")}, count, sizeof(T) * n * n);
  routine.require(left == right && a.cols == n, rocblas_status_not_implemented);
  routine.writes(a), routine.writes(s), routine.writes(e), routine.writes(vectors(info, 1, 1));
  if (job == 'S') routine.writes(u), routine.writes(vh);
  return routine.each([=](int i) {
    Square<T> p(n), q(n), x(n), yh(n);
    bidiagonalise(a[i], p, q);
    auto work = work_for<T>(n);
    auto reals = work_for<R>(n);
    int64_t code = 0;
    const auto finish = [&](auto... last) {
      lapack<T>("gesvd", job, job, n, n, a[i].data, a.ld, s[i].data, x.data, n, yh.data, n,
                work.data(), int(work.size()), last...);
    };
    IS_COMPLEX<T> ? finish(reals.data(), &code) : finish(&code);
    if (job == 'S') multiply('N', p, x, u[i]), multiply('C', yh, q, vh[i]);
    spoil(e[i]), info[i] = code;
  });
}

}  // namespace

extern "C" {

void stand_in_set_minor_version(int minor) { minor_version = minor; }

rocblas_status rocsolver_get_version_string(char *text, size_t length) {
  return std::snprintf(text, length, "3.%d.0.stand-in", minor_version), rocblas_status_success;
}

#define GEQRF(name, T, R)                                                                       \
  rocblas_status rocsolver_##name(rocblas_handle handle, int m, int n, T *A, int lda, Stride sa, \
                                  T *tau, Stride st, int count) {                               \
    return geqrf(handle, matrices(A, m, n, lda, sa), vectors(tau, std::min(m, n), st), count);  \
  }
EACH_PRECISION(GEQRF, geqrf_strided_batched, geqrf_strided_batched)

#define ORGQR(name, T, R)                                                                       \
  rocblas_status rocsolver_##name(rocblas_handle handle, int m, int n, int k, T *A, int lda,    \
                                  T *tau) {                                                     \
    return orgqr(handle, matrices(A, m, n, lda, 0), vectors(tau, k, 0));                        \
  }
EACH_PRECISION(ORGQR, orgqr, ungqr)

#define ORMQR(name, T, R)                                                                       \
  rocblas_status rocsolver_##name(rocblas_handle handle, rocblas_side side,                     \
                                  rocblas_operation trans, int m, int n, int k, T *A, int lda,  \
                                  T *tau, T *C, int ldc) {                                      \
    return ormqr(handle, side, trans, matrices(A, side == rocblas_side_left ? m : n, k, lda, 0), \
                 vectors(tau, k, 0), matrices(C, m, n, ldc, 0));                                \
  }
EACH_PRECISION(ORMQR, ormqr, unmqr)

#define GETRF(name, T, R)                                                                       \
  rocblas_status rocsolver_##name(rocblas_handle handle, int m, int n, T *A, int lda, Stride sa, \
                                  int *pivots, Stride sp, int *info, int count) {               \
    return getrf(handle, matrices(A, m, n, lda, sa), vectors(pivots, std::min(m, n), sp), info, \
                 count);                                                                        \
  }
EACH_PRECISION(GETRF, getrf_strided_batched, getrf_strided_batched)

#define GETRS(name, T, R)                                                                       \
  rocblas_status rocsolver_##name(rocblas_handle handle, rocblas_operation trans, int n,        \
                                  int nrhs, T *A, int lda, Stride sa, const int *pivots,        \
                                  Stride sp, T *B, int ldb, Stride sb, int count) {             \
    return getrs(handle, trans, matrices(A, n, n, lda, sa), vectors(pivots, n, sp),             \
                 matrices(B, n, nrhs, ldb, sb), count);                                         \
  }
EACH_PRECISION(GETRS, getrs_strided_batched, getrs_strided_batched)

#define SYEVD(name, T, R)                                                                       \
  rocblas_status rocsolver_##name(rocblas_handle handle, rocblas_evect evect, rocblas_fill fill, \
                                  int n, T *A, int lda, Stride sa, R *D, Stride sd, R *E,       \
                                  Stride se, int *info, int count) {                            \
    return syevd(handle, evect, fill, matrices(A, n, n, lda, sa), vectors(D, n, sd),            \
                 vectors(E, n, se), info, count);                                               \
  }
EACH_PRECISION(SYEVD, syevd_strided_batched, heevd_strided_batched)

#define GESVD(name, T, R)                                                                       \
  rocblas_status rocsolver_##name(rocblas_handle handle, rocblas_svect left, rocblas_svect right, \
                                  int m, int n, T *A, int lda, Stride sa, R *S, Stride ss, T *U, \
                                  int ldu, Stride su, T *V, int ldv, Stride sv, R *E, Stride se, \
                                  rocblas_workmode mode, int *info, int count) {                \
    const int k = std::min(m, n);                                                               \
    return gesvd(handle, left, right, matrices(A, m, n, lda, sa), vectors(S, k, ss),            \
                 matrices(U, m, k, ldu, su), matrices(V, k, n, ldv, sv),                        \
                 vectors(E, std::max(k - 1, 1), se), mode, info, count);                        \
  }
EACH_PRECISION(GESVD, gesvd_strided_batched, gesvd_strided_batched)

}  // extern "C"
