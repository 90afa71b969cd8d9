// Cholesky factors of N x N matrices, for N up to 9. A thread owns a whole matrix, in registers.
// Shared memory only stages loads and stores.

#include "cholesky/thread.cuh"
#include "include/per_thread.cuh"

using namespace cholesky;

struct Arguments {
  Batch<const Scalar> a;
  Batch<Scalar> c;
  Status status;
  Index count, clear;
};

KERNEL(BLOCK_THREADS) potrf_per_thread(const Arguments args) {
  WaveMatrices<SLOT_SIZE, IS_PACKED>::each(args.count, [&](auto wave) {
    Scalar a[N][N];
    Real reciprocals[N];
    wave.load(args.a, a);
    const int code = factor_and_check(a, reciprocals);
    UNROLLED(i, 0, N) UNROLLED(j, i + 1, N) a[i][j] = 0;
    fill_nan_if(code != 0, a);
    wave.store(args.c, a, [&](int i, int j) { return args.clear || j <= i; });
    if (wave.is_present()) args.status.report(wave.matrix(), code);
  });
}
