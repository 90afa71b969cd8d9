// Fills every matrix, or those that have failed. A complex NaN is NaN in both parts.

#include "include/scalar.cuh"
#include "passes/elements.cuh"

struct Arguments {
  Batch<Scalar> target;
  Batch<const int> where;
  Extent extent;
  Index up_to;
  double value;
};

KERNEL(256) fill_matrices(const Arguments args) {
  const Real value = args.value;
#if IS_COMPLEX
  const Scalar filler(value, value == value ? 0 : value);
#else
  const Scalar filler = value;
#endif
  args.extent.each([&](Index matrix, Index row, Index column) {
    if (!args.where || (args.where(matrix) != 0 && args.where(matrix) <= args.up_to))
      args.target(matrix, row, column) = filler;
  });
}
