// Determinants of positive definite matrices whose triangle fits in shared memory. A group of
// THREADS threads takes a matrix; see triangle.cuh.

#include "cholesky/triangle.cuh"
#include "include/determinant.cuh"

using namespace cholesky;

struct Arguments {
  Batch<const Scalar> a;
  DeterminantResults results;
  Sizes sizes;
};

KERNEL(BLOCK_THREADS, LEAST_BLOCKS) definite_det_by_group(const Arguments args) {
  constexpr int WIDTH = Group<THREADS>::WIDTH;
  const Triangle<THREADS, PANEL> l(args.sizes);
  l.run(args.sizes.count, args.sizes.groups, [&](Index matrix, bool is_present) {
    l.load(args.a, matrix);
    l.finish_loads();
    l.factor();
    if (l.rank >= WIDTH) return;
    Determinant product;
    NO_UNROLL for (int k = l.rank; k < l.n; k += WIDTH) product.multiply(l.row(k)[k]);
    product.gather<WIDTH>();
    product.square();
    if (is_present && l.rank == 0) product.store(args.results, matrix);
  });
}
