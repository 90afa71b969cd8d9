// A product of pivots, held as a mantissa and an exponent so that it leaves the range only if the
// whole product does.

#pragma once

#include "elementary.h"
#include "group.h"

namespace {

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
      Real log = mul_add(exponent + halvings, splat(LN_2),
                         log_near_one(modulus / (1 + halvings)));
      log = select(is_zero, splat(-__builtin_inf()), log);
      group.store(LOGABSDET, as_column(&log, 1));
      result = m / modulus;
    } else {
      result = times_power_of_two(m, exponent);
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
