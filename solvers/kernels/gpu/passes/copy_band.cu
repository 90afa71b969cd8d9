// Copies a band of each matrix, conjugated and scaled by powers of two on the way.

#include "include/range.cuh"
#include "passes/elements.cuh"

struct Arguments {
  Batch<const Scalar> source;
  Batch<Scalar> target;
  Batch<const int> up, down;
  Extent extent;
  Band band;
  Index clear, conjugate;
};

KERNEL(256) copy_band(const Arguments args) {
  args.extent.each([&](Index matrix, Index row, Index column) {
    if (args.band.has(row, column)) {
      const int up = args.up ? args.up(matrix, row, column) : 0;
      const int down = args.down ? args.down(matrix, row, column) : 0;
      const Scalar x = conj_if(args.conjugate, args.source(matrix, row, column));
      args.target(matrix, row, column) = up == down ? x : times_power_of_two(x, up - down);
    } else if (args.clear) {
      args.target(matrix, row, column) = 0;
    }
  });
}
