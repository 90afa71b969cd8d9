// Loops that give one of a batch's elements to each thread.

#pragma once
#include "include/batch.cuh"

namespace passes {

struct Extent {
  Index count, rows, columns;
  Index rows_first;  // whether neighbouring threads go down a column, and not along a row

  template <class Work> DEVICE void each(Work work) const {
    const Index inner = rows_first ? rows : columns, outer = rows_first ? columns : rows;
    each_index(count * rows * columns, [&](Index e) {
      const Index line = e / inner, matrix = line / outer;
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
