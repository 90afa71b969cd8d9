// Copying a band of each matrix, conjugated and scaled by powers of two on the way.

#pragma once
#include "include/range.cuh"
#include "passes/elements.cuh"

namespace passes {

struct CopyArguments {
  Batch<const Scalar> source;
  Batch<Scalar> target;
  Batch<const int> up, down;
  Extent extent;
  Band band;
  Index clear, conjugate;

  DEVICE Scalar read(Index matrix, Index row, Index column) const {
    if (!band.has(row, column)) return 0;
    const int shift = (up ? up(matrix, row, column) : 0) - (down ? down(matrix, row, column) : 0);
    const Scalar x = conj_if(conjugate, source(matrix, row, column));
    return shift == 0 ? x : times_power_of_two(x, shift);
  }

  DEVICE void write(Index matrix, Index row, Index column, Scalar x) const {
    if (clear || band.has(row, column)) target(matrix, row, column) = x;
  }
};

}  // namespace passes
