// LAPACK's ormqr for tiny matrices. A thread owns STEPS reflectors and an N_ROWS x N_COLS matrix
// c, in registers; shared memory only deals the matrices out and collects the results.

#include "householder/thread.cuh"
#include "include/tile.cuh"

struct Arguments {
  Batch<const Scalar> h, tau, c;
  Batch<Scalar> out;
  Index count, adjoint, conjugate;
};

KERNEL(BLOCK_THREADS) ormqr_per_thread(const Arguments args) {
  Tile<Scalar, TILE_SLOT>::each(args.count, [&](auto tile) {
    Scalar h[N_ROWS][STEPS], tau[STEPS], c[N_ROWS][N_COLS];
#pragma unroll
    for (int j = 0; j < STEPS; ++j) {
      tau[j] = tile.is_present() ? conj_if(args.conjugate, args.tau(tile.matrix(), j)) : 0;
    }
    tile.template load<IS_PACKED>(args.h, h);
    tile.template load<IS_PACKED>(args.c, c);
#pragma unroll
    for (int e = 0; e < N_ROWS * STEPS; ++e) {
      h[e / STEPS][e % STEPS] = conj_if(args.conjugate, h[e / STEPS][e % STEPS]);
    }
    if (args.adjoint) multiply_by_q<true>(h, tau, c);
    else multiply_by_q<false>(h, tau, c);
    tile.template store<IS_PACKED>(args.out, c);
  });
}
