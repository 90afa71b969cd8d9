// Copies matrices, and scales the columns that are near underflow or overflow. A block takes 32
// columns of the batch, and a thread every eighth row of one. Any size; shared memory holds each
// thread's largest magnitude.

#include "include/determinant.cuh"

constexpr int ACROSS = 32, DOWN = 8;

struct Arguments {
  Batch<const Scalar> source;
  Batch<Scalar> target;
  Batch<int> shifts;
  Index count, rows, columns;
};

KERNEL(ACROSS * DOWN) moderate(const Arguments args) {
  int *const peaks = shared_memory<int>(), across = threadIdx.x % ACROSS;
  const Index total = args.count * args.columns;
  GRID_STRIDE(block, (total + ACROSS - 1) / ACROSS) {
    const Index item = block * ACROSS + across, matrix = item / args.columns;
    const int j = item % args.columns, rows = item < total ? args.rows : 0;
    int peak = 0;
    for (int top = threadIdx.x / ACROSS; top < rows; top += 8 * DOWN) {
      Scalar run[8] = {};
      UNROLLED(r, 0, 8) if (top + r * DOWN < rows) run[r] = args.source(matrix, top + r * DOWN, j);
      UNROLLED(r, 0, 8) if (top + r * DOWN < rows) args.target(matrix, top + r * DOWN, j) = run[r];
      UNROLLED(r, 0, 8) peak = larger(peak, magnitude(run[r]));
    }
    peaks[threadIdx.x] = peak;
    sync_block();
    UNROLLED(d, 0, DOWN) peak = larger(peak, peaks[d * ACROSS + across]);
    sync_block();
    const int shift = moderating_shift(peak);
    if (item < total && threadIdx.x < ACROSS) args.shifts(matrix, 0, j) = shift;
    if (shift != 0)
      for (int i = threadIdx.x / ACROSS; i < rows; i += DOWN)
        args.target(matrix, i, j) *= power_of_two(shift);
  }
}
