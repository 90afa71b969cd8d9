// The copy, one element a thread.

#include "passes/copy.cuh"

KERNEL(256) copy_band(const Arguments args) {
  args.extent.each([&](Index matrix, Index row, Index column) {
    args.write(matrix, row, column, args.read(matrix, row, column));
  });
}
