// Columns so small that their products would underflow.

#pragma once

#include "tile.h"

namespace {

// The lanes in which column j is faint, but not zero.
OUTLINE Mask is_faint(const Tile &a, int j) {
  Real peak = magnitude(a(min(j, a.rows - 1), j));
  for (int i = 0; i < a.rows && any(peak < FAINT); ++i) peak = larger(magnitude(a(i, j)), peak);
  return (peak < FAINT) & (peak > 0);
}

// One entry of each column is nearly always enough to show that none is faint.
INLINE bool may_be_faint(const Tile &a) {
  Real least = all(FAINT);
  const Scalar *entry = a.data;
  for (int j = 1; j <= a.cols; entry += a.across + (j++ < a.rows ? a.down : 0))
    least = smaller(magnitude(*entry), least);
  return __builtin_expect(any(least < FAINT), false);
}

// What a tile's columns were multiplied by.
struct Lifts {
  Real *const factors;
  bool has_any = false;

  INLINE void lift(const Tile &a) { has_any = may_be_faint(a) && lift_each(a, factors); }
  INLINE Real operator[](int j) const { return has_any ? factors[j] : all(1); }

  static OUTLINE bool lift_each(const Tile &a, Real *factors) {
    bool has_any = false;
    for (int j = 0; j < a.cols; ++j) {
      const Mask faint = is_faint(a, j);
      factors[j] = select(faint, all(LIFT), all(1));
      if (!any(faint)) continue;
      has_any = true;
      for (int i = 0; i < a.rows; ++i) a(i, j) = a(i, j) * factors[j];
    }
    return has_any;
  }
};

OUTLINE void restore(const Tile &x, Lifts of_a, Lifts of_b) {
  x.each([&](Scalar &value, int i, int j) { value = value * (of_a[i] / of_b[j]); });
}

// Calls solve(), which overwrites the panel x with the solution, between its lift and the undoing.
template <class Solve> INLINE void solve_lifted(const Tile &x, Lifts of_a, Solve solve) {
  Real factors[PANEL];
  Lifts of_b{factors};
  of_b.lift(x);
  solve();
  if (of_a.has_any || of_b.has_any) restore(x, of_a, of_b);
}

}  // namespace
