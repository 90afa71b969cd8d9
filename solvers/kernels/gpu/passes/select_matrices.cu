// Copies whole matrices, from and to chosen places in their batches. A thread owns one element. Any
// size; no shared memory.

#include "passes/elements.cuh"

struct Arguments {
  Batch<const Scalar> source;
  Batch<Scalar> target;
  Batch<const int> take, put;
  passes::Extent extent;
};

KERNEL(256) select_matrices(const Arguments args) {
  args.extent.each([&](Index i, Index row, Index column) {
    const Index from = args.take ? args.take(i) : i, to = args.put ? args.put(i) : i;
    args.target(to, row, column) = args.source(from, row, column);
  });
}
