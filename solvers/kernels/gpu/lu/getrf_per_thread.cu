// LU factors of N x N matrices, for N up to 9. A thread owns a whole matrix, in registers.
// Shared memory only stages loads and stores.

#include "include/per_thread.cuh"
#include "lu/thread.cuh"

using namespace lu;

struct Arguments {
  Batch<const Scalar> a;
  Batch<Scalar> lu;
  Batch<int> pivots;
  Status status;
  Index count;
};

KERNEL(BLOCK_THREADS) getrf_per_thread(const Arguments args) {
  WaveMatrices<SLOT_SIZE, IS_PACKED>::each(args.count, [&](auto wave) {
    Scalar a[N][N], no_right_side[N][1] = {};
    int pivots[N], from_one[N][1];
    wave.load(args.a, a);
    const int fault = eliminate(a, no_right_side, pivots);
    fill_nan_if(fault == FAULT_NOT_FINITE, a);
    UNROLLED(k, 0, N) from_one[k][0] = pivots[k] + 1;
    wave.store(args.lu, a);
    wave.store(args.pivots, from_one);
    if (wave.is_present()) args.status.report(wave.matrix(), failure_code(fault));
  });
}
