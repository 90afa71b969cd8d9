// Comparing pivots, dividing by them, and turning them into failure codes.

#pragma once
#include "include/batch.cuh"
#include "include/range.cuh"

namespace lu {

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

// Below a zero pivot there are only zeros, and LAPACK leaves them as they are.
DEVICE Divisor pivot_divisor(Scalar pivot) {
  Divisor divisor(pivot);
  if (pivot == Scalar(0)) divisor.inverse = 0;
  return divisor;
}

// A fault is a failure code in a form that can be gathered by a maximum: NaN or Inf outranks a
// zero pivot, and an earlier zero pivot a later one.
//
// The pivots of a square matrix tell whether it was finite. A NaN or Inf stays one under every
// update. It spreads along its row as a multiplier and down its column as part of U, so it meets
// the diagonal.
constexpr int NO_FAULT = 0, FAULT_NOT_FINITE = 1 << 30;

DEVICE int entry_fault(Scalar x) { return is_finite(x) ? NO_FAULT : FAULT_NOT_FINITE; }
DEVICE int pivot_fault(Scalar pivot, int k) {
  return pivot == Scalar(0) ? FAULT_NOT_FINITE - (k + 1) : entry_fault(pivot);
}
DEVICE int failure_code(int fault) {
  return fault == NO_FAULT ? 0 : fault == FAULT_NOT_FINITE ? NOT_FINITE : FAULT_NOT_FINITE - fault;
}

}  // namespace lu
