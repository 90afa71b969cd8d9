// A block of rows in the registers of a grid of threads, DOWN by ACROSS.
//
// Rows and columns are both dealt out cyclically. A thread holds ROWS entries of one column in each
// of its slots. The last column is in the last place, so the work shrinks slot by slot as columns
// are finished, and spare slots cost nothing. The DOWN threads of a column are neighbours in a wave.

#include "least_squares/fold.cuh"
#include "least_squares/triangle.cuh"

constexpr int ACROSS = GROUP / DOWN, SLOTS = COLUMNS / ACROSS, BLOCK_ROWS = DOWN * ROWS;
static_assert(COLUMNS % ACROSS == 0 && DOWN <= LANES);

DEVICE int row_thread() { return threadIdx.x % DOWN; }
DEVICE int column_thread() { return group_thread() / DOWN; }

// Of `columns` columns, the first in a slot and the thread's own. A spare place gets a negative one.
DEVICE int first_in(int slot, int columns) { return columns - COLUMNS + slot * ACROSS; }
DEVICE int column_in(int slot, int columns) { return first_in(slot, columns) + column_thread(); }

// A reflection as its column's threads post it in shared memory. The planner mirrors its size.
struct alignas(16) Posted {
  static constexpr int RUN = 16 / sizeof(Scalar);
  struct alignas(16) Run {
    Scalar entries[RUN];
  } runs[ROWS / RUN][DOWN];
  Reflection reflection;

  DEVICE void write(const Scalar (&tail)[ROWS], Reflection h) {
#pragma unroll
    for (int r = 0; r < ROWS / RUN; ++r) {
      Run run;
#pragma unroll
      for (int e = 0; e < RUN; ++e) run.entries[e] = tail[r * RUN + e];
      runs[r][row_thread()] = run;
    }
    if (row_thread() == 0) reflection = h;
  }

  DEVICE Reflection read(Scalar (&tail)[ROWS]) const {
#pragma unroll
    for (int r = 0; r < ROWS / RUN; ++r) {
      const Run run = runs[r][row_thread()];
#pragma unroll
      for (int e = 0; e < RUN; ++e) tail[r * RUN + e] = run.entries[e];
    }
    return reflection;
  }
};

// The thread's share of the first `rows` entries from `top` down, and zeros after them.
DEVICE void load_column(const Scalar *top, Index stride, int rows, Scalar (&column)[ROWS]) {
  top += row_thread() * stride;
  rows -= row_thread();
#pragma unroll
  for (int i = 0; i < ROWS; ++i, top += DOWN * stride) column[i] = i * DOWN < rows ? *top : Scalar(0);
}

// Folds the first n of the columns, from slot FIRST on, into the triangle whose entry (j, k) is
// at(j, k). Reflection j is left in post(j).
template <int FIRST = 0, class At, class Post>
DEVICE void fold_block(Scalar (&block)[SLOTS][ROWS], int columns, int n, At at, Post post) {
  const int own = column_in(FIRST, columns), end = smaller(first_in(FIRST + 1, columns), n);
  const bool keeps_row = row_thread() == 0;
#pragma unroll 1
  for (int j = larger(first_in(FIRST, columns), 0); j < end; ++j) {
    Real pivot = 0;
    if (GROUP <= LANES || any_lane(own == j)) {
      if (own == j) pivot = real(at(j, j));
      const Reflection h = reflect<DOWN>(pivot, block[FIRST], own == j);
      if (own == j) post(j).write(block[FIRST], h);
    }
    sync();
    if (own == j && keeps_row) at(j, j) = pivot;

    Scalar tail[ROWS], above[SLOTS], times[SLOTS];
    const Reflection h = post(j).read(tail);
    const auto is_kept = [&](int s) { return keeps_row && (s > FIRST || own > j); };
#pragma unroll
    for (int s = FIRST; s < SLOTS; ++s) {
      above[s] = is_kept(s) ? at(j, column_in(s, columns)) : Scalar(0);
      times[s] = mul_add(h.lead, above[s], dot(tail, block[s]));
    }
#pragma unroll
    for (int s = FIRST; s < SLOTS; ++s) times[s] = group_sum<DOWN>(times[s]) * h.gain;
#pragma unroll
    for (int s = FIRST; s < SLOTS; ++s) {
      subtract(block[s], tail, times[s]);
      if (is_kept(s)) at(j, column_in(s, columns)) = mul_add(h.lead, times[s], -above[s]);
    }
  }
  if constexpr (FIRST + 1 < SLOTS) fold_block<FIRST + 1>(block, columns, n, at, post);
}
