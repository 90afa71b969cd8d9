// Cholesky's factorisation and substitutions within one thread's registers.
//
// A pivot that is not a positive number gives NaN, and so does every pivot after it. A whole
// factorisation has therefore succeeded if its last diagonal element is a number.

#pragma once
#include "include/batch.cuh"
#include "include/newton.cuh"
#include "include/underflow.cuh"

namespace cholesky {

// A solve has no status to report if its matrix is the factor.
template <bool IS_FACTORED> struct Operands {
  Batch<const Scalar> a, b;
  Batch<Scalar> x;

  DEVICE void report(Index, int) const {}
};
template <> struct Operands<false> : Operands<true> {
  Status status;

  DEVICE void report(Index matrix, int code) const { status.report(matrix, code); }
};

DEVICE bool is_nan(Scalar x) { return real(x) != real(x); }

struct Root {
  Real root, reciprocal;
};
DEVICE Root root_of(Real pivot) {
  // The hardware's approximation would take a subnormal pivot for zero.
  const bool is_tiny = pivot < NEAR_UNDERFLOW;
  pivot *= is_tiny ? SCALE_UP : 1;
  const Real root = square_root(pivot), rough = rough_rsqrt(pivot);
  return {root * (is_tiny ? EPSILON : 1),
          fma(fma(-root, rough, Real(1)), rough, rough) * (is_tiny ? 1 / EPSILON : 1)};
}

// Factors the lower triangle in place. No entry of L exceeds the root of a diagonal element, so
// nothing overflows in a definite matrix, and the reciprocals of L's diagonal are normal numbers.
template <int N> DEVICE void factor(Scalar (&a)[N][N], Real (&reciprocals)[N]) {
  UNROLLED(k, 0, N) {
    const Root pivot = root_of(real(a[k][k]));
    a[k][k] = pivot.root, reciprocals[k] = pivot.reciprocal;
    UNROLLED(i, k + 1, N) a[i][k] *= reciprocals[k];
    UNROLLED(i, k + 1, N)
      UNROLLED(j, k + 1, i + 1) a[i][j] = mul_add(-a[i][k], conj(a[j][k]), a[i][j]);
  }
}

// Solves L x = b in place, given the reciprocals of L's diagonal.
template <int N, class T>
DEVICE void forward(const Scalar (&l)[N][N], const T (&reciprocals)[N], Scalar (&x)[N]) {
  UNROLLED(k, 0, N) {
    x[k] *= reciprocals[k];
    UNROLLED(i, k + 1, N) x[i] = mul_add(-l[i][k], x[k], x[i]);
  }
}

// Solves L^H x = b in place. Only the first `length` entries of b may differ from zero.
template <int N, class T>
DEVICE void backward(const Scalar (&l)[N][N], const T (&reciprocals)[N], Scalar (&x)[N],
                     int length = N) {
  UNROLL for (int k = N - 1; k >= 0; --k) {
    if (k >= length) continue;
    x[k] *= conj(reciprocals[k]);
    UNROLLED(i, 0, k) x[i] = mul_add(-conj(l[k][i]), x[k], x[i]);
  }
}

// Factors a whole matrix, and returns its failure code.
template <int N> DEVICE int factor_and_check(Scalar (&a)[N][N], Real (&reciprocals)[N]) {
  int peak = 0, code = 0;
  UNROLLED(i, 0, N) {
    peak = larger(peak, magnitude(real(a[i][i])));
    UNROLLED(j, 0, i) peak = larger(peak, magnitude(a[i][j]));
  }
  factor(a, reciprocals);
  UNROLL for (int k = N - 1; k >= 0; --k) code = is_nan(a[k][k]) ? k + 1 : code;
  return is_finite_magnitude(peak) ? code : NOT_FINITE;
}

}  // namespace cholesky
