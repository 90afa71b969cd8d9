// The singular values and right vectors of a matrix in one thread's registers: Golub and Kahan's
// reduction and their implicit QR iteration, with every index a constant. The matrix is not wide,
// and its largest entry is near 1.

#pragma once
#include "eigen/implicit_qr.cuh"
#include "householder/thread.cuh"

namespace singular {

// Leaves reflector k below the diagonal, and applies it to the later columns.
template <int M, int N> DEVICE Reflector clear_column(Scalar (&a)[M][N], int k) {
  Real tail = 0;
  UNROLLED(i, 0, M) if (i > k) tail += abs_squared(a[i][k]);
  const Reflector h = reflector_or_identity(a[k][k], tail);
  UNROLLED(i, 0, M) if (i > k) a[i][k] *= h.scale;
  UNROLLED(c, 0, N) if (c > k) householder::reflect(a, k, conj(h.tau), a, c);
  return h;
}

// Leaves the diagonal in d, the superdiagonal in e, and the right reflectors' product in v.
// Returns whether a real v reflects.
template <int M, int N>
DEVICE bool bidiagonalise(Scalar (&a)[M][N], Real (&d)[N], Real (&e)[N], Scalar (&v)[N][N]) {
  Scalar right[N][N], tau[N];
  bool reflects = false;
  UNROLLED(k, 0, N) {
    d[k] = clear_column(a, k).beta;
    if (k == N - 1) break;
    Real tail = 0;
    UNROLLED(j, k + 2, N) tail += abs_squared(a[k][j]);
    const Reflector h = reflector_or_identity(conj(a[k][k + 1]), tail);
    e[k] = h.beta, tau[k] = h.tau, reflects ^= h.tau != Scalar(0);
    if (!IS_COMPLEX && k == N - 2) continue;
    UNROLLED(j, k + 1, N) right[j][k] = j == k + 1 ? Scalar(1) : conj(a[k][j]) * h.scale;
    UNROLLED(i, k + 1, M) {
      Scalar sum = a[i][k + 1];
      UNROLLED(j, k + 2, N) sum = mul_add(a[i][j], right[j][k], sum);
      sum = -(sum * h.tau);
      UNROLLED(j, k + 1, N) a[i][j] = mul_add(sum, conj(right[j][k]), a[i][j]);
    }
  }
  eigen::accumulate(right, tau, v);
  return reflects;
}

// The rotation that moves all of (x, y) into x.
DEVICE Rotation<Real> givens(Real &x, Real y) {
  const Real squares = fma(x, x, y * y), scale = inverse_root(squares);
  if (!(squares > SAFE_SQUARES)) return {1, 0};
  const Rotation<Real> rotation = {x * scale, y * scale};
  x = squares * scale;
  return rotation;
}

// A block's first entry, less the squared shift over it. The shift is the smaller singular value of
// the corner [p, b; 0, q]. It is never formed: where two values are a few eps apart it would round
// to the first entry, and the sweeps would only exchange them.
DEVICE Real shifted_head(Real head, Real p, Real b, Real q) {
  const Real half_gap = ((p - q) * (p + q) - b * b) / 2, product = (p * b) * (p * b);
  const Real squares = fma(half_gap, half_gap, product);
  const Real sum = fma(squares, rough_rsqrt(squares), fabs(half_gap));
  const Real drop = (half_gap > 0 ? product * rough_reciprocal(sum) : sum) - b * b;
  return fma(head - q, head + q, drop) * rough_reciprocal(head);
}

// Chases one bulge down the last unreduced block. Returns false if there is none. A zero on the
// diagonal would stop the bulge, so such a block gets no shift, which moves the zero out of it.
template <bool VECTORS, int N> DEVICE bool sweep(Real (&d)[N], Real (&e)[N], Scalar (&v)[N][N]) {
  int first = 0, last = 0, start = 0, zero = -1;
  Real top = 0, head = 0, corner[3] = {};
  UNROLLED(i, 0, N - 1) {
    const bool is_kept = fabs(e[i]) > fmax(fabs(d[i]) + fabs(d[i + 1]), Real(0.5)) * EPSILON;
    if (is_kept && fabs(d[i]) <= EPSILON / 2) d[i] = 0, zero = i;
    if (start == i) top = d[i];
    if (!is_kept) e[i] = 0, start = i + 1;
    else first = start, last = i + 1, head = top;
    if (is_kept) corner[0] = d[i], corner[1] = e[i], corner[2] = d[i + 1];
  }
  if (last == 0) return false;
  if (zero < first) head = shifted_head(head, corner[0], corner[1], corner[2]);

  Real bulge = 0;
  UNROLLED(i, 0, N - 1) {
    if (i < first || i >= last) continue;
    const bool continues = i > 0 && i > first;
    Real pivot = continues ? e[i - 1] : head;
    const Rotation<Real> right = givens(pivot, continues ? bulge : e[i]);
    if (continues) e[i - 1] = pivot;
    right.apply(d[i], e[i]);
    const Rotation<Real> left = givens(d[i], right.sine * d[i + 1]);
    d[i + 1] *= right.cosine;
    left.apply(e[i], d[i + 1]);
    if (i + 2 < N) bulge = left.sine * e[i + 1], e[i + 1] *= left.cosine;
    UNROLLED(k, 0, N) if (VECTORS) right.apply(v[k][i], v[k][i + 1]);
  }
  return true;
}

struct Outcome {
  bool converged, reflects;
};

// Destroys `a`. The values are in no order, and of either sign.
template <bool VECTORS, int M, int N>
DEVICE Outcome golub_kahan(Scalar (&a)[M][N], Real (&s)[N], Scalar (&v)[N][N]) {
  Real e[N];
  const bool reflects = bidiagonalise(a, s, e, v);
  // A subnormal matrix is still short of norm 1.
  int largest = 0;
  UNROLLED(i, 0, N) largest = larger(largest, magnitude(s[i]));
  UNROLLED(i, 0, N - 1) largest = larger(largest, magnitude(e[i]));
  const int exponent = exponent_of(largest);
  UNROLLED(i, 0, N) s[i] *= power_of_two(-exponent);
  UNROLLED(i, 0, N - 1) e[i] *= power_of_two(-exponent);
  int sweeps_left = 30 * N;
  NO_UNROLL while (sweeps_left > 0 && sweep<VECTORS>(s, e, v)) --sweeps_left;
  UNROLLED(i, 0, N) s[i] *= power_of_two(exponent);
  return {sweeps_left > 0, reflects};
}

}  // namespace singular
