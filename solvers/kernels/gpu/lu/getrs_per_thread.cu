// Solves with N x N LU factors, for N up to 9. A thread owns one right-hand side, in registers, and
// reads the factors through the cache. There is no shared memory.

#include "lu/columns.cuh"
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
  UNROLL for (int step = 0; step < N; ++step) {
    const int k = TRANSPOSED ? N - 1 - step : step;
    const unsigned pivot = pivots(matrix, k) - 1u;
    valid &= is_valid_pivot(pivot, k, N);
    UNROLL for (int i = 0; i < N; ++i)
      if (i != k) swap_if(i == pivot, x[k][0], x[i][0]);
  }
  return valid;
}

KERNEL(BLOCK_THREADS) getrs_per_thread(const Arguments args) {
  each_column(args.count, args.nrhs, [&](Index matrix, Index column) {
    const auto entry = [&](int i, int j) { return args.lu(matrix, i, j); };
    Scalar x[N][1];
    bool valid;
    load_column(args.b, matrix, column, args.conjugate, x);
    const ColumnMask scaled = scale_up_columns<1>(x);
    if (!TRANSPOSED) valid = permute(args.pivots, matrix, x);
    substitute<true>(entry, !TRANSPOSED, x);
    substitute<false>(entry, TRANSPOSED, x);
    if (TRANSPOSED) valid = permute(args.pivots, matrix, x);
    unscale(x, 0, scaled);
    fill_nan_if(!valid, x);
    store_column(args.x, matrix, column, args.conjugate, x);
  });
}
