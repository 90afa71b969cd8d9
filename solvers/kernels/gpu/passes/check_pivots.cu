// Copies pivots, so that no invalid one reaches a vendor's routine, and sets `info` for its matrix.
// A thread owns one element. Any size; no shared memory.

#include "lu/valid_pivot.cuh"
#include "passes/elements.cuh"

struct Arguments {
  Batch<const int> pivots;
  Batch<int> valid, info;
  passes::Extent extent;
};

KERNEL(256) check_pivots(const Arguments args) {
  args.extent.each([&](Index matrix, Index row, Index) {
    const int pivot = args.pivots(matrix, row), n = args.extent.rows;
    const bool is_invalid = !lu::is_valid_pivot(pivot - 1u, row, n);
    args.valid(matrix, row) = is_invalid ? n : pivot;
    if (is_invalid) atomicMax(&args.info(matrix), 1);
  });
}
