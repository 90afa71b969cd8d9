// Columns so small that their products would underflow.

#pragma once

#include "matrix.h"

namespace {

// Of column j. The search starts on the diagonal, and nearly always ends there.
INLINE bool is_faint(Matrix a, Index j) {
  bool faint = true;
  for (Index left = a.rows, i = min(j, a.rows - 1); faint && left > 0; --left) {
    for (const Number part : a(i, j).parts) faint &= fabs(part) < FAINT;
    i = i + 1 < a.rows ? i + 1 : 0;
  }
  return faint;
}

// Multiplies each faint column by LIFT, and says which in `lifted`.
OUTLINE void lift_columns(Matrix a, bool *lifted) {
  for (Index j = 0; j < a.cols; ++j)
    if ((lifted[j] = is_faint(a, j))) scale(a.columns(j, j + 1), 2 * FRACTION_BITS);
}

// Passes b through `panel`, where solve(x) overwrites it, into x. `in_a` tells which of the
// matrix's columns were lifted, unless it is null.
template <class Solve>
INLINE void solve_panels(Matrix b, Matrix panel, Matrix x, const bool *in_a, Solve solve) {
  const bool any_in_a = in_a && memchr(in_a, true, x.rows);
  each_panel(panel, b.cols, [&](Matrix part, Index first, Index last) {
    bool in_b[MOST_PANEL_COLUMNS];
    copy(b.columns(first, last), part);
    lift_columns(part, in_b);
    solve(part);
    if (any_in_a || memchr(in_b, true, part.cols))
      part.each([&](Element &value, Index i, Index j) {
        if ((any_in_a && in_a[i]) != in_b[j]) value = value * (in_b[j] ? 1 / LIFT : LIFT);
      });
    copy(part, x.columns(first, last));
  });
}

}  // namespace
