// Where LU's interchanges take a row. No thread waits for memory that another step has written.

#pragma once
#include "include/batch.cuh"

namespace lu {

DEVICE int place_of(int row, const Batch<const int> &pivots, Index matrix, int n) {
  UNROLL_BY(16) for (int k = 0; k < n; ++k) {
    const int pivot = pivots(matrix, k) - 1;
    row = row == k ? pivot : row == pivot ? k : row;
  }
  return row;
}

}  // namespace lu
