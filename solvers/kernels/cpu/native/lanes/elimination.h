// Triangular solves and LU with partial pivoting, for every size that the lanes serve.
//
// The products are subtracted from an element one at a time and in order, whatever the blocking.
// Equal rows therefore stay equal, and end in a pivot that is exactly zero.

#pragma once

#include "tile.h"

namespace {

template <int ROWS, int COLS> INLINE void subtract_block(Tile c, Tile a, Tile b) {
  Scalar sums[ROWS][COLS];
  UNROLLED for (int i = 0; i < ROWS; ++i)
    UNROLLED for (int j = 0; j < COLS; ++j) sums[i][j] = c(i, j);
  for (int k = 0; k < a.cols; ++k) {
    UNROLLED for (int i = 0; i < ROWS; ++i)
      UNROLLED for (int j = 0; j < COLS; ++j) sums[i][j] = mul_sub(a(i, k), b(k, j), sums[i][j]);
  }
  UNROLLED for (int i = 0; i < ROWS; ++i)
    UNROLLED for (int j = 0; j < COLS; ++j) c(i, j) = sums[i][j];
}

template <int ROWS> INLINE void subtract_rows(Tile c, Tile a, Tile b) {
  int j = 0;
  for (; j + 2 <= c.cols; j += 2) subtract_block<ROWS, 2>(c.from(0, j), a, b.from(0, j));
  if (j < c.cols) subtract_block<ROWS, 1>(c.from(0, j), a, b.from(0, j));
}

// c -= a b.
inline void subtract_product(const Tile &c, const Tile &a, const Tile &b) {
  int i = 0;
  for (; i + BLOCK <= c.rows; i += BLOCK) subtract_rows<BLOCK>(c.from(i, 0), a.from(i, 0), b);
  for (; i < c.rows; ++i) subtract_rows<1>(c.from(i, 0), a.from(i, 0), b);
}

// Finds rows start..end of the solution of l x = b. The rows above them must be known.
template <bool IS_UNIT> INLINE void substitute(Tile l, Tile x, int start, int end) {
  if (start > 0)
    subtract_product(x.part(start, 0, end - start, x.cols), l.part(start, 0, end - start, start),
                     x.top(start));
  const Tile corner = l.from(start, start), rest = x.from(start, 0);
  for (int c = 0; c < x.cols; ++c) {
    Scalar known[BLOCK];
    UNROLLED for (int i = 0; i < BLOCK; ++i) {
      if (start + i == end) break;
      Scalar sum = rest(i, c);
      UNROLLED for (int k = 0; k < i; ++k) sum = mul_sub(corner(i, k), known[k], sum);
      rest(i, c) = known[i] = IS_UNIT ? sum : Divisor(corner(i, i)).divide(sum);
    }
  }
}

template <bool IS_UNIT> inline void solve_lower(const Tile &l, const Tile &x) {
  for (int start = 0; start < x.rows; start += BLOCK)
    substitute<IS_UNIT>(l, x, start, min(start + BLOCK, x.rows));
}

template <bool IS_UNIT> INLINE void solve_upper(Tile u, Tile x) {
  solve_lower<IS_UNIT>(u.reversed(), x.flipped());
}

// This is the size that LAPACK's ixAMAX compares.
INLINE Real pivot_size(Real x) { return absolute(x); }
INLINE Real pivot_size(Complex x) { return absolute(x.re) + absolute(x.im); }

// Eliminates column j from the columns before `end`, and returns the pivot's row.
INLINE Real eliminate(Tile a, int j, int end) {
  Real row = splat(j), pivot_row = row, largest = pivot_size(a(j, j));
  for (int i = j + 1; i < a.rows; ++i) {
    const Real size = pivot_size(a(i, j));
    row += 1;
    pivot_row = select(size > largest, row, pivot_row);
    largest = maximum(size, largest);
  }
  exchange_rows(a, j, pivot_row, j);
  // Below a zero pivot there are only zeros, which stay.
  const Divisor pivot(select(largest == 0, scalar(splat(1)), a(j, j)));
  const Scalar *const pivots_row = &a(j, j);
  for (int i = j + 1; i < a.rows; ++i) {
    Scalar *const x = &a(i, j);
    const Scalar multiplier = x[0] = pivot.divide(x[0]);
    UNROLLED for (int c = 1; c < BLOCK; ++c)
      if (j + c < end) x[c] = mul_sub(multiplier, pivots_row[c], x[c]);
  }
  return pivot_row;
}

INLINE void factor_columns(Tile a, Real *pivots, int start, int end) {
  if (start > 0) {
    const Tile panel = a.columns(start, end);
    subtract_product(panel.from(start, 0), a.columns(0, start).from(start, 0), panel.top(start));
  }
  for (int j = start; j < end; ++j) pivots[j] = eliminate(a, j, end);
  if (end < a.cols) substitute<true>(a, a.from(0, end), start, end);
}

// xGETRF in Crout's order, which writes each element once. Columns are adjacent, and pivots count
// from 0. Returns the failure codes. A NaN or Inf stays one under every update, so one look at the
// factors finds both bad input and overflow. It also spreads along its row of L or down its column
// of U, so in a square matrix it reaches the diagonal.
inline Real factor_lu(Tile a, Real *pivots) {
  const int steps = min(a.rows, a.cols);
  for (int start = 0; start < steps; start += BLOCK)
    factor_columns(a, pivots, start, min(start + BLOCK, steps));
  const Mask failed = is_not_finite(a.rows == a.cols ? a.diagonal() : a);
  return select(failed, splat(NOT_FINITE), first_zero_on_diagonal(a));
}

// Our own pivots point at or below their row. A caller's pivots may point anywhere.
template <bool IS_OURS> inline void solve_lu(Tile lu, const Real *pivots, Tile x) {
  for (int j = 0; j < x.rows; ++j) exchange_rows(x, j, pivots[j], IS_OURS ? j : 0);
  solve_lower<true>(lu, x);
  solve_upper<false>(lu, x);
}

inline void solve_lu_transposed(Tile lu, const Real *pivots, Tile x) {
  solve_lower<false>(lu.transposed(), x);
  solve_upper<true>(lu.transposed(), x);
  for (int j = x.rows - 1; j >= 0; --j) exchange_rows(x, j, pivots[j], 0);
}

}  // namespace
