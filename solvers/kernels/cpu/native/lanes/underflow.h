// Scales up the columns of a tile that are so small that their products would underflow.

#pragma once

#include "group.h"

namespace {

// Returns the lanes in which column j is near underflow, but not zero.
NOINLINE Mask is_near_underflow(const Tile &a, int j) {
  Real peak = magnitude(a(min(j, a.rows - 1), j));
  for (int i = 0; i < a.rows && any(peak < NEAR_UNDERFLOW); ++i)
    peak = maximum(magnitude(a(i, j)), peak);
  return (peak < NEAR_UNDERFLOW) & (peak > 0);
}

// One entry of each column is nearly always enough to show that none is near underflow.
INLINE bool may_be_near_underflow(const Tile &a) {
  Real least = splat(NEAR_UNDERFLOW);
  const Scalar *entry = a.data;
  for (int j = 1; j <= a.cols; entry += a.col_stride + (j++ < a.rows ? a.row_stride : 0))
    least = minimum(magnitude(*entry), least);
  return UNLIKELY(any(least < NEAR_UNDERFLOW));
}

// The factors by which a tile's columns were multiplied.
struct ColumnScales {
  Real *const factors;
  bool has_any = false;

  INLINE void scale_up(const Tile &a) {
    has_any = may_be_near_underflow(a) && scale_up_each(a, factors);
  }
  INLINE Real operator[](int j) const { return has_any ? factors[j] : splat(1); }

  static NOINLINE bool scale_up_each(const Tile &a, Real *factors) {
    bool has_any = false;
    for (int j = 0; j < a.cols; ++j) {
      const Mask is_tiny = is_near_underflow(a, j);
      factors[j] = select(is_tiny, splat(SCALE_UP), splat(1));
      if (!any(is_tiny)) continue;
      has_any = true;
      for (int i = 0; i < a.rows; ++i) a(i, j) = a(i, j) * factors[j];
    }
    return has_any;
  }
};

NOINLINE void unscale(const Tile &x, ColumnScales of_a, ColumnScales of_b) {
  x.each([&](Scalar &value, int i, int j) { value = value * (of_a[i] / of_b[j]); });
}

// Passes the `nrhs` columns of B through the panel, where solve(part) overwrites them, and on to X.
template <class Solve>
INLINE void solve_panels(const Group &group, Tile panel, Index nrhs, ColumnScales of_a, Mask failed,
                         Solve solve) {
  each_panel(panel, nrhs, [&](Tile x, Index first) {
    Real factors[PANEL];
    ColumnScales of_b{factors};
    group.load(B, x, first);
    of_b.scale_up(x);
    solve(x);
    if (of_a.has_any || of_b.has_any) unscale(x, of_a, of_b);
    fill_nan(x, failed);
    group.store(X, x, first);
  });
}

}  // namespace
