// A product of pivots, held as a mantissa and an exponent so that it leaves the range only if the
// whole product does.

#pragma once

#include "group.h"

namespace {

constexpr int BIAS = EXPONENT_BITS >> (FRACTION_BITS + 1);

// An integer below 2^FRACTION_BITS, when added to this, takes the place of the fraction's bits.
constexpr Number INTEGER_SHIFT = Word(1) << FRACTION_BITS;

INLINE Real log2_of_power(Real power) {
  return Real(Bits(power) >> FRACTION_BITS | Bits(splat(INTEGER_SHIFT))) - (INTEGER_SHIFT + BIAS);
}

// The exponent is rounded, and held to where the power is a normal number.
INLINE Real power_of_two(Real exponent) {
  const Real held = minimum(maximum(exponent, splat(1 - BIAS)), splat(BIAS));
  return Real(Bits(held + (INTEGER_SHIFT + BIAS)) << FRACTION_BITS);
}

// For x from 0.75 to 1.5, as 2 artanh(s), whose series then converges with the powers of 1 / 25.
INLINE Real log_near_one(Real x) {
  constexpr int TERMS = IS_DOUBLE ? 12 : 6;
  const Real s = (x - 1) / (x + 1);
  Real sum = {};
  UNROLLED for (int k = TERMS - 1; k >= 0; --k)
    sum = mul_add(sum, s * s, splat(Number(2) / (2 * k + 1)));
  return s * sum;
}

struct Determinant {
  Scalar mantissa = scalar(splat(1));
  Real exponent = {};

  INLINE void multiply(Scalar x) {
    mantissa = mantissa * normalised(x);
    mantissa = normalised(mantissa);
  }

  INLINE void multiply_pivot(Scalar x, Mask is_in_place) { multiply(select(is_in_place, x, -x)); }

  // With LOGABSDET, DET gets only the sign.
  INLINE void store(const Group &group) const {
    const Scalar m = select(is_nan(nan_bits(mantissa)), not_a_number(), mantissa);
    const Mask is_zero = m == Scalar{};
    Scalar result;
    if (group.has(LOGABSDET)) {
      const Real modulus = IS_COMPLEX ? sqrt(add_square(m, Real{})) : absolute(real(m));
      // With the modulus on either side of 1, the two terms of a small logarithm cannot cancel.
      const Real halvings = select(modulus > 1.5, splat(1), Real{});
      Real log = mul_add(exponent + halvings, splat(0.6931471805599453),
                         log_near_one(modulus / (1 + halvings)));
      log = select(is_zero, splat(-__builtin_inf()), log);
      group.store(LOGABSDET, as_column(&log, 1));
      result = m / modulus;
    } else {
      const Real half = power_of_two(exponent * Number(0.5));
      result = m * half * power_of_two(exponent - log2_of_power(half));
    }
    result = select(is_zero, Scalar{}, result);
    group.store(DET, as_column(&result, 1));
  }

 private:
  INLINE Scalar normalised(Scalar x) {
    const Real power = power_near(magnitude(x));
    exponent += log2_of_power(power);
    return x * inverse_of_power(power);
  }
};

}  // namespace
