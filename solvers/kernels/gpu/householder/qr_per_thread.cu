// QR of tiny matrices. A thread owns a whole N_ROWS x N_COLS matrix, in registers; shared memory
// only deals the matrices out and collects the results. R has R_ROWS rows, and Q as many columns.

#include "householder/thread.cuh"
#include "include/tile.cuh"

struct Arguments {
  Batch<const Scalar> a;
  Batch<Scalar> q, r;
  Index count, positive;
};

constexpr int STEPS = smaller(N_ROWS, N_COLS);

KERNEL(BLOCK_THREADS) qr_per_thread(const Arguments args) {
  Tile<Scalar, TILE_SLOT>::each(args.count, [&](auto tile) {
    Scalar a[N_ROWS][N_COLS], tau[STEPS], r[R_ROWS][N_COLS], q[N_ROWS][R_ROWS];
    tile.template load<IS_PACKED>(args.a, a);
    factor(a, tau);

    bool flips[R_ROWS] = {};
#pragma unroll
    for (int j = 0; j < STEPS; ++j) flips[j] = args.positive && real(a[j][j]) < 0;
#pragma unroll
    for (int e = 0; e < R_ROWS * N_COLS; ++e) {
      const int i = e / N_COLS, c = e % N_COLS;
      r[i][c] = i > c ? Scalar(0) : flips[i] ? -a[i][c] : a[i][c];
    }
    tile.template store<IS_PACKED>(args.r, r);
    if (!args.q) return;

    form_q(a, tau, q);
#pragma unroll
    for (int e = 0; e < N_ROWS * R_ROWS; ++e) {
      const int i = e / R_ROWS, c = e % R_ROWS;
      if (flips[c]) q[i][c] = -q[i][c];
    }
    tile.template store<IS_PACKED>(args.q, q);
  });
}
