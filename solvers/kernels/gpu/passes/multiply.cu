// Multiplies by real factors, or by their signs. A thread owns one element. Any size; no shared
// memory.

#include "passes/elements.cuh"

struct Arguments {
  Batch<Scalar> target;
  Batch<const Real> factors;
  passes::Extent extent;
  Index signs;
};

KERNEL(256) multiply(const Arguments args) {
  args.extent.each([&](Index matrix, Index row, Index column) {
    const Real factor = args.factors(matrix, row, column);
    args.target(matrix, row, column) *= args.signs ? Real(factor < 0 ? -1 : 1) : factor;
  });
}
