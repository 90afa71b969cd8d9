// Solves positive definite N x N systems with NRHS right-hand sides, for N up to 9. A thread owns a
// whole system, in registers. Shared memory only stages loads and stores.
//
// If IS_FACTORED, the matrix is its Cholesky factor already, and nothing is checked.

#include "cholesky/thread.cuh"
#include "include/per_thread.cuh"
#include "include/divisor.cuh"

using namespace cholesky;

struct Arguments {
  Operands<IS_FACTORED> of;
  Index count, conjugate;
};

template <class T>
DEVICE void solve(const Scalar (&l)[N][N], const T (&reciprocals)[N], Scalar (&x)[N][NRHS],
                  bool conjugate) {
  UNROLLED(j, 0, NRHS) {
    Scalar column[N];
    UNROLLED(i, 0, N) column[i] = conj_if(conjugate, x[i][j]);
    forward(l, reciprocals, column);
    backward(l, reciprocals, column);
    UNROLLED(i, 0, N) x[i][j] = conj_if(conjugate, column[i]);
  }
}

KERNEL(BLOCK_THREADS) posv_per_thread(const Arguments args) {
  WaveMatrices<SLOT_SIZE, IS_PACKED>::each(args.count, [&](auto wave) {
    Scalar a[N][N], x[N][NRHS];
    wave.fetch(args.of.a, a);
    wave.fetch(args.of.b, x);
    wave.distribute(a), wave.distribute(x);
    if constexpr (IS_FACTORED) {
      Scalar reciprocals[N];
      UNROLLED(k, 0, N) reciprocals[k] = Divisor(a[k][k]).quotient(Scalar(1));
      solve(a, reciprocals, x, args.conjugate);
    } else {
      Real reciprocals[N];
      const int code = factor_and_check(a, reciprocals);
      solve(a, reciprocals, x, args.conjugate);
      fill_nan_if(code != 0, x);
      if (wave.is_present()) args.of.report(wave.matrix(), code);
    }
    wave.store(args.of.x, x);
  });
}
