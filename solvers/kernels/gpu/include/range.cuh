// The floating-point range, and staying inside it by exact powers of two.

#pragma once
#include "include/scalar.cuh"

constexpr bool IS_DOUBLE = sizeof(Real) == 8;
constexpr Real EPSILON = IS_DOUBLE ? 0x1p-52 : 0x1p-23;
constexpr Real SMALLEST_NORMAL = IS_DOUBLE ? 0x1p-1022 : 0x1p-126;
// A sum of squares above this has lost nothing to underflow. A smaller one is negligible beside 1.
constexpr Real SAFE_SQUARES = SMALLEST_NORMAL / EPSILON;
constexpr int EXPONENT_BIAS = IS_DOUBLE ? 1023 : 127;
constexpr int EXPONENT_SHIFT = IS_DOUBLE ? 20 : 23;  // its place in the leading 32 bits

DEVICE int leading_bits(float x) { return __float_as_int(x); }
DEVICE int leading_bits(double x) { return __double2hiint(x); }
DEVICE Real from_leading_bits(int bits) {
  return IS_DOUBLE ? Real(__hiloint2double(bits, 0)) : Real(__int_as_float(bits));
}

// The size by which LAPACK chooses a pivot.
DEVICE Real abs1(Real x) { return fabs(x); }
DEVICE Real abs1(Complex x) { return fabs(x.re) + fabs(x.im); }

// An integer that grows with the larger part of x, and is larger still for Inf and NaN. So one
// integer maximum over some values tells both their scale and whether all of them are finite.
DEVICE int magnitude(Real x) { return leading_bits(x) & 0x7fffffff; }
DEVICE int magnitude(Complex x) { return larger(magnitude(x.re), magnitude(x.im)); }
DEVICE bool is_finite_magnitude(int bits) { return bits >> EXPONENT_SHIFT <= 2 * EXPONENT_BIAS; }
template <class T> DEVICE bool is_finite(T x) { return is_finite_magnitude(magnitude(x)); }

// The e for which 2^-e brings that magnitude to [1, 2), held to where 2^e and 2^-e are both
// normal: the largest numbers land below 4, and the smallest subnormal at EPSILON.
DEVICE int exponent_of(int bits) {
  return smaller(larger(bits >> EXPONENT_SHIFT, 1), 2 * EXPONENT_BIAS - 1) - EXPONENT_BIAS;
}
DEVICE Real power_of_two(int e) { return from_leading_bits((e + EXPONENT_BIAS) << EXPONENT_SHIFT); }

// x * 2^e, for e as large as the difference of two such exponents.
template <class T> DEVICE T times_power_of_two(T x, int e) {
  return x * power_of_two(e / 2) * power_of_two(e - e / 2);
}

// The same for any e.
template <class T> DEVICE T shifted(T x, int e) {
  constexpr int MOST = 2 * (EXPONENT_BIAS - 1);
  return times_power_of_two(x, larger(-MOST, smaller(e, MOST)));
}

template <class T = Scalar> DEVICE T not_a_number() { return from_leading_bits(0x7fffffff); }
template <> DEVICE Complex not_a_number<Complex>() {
  return {not_a_number<Real>(), not_a_number<Real>()};
}
