// Copies pivots, so that none outside 1..n reaches a routine that would follow it.

#include "passes/elements.cuh"

struct Arguments {
  Batch<const int> pivots;
  Batch<int> valid, info;
  Extent extent;
};

KERNEL(256) check_pivots(const Arguments args) {
  args.extent.each([&](Index matrix, Index row, Index) {
    const int pivot = args.pivots(matrix, row), n = args.extent.rows;
    const bool stray = pivot < 1 || pivot > n;
    args.valid(matrix, row) = stray ? n : pivot;
    if (stray) atomicMax(&args.info(matrix), 1);
  });
}
