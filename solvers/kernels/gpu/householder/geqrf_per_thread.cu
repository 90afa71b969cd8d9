// LAPACK's geqrf for up to 64 elements. A thread owns a whole N_ROWS x N_COLS matrix, in registers.
// Shared memory only stages loads and stores.

#include "householder/thread.cuh"
#include "include/per_thread.cuh"

struct Arguments {
  Batch<const Scalar> a;
  Batch<Scalar> h, tau;
  Index count;
};

constexpr int STEPS = smaller(N_ROWS, N_COLS);

KERNEL(BLOCK_THREADS) geqrf_per_thread(const Arguments args) {
  WaveMatrices<SLOT_SIZE, IS_PACKED>::each(args.count, [&](auto wave) {
    Scalar a[N_ROWS][N_COLS], tau[STEPS], tau_column[STEPS][1];
    wave.load(args.a, a);
    householder::factor(a, tau);
    UNROLLED(j, 0, STEPS) tau_column[j][0] = tau[j];
    wave.store(args.h, a);
    wave.store(args.tau, tau_column);
  });
}
