// The net effect of a panel's interchanges, so that they can be applied all at once.
//
// Rows count from the panel's top. Its first `width` rows are filled from anywhere, and each of
// them that was not itself a pivot goes to a place that a pivot's row has left. No other row moves.

#pragma once
#include "include/batch.cuh"

namespace lu {

struct Moves {
  const Batch<int> &table;
  Index matrix;

  DEVICE int &source(int k) const { return table(matrix, 0, k); }
  DEVICE int &destination(int k) const { return table(matrix, 1, k); }

  DEVICE void record(int row, int position, int width) const {
    if (position < width) source(position) = row;
    if (row < width) destination(row) = position;
  }
};

}  // namespace lu
