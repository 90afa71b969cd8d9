// LANES matrices in scratch memory, interleaved so that each element of all of them is a vector.

#pragma once

#include "scalar.h"

namespace {

template <class T> struct TileOf {
  T *data;
  int rows, cols;
  Index down, across;

  INLINE T &operator()(int i, int j) const { return data[i * down + j * across]; }

  INLINE TileOf part(int i, int j, int height, int width) const {
    return {data + i * down + j * across, height, width, down, across};
  }
  INLINE TileOf from(int i, int j) const { return part(i, j, rows - i, cols - j); }
  INLINE TileOf columns(int first, int last) const { return part(0, first, rows, last - first); }
  INLINE TileOf top(int height) const { return part(0, 0, height, cols); }
  INLINE TileOf transposed() const { return {data, cols, rows, across, down}; }
  INLINE TileOf upside_down() const { return {&(*this)(rows - 1, 0), rows, cols, -down, across}; }
  // An upper triangle becomes a lower one.
  INLINE TileOf reversed() const { return upside_down().transposed().upside_down().transposed(); }

  // Calls visit(element, i, j).
  template <class Visit> INLINE void each(Visit visit) const {
    for (int i = 0; i < rows; ++i)
      for (int j = 0; j < cols; ++j) visit((*this)(i, j), i, j);
  }
};

using Tile = TileOf<Scalar>;

template <class T> INLINE TileOf<T> as_column(T *data, int length) {
  return {data, length, 1, 1, 1};
}

// Row-major. Rows a multiple of 256 bytes apart would crowd a column into a few sets of the cache.
INLINE Tile new_tile(Scratch &scratch, int rows, int cols) {
  const bool is_crowded = rows > 16 && cols * sizeof(Scalar) % 256 == 0;
  const Index down = cols + is_crowded * 64 / sizeof(Scalar);
  return {scratch.take<Scalar>(rows * down), rows, cols, down, 1};
}

// Right-hand sides pass through a tile of at most this many columns.
constexpr int PANEL = 16;

template <class Visit> INLINE void each_panel(Tile panel, Index cols, Visit visit) {
  for (Index first = 0; first < cols; first += PANEL)
    visit(panel.columns(0, min<Index>(PANEL, cols - first)), first);
}

inline Mask is_not_finite(Tile a) {
  Bits found = {};
  a.each([&](Scalar x, int, int) { found |= flaws(x); });
  return is_flawed(found);
}

inline void conjugate(Tile a, bool is_wanted = true) {
  if (IS_COMPLEX && is_wanted) a.each([](Scalar &x, int, int) { x = conj(x); });
}

OUTLINE void fill(Tile a, Mask where, Scalar value) {
  if (any(where)) a.each([&](Scalar &x, int, int) { x = select(where, value, x); });
}

INLINE void spoil(Tile a, Mask failed) {
  if (any(failed)) fill(a, failed, not_a_number());
}

// Counted from 1, or 0 if there is none.
inline Real first_zero_on_diagonal(Tile a) {
  Real found = {};
  for (int j = min(a.rows, a.cols) - 1; j >= 0; --j)
    found = select(a(j, j) == Scalar{}, all(j + 1), found);
  return found;
}

template <int LANE = 0, class T>
INLINE T trade(T *const (&others)[LANES], Index at, T given, T taken) {
  const T other = others[LANE][at];
  others[LANE][at] = with_lane<LANE>(given, other);
  taken = with_lane<LANE>(other, taken);
  if constexpr (LANE + 1 < LANES) return trade<LANE + 1>(others, at, given, taken);
  else return taken;
}

// Row j trades places with another row in each lane. Those lie in `lowest`..a.rows.
template <class T> inline void exchange_rows(TileOf<T> a, int j, Real others, int lowest) {
  if (a.rows - lowest <= 4) {
    for (int i = lowest; i < a.rows; ++i) {
      if (i == j) continue;
      const Mask is_chosen = others == all(i);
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
  for (Index c = 0, at = 0; c < a.cols; ++c, at += a.across)
    own[at] = trade(rows, at, own[at], own[at]);
}

// Ascending, by selection, so that each of the columns that go with the values moves once.
OUTLINE void sort(Real *d, int n, Tile vectors) {
  for (int j = 0; j + 1 < n; ++j) {
    Real row = all(j), chosen = row, least = d[j];
    for (int i = j + 1; i < n; ++i) {
      row += 1;
      chosen = select(d[i] < least, row, chosen);
      least = smaller(d[i], least);
    }
    exchange_rows(as_column(d, n), j, chosen, j);
    exchange_rows(vectors.transposed(), j, chosen, j);
  }
}

}  // namespace
