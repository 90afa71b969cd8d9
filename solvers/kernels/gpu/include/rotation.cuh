// Plane rotations. The matrices they act on have been scaled so that the largest entry is near 1.
// A rotation is only as orthogonal as its normalisation is exact, hence inverse_root().

#pragma once
#include "include/newton.cuh"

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

// The smaller rotation that diagonalises [p, conj(b); b, q]. The eigenvalues are p + shift and
// q - shift. The shift has high relative accuracy if |b|^2 exceeds SAFE_SQUARES.
template <class T> DEVICE Rotation<T> jacobi_rotation(Real p, Real q, T b, Real &shift) {
  const Real half_gap = (p - q) / 2, squares = fma(half_gap, half_gap, abs_squared(b));
  const Real radius = copysign(squares * rough_rsqrt(squares), half_gap), side = half_gap + radius;
  const Real scale = inverse_root(fma(side, side, abs_squared(b)));
  const T sine = b * copysign(scale, half_gap);
  shift = 2 * radius * abs_squared(sine);
  return {fabs(side) * scale, sine};
}

// The same, but p and q become the eigenvalues.
template <class T> DEVICE Rotation<T> diagonalise_pair(Real &p, Real &q, T b) {
  Real shift;
  const Rotation<T> rotation = jacobi_rotation(p, q, b, shift);
  p += shift, q -= shift;
  return rotation;
}
