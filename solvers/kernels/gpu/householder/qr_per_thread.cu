// QR for up to 64 elements. A thread owns a whole N_ROWS x N_COLS matrix, in registers. R has
// R_ROWS rows, and Q as many columns. Shared memory only stages loads and stores.

#include "householder/thread.cuh"
#include "include/per_thread.cuh"

struct Arguments {
  Batch<const Scalar> a;
  Batch<Scalar> q, r;
  Index count, positive;
};

constexpr int STEPS = smaller(N_ROWS, N_COLS);

KERNEL(BLOCK_THREADS) qr_per_thread(const Arguments args) {
  WaveMatrices<SLOT_SIZE, IS_PACKED>::each(args.count, [&](auto wave) {
    Scalar a[N_ROWS][N_COLS], tau[STEPS], r[R_ROWS][N_COLS], q[N_ROWS][R_ROWS];
    wave.load(args.a, a);
    householder::factor(a, tau);

    bool flips[R_ROWS] = {};
    UNROLLED(j, 0, STEPS) flips[j] = args.positive && real(a[j][j]) < 0;
    UNROLLED(e, 0, R_ROWS * N_COLS) {
      const int i = e / N_COLS, c = e % N_COLS;
      r[i][c] = i > c ? Scalar(0) : flips[i] ? -a[i][c] : a[i][c];
    }
    wave.store(args.r, r);
    if (!args.q) return;

    householder::form_q(a, tau, q);
    UNROLLED(e, 0, N_ROWS * R_ROWS) {
      const int i = e / R_ROWS, c = e % R_ROWS;
      if (flips[c]) q[i][c] = -q[i][c];
    }
    wave.store(args.q, q);
  });
}
