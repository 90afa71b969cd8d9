// How a group of threads walks through a matrix in global memory.

#pragma once
#include "include/group.cuh"
#include "include/packet.cuh"

template <class T> DEVICE bool is_by_columns(const Batch<T> &x) {
  return larger(x.row_stride, -x.row_stride) < larger(x.column_stride, -x.column_stride);
}

template <class T> DEVICE Batch<T> transposed(const Batch<T> &x) {
  return {x.data, x.matrix_stride, x.column_stride, x.row_stride};
}

// Whether rows of this length can be moved in whole packets.
template <class T> DEVICE bool has_packets(const Batch<T> &x, int length) {
  const bool is_aligned = (x.matrix_stride | x.row_stride | length) % PACKET == 0;
  return PACKET > 1 && x.column_stride == 1 && is_aligned &&
         reinterpret_cast<Index>(x.data) % 16 == 0;
}

// Calls visit(line, place) for each STEP-th place of some lines. Neighbouring threads take
// neighbouring places, and go on into the next line.
template <class Threads, int STEP, class Visit>
DEVICE void walk(int lines, int length, Visit visit) {
  if (length == 0) return;
  const unsigned first = Threads::thread_rank() * STEP, turn = Threads::SIZE * STEP;
  const int down = turn / length, along = turn % length;
  NO_UNROLL for (int line = first / length, place = first % length; line < lines; line += down) {
    visit(line, place);
    if ((place += along) >= length) place -= length, ++line;
  }
}

// Calls visit(i, j) for each entry, with neighbouring threads along the shorter stride.
template <class Threads, class T, class Visit>
DEVICE void each_entry(const Batch<T> &x, int rows, int columns, Visit visit) {
  const bool by_columns = is_by_columns(x);
  walk<Threads, 1>(by_columns ? columns : rows, by_columns ? rows : columns, [&](int line, int at) {
    visit(by_columns ? at : line, by_columns ? line : at);
  });
}
