// Scales up the columns of a matrix that are so small that their products would underflow.

#pragma once

#include "matrix.h"

namespace {

// The search of column j starts on the diagonal, and nearly always ends there.
INLINE bool is_near_underflow(Matrix a, Index j) {
  bool is_tiny = true;
  for (Index left = a.rows, i = min(j, a.rows - 1); is_tiny && left > 0; --left) {
    for (const Number part : a(i, j).parts) is_tiny &= fabs(part) < NEAR_UNDERFLOW;
    i = i + 1 < a.rows ? i + 1 : 0;
  }
  return is_tiny;
}

// Multiplies each column that is near underflow by SCALE_UP, and records which they were.
NOINLINE void scale_up_columns(Matrix a, bool *is_scaled) {
  for (Index j = 0; j < a.cols; ++j)
    if ((is_scaled[j] = is_near_underflow(a, j))) scale(a.columns(j, j + 1), 2 * FRACTION_BITS);
}

// Copies b to `panel` in parts, calls solve(part) to overwrite each, and stores the results in x.
// `in_a` says which of the matrix's columns were scaled up, and may be null.
template <class Solve>
INLINE void solve_panels(Matrix b, Matrix panel, Matrix x, const bool *in_a, Solve solve) {
  const bool any_in_a = in_a && memchr(in_a, true, x.rows);
  each_panel(panel, b.cols, [&](Matrix part, Index first) {
    bool in_b[MOST_PANEL_COLUMNS];
    copy(b.from(0, first), part);
    scale_up_columns(part, in_b);
    solve(part);
    if (any_in_a || memchr(in_b, true, part.cols))
      part.each([&](Element &value, Index i, Index j) {
        if ((any_in_a && in_a[i]) != in_b[j]) value = value * (in_b[j] ? 1 / SCALE_UP : SCALE_UP);
      });
    copy(part, x.columns(first, first + part.cols));
  });
}

}  // namespace
