// Loops that give one of a batch's elements to each thread.

#pragma once
#include "include/batch.cuh"

namespace passes {

struct Extent {
  Index count, rows, columns;
  Index rows_first;  // whether neighbouring threads go down a column, and not along a row

  template <class Work> DEVICE void each(Work work) const {
    const Index inner = rows_first ? rows : columns, outer = rows_first ? columns : rows;
    const bool is_short = count * rows * columns >> 32 == 0;
    each_index(count * rows * columns, [&](Index e) {
      // A division is several times as fast in 32 bits.
      const Index line = is_short ? unsigned(e) / unsigned(inner) : e / inner;
      const Index matrix = is_short ? unsigned(line) / unsigned(outer) : line / outer;
      const Index fast = e - line * inner, slow = line - matrix * outer;
      work(matrix, rows_first ? fast : slow, rows_first ? slow : fast);
    });
  }
};

struct Band {
  Index first, last;
  DEVICE bool has(Index row, Index column) const {
    return first <= column - row && column - row <= last;
  }
};

}  // namespace passes
