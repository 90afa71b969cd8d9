// LU's steps for the columns from `first` to `last`, which have had the updates from all earlier
// ones. Later columns get the interchanges alone. A block owns a matrix of any size.

#include "passes/elimination.cuh"

using namespace passes;

struct Arguments {
  Batch<Scalar> a;
  Batch<int> pivots;
  Index count, rows, columns, first, last;
};

KERNEL(512) getrf_columns(const Arguments args) {
  GRID_STRIDE(index, args.count) ROLLED(k, args.first, args.last) {
    const BlockMatrix a{args.a, index, args.rows, args.last};
    const int row = eliminate(a, k);
    BLOCK_STRIDE(Index, j, args.last, args.columns) swap_if(true, a(k, j), a(row, j));
    if (threadIdx.x == 0) args.pivots(index, k) = row + 1;
  }
}
