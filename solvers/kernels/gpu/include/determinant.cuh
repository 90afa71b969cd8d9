// A product of pivots, held as a mantissa and an exponent so that it leaves the range only if the
// whole product does.

#pragma once
#include "include/group.cuh"
#include "include/underflow.cuh"

// The power of two by which a column with this largest magnitude is scaled before an elimination.
// That changes no choice of a pivot. The largest columns get room to grow by 2^16.
DEVICE int moderating_shift(int peak) {
  const int exponent = exponent_of(peak);
  if (exponent < NEAR_UNDERFLOW_EXPONENT) return SCALE_UP_EXPONENT;
  return exponent > EXPONENT_BIAS - 16 ? -16 : 0;
}

// The last two operands of a kernel for determinants. With `log`, `det` gets only the sign.
struct DeterminantResults {
  Batch<Scalar> det;
  Batch<Real> log;
};

struct Determinant {
  Scalar mantissa = 1;
  int exponent = 0;

  DEVICE void multiply(Scalar x) {
    const int first = exponent_of(magnitude(x));
    mantissa *= x * power_of_two(-first);
    const int second = exponent_of(magnitude(mantissa));
    mantissa *= power_of_two(-second);
    exponent += first + second;
  }

  DEVICE void multiply(Scalar pivot, bool is_interchanged) {
    multiply(is_interchanged ? -pivot : pivot);
  }

  // Leaves the product of WIDTH neighbouring lanes in the first of them.
  template <int WIDTH> DEVICE void gather() {
    UNROLL for (int mask = WIDTH / 2; mask > 0; mask /= 2) {
      exponent += shuffle_xor(exponent, mask);
      multiply(shuffle_xor(mantissa, mask));
    }
  }

  DEVICE void square() { exponent *= 2, multiply(mantissa); }

  DEVICE void store(const DeterminantResults &to, Index matrix) const {
    const Scalar m = is_finite(mantissa) ? mantissa : not_a_number();
    const bool is_zero = m == Scalar(0);
    if (!to.log) {
      to.det(matrix) = is_zero ? Scalar(0) : shifted(m, exponent);
      return;
    }
    const Real modulus = IS_COMPLEX ? sqrt(abs_squared(m)) : fabs(real(m));
    to.det(matrix) = is_zero ? Scalar(0) : m / modulus;
    // With the modulus on either side of 1, the two terms of a small logarithm cannot cancel.
    const bool is_high = modulus > Real(1.5);
    to.log(matrix) = fma(Real(exponent + is_high), Real(0.6931471805599453),
                         log(is_high ? modulus / 2 : modulus));
  }
};
