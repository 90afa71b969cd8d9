// Puts the columns of inv_by_strip.cu in their places, and makes a failed matrix NaN. A block takes
// ROWS rows, and a thread some of their columns. Any size; no shared memory.

#include "include/batch.cuh"
#include "include/range.cuh"

struct Arguments {
  Batch<const Scalar> lu;
  Batch<const int> pivots;
  Batch<const Scalar> work;
  Batch<const int> places;
  Batch<Scalar> x;
  Status status;
  Index count, n;
};

KERNEL(BLOCK_THREADS) inv_reorder(const Arguments args) {
  const int n = args.n, bands = (n + ROWS - 1) / ROWS;
  GRID_STRIDE(job, args.count * bands) {
    const Index matrix = job / bands;
    const int top = job % bands * ROWS;
    const bool failed = args.status.info(matrix) != 0;
    BLOCK_STRIDE(int, j, 0, n) {
      const int place = args.places(matrix, j);
      Scalar run[ROWS];
      UNROLLED(r, 0, ROWS) run[r] = args.work(matrix, smaller(top + r, n - 1), place);
      UNROLLED(r, 0, ROWS)
        if (top + r < n) args.x(matrix, top + r, j) = failed ? not_a_number() : run[r];
    }
  }
}
