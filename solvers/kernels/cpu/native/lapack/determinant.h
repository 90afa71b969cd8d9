// A product of pivots, held as a mantissa and an exponent so that it leaves the range only if the
// whole product does.

#pragma once

#include "matrix.h"

namespace {

struct Determinant {
  Element mantissa = ONE;
  int exponent = 0;

  void multiply(Element x) { mantissa = normalised(mul_add(mantissa, normalised(x), ZERO)); }

  // Scales a column that is near an end of the range, which changes no choice of a pivot.
  void moderate(Matrix column, Number peak) {
    if (!(peak < NEAR_UNDERFLOW || peak > NEAR_OVERFLOW)) return;
    const int shift = ilogb(peak < 1 ? SCALE_UP : 1 / HEADROOM);
    scale(column, shift);
    exponent -= shift;
  }

  // With LOGABSDET, DET gets only the sign.
  void store(const Work &work, Index matrix, bool failed) const {
    const Element m = failed ? mantissa * NOT_A_NUMBER : mantissa;
    Element result = map_parts(m, [&](Number part) { return ldexp(part, exponent); });
    if (has(work, LOGABSDET)) {
      const double modulus = sqrt(square(m));
      // With the modulus on either side of 1, the two terms of a small logarithm cannot cancel.
      const int halvings = modulus > 1.5;
      operand<Number>(work, LOGABSDET, matrix)(0, 0) =
          log(modulus / (1 + halvings)) + (exponent + halvings) * log(2.0);
      result = map_parts(m, [&](Number part) { return part / modulus; });
    }
    operand(work, DET, matrix)(0, 0) = is_zero(m) ? ZERO : result;
  }

 private:
  Element normalised(Element x) {
    const int shift = exponent_of(max(fabs(x.parts[0]), fabs(x.parts[PARTS - 1])));
    exponent += shift;
    return x * ldexp(Number(1), -shift);
  }
};

}  // namespace
