// Division that neither overflows nor underflows on the way.

#pragma once
#include "include/range.cuh"

// Division by any nonzero number. The reciprocal of a subnormal overflows, that of a huge number
// is subnormal, and a complex one needs a square, so both sides are first scaled by the power of
// two that brings the divisor to [1/2, 1), or as near to that as a normal power can.
struct Divisor {
  Real scale;
  Scalar scaled, inverse;

  Divisor() = default;
  DEVICE explicit Divisor(Scalar x) {
    constexpr int ONE = 1 << EXPONENT_SHIFT;
    scale = from_leading_bits(larger((2 * EXPONENT_BIAS - 1) * ONE - (magnitude(x) & -ONE), ONE));
    scaled = x * scale;
    inverse = reciprocal(scaled);
    if (IS_COMPLEX && x == Scalar(0)) scaled = not_a_number();  // Or 0 / 0 would be 1; see below.
  }

  DEVICE Divisor of_lane(int lane) const {
    Divisor other;
    other.scale = shuffle(scale, lane), other.scaled = shuffle(scaled, lane);
    other.inverse = shuffle(inverse, lane);
    return other;
  }

  // Accurate to a few ulp.
  DEVICE Scalar rough_quotient(Scalar x) const { return x * scale * inverse; }

  // One correction makes x / x exactly 1, so that equal rows cancel and are found singular.
  DEVICE Real quotient(Real x) const {
    const Real rough = real(rough_quotient(x));
    return fma(fma(-rough, real(scaled), x * scale), real(inverse), rough);
  }
  DEVICE Complex quotient(Complex x) const {
    const Complex y = x * scale;
    return y == scaled ? Complex(1) : y * inverse;
  }

  static DEVICE Real reciprocal(Real x) { return rough_reciprocal(x); }
  static DEVICE Complex reciprocal(Complex x) {
    const Real square = abs_squared(x), rough = rough_reciprocal(square);
    return conj(x) * fma(fma(-rough, square, Real(1)), rough, rough);
  }
};
