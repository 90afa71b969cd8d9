// The copy of copy.cuh. A thread owns one element. Any size; no shared memory.

#include "passes/copy.cuh"

KERNEL(256) copy_band(const passes::CopyArguments args) {
  args.extent.each([&](Index matrix, Index row, Index column) {
    args.write(matrix, row, column, args.read(matrix, row, column));
  });
}
