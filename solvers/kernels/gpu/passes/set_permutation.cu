// Writes the ones of LU's permutation matrix. A thread owns a column. Any size; no shared memory.

#include "lu/place.cuh"

struct Arguments {
  Batch<Scalar> x;
  Batch<const int> pivots;
  Index count, n;
};

KERNEL(256) set_permutation(const Arguments args) {
  each_index(args.count * args.n, [&](Index item) {
    const Index matrix = item / args.n, j = item % args.n;
    const int row = lu::place_of(j, args.pivots, matrix, args.n);
    if (0 <= row && row < args.n) args.x(matrix, row, j) = Real(1);
  });
}
