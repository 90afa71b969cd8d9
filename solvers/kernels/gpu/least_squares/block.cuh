// A block of rows in the registers of a grid of threads, DOWN by ACROSS.
//
// Rows and columns are both dealt out cyclically. A thread holds ROWS entries of one column in each
// of its slots. The last column is in the last place, so the work shrinks slot by slot as columns
// are finished, and spare slots cost nothing. The DOWN threads of a column lie within one wave.

#include "include/run.cuh"
#include "least_squares/fold.cuh"
#include "least_squares/triangle.cuh"

constexpr int ACROSS = GROUP / DOWN, SLOTS = COLUMNS / ACROSS, BLOCK_ROWS = DOWN * ROWS;
static_assert(COLUMNS % ACROSS == 0 && DOWN <= LANES);

DEVICE int row_thread() { return own_thread() % DOWN; }
DEVICE int column_thread() { return own_thread() % GROUP / DOWN; }

// Of so many columns, the first in a slot, and the thread's own. A spare place's is negative.
DEVICE int first_in(int slot, int columns) { return columns - COLUMNS + slot * ACROSS; }
DEVICE int column_in(int slot, int columns) { return first_in(slot, columns) + column_thread(); }

// A reflection as its column's threads post it in shared memory. The planner mirrors its size.
struct alignas(16) Posted {
  Packet packets[ROWS / PACKET * DOWN];
  Reflection reflection;

  DEVICE void write(int thread, const Scalar (&tail)[ROWS]) {
    write_share<DOWN>(packets + thread, tail);
  }
  DEVICE void read(int thread, Scalar (&tail)[ROWS]) const {
    read_share<DOWN>(packets + thread, tail);
  }
};

// A column in global memory.
struct Column {
  const Scalar *top;
  Index stride;
};

// The thread's share of the first `rows` rows, and zeros after them. column_at(slot, row) is the
// slot's column from that row on.
template <class ColumnAt>
DEVICE void load_block(Scalar (&block)[SLOTS][ROWS], int rows, ColumnAt column_at) {
  const int thread = row_thread();
  Column columns[SLOTS];
#pragma unroll
  for (int s = 0; s < SLOTS; ++s) columns[s] = column_at(s, thread);
#pragma unroll
  for (int i = 0; i < ROWS; ++i) {
#pragma unroll
    for (int s = 0; s < SLOTS; ++s) block[s][i] = 0;
    if (i * DOWN < rows - thread) {
#pragma unroll
      for (int s = 0; s < SLOTS; ++s) block[s][i] = *columns[s].top;
    }
#pragma unroll
    for (int s = 0; s < SLOTS; ++s) columns[s].top += DOWN * columns[s].stride;
  }
}

// Folds the first n of the columns, from slot FIRST on, into the triangle whose entry (j, k) is
// at(j, k). Reflection j is left in post(j).
//
// Column j is posted as it is, and every thread works out its norm along with its overlaps. A step
// is a long chain of waits, and this keeps the norm out of it.
template <int FIRST = 0, class At, class Post>
DEVICE void fold_block(Scalar (&block)[SLOTS][ROWS], int columns, int n, At at, Post post) {
  const int own = opaque(column_in(FIRST, columns)), end = smaller(first_in(FIRST + 1, columns), n);
  const int thread = opaque(row_thread()), own_or_first = opaque(larger(own, 0));
  bool is_retry = false;
  Real lift = 1;
#pragma unroll 1
  for (int j = larger(first_in(FIRST, columns), 0); j < end;) {
    if (own == j) post(j).write(thread, block[FIRST]);
    Scalar tail[ROWS], above[SLOTS], times[SLOTS];
    const Real head = real(at(j, j)) * lift;
#pragma unroll
    for (int s = FIRST; s < SLOTS; ++s)
      above[s] = at(j, s > FIRST ? own + (s - FIRST) * ACROSS : own_or_first);
    sync();

    post(j).read(thread, tail);
    const Real squares = fma(head, head, group_sum<DOWN>(sum_of_squares(tail)));
    Real norm;
    const Reflection h = reflect(head, squares, norm, lift > 1);
#pragma unroll
    for (int s = FIRST; s < SLOTS; ++s)
      times[s] = mul_add(h.lead, above[s], group_sum<DOWN>(dot(tail, block[s]))) * h.gain;
    is_retry = !is_retry && any_lane(squares < TINY_SQUARES);
    if (is_retry) {
      if (squares < TINY_SQUARES) lift = TINY_LIFT;
      scale(block[FIRST], own == j ? lift : 1);
      sync();
      continue;
    }

#pragma unroll
    for (int s = FIRST; s < SLOTS; ++s) subtract(block[s], tail, times[s]);
    if (thread == 0) {
      if (own == j) at(j, j) = norm, post(j).reflection = h;
#pragma unroll
      for (int s = FIRST; s < SLOTS; ++s)
        if (s > FIRST || own > j)
          at(j, own + (s - FIRST) * ACROSS) = mul_add(h.lead, times[s], -above[s]);
    }
    lift = 1, ++j;
  }
  if constexpr (FIRST + 1 < SLOTS) fold_block<FIRST + 1>(block, columns, n, at, post);
}
