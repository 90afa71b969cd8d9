// Determinants of positive definite N x N matrices, for N up to 9. A thread owns a whole matrix, in
// registers. Shared memory only stages loads.

#include "cholesky/thread.cuh"
#include "include/determinant.cuh"
#include "include/per_thread.cuh"

struct Arguments {
  Batch<const Scalar> a;
  DeterminantResults results;
  Index count;
};

KERNEL(BLOCK_THREADS) definite_det_per_thread(const Arguments args) {
  WaveMatrices<SLOT_SIZE, IS_PACKED>::each(args.count, [&](auto wave) {
    Scalar a[N][N];
    Real reciprocals[N];
    wave.load(args.a, a);
    cholesky::factor(a, reciprocals);
    Determinant product;
    UNROLLED(k, 0, N) product.multiply(a[k][k]);
    product.square();
    if (wave.is_present()) product.store(args.results, wave.matrix());
  });
}
