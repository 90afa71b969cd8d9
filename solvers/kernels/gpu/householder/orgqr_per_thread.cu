// LAPACK's orgqr for tiny matrices. A thread owns STEPS reflectors and their N_ROWS x N_COLS
// product, in registers; shared memory only deals the matrices out and collects the results.

#include "householder/thread.cuh"
#include "include/tile.cuh"

struct Arguments {
  Batch<const Scalar> h, tau;
  Batch<Scalar> q;
  Index count;
};

KERNEL(BLOCK_THREADS) orgqr_per_thread(const Arguments args) {
  Tile<Scalar, TILE_SLOT>::each(args.count, [&](auto tile) {
    Scalar h[N_ROWS][STEPS], tau[STEPS], q[N_ROWS][N_COLS];
#pragma unroll
    for (int j = 0; j < STEPS; ++j) tau[j] = tile.is_present() ? args.tau(tile.matrix(), j) : 0;
    tile.template load<IS_PACKED>(args.h, h);
    form_q(h, tau, q);
    tile.template store<IS_PACKED>(args.q, q);
  });
}
