// LAPACK's orgqr for up to 64 elements. A thread owns STEPS reflectors and their N_ROWS x N_COLS
// product, in registers. Shared memory only stages loads and stores.

#include "householder/thread.cuh"
#include "include/per_thread.cuh"

struct Arguments {
  Batch<const Scalar> h, tau;
  Batch<Scalar> q;
  Index count;
};

KERNEL(BLOCK_THREADS) orgqr_per_thread(const Arguments args) {
  WaveMatrices<SLOT_SIZE, IS_PACKED>::each(args.count, [&](auto wave) {
    Scalar h[N_ROWS][STEPS], tau[STEPS], q[N_ROWS][N_COLS];
    UNROLLED(j, 0, STEPS) tau[j] = wave.is_present() ? args.tau(wave.matrix(), j) : 0;
    wave.load(args.h, h);
    householder::form_q(h, tau, q);
    wave.store(args.q, q);
  });
}
