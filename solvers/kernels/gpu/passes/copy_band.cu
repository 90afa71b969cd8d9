// The copy of copy.cuh. A thread owns WAYS elements of one row or column, so that their loads
// overlap and their place is worked out once. Any size; no shared memory.

#include "passes/copy.cuh"

KERNEL(256) copy_band(const passes::CopyArguments args) {
  passes::Extent part = args.extent;
  const bool goes_down = part.rows_first;
  const Index length = goes_down ? part.rows : part.columns, step = (length + WAYS - 1) / WAYS;
  part.rows = goes_down ? step : part.rows, part.columns = goes_down ? part.columns : step;
  part.each([&](Index matrix, Index row, Index column) {
    const Index down = goes_down ? step : 0, across = step - down, first = goes_down ? row : column;
    Scalar x[WAYS];
    UNROLLED(k, 0, WAYS)
      if (first + k * step < length) x[k] = args.read(matrix, row + k * down, column + k * across);
    UNROLLED(k, 0, WAYS)
      if (first + k * step < length) args.write(matrix, row + k * down, column + k * across, x[k]);
  });
}
