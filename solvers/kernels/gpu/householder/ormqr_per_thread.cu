// LAPACK's ormqr for up to 64 elements. A thread owns STEPS reflectors and an N_ROWS x N_COLS
// matrix c, in registers. Shared memory only stages loads and stores.

#include "householder/thread.cuh"
#include "include/per_thread.cuh"

struct Arguments {
  Batch<const Scalar> h, tau, c;
  Batch<Scalar> out;
  Index count, adjoint, conjugate;
};

KERNEL(BLOCK_THREADS) ormqr_per_thread(const Arguments args) {
  WaveMatrices<SLOT_SIZE, IS_PACKED>::each(args.count, [&](auto wave) {
    Scalar h[N_ROWS][STEPS], tau[STEPS], c[N_ROWS][N_COLS];
    UNROLLED(j, 0, STEPS)
      tau[j] = wave.is_present() ? conj_if(args.conjugate, args.tau(wave.matrix(), j)) : 0;
    wave.load(args.h, h);
    wave.load(args.c, c);
    UNROLLED(e, 0, N_ROWS * STEPS)
      h[e / STEPS][e % STEPS] = conj_if(args.conjugate, h[e / STEPS][e % STEPS]);
    if (args.adjoint) householder::multiply_by_q<true>(h, tau, c);
    else householder::multiply_by_q<false>(h, tau, c);
    wave.store(args.out, c);
  });
}
