// Householder QR of a matrix that one thread holds in its registers, packed as LAPACK packs it.
// Once the loops are unrolled every index is a constant.

#pragma once
#include "include/reflector.cuh"
#include "include/underflow.cuh"

namespace householder {

// Column c of x becomes (I - tau v v^H) times itself, where v is reflector j of h.
template <int M, int N, int COLS>
DEVICE void reflect(const Scalar (&h)[M][N], int j, Scalar tau, Scalar (&x)[M][COLS], int c) {
  Scalar w = x[j][c];
  UNROLLED(i, 0, M) if (i > j) w = mul_add(conj(h[i][j]), x[i][c], w);
  w = -(tau * w);
  x[j][c] += w;
  UNROLLED(i, 0, M) if (i > j) x[i][c] = mul_add(h[i][j], w, x[i][c]);
}

// Leaves beta on the diagonal of column j and the reflector below it, and returns tau.
template <int M, int N> DEVICE Scalar eliminate(Scalar (&a)[M][N], int j) {
  int largest = magnitude(a[j][j]);
  bool has_tail = false;
  UNROLLED(i, 0, M)
    if (i > j) largest = larger(largest, magnitude(a[i][j])), has_tail |= a[i][j] != Scalar(0);
  const int exponent = exponent_of(largest);
  Real squares = 0;
  UNROLLED(i, 0, M) if (i > j) a[i][j] *= power_of_two(-exponent), squares += abs_squared(a[i][j]);
  const Reflector h = make_reflector(a[j][j], squares, has_tail, exponent);
  a[j][j] = h.beta;
  UNROLLED(i, 0, M) if (i > j) a[i][j] *= h.scale;
  return h.tau;
}

// Eliminates the first K columns. Any further ones are multiplied by Q^H.
template <int M, int N, int K> DEVICE void factor(Scalar (&a)[M][N], Scalar (&tau)[K]) {
  static_assert(K <= M && K <= N);
  const ColumnMask scaled = scale_up_columns<K>(a);
  UNROLLED(j, 0, K) {
    tau[j] = eliminate(a, j);
    UNROLLED(c, 0, N) if (c > j) reflect(a, j, conj(tau[j]), a, c);
  }
  if (LIKELY(scaled == 0)) return;
  UNROLLED(j, 0, K)
    UNROLLED(i, 0, K) if (i <= j) a[i][j] = unscaled(a[i][j], false, scaled >> j & 1);
}

// x becomes Q x, or Q^H x.
template <bool IS_ADJOINT, int M, int N, int K, int COLS>
DEVICE void multiply_by_q(const Scalar (&h)[M][N], const Scalar (&tau)[K], Scalar (&x)[M][COLS]) {
  UNROLLED(step, 0, K) {
    const int j = IS_ADJOINT ? step : K - 1 - step;
    UNROLLED(c, 0, COLS) reflect(h, j, conj_if(IS_ADJOINT, tau[j]), x, c);
  }
}

// The leading columns of Q. Going backwards, reflector j finds column j still that of the identity,
// and leaves the columns before it alone.
template <int M, int N, int K, int COLS>
DEVICE void form_q(const Scalar (&h)[M][N], const Scalar (&tau)[K], Scalar (&q)[M][COLS]) {
  UNROLLED(e, 0, M * COLS) q[e / COLS][e % COLS] = Real(e / COLS == e % COLS);
  UNROLL for (int j = K - 1; j >= 0; --j) {
    UNROLLED(c, 0, COLS) if (c > j) reflect(h, j, tau[j], q, c);
    UNROLLED(i, 0, M) if (i >= j) q[i][j] = i == j ? Scalar(1) - tau[j] : -(tau[j] * h[i][j]);
  }
}

}  // namespace householder
