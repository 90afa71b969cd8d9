// Inverts positive definite N x N matrices, for N up to 9, as M M^H with M = L^-H. A thread owns a
// whole matrix, in registers. Shared memory only stages loads and stores.

#include "cholesky/thread.cuh"
#include "include/per_thread.cuh"

using namespace cholesky;

struct Arguments {
  Batch<const Scalar> a;
  Batch<Scalar> x;
  Status status;
  Index count;
};

KERNEL(BLOCK_THREADS) definite_inv_per_thread(const Arguments args) {
  WaveMatrices<SLOT_SIZE, IS_PACKED>::each(args.count, [&](auto wave) {
    Scalar a[N][N], x[N][N] = {};
    Real reciprocals[N];
    wave.load(args.a, a);
    const int code = factor_and_check(a, reciprocals);
    UNROLL for (int k = N - 1; k >= 0; --k) {
      Scalar m[N] = {};
      m[k] = 1;
      backward(a, reciprocals, m, k + 1);
      UNROLLED(i, 0, k + 1) UNROLLED(j, 0, i + 1) x[i][j] = mul_add(m[i], conj(m[j]), x[i][j]);
    }
    UNROLLED(i, 0, N) {
      x[i][i] = real(x[i][i]);
      UNROLLED(j, 0, i) x[j][i] = conj(x[i][j]);
    }
    fill_nan_if(code != 0, x);
    wave.store(args.x, x);
    if (wave.is_present()) args.status.report(wave.matrix(), code);
  });
}
