// target += factor * source. A thread owns an element. Any size; no shared memory.

#include "passes/elements.cuh"

struct Arguments {
  Batch<const Scalar> source;
  Batch<Scalar> target;
  passes::Extent extent;
  double factor;
};

KERNEL(256) add(const Arguments args) {
  args.extent.each([&](Index matrix, Index i, Index j) {
    Scalar &x = args.target(matrix, i, j);
    x = mul_add(Real(args.factor), args.source(matrix, i, j), x);
  });
}
