// Keeping a column's squares in range, by a power of two.

#pragma once
#include "include/group.cuh"
#include "include/range.cuh"
#include "least_squares/piece.cuh"

namespace least_squares {

// Columns are first taken as they come. One whose squared norm turns out to lie outside this range
// (NaN does) is scaled by a power of two, and the piece is done again.
DEVICE bool is_moderate(Real squares) {
  constexpr Real MOST = IS_DOUBLE ? 0x1p500 : 0x1p80;
  return (squares > 1 / MOST) & (squares < MOST);
}

// The largest magnitude in a column, read by SPAN lanes. Only zeros give 0.
template <int SPAN> DEVICE int largest_in(Column column, int rows) {
  int largest = 0;
  NO_UNROLL for (int i = threadIdx.x % SPAN; i < rows; i += SPAN) {
    const Scalar x = column.top[i * column.stride];
    largest = larger(largest, magnitude(x) | (x != Scalar(0)));
  }
  return Group<SPAN>::max(largest);
}

DEVICE int exponent_for(int largest) {
  return largest != 0 && is_finite_magnitude(largest) ? exponent_of(largest) : 0;
}

// What a closer look at the suspect columns found.
struct Scaling {
  bool is_finite = true, is_scaled = false;

  DEVICE void note(int largest, bool is_in_matrix) {
    is_finite &= !is_in_matrix || is_finite_magnitude(largest);
    is_scaled |= exponent_for(largest) != 0;
  }
};

}  // namespace least_squares
