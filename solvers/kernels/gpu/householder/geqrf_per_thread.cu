// LAPACK's geqrf for tiny matrices. A thread owns a whole N_ROWS x N_COLS matrix, in registers;
// shared memory only deals the matrices out and collects the results.

#include "householder/thread.cuh"
#include "include/tile.cuh"

struct Arguments {
  Batch<const Scalar> a;
  Batch<Scalar> h, tau;
  Index count;
};

constexpr int STEPS = smaller(N_ROWS, N_COLS);

KERNEL(BLOCK_THREADS) geqrf_per_thread(const Arguments args) {
  Tile<Scalar, TILE_SLOT>::each(args.count, [&](auto tile) {
    Scalar a[N_ROWS][N_COLS], tau[STEPS], tau_column[STEPS][1];
    tile.template load<IS_PACKED>(args.a, a);
    factor(a, tau);
#pragma unroll
    for (int j = 0; j < STEPS; ++j) tau_column[j][0] = tau[j];
    tile.template store<IS_PACKED>(args.h, a);
    tile.template store<IS_PACKED>(args.tau, tau_column);
  });
}
