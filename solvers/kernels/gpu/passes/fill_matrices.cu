// Fills every matrix, or those that have failed. A complex NaN is NaN in both parts.
//
// A thread owns every `threads`-th element of one matrix, so few threads run where nothing has
// failed. Any size; no shared memory.

#include "passes/elements.cuh"

struct Arguments {
  Batch<Scalar> target;
  Batch<const int> where;
  passes::Extent extent;
  Index threads;
  double value;
};

KERNEL(256) fill_matrices(const Arguments args) {
  const passes::Extent &extent = args.extent;
  const Real value = args.value;
#if IS_COMPLEX
  const Scalar filler(value, value == value ? 0 : value);
#else
  const Scalar filler = value;
#endif
  each_index(extent.count * args.threads, [&](Index thread) {
    const Index matrix = thread / args.threads;
    if (args.where && args.where(matrix) == 0) return;
    for (Index e = thread % args.threads; e < extent.rows * extent.columns; e += args.threads) {
      if (extent.rows_first) args.target(matrix, e % extent.rows, e / extent.rows) = filler;
      else args.target(matrix, e / extent.columns, e % extent.columns) = filler;
    }
  });
}
