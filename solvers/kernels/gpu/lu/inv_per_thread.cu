// Inverts N x N matrices in place, for N up to 9, by Gauss-Jordan elimination with partial
// pivoting. A thread owns a whole matrix, in registers. Shared memory only stages loads and stores.
//
// Rows are divided by their pivots only at the end, so the pivots are exactly those of getrf.

#include "lu/thread.cuh"

using namespace lu;

struct Arguments {
  Batch<const Scalar> a;
  Batch<Scalar> x;
  Status status;
  Index count;
};

KERNEL(BLOCK_THREADS) inv_per_thread(const Arguments args) {
  WaveMatrices<SLOT_SIZE, IS_PACKED>::each(args.count, [&](auto wave) {
    Scalar a[N][N], diagonal[N];
    // Step k makes the column with the number of its pivot's row.
    int origins[N], fault = NO_FAULT;
    wave.load(args.a, a);
    UNROLLED(i, 0, N) origins[i] = i;
    UNROLLED(k, 0, N) {
      const int pivot = find_pivot(a, k);
      swap_rows(a, k, pivot);
      UNROLLED(i, k + 1, N) swap_if(i == pivot, origins[k], origins[i]);
      fault = larger(fault, pivot_fault(diagonal[k] = a[k][k], k));
      const Divisor divisor = pivot_divisor(a[k][k]);
      a[k][k] = 1;
      UNROLLED(i, 0, N) if (i != k) {
        a[i][k] = -divisor.quotient(a[i][k]);
        UNROLLED(j, 0, N) if (j != k) a[i][j] = mul_add(a[i][k], a[k][j], a[i][j]);
      }
    }
    UNROLLED(i, 0, N) {
      const Divisor divisor(fault == NO_FAULT ? diagonal[i] : not_a_number());
      UNROLLED(j, 0, N) a[i][j] = divisor.quotient(a[i][j]);
    }
    wave.store(args.x, a, Everywhere(), origins);
    if (wave.is_present()) args.status.report(wave.matrix(), failure_code(fault));
  });
}
