// Columns so small that their products would underflow, by the rule in passes.py. Such a column is
// scaled up by a power of two before the work, and the result is unscaled afterwards.

#pragma once
#include "include/range.cuh"

constexpr Real NEAR_UNDERFLOW = SMALLEST_NORMAL / EPSILON, SCALE_UP = 1 / (EPSILON * EPSILON);
constexpr int NEAR_UNDERFLOW_EXPONENT = IS_DOUBLE ? -970 : -103;
constexpr int SCALE_UP_EXPONENT = IS_DOUBLE ? 104 : 46;

DEVICE bool is_near_underflow(Real x) { return fabs(x) < NEAR_UNDERFLOW; }
DEVICE bool is_near_underflow(Complex x) {
  return is_near_underflow(x.re) && is_near_underflow(x.im);
}

// An entry of the solution, given whether its columns of a and of b were scaled up.
DEVICE Scalar unscaled(Scalar x, bool in_a, bool in_b) {
  return x * (in_a == in_b ? Real(1) : in_a ? SCALE_UP : 1 / SCALE_UP);
}

// A set of columns, with one bit for each.
using ColumnMask = unsigned;

// Scales up those of the first COUNT columns that are near underflow, and returns them. One entry
// of each column is nearly always enough to show that there are none.
template <int COUNT, int M, int N> DEVICE ColumnMask scale_up_columns(Scalar (&a)[M][N]) {
  static_assert(COUNT <= N && COUNT <= 32);
  bool is_suspect = false;
  UNROLLED(j, 0, COUNT) is_suspect |= is_near_underflow(a[j % M][j]);
  if (LIKELY(!is_suspect)) return 0;
  ColumnMask scaled = 0;
  UNROLLED(j, 0, COUNT) {
    bool is_tiny = true;
    UNROLLED(i, 0, M) is_tiny &= is_near_underflow(a[i][j]);
    UNROLLED(i, 0, M) a[i][j] *= is_tiny ? SCALE_UP : Real(1);
    scaled |= is_tiny << j;
  }
  return scaled;
}
