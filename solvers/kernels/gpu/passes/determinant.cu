// The determinant from the diagonal of LU or Cholesky factors. A wave owns a matrix. Any size; no
// shared memory.

#include "include/determinant.cuh"

struct Arguments {
  Batch<const Scalar> factors;
  Batch<const int> pivots, shifts;  // absent for a Cholesky factor
  DeterminantResults results;
  Index count, n;
};

KERNEL(256) determinant(const Arguments args) {
  each_index(args.count * LANES, [&](Index thread) {
    const Index matrix = thread / LANES;
    Determinant product;
    UNROLL_BY(4) for (int k = LANE_ID; k < args.n; k += LANES) {
      product.multiply(args.factors(matrix, k, k), args.pivots && args.pivots(matrix, k) != k + 1);
      if (args.shifts) product.exponent -= args.shifts(matrix, 0, k);
    }
    product.gather<LANES>();
    if (!args.pivots) product.square();
    if (LANE_ID == 0) product.store(args.results, matrix);
  });
}
