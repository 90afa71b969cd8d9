// The constants of the method that problems.Expm describes.

#pragma once

#include "precision.h"

namespace {

// The polynomial is evaluated in blocks of three terms.
constexpr int MOST_BLOCKS = IS_DOUBLE ? 6 : 4;
// The cube of a matrix with smaller entries than 2 to this power does not overflow.
constexpr int SAFE_EXPONENT = (IS_DOUBLE ? 1023 : 127) / 3 - 16;

INLINE Number taylor_coefficient(int k) {
  double factorial = 1;
  for (int i = 2; i <= k; ++i) factorial *= i;
  return 1 / factorial;
}

}  // namespace
