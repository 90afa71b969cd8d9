// Undoes scale_up, and fills the matrices that have failed with NaN. A thread owns every
// extent.rows-th element of one column, as there is rarely any work. Any size; no shared memory.

#include "include/range.cuh"
#include "passes/elements.cuh"

struct Arguments {
  Batch<Scalar> target;
  Batch<const int> exponents, failed;
  passes::Extent extent;
  passes::Band band;
  Index rows, sign;
};

KERNEL(256) unscale(const Arguments args) {
  args.extent.each([&](Index matrix, Index start, Index column) {
    const int exponent = args.exponents(matrix, 0, column);
    const bool failed = args.failed && args.failed(matrix) != 0;
    if (exponent == 0 && !failed) return;
    for (Index row = start; row < args.rows; row += args.extent.rows) {
      Scalar &x = args.target(matrix, row, column);
      if (failed) x = not_a_number();
      else if (args.band.has(row, column)) x *= power_of_two(args.sign * exponent);
    }
  });
}
