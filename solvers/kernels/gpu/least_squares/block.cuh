// A block of rows in the registers of a grid of threads, DOWN by ACROSS.
//
// Rows and columns are both dealt out cyclically. A thread holds ROWS entries of one column in each
// of its slots, so the work shrinks slot by slot as columns are finished. The DOWN threads of a
// column are neighbours in one wave.

#include "least_squares/fold.cuh"
#include "least_squares/triangle.cuh"

constexpr int ACROSS = GROUP / DOWN, BLOCK_ROWS = DOWN * ROWS;
constexpr int MATRIX_SLOTS = ORDER / ACROSS, SIDE_SLOTS = SIDES / ACROSS;
static_assert(ORDER % ACROSS == 0 && SIDES % ACROSS == 0 && DOWN <= LANES);

DEVICE int row_thread() { return threadIdx.x % DOWN; }
DEVICE int column_in(int slot) { return slot * ACROSS + group_thread() / DOWN; }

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

// Folds the columns from slot FIRST on into the triangle whose entry (j, k) is at(j, k). Of these,
// only the slots marked `is_used` are kept. Reflection j is left in post(j).
template <int FIRST = 0, int SLOTS, class At, class Post>
DEVICE void fold_block(Scalar (&block)[SLOTS][ROWS], const bool (&is_used)[SLOTS], int n, At at,
                       Post post) {
#pragma unroll 1
  for (int j = FIRST * ACROSS; j < smaller((FIRST + 1) * ACROSS, n); ++j) {
    const bool is_owner = column_in(FIRST) == j, keeps_row = row_thread() == 0;
    Real pivot = 0;
    if (GROUP <= LANES || any_lane(is_owner)) {
      if (is_owner) pivot = real(at(j, j));
      const Reflection h = reflect<DOWN>(pivot, block[FIRST], is_owner);
      if (is_owner) post(j).write(block[FIRST], h);
    }
    sync();
    if (is_owner && keeps_row) at(j, j) = pivot;

    Scalar tail[ROWS], above[SLOTS], times[SLOTS];
    const Reflection h = post(j).read(tail);
    const auto is_kept = [&](int s) { return keeps_row && is_used[s] && (s > FIRST || column_in(s) > j); };
#pragma unroll
    for (int s = FIRST; s < SLOTS; ++s) above[s] = is_kept(s) ? at(j, column_in(s)) : Scalar(0);
#pragma unroll
    for (int s = FIRST; s < SLOTS; ++s) times[s] = dot(tail, block[s], h.lead * above[s]);
#pragma unroll
    for (int s = FIRST; s < SLOTS; ++s) times[s] = group_sum<DOWN>(times[s]) * h.gain;
#pragma unroll
    for (int s = FIRST; s < SLOTS; ++s) {
      subtract(block[s], tail, times[s]);
      if (is_kept(s)) at(j, column_in(s)) = mul_add(h.lead, times[s], -above[s]);
    }
  }
  if constexpr (FIRST + 1 < MATRIX_SLOTS) fold_block<FIRST + 1>(block, is_used, n, at, post);
}
