// What the passes share that repeat a vendor's work, slowly but safely, where it may have failed.

#pragma once
#include "include/batch.cuh"
#include "include/divisor.cuh"

namespace passes {

// A vendor's routine cannot be trusted to divide by an extreme pivot, as passes.py defines it.
constexpr Real LEAST_SAFE = SMALLEST_NORMAL * 1024;

DEVICE bool is_extreme(Scalar x) {
  const Real size = abs1(x);
  return size != 0 && !(size >= LEAST_SAFE && size <= 1 / LEAST_SAFE);
}

DEVICE Scalar divided(Scalar x, Scalar y) { return Divisor(y).quotient(x); }

// One matrix of a batch, in global memory, on which a whole block works.
struct BlockMatrix {
  const Batch<Scalar> &batch;
  Index index, rows, columns;

  DEVICE Scalar &operator()(Index row, Index column) const { return batch(index, row, column); }
  DEVICE Index steps() const { return smaller(rows, columns); }

  // Whether found(k) holds for any step k.
  template <class Found> DEVICE bool any_step(Found found) const {
    bool is_found = false;
    BLOCK_STRIDE(Index, k, 0, steps()) is_found |= found(k);
    return any_thread(is_found);
  }

  // A wave takes a column at a time, of those from (first, first) on.
  template <class Work> DEVICE void each_from(Index first, Work work) const {
    const int waves = blockDim.x / LANES;
    for (Index column = first + WAVE_ID; column < columns; column += waves) {
      UNROLL_BY(4) for (Index row = first + LANE_ID; row < rows; row += LANES) work(row, column);
    }
    sync_block();
  }
};

}  // namespace passes
