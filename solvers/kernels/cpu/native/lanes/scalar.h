// One element of LANES matrices, real or complex, with the same functions for both.

#pragma once

#include "vector.h"

namespace {

struct Complex {
  Real re, im;
};

INLINE Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
INLINE void operator+=(Complex &a, Complex b) { a.re += b.re, a.im += b.im; }
INLINE Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
INLINE Complex operator-(Complex a) { return {-a.re, -a.im}; }
INLINE Complex operator*(Complex a, Real b) { return {a.re * b, a.im * b}; }
INLINE Complex operator/(Complex a, Real b) { return {a.re / b, a.im / b}; }
INLINE Complex operator*(Complex a, Complex b) {
  return {mul_sub(a.im, b.im, a.re * b.re), mul_add(a.im, b.re, a.re * b.im)};
}
INLINE Mask operator==(Complex a, Complex b) { return (a.re == b.re) & (a.im == b.im); }

INLINE Complex mul_add(Complex a, Complex b, Complex c) {
  return {mul_sub(a.im, b.im, mul_add(a.re, b.re, c.re)),
          mul_add(a.im, b.re, mul_add(a.re, b.im, c.im))};
}
INLINE Complex mul_sub(Complex a, Complex b, Complex c) {
  return {mul_add(a.im, b.im, mul_sub(a.re, b.re, c.re)),
          mul_sub(a.im, b.re, mul_sub(a.re, b.im, c.im))};
}

// Returns c + conj(a) b.
INLINE Real conj_mul_add(Real a, Real b, Real c) { return mul_add(a, b, c); }
INLINE Complex conj_mul_add(Complex a, Complex b, Complex c) {
  return {mul_add(a.im, b.im, mul_add(a.re, b.re, c.re)),
          mul_sub(a.im, b.re, mul_add(a.re, b.im, c.im))};
}

INLINE Complex select(Mask mask, Complex yes, Complex no) {
  return {select(mask, yes.re, no.re), select(mask, yes.im, no.im)};
}
template <int LANE> INLINE Complex with_lane(Complex yes, Complex no) {
  return {with_lane<LANE>(yes.re, no.re), with_lane<LANE>(yes.im, no.im)};
}

INLINE Real real(Real x) { return x; }
INLINE Real real(Complex x) { return x.re; }
INLINE Real imag(Real) { return Real{}; }
INLINE Real imag(Complex x) { return x.im; }
INLINE Real conj(Real x) { return x; }
INLINE Complex conj(Complex x) { return {x.re, -x.im}; }

INLINE Real absolute(Real x) { return Real(Bits(x) & ~SIGN_BIT); }
// x must not be negative.
INLINE Real with_sign_of(Real sign, Real x) { return Real(Bits(x) | (Bits(sign) & SIGN_BIT)); }

// This is within a factor of two of the modulus, and it cannot overflow.
INLINE Real magnitude(Real x) { return absolute(x); }
INLINE Real magnitude(Complex x) { return maximum(absolute(x.re), absolute(x.im)); }

INLINE Real add_square(Real x, Real sum) { return mul_add(x, x, sum); }
INLINE Real add_square(Complex x, Real sum) { return add_square(x.im, add_square(x.re, sum)); }

// Returns the bits of a NaN where x is not finite, and zero elsewhere. Combine them with `|`.
INLINE Bits nan_bits(Real x) { return Bits(x - x); }
INLINE Bits nan_bits(Complex x) { return nan_bits(x.re) | nan_bits(x.im); }
INLINE Mask is_nan(Bits found) { return Real(found) != Real(found); }

// Rounds down to a power of two, clamped so that the power and its inverse are both normal.
INLINE Real power_near(Real size) {
  return minimum(maximum(Real(Bits(size) & EXPONENT_BITS), splat(SMALLEST_NORMAL)),
                 splat(1 / SMALLEST_NORMAL));
}
INLINE Real inverse_of_power(Real power) { return Real(Bits(splat(1)) * 2 - Bits(power)); }

#if IS_COMPLEX
using Scalar = Complex;
INLINE Scalar scalar(Real x) { return {x, Real{}}; }
INLINE Scalar not_a_number() { return {splat(NOT_A_NUMBER), splat(NOT_A_NUMBER)}; }

// The divisor is scaled so that its square stays in range. x / x is exactly 1, so that equal rows
// cancel and the matrix is found to be singular.
struct Divisor {
  Real scale;
  Complex scaled, inverse;

  INLINE explicit Divisor(Complex x)
      : scale(inverse_of_power(power_near(magnitude(x)))),
        scaled(x * scale),
        inverse(conj(scaled) / add_square(scaled, Real{})) {}

  INLINE Complex divide(Complex x) const {
    const Complex y = x * scale;
    return select((y == scaled) & (inverse == inverse), scalar(splat(1)), y * inverse);
  }
};
#else
using Scalar = Real;
INLINE Scalar scalar(Real x) { return x; }
INLINE Scalar not_a_number() { return splat(NOT_A_NUMBER); }

// This is a true division, since the reciprocal of a subnormal overflows.
struct Divisor {
  Real value;

  INLINE explicit Divisor(Real x) : value(x) {}
  INLINE Real divide(Real x) const { return x / value; }
};
#endif

// Multiplies x by two powers of two, in steps that leave the range only if the result does.
INLINE Scalar times_powers(Scalar x, Real first, Real second) {
  const Bits sum = Bits(first) + Bits(second), half = (sum >> 1) & EXPONENT_BITS;
  return x * Real(half) * Real(sum - half);
}

// BLOCK by 2 sums and their operands fit in the sixteen vector registers of x86.
constexpr int BLOCK = IS_COMPLEX ? 2 : 4;

}  // namespace
