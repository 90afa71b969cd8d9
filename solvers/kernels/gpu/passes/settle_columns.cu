// Scales the columns that were lifted, and makes the matrices that have failed NaN. A thread owns
// every extent.rows-th element of one column, so where there is nothing to do, few find that out.

#include "include/range.cuh"
#include "passes/elements.cuh"

struct Arguments {
  Batch<Scalar> target;
  Batch<const int> lifts, failed;
  Extent extent;
  Band band;
  Index rows, sign;
};

KERNEL(256) settle_columns(const Arguments args) {
  args.extent.each([&](Index matrix, Index start, Index column) {
    const int lift = args.lifts(matrix, 0, column);
    const bool failed = args.failed && args.failed(matrix) != 0;
    if (lift == 0 && !failed) return;
    for (Index row = start; row < args.rows; row += args.extent.rows) {
      Scalar &x = args.target(matrix, row, column);
      if (failed) x = not_a_number();
      else if (args.band.has(row, column)) x *= power_of_two(args.sign * lift);
    }
  });
}
