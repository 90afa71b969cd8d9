// LANES matrices in scratch memory, interleaved so that each element of all of them is a vector.

#pragma once

#include "../view.h"
#include "scalar.h"

namespace {

template <class T> using TileOf = View<T, int, true>;
using Tile = TileOf<Scalar>;

template <class T> INLINE TileOf<T> as_column(T *data, int length) {
  return {data, length, 1, 1, 1};
}

// Tiles are row-major. Rows a multiple of 256 bytes apart would put a column into few cache sets.
INLINE Tile new_tile(Scratch &scratch, int rows, int cols) {
  const bool needs_padding = rows > 16 && cols * sizeof(Scalar) % 256 == 0;
  const Index row_stride = cols + needs_padding * 64 / sizeof(Scalar);
  return {scratch.take<Scalar>(rows * row_stride), rows, cols, row_stride, 1};
}

// Right-hand sides pass through a tile of at most this many columns.
constexpr int PANEL = 16;

INLINE Tile new_panel(Scratch &scratch, int rows, Index cols) {
  return new_tile(scratch, rows, min<Index>(cols, PANEL));
}

// The rounding error of a plain sum grows with its length, and in step with it if the terms are
// alike. Above LONG_SUM terms we add up runs of SHORT_SUM terms, and combine those pairwise.
constexpr int LONG_SUM = 256, SHORT_SUM = 32;

// add(i, sum) must add term i to the sum. A leaf has several runs, to spread the cost of a call.
template <class T, class Add> NOINLINE T sum_pairwise(Index first, Index last, const Add add) {
  T sum = {};
  if (const Index middle = (first + last) / 2; last - first > 2 * LONG_SUM) {
    sum += sum_pairwise<T>(first, middle, add), sum += sum_pairwise<T>(middle, last, add);
    return sum;
  }
  while (first < last) {
    T run = {};
    for (const Index end = min(first + SHORT_SUM, last); first < end; ++first) add(first, run);
    sum += run;
  }
  return sum;
}

template <class T, class Add> INLINE void add_terms(T &sum, Index first, Index last, Add add) {
  if (UNLIKELY(last > LONG_SUM)) sum += sum_pairwise<T>(first, last, add);
  else for (Index i = first; i < last; ++i) add(i, sum);
}

inline Mask is_not_finite(Tile a) {
  Bits found = {};
  a.each([&](Scalar x, int, int) { found |= nan_bits(x); });
  return is_nan(found);
}

inline void conjugate(Tile a, bool is_wanted = true) {
  if (IS_COMPLEX && is_wanted) a.each([](Scalar &x, int, int) { x = conj(x); });
}

// From the lower triangle.
inline void make_hermitian(Tile a) {
  for (int i = 0; i < a.rows; ++i) {
    for (int j = 0; j < i; ++j) a(j, i) = conj(a(i, j));
    a(i, i) = scalar(real(a(i, i)));
  }
}

inline void take_adjoint(Tile a) {
  for (int i = 0; i < a.rows; ++i)
    for (int j = 0; j <= i; ++j) {
      const Scalar below = a(i, j);
      a(i, j) = conj(a(j, i)), a(j, i) = conj(below);
    }
}

NOINLINE void fill(Tile a, Mask where, Scalar value) {
  if (any(where)) a.each([&](Scalar &x, int, int) { x = select(where, value, x); });
}

INLINE void fill_nan(Tile a, Mask failed) {
  if (any(failed)) fill(a, failed, not_a_number());
}

INLINE void set_zero(Tile a) { a.each([](Scalar &x, int, int) { x = Scalar{}; }); }

INLINE void set_identity(Tile a) {
  set_zero(a);
  a.diagonal().each([](Scalar &x, int, int) { x = scalar(splat(1)); });
}

// Counts from 1, and returns 0 if there is none.
inline Real first_zero_on_diagonal(Tile a) {
  Real found = {};
  for (int j = min(a.rows, a.cols) - 1; j >= 0; --j)
    found = select(a(j, j) == Scalar{}, splat(j + 1), found);
  return found;
}

template <int LANE = 0, class T>
INLINE T exchange_lanes(T *const (&others)[LANES], Index at, T given, T taken) {
  const T other = others[LANE][at];
  others[LANE][at] = with_lane<LANE>(given, other);
  taken = with_lane<LANE>(other, taken);
  if constexpr (LANE + 1 < LANES) return exchange_lanes<LANE + 1>(others, at, given, taken);
  else return taken;
}

// Exchanges row j with row `others`, which differs between lanes and is at least `lowest`.
template <class T> inline void exchange_rows(TileOf<T> a, int j, Real others, int lowest) {
  if (a.rows - lowest <= 4) {
    for (int i = lowest; i < a.rows; ++i) {
      if (i == j) continue;
      const Mask is_chosen = others == splat(i);
      for (int c = 0; c < a.cols; ++c) {
        const T upper = a(j, c), lower = a(i, c);
        a(j, c) = select(is_chosen, lower, upper);
        a(i, c) = select(is_chosen, upper, lower);
      }
    }
    return;
  }
  // Whole vectors are written, as a load cannot be served from a pending store of one lane.
  T *rows[LANES], *const own = &a(j, 0);
  UNROLLED for (int lane = 0; lane < LANES; ++lane) rows[lane] = &a(int(others[lane]), 0);
  for (Index c = 0, at = 0; c < a.cols; ++c, at += a.col_stride)
    own[at] = exchange_lanes(rows, at, own[at], own[at]);
}

// Sorts d into ascending order. Selection sort moves each column of `vectors` only once.
NOINLINE void sort(Real *d, int n, Tile vectors) {
  for (int j = 0; j + 1 < n; ++j) {
    Real row = splat(j), chosen = row, least = d[j];
    for (int i = j + 1; i < n; ++i) {
      row += 1;
      chosen = select(d[i] < least, row, chosen);
      least = minimum(d[i], least);
    }
    exchange_rows(as_column(d, n), j, chosen, j);
    exchange_rows(vectors.transposed(), j, chosen, j);
  }
}

}  // namespace
