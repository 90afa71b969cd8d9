// Solves with N x N LU factors, for N up to 9. A thread owns one right-hand side, in registers, and
// reads the factors through the cache. There is no shared memory.

#include "lu/thread.cuh"
#include "lu/valid_pivot.cuh"

using namespace lu;

struct Arguments {
  Batch<const Scalar> lu;  // transposed already, if TRANSPOSED
  Batch<const int> pivots;
  Batch<const Scalar> b;
  Batch<Scalar> x;
  Index count, nrhs, conjugate;
};

// Applies the interchanges, or undoes them. Returns whether all of them are valid.
DEVICE bool permute(const Batch<const int> &pivots, Index matrix, Scalar (&x)[N][1]) {
  bool valid = true;
  UNROLLED(step, 0, N) {
    const int k = TRANSPOSED ? N - 1 - step : step;
    const unsigned pivot = pivots(matrix, k) - 1u;
    valid &= is_valid_pivot(pivot, k, N);
    UNROLLED(i, 0, N) if (i != k) swap_if(i == pivot, x[k][0], x[i][0]);
  }
  return valid;
}

KERNEL(BLOCK_THREADS) getrs_per_thread(const Arguments args) {
  each_column<N>(args, [&](Index matrix, Index, Scalar (&x)[N][1]) {
    const auto entry = [&](int i, int j) { return args.lu(matrix, i, j); };
    const bool valid = TRANSPOSED || permute(args.pivots, matrix, x);
    substitute<true>(entry, !TRANSPOSED, x);
    substitute<false>(entry, TRANSPOSED, x);
    return TRANSPOSED ? !permute(args.pivots, matrix, x) : !valid;
  });
}
