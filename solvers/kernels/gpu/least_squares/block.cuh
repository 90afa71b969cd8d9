// A block of rows in the registers of a grid of threads, DOWN by ACROSS.
//
// Rows and columns are both dealt out cyclically. A thread holds ROWS entries of one column in each
// of its slots. The last column is in the last place, so the work shrinks slot by slot as columns
// are finished, and spare slots cost nothing. The DOWN threads of a column lie within one wave.

#pragma once
#include "include/group.cuh"
#include "include/packet.cuh"
#include "include/vector.cuh"
#include "least_squares/piece.cuh"
#include "least_squares/qr_update.cuh"

namespace least_squares {

template <class Threads, int DOWN, int ROWS, int COLUMNS> struct RowBlock {
  static constexpr int ACROSS = Threads::SIZE / DOWN, SLOTS = COLUMNS / ACROSS;
  static constexpr int HEIGHT = DOWN * ROWS;
  static_assert(COLUMNS % ACROSS == 0 && DOWN <= LANES);

  // A reflection in shared memory. The planner mirrors its size.
  struct alignas(16) SharedReflection {
    Packet packets[ROWS / PACKET * DOWN];
    Reflection reflection;

    DEVICE void write(int thread, const Scalar (&tail)[ROWS]) {
      write_share<DOWN>(packets + thread, tail);
    }
    DEVICE void read(int thread, Scalar (&tail)[ROWS]) const {
      read_share<DOWN>(packets + thread, tail);
    }
  };

  Scalar slots[SLOTS][ROWS];

  static DEVICE int row_thread() { return Threads::thread() % DOWN; }
  static DEVICE int column_thread() { return Threads::thread_rank() / DOWN; }

  // With n columns in all, the first in a slot, and the thread's own. It is negative if spare.
  static DEVICE int first_in(int slot, int n) { return n - COLUMNS + slot * ACROSS; }
  static DEVICE int column_in(int slot, int n) { return first_in(slot, n) + column_thread(); }

  // Loads the thread's share of the first `rows` rows, and zeros after them. column_at(slot, row)
  // is the slot's column from that row on.
  template <class ColumnAt> DEVICE void load(int rows, ColumnAt column_at) {
    const int thread = row_thread();
    Column columns[SLOTS];
    UNROLLED(s, 0, SLOTS) columns[s] = column_at(s, thread);
    UNROLLED(i, 0, ROWS) {
      UNROLLED(s, 0, SLOTS) slots[s][i] = 0;
      if (i * DOWN < rows - thread) {
        UNROLLED(s, 0, SLOTS) slots[s][i] = *columns[s].top;
      }
      UNROLLED(s, 0, SLOTS) columns[s].top += DOWN * columns[s].stride;
    }
  }

  // Reduces the first n of the columns, from slot FIRST on, into the triangle whose entry (j, k) is
  // at(j, k). Reflection j is left in shared(j).
  //
  // Column j is shared as it is, and every thread computes its norm along with its dot products. A
  // step is a long chain of waits, and this keeps the norm out of it.
  template <int FIRST = 0, class At, class Shared>
  DEVICE void reduce(int columns, int n, At at, Shared shared) {
    const int own = opaque(column_in(FIRST, columns));
    const int end = smaller(first_in(FIRST + 1, columns), n);
    const int thread = opaque(row_thread()), own_or_first = opaque(larger(own, 0));
    bool is_retry = false;
    Real factor = 1;
    NO_UNROLL for (int j = larger(first_in(FIRST, columns), 0); j < end;) {
      if (own == j) shared(j).write(thread, slots[FIRST]);
      Scalar tail[ROWS], above[SLOTS], times[SLOTS];
      const Real head = real(at(j, j)) * factor;
      UNROLLED(s, FIRST, SLOTS)
        above[s] = at(j, s > FIRST ? own + (s - FIRST) * ACROSS : own_or_first);
      Threads::sync();

      shared(j).read(thread, tail);
      const Real squares = fma(head, head, Group<DOWN>::sum(sum_of_squares(tail)));
      Real norm;
      const Reflection h = reflect(head, squares, norm, factor > 1);
      UNROLLED(s, FIRST, SLOTS)
        times[s] = mul_add(h.lead, above[s], Group<DOWN>::sum(dot(tail, slots[s]))) * h.gain;
      is_retry = !is_retry && any_lane(squares < TINY_SQUARES);
      if (is_retry) {
        if (squares < TINY_SQUARES) factor = TINY_SCALE;
        scale(slots[FIRST], own == j ? factor : 1);
        Threads::sync();
        continue;
      }

      UNROLLED(s, FIRST, SLOTS) subtract(slots[s], tail, times[s]);
      if (thread == 0) {
        if (own == j) at(j, j) = norm, shared(j).reflection = h;
        UNROLLED(s, FIRST, SLOTS)
          if (s > FIRST || own > j)
            at(j, own + (s - FIRST) * ACROSS) = mul_add(h.lead, times[s], -above[s]);
      }
      factor = 1, ++j;
    }
    if constexpr (FIRST + 1 < SLOTS) reduce<FIRST + 1>(columns, n, at, shared);
  }
};

}  // namespace least_squares
