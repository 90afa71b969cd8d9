// Householder reduction, then the implicit QR iteration with Wilkinson's shift, on a matrix in one
// thread's registers: LAPACK's xHEEV with every index a constant.

#pragma once
#include "include/reflector.cuh"
#include "include/rotation.cuh"

namespace eigen {

// Leaves the diagonal in d, the subdiagonal in e, and reflector k below a[k][k], its 1 included.
template <int N>
DEVICE void reduce(Scalar (&a)[N][N], Real (&d)[N], Real (&e)[N], Scalar (&tau)[N]) {
  UNROLLED(k, 0, N - 1) {
    if (!IS_COMPLEX && k == N - 2) {
      e[k] = real(a[k + 1][k]);
      tau[k] = 0;
      break;
    }
    Real tail = 0;
    UNROLLED(i, k + 2, N) tail += abs_squared(a[i][k]);
    const Reflector h = reflector_or_identity(a[k + 1][k], tail);
    e[k] = h.beta;
    tau[k] = h.tau;
    UNROLLED(i, k + 1, N) a[i][k] = i == k + 1 ? Scalar(1) : a[i][k] * h.scale;

    // With y = tau A v, less half its projection on the reflector, H^H A H = A - v y^H - y v^H.
    Scalar y[N], overlap = 0;
    UNROLLED(i, k + 1, N) {
      Scalar sum = real(a[i][i]) * a[i][k];
      UNROLLED(j, k + 1, N)
        if (j != i) sum = mul_add(j < i ? a[i][j] : conj(a[j][i]), a[j][k], sum);
      y[i] = h.tau * sum;
      overlap = mul_add(conj(y[i]), a[i][k], overlap);
    }
    const Real half = real(h.tau * overlap) / 2;
    UNROLLED(i, k + 1, N) {
      y[i] = mul_add(-half, a[i][k], y[i]);
      UNROLL for (int j = k + 1; j <= i; ++j)
        a[i][j] = mul_add(-a[i][k], conj(y[j]), mul_add(-y[i], conj(a[j][k]), a[i][j]));
    }
  }
  UNROLLED(i, 0, N) d[i] = real(a[i][i]);
}

// The product of the reflectors, built from the last so that it grows out of the corner.
template <int N>
DEVICE void accumulate(const Scalar (&a)[N][N], const Scalar (&tau)[N], Scalar (&v)[N][N]) {
  UNROLLED(i, 0, N) v[0][i] = v[i][0] = Real(i == 0);
  UNROLL for (int k = N - 2; k >= 0; --k) {
    UNROLLED(j, k + 2, N) {
      Scalar sum = 0;
      UNROLLED(i, k + 2, N) sum = mul_add(conj(a[i][k]), v[i][j], sum);
      v[k + 1][j] = -tau[k] * sum;
      UNROLLED(i, k + 2, N) v[i][j] = mul_add(v[k + 1][j], a[i][k], v[i][j]);
    }
    v[k + 1][k + 1] = Scalar(1) - tau[k];
    UNROLLED(i, k + 2, N) v[i][k + 1] = -tau[k] * a[i][k];
  }
}

DEVICE bool splits(Real above, Real e, Real below) {
  return fabs(e) <= fma(fabs(above) + fabs(below), EPSILON / 2, EPSILON * EPSILON);
}

// The eigenvalue of [p, e; e, q] that is nearer to q.
DEVICE Real wilkinson_shift(Real p, Real e, Real q) {
  const Real half_gap = (p - q) / 2, squares = fma(half_gap, half_gap, e * e);
  const Real radius = copysign(squares * rough_rsqrt(squares), half_gap);
  return q - e * e * rough_reciprocal(half_gap + radius);
}

// Chases one bulge down the last unreduced block. Returns false if there is none.
template <bool VECTORS, int N> DEVICE bool sweep(Real (&d)[N], Real (&e)[N], Scalar (&v)[N][N]) {
  int first = 0, last = 0, start = 0;
  Real corner[3] = {};
  UNROLLED(i, 1, N) {
    if (splits(d[i - 1], e[i - 1], d[i])) start = i;
    else first = start, last = i, corner[0] = d[i - 1], corner[1] = e[i - 1], corner[2] = d[i];
  }
  if (last == 0) return false;
  const Real shift = wilkinson_shift(corner[0], corner[1], corner[2]);

  Rotation<Real> rotation = {1, 1};
  UNROLLED(i, 0, N - 1) {
    if (i < first || i >= last) continue;
    const Real pivot = i > 0 && i > first ? e[i - 1] : d[i] - shift;
    const Real bulge = rotation.sine * e[i], b = rotation.cosine * e[i];
    const Real squares = fma(bulge, bulge, pivot * pivot), scale = inverse_root(squares);
    const bool is_needed = squares > SAFE_SQUARES;
    rotation = {is_needed ? pivot * scale : 1, is_needed ? bulge * scale : 0};
    if (i > 0) e[i - 1] = i > first && is_needed ? squares * scale : 0;
    const Real r = fma(d[i + 1] - d[i], rotation.sine, 2 * b * rotation.cosine);
    d[i] = fma(rotation.sine, r, d[i]);
    d[i + 1] = fma(-rotation.sine, r, d[i + 1]);
    e[i] = fma(rotation.cosine, r, -b);
    UNROLLED(k, 0, N) if (VECTORS) rotation.apply(v[k][i], v[k][i + 1]);
  }
  return true;
}

// Only the lower triangle of `a` is used. Returns whether it converged.
template <bool VECTORS, int N>
DEVICE bool implicit_qr(Scalar (&a)[N][N], Real (&w)[N], Scalar (&v)[N][N]) {
  Real e[N];
  Scalar tau[N];
  reduce(a, w, e, tau);
  accumulate(a, tau, v);
  int sweeps_left = 30 * N;
  NO_UNROLL while (sweeps_left > 0 && sweep<VECTORS>(w, e, v)) --sweeps_left;
  return sweeps_left > 0;
}

}  // namespace eigen
