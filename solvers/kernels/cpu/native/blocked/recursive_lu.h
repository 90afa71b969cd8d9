// Recursive LU with partial pivoting, for n up to 1536.
//
// The matrix is row-major, so exchanging rows is cheap. Only the narrow panels at the bottom of the
// recursion, where the pivots are chosen, are copied to column-major order.

#pragma once

#include "triangular.h"

namespace {

class RecursiveLu {
 public:
  RecursiveLu(Scratch &scratch, Index n, int threads)
      : a(new_row_major(scratch, n)),
        pivots(scratch.take<Index>(n)),
        team(scratch, threads),
        panel(new_matrix<Number>(scratch, whole_vectors(n), NARROW)) {}

  const Reals a;
  Index *const pivots;  // They count from 0.
  const Team team;

  struct Range {
    bool is_finite = true, is_near_overflow = false;
  };

  // A few rows at a time are checked while still in cache.
  Range load(Matrix source) const {
    Range range;
    team.each_band(a.rows, [&](Index first, Index last) {
      const Matrix rows = elements(a.part(first, 0, last - first, a.cols));
      copy(source.from(first, 0), rows);
      const Number peak = largest_of(rows.transposed());
      if (isnan(peak)) __atomic_store_n(&range.is_finite, false, __ATOMIC_RELAXED);
      if (peak > NEAR_OVERFLOW) __atomic_store_n(&range.is_near_overflow, true, __ATOMIC_RELAXED);
    });
    return range;
  }

  // Works on strips of columns. The thread that updates the next strip goes on to factor it, while
  // the others update the rest. Unless it `keeps_l`, the rows of L are left out of order.
  void factor(bool keeps_l) const {
    const Index n = a.rows, width = 144;
    factor(team.multiply, 0, min(width, n));
    for (Index done = width; done < n; done += width) {
      const Index work = (n - done) * (n - done) * width;
      team.each_strip(n - done, width, work, [&](const Gemm &multiply, Index from, Index to) {
        update(multiply, done - width, done, done + from, done + to);
        if (from == 0) factor(multiply, done, done + to);
      });
    }
    if (!keeps_l) return;
    team.each_strip(n, width, 8 * n * n, [&](const Gemm &, Index from, Index to) {
      interchange(a.columns(from, to), to, n);
    });
  }

  void substitute(Number *x) const {
    const Index n = a.rows;
    for (Index i = 0; i < n; ++i) exchange(x + i, x + pivots[i], 1);
    for (Index i = 1; i < n; ++i) x[i] -= dot(&a(i, 0), x, i);
    for (Index i = n - 1; i >= 0; --i)
      x[i] = (x[i] - dot(&a(i, i + 1), x + i + 1, n - i - 1)) / a(i, i);
  }

 private:
  static INLINE void exchange(Number *x, Number *y, Index length) {
    _Pragma("omp simd") for (Index i = 0; i < length; ++i) {
      const Number old = x[i];
      x[i] = y[i], y[i] = old;
    }
  }

  void interchange(Reals columns, Index first, Index last) const {
    for (Index i = first; i < last; ++i)
      exchange(&columns(i, 0), &columns(pivots[i], 0), columns.cols);
  }

  // Updates column j of the panel with the earlier ones, and returns the first row of the largest
  // magnitude. The rows after the first NARROW are handled in whole vectors.
  static INLINE Index update_column(Reals p, Index j) {
    Number *const column = &p(0, j);
    const Index top = min(NARROW, p.rows);
    for (Index k = 0; k < j; ++k)
      for (Index i = k + 1; i < top; ++i) column[i] -= p(i, k) * column[k];
    Vector sizes = {}, starts = {};
    for (Index i = NARROW; i < p.rows; i += WIDTH) {
      Vector x = VECTOR_AT(column + i);
      for (Index k = 0; k < j; ++k) x -= VECTOR_AT(&p(i, k)) * column[k];
      VECTOR_AT(column + i) = x;
      x = x < 0 ? -x : x;
      starts = x > sizes ? Number(i) - Vector{} : starts, sizes = x > sizes ? x : sizes;
    }
    Index row = j;
    Number largest = 0;
    for (Index i = j; i < top; ++i)
      if (fabs(column[i]) > largest) largest = fabs(column[i]), row = i;
    for (int lane = 0; lane < WIDTH; ++lane) {
      const Index i = Index(starts[lane]) + lane;
      if (sizes[lane] > largest || (sizes[lane] == largest && largest > 0 && i < row))
        largest = sizes[lane], row = i;
    }
    return row;
  }

  NOINLINE void factor_panel(Index first, Index last) const {
    const Reals place = a.columns(first, last).from(first, 0);
    const Reals p = panel.part(0, 0, place.rows, place.cols);
    copy(elements(place), elements(p));
    fill(elements(panel.part(p.rows, 0, whole_vectors(p.rows) - p.rows, p.cols)), ZERO);
    for (Index j = 0; j < p.cols; ++j) {
      const Index row = update_column(p, j);
      pivots[first + j] = first + row;
      for (Index c = 0; c < p.cols; ++c) exchange(&p(j, c), &p(row, c), 1);
      Number *const column = &p(0, j), pivot = column[j] == 0 ? 1 : column[j];
      for (Index i = j + 1; i < min(NARROW, p.rows); ++i) column[i] /= pivot;
      for (Index i = NARROW; i < p.rows; i += WIDTH) VECTOR_AT(column + i) /= pivot;
    }
    copy(elements(p), elements(place));
  }

  // Factors columns first..last, which must already have the updates from all earlier columns.
  void factor(const Gemm &multiply, Index first, Index last) const {
    if (last - first <= NARROW) return factor_panel(first, last);
    const Index middle = first + half_of(last - first);
    factor(multiply, first, middle);
    update(multiply, first, middle, middle, last);
    factor(multiply, middle, last);
    interchange(a.columns(first, middle), middle, last);
  }

  // Updates columns from..to with the factored columns first..last.
  void update(const Gemm &multiply, Index first, Index last, Index from, Index to) const {
    const Index k = last - first;
    const Reals left = a.columns(first, last).from(first, 0);
    const Reals x = a.columns(from, to).from(first, 0);
    interchange(a.columns(from, to), first, last);
    solve_lower<true>(multiply, left.top(k), x.top(k));
    multiply(-1, left.from(k, 0), x.top(k), true, x.from(k, 0));
  }

  const Reals panel;
};

}  // namespace
