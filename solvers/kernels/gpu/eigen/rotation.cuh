// Plane rotations. The matrices they act on have been scaled so that the largest entry is near 1.

#include "include/range.cuh"

// A sum of squares above this has lost nothing to underflow, and one below it is of no account.
constexpr Real LEAST_SQUARES = SMALLEST_NORMAL / EPSILON;

// To within rounding, as a rotation is only as orthogonal as its normalisation is exact.
DEVICE Real inverse_root(Real x) {
  const Real y = rough_rsqrt(x);
  return IS_DOUBLE ? y : fma(fma(-x * y, y, Real(1)), y / 2, y);
}

template <class T> struct Rotation {
  Real cosine;
  T sine;

  // (x, y) times the matrix [c, -conj(s); s, c].
  template <class U> DEVICE void apply(U &x, U &y) const {
    const U old = x;
    x = mul_add(sine, y, cosine * x);
    y = mul_add(-conj(sine), old, cosine * y);
  }
};

// The smaller rotation that diagonalises [p, conj(b); b, q]; p and q become the eigenvalues. Each
// moves by a term computed to high relative accuracy. b must not be below LEAST_SQUARES.
template <class T> DEVICE Rotation<T> diagonalise_pair(Real &p, Real &q, T b) {
  const Real half_gap = (p - q) / 2, squares = fma(half_gap, half_gap, abs_squared(b));
  const Real radius = copysign(squares * rough_rsqrt(squares), half_gap), side = half_gap + radius;
  const Real scale = inverse_root(fma(side, side, abs_squared(b)));
  const T sine = b * copysign(scale, half_gap);
  const Real shift = 2 * radius * abs_squared(sine);
  p += shift;
  q -= shift;
  return {fabs(side) * scale, sine};
}
