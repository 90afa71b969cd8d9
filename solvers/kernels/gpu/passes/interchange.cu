// Interchanges rows as LU's pivots say, or undoes that. A thread owns a column, in global memory.
// Any size; no shared memory.

#include "include/batch.cuh"

struct Arguments {
  Batch<Scalar> x;
  Batch<const int> pivots;
  Index count, rows, columns, steps, undo;
};

KERNEL(256) interchange(const Arguments args) {
  each_index(args.count * args.columns, [&](Index item) {
    const Index matrix = item / args.columns, j = item % args.columns;
    ROLLED(step, 0, args.steps) {
      const Index k = args.undo ? args.steps - 1 - step : step;
      const Index pivot = Index(args.pivots(matrix, k)) - 1;
      if (0 <= pivot && pivot < args.rows)
        swap_if(true, args.x(matrix, k, j), args.x(matrix, pivot, j));
    }
  });
}
