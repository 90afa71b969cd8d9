// The record of a divide and conquer, from which any row of the eigenvectors can be computed.
//
// It has a row of n numbers for each field of each merge, after the two that hold the entries of
// the 2 x 2 blocks' vectors.

#pragma once
#include "include/batch.cuh"

namespace eigen {

enum HistoryField { POLE, COMPONENT, ORIGIN, INVERSE_OFFSET, SCALE, FIELDS };

struct History {
  const Batch<Real> &rows;
  Index matrix;

  DEVICE Real &leaf(int row, int column) const { return rows(matrix, row, column); }

  // Of the merges that make blocks of this size, which is 4 or a higher power of two.
  DEVICE Real &merge(int size, HistoryField field, int column) const {
    return rows(matrix, 2 + (__ffs(size) - 3) * FIELDS + field, column);
  }
};

}  // namespace eigen
