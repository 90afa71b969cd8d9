// Finds the scale of each column or matrix, and whether it is finite. A thread owns every
// extent.rows-th element of one column. Any size; no shared memory.

#include "include/range.cuh"
#include "passes/elements.cuh"

struct Arguments {
  Batch<const Scalar> source;
  Batch<int> exponents, info;
  passes::Extent extent;
  passes::Band band;
  Index rows, only_failed;
};

KERNEL(256) scan_range(const Arguments args) {
  args.extent.each([&](Index matrix, Index start, Index column) {
    if (args.only_failed && args.info(matrix) == 0) return;
    int peak = 0;
    UNROLL_BY(4) for (Index row = start; row < args.rows; row += args.extent.rows)
      if (args.band.has(row, column))
        peak = larger(peak, magnitude(args.source(matrix, row, column)));
    if (args.info && !is_finite_magnitude(peak)) atomicMin(&args.info(matrix), NOT_FINITE);
    if (!args.exponents) return;
    // It only rises, so a stale reading costs one atomic. A long column's would queue for 1 ms.
    int &exponent = args.exponents(matrix, 0, column);
    if (exponent < exponent_of(peak)) atomicMax(&exponent, exponent_of(peak));
  });
}
