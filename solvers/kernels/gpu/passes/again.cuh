// What the passes that factor a matrix anew have in common.

#include "include/batch.cuh"
#include "include/scalar.cuh"

// One matrix of a batch, in global memory, on which a whole block works.
struct Factors {
  const Batch<Scalar> &batch;
  Index index, rows, columns;

  DEVICE Scalar &operator()(Index row, Index column) const { return batch(index, row, column); }
  DEVICE Index steps() const { return smaller(rows, columns); }

  // Whether found(k) holds for any step k.
  template <class Found> DEVICE bool any_step(Found found) const {
    bool is_found = false;
    for (Index k = threadIdx.x; k < steps(); k += blockDim.x) is_found |= found(k);
    return any_thread(is_found);
  }

  // A wave takes a column at a time, of those from (first, first) on.
  template <class Work> DEVICE void each_from(Index first, Work work) const {
    const int waves = blockDim.x / LANES;
    for (Index column = first + threadIdx.x / LANES; column < columns; column += waves) {
#pragma unroll 4
      for (Index row = first + threadIdx.x % LANES; row < rows; row += LANES) work(row, column);
    }
    sync_block();
  }
};
