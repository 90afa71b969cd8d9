// Recursive triangular solves with many right-hand sides, and the threads that share their columns.

#pragma once

#include "gemm.h"

namespace {

// A recursion ends at this size. Only the last part of a matrix can be smaller.
constexpr Index NARROW = WIDTH < 8 ? 8 : WIDTH;
// So many multiply-adds pay for starting a thread.
constexpr Index WORTH_A_THREAD = 200'000 * WIDTH;

INLINE Index half_of(Index length) { return (length / 2 + NARROW - 1) / NARROW * NARROW; }

template <class T, bool IS_UNIT>
INLINE void substitute_columns(const Number (&l)[NARROW][NARROW], Index rows, Number *x,
                               Index row_stride) {
  T known[NARROW];
  UNROLLED for (int i = 0; i < NARROW; ++i) {
    if (i == rows) break;
    memcpy(&known[i], x + i * row_stride, sizeof(T));
    UNROLLED for (int k = 0; k < i; ++k) known[i] -= l[i][k] * known[k];
    if (!IS_UNIT) known[i] /= l[i][i];
    memcpy(x + i * row_stride, &known[i], sizeof(T));
  }
}

template <bool IS_UNIT> NOINLINE void substitute_rows(Reals triangle, Reals x) {
  typedef Number Aligned __attribute__((vector_size(VECTOR_BYTES)));
  Number l[NARROW][NARROW];
  for (Index i = 0; i < x.rows; ++i)
    for (Index k = 0; k <= i; ++k) l[i][k] = triangle(i, k);
  Index j = 0;
  for (; j + WIDTH <= x.cols; j += WIDTH)
    substitute_columns<Aligned, IS_UNIT>(l, x.rows, &x(0, j), x.row_stride);
  for (; j < x.cols; ++j) substitute_columns<Number, IS_UNIT>(l, x.rows, &x(0, j), x.row_stride);
}

// x is row-major, and l may have any strides.
template <bool IS_UNIT> void solve_lower(const Gemm &multiply, Reals l, Reals x) {
  if (l.rows <= NARROW) return substitute_rows<IS_UNIT>(l, x);
  const Index half = half_of(l.rows);
  solve_lower<IS_UNIT>(multiply, l.part(0, 0, half, half), x.top(half));
  multiply(-1, l.columns(0, half).from(half, 0), x.top(half), true, x.from(half, 0));
  solve_lower<IS_UNIT>(multiply, l.from(half, half), x.from(half, 0));
}

// Sets x to the columns of l's inverse from `first` on, and spends no work on their zeros.
template <bool IS_UNIT> void invert_lower(const Gemm &multiply, Reals l, Index first, Reals x) {
  for (Index i = 0; i < x.rows; ++i) memset(&x(i, 0), 0, x.cols * sizeof(Number));
  for (Index j = 0; j < x.cols; ++j) x(first + j, j) = 1;
  solve_lower<IS_UNIT>(multiply, l.from(first, first), x.from(first, 0));
}

inline Reals new_row_major(Scratch &scratch, Index n) {
  return new_matrix<Number>(scratch, whole_vectors(n), n).top(n).transposed();
}

// The threads that work on one matrix, each with a product of its own.
class Team {
 public:
  Team(Scratch &scratch, int threads) : threads(threads), multiply(scratch, threads) {}

  // Calls body(gemm, first, last) for each strip of `width` columns. `work` is in multiply-adds.
  template <class Body> void each_strip(Index cols, Index width, Index work, Body body) const {
    const Index strips = (cols + width - 1) / width;
    Index next = 0;
    in_parallel(max<Index>(min(min(threads, strips), work / WORTH_A_THREAD), 1), [&](Index thread) {
      for (Index strip; (strip = __atomic_fetch_add(&next, 1, __ATOMIC_RELAXED)) < strips;)
        body(multiply.of_thread(thread), strip * width, min((strip + 1) * width, cols));
    });
  }

  // For work on each element, which is bound by memory.
  template <class Body> void each_band(Index n, Body body) const {
    constexpr Index BYTES_FOR_A_THREAD = 1 << 20;
    each_strip(n, 16, n * n * sizeof(Number) * WORTH_A_THREAD / BYTES_FOR_A_THREAD,
               [&](const Gemm &, Index first, Index last) { body(first, last); });
  }

  const Index threads;
  const Gemm multiply;
};

// A whole number of the product's tiles for every instruction set.
constexpr Index STRIP_COLUMNS = 96;

}  // namespace
