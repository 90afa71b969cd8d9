// Determinants of N x N matrices, for N up to 9, by LU with partial pivoting. A thread owns a whole
// matrix, in registers. Shared memory only stages loads.

#include "include/determinant.cuh"
#include "lu/thread.cuh"

struct Arguments {
  Batch<const Scalar> a;
  DeterminantResults results;
  Index count;
};

KERNEL(BLOCK_THREADS) det_per_thread(const Arguments args) {
  WaveMatrices<SLOT_SIZE, IS_PACKED>::each(args.count, [&](auto wave) {
    Scalar a[N][N], no_right_side[N][1] = {};
    int pivots[N];
    Determinant product;
    wave.load(args.a, a);
    UNROLLED(j, 0, N) {
      int peak = 0;
      UNROLLED(i, 0, N) peak = larger(peak, magnitude(a[i][j]));
      const int shift = moderating_shift(peak);
      UNROLLED(i, 0, N) a[i][j] *= power_of_two(shift);
      product.exponent -= shift;
    }
    lu::eliminate(a, no_right_side, pivots);
    UNROLLED(k, 0, N) product.multiply(a[k][k], pivots[k] != k);
    if (wave.is_present()) product.store(args.results, wave.matrix());
  });
}
