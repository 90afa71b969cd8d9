// A scalar function at each eigenvalue. A thread owns one of them. Any size; no shared memory.

#include "eigen/function.cuh"
#include "passes/elements.cuh"

struct Arguments {
  Batch<const Real> w;
  Batch<Real> values;
  Batch<int> info;
  passes::Extent extent;
  eigen::ScalarFunction f;
};

KERNEL(256) apply_function(const Arguments args) {
  args.extent.each([&](Index matrix, Index i, Index) {
    const Real w = args.w(matrix, i), value = args.f(w, args.w(matrix, args.extent.rows - 1));
    args.values(matrix, i) = value;
    // A matrix that has failed already has NaN for its eigenvalues.
    if (w == w && !is_finite(value)) atomicMin(&args.info(matrix), OUTSIDE_DOMAIN);
  });
}
