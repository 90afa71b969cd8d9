// One Householder reflector, by the conventions of LAPACK's xLARFG.
//
// For a column (alpha, tail), H = I - tau v v^H with v = (1, scale * tail) gives
// H^H (alpha, tail) = (beta, 0). Beta is real, and opposite in sign to alpha's real part. No entry
// of v exceeds 1, so applying H is safe at any scale: only the sum of squares here needs care.

#pragma once
#include "include/range.cuh"

struct Reflector {
  Real beta;
  Scalar tau, scale;
};

// Whether a column may go to make_reflector() as it is: its tail is not zero, nothing overflows,
// and the squares that underflowed are far below the rounding of their sum. False for NaN.
DEVICE bool is_well_scaled(Scalar alpha, Real tail_squares) {
  constexpr Real LEAST = SMALLEST_NORMAL / (EPSILON * EPSILON);
  return (tail_squares > LEAST) & (tail_squares + abs_squared(alpha) < 1 / LEAST);
}

DEVICE Real inverse_of(Real x) { return rough_reciprocal(x); }
DEVICE Complex inverse_of(Complex x) { return conj(x) * rough_reciprocal(abs_squared(x)); }

DEVICE Reflector make_reflector(Scalar alpha, Real tail_squares) {
  // A Newton step each brings the norm and its inverse to the accuracy of sqrt and division.
  const Real squares = tail_squares + abs_squared(alpha);
  Real inverse = rough_rsqrt(squares), norm = squares * inverse;
  norm = fma(fma(-norm, norm, squares), inverse / 2, norm);
  inverse = fma(fma(-norm, inverse, Real(1)), inverse, inverse);
  const Real beta = -copysign(norm, real(alpha));
  return {beta, Scalar(1) + alpha * copysign(inverse, real(alpha)), inverse_of(alpha - beta)};
}

// For any column, once its tail has been multiplied by 2^-exponent, where the exponent is that of
// the column's largest magnitude. `scale` applies to that tail; alpha and beta are unscaled.
DEVICE Reflector make_reflector(Scalar alpha, Real tail_squares, bool has_tail, int exponent) {
  Reflector h = make_reflector(alpha * power_of_two(-exponent), tail_squares);
  h.beta *= power_of_two(exponent);
  return has_tail || imag(alpha) != 0 ? h : Reflector{real(alpha), 0, 0};
}

// For a matrix that was scaled so that its largest entry is near 1. Nothing can overflow, and a
// tail whose squares might underflow is far below the rounding of the rest, so it is dropped.
DEVICE Reflector reflector_or_identity(Scalar alpha, Real tail_squares) {
  const bool needed = tail_squares + imag(alpha) * imag(alpha) > SAFE_SQUARES;
  const Reflector h = make_reflector(alpha, tail_squares);
  return {needed ? h.beta : real(alpha), needed ? h.tau : Scalar(0), needed ? h.scale : Scalar(0)};
}
