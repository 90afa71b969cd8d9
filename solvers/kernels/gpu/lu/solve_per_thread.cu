// Solves N x N systems with NRHS right-hand sides, for N up to 9. A thread owns a whole system, in
// registers. Shared memory only stages loads and stores.

#include "include/per_thread.cuh"
#include "lu/thread.cuh"

using namespace lu;

struct Arguments {
  Batch<const Scalar> a, b;
  Batch<Scalar> x;
  Status status;
  Index count;
};

KERNEL(BLOCK_THREADS) solve_per_thread(const Arguments args) {
  WaveMatrices<SLOT_SIZE, IS_PACKED>::each(args.count, [&](auto wave) {
    Scalar a[N][N], x[N][NRHS];
    int pivots[N];
    wave.fetch(args.a, a);
    wave.fetch(args.b, x);
    wave.distribute(a), wave.distribute(x);
    const ColumnMask in_a = scale_up_columns<N>(a), in_b = scale_up_columns<NRHS>(x);
    const int fault = eliminate(a, x, pivots);
    substitute<false>([&](int i, int j) { return a[i][j]; }, false, x);
    unscale(x, in_a, in_b);
    fill_nan_if(fault != NO_FAULT, x);
    wave.store(args.x, x);
    if (wave.is_present()) args.status.report(wave.matrix(), failure_code(fault));
  });
}
