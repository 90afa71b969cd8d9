// Eliminates each matrix that has failed again, and lets NaN and Inf go where the arithmetic takes
// them. Its code becomes the first pivot that is zero, or 0. With `x` it solves for `b`, or for the
// identity if that is absent, and `lu` is then scratch with a matrix for each block.
//
// A block owns a matrix of any size, in global memory. Shared memory is as in elimination.cuh.

#include "passes/elimination.cuh"
#include "passes/unchecked.cuh"

using namespace passes;

struct Arguments {
  Batch<const Scalar> a, b;
  Batch<Scalar> lu, x;
  Batch<int> pivots, info;
  Index count, rows, columns, sides;
};

KERNEL(256) getrf_unchecked(const Arguments args) {
  each_failed(args.info, args.count, [&](Index index) {
    const BlockMatrix a{args.lu, args.x ? Index(blockIdx.x) : index, args.rows, args.columns};
    const BlockMatrix x{args.x, index, args.rows, args.sides};
    a.each_from(0, [&](Index i, Index j) { a(i, j) = args.a(index, i, j); });
    x.each_from(0, [&](Index i, Index j) {
      x(i, j) = args.b ? args.b(index, i, j) : Scalar(Real(i == j));
    });
    int code = 0;
    for (int k = 0; k < a.steps(); ++k) {
      const int chosen = eliminate<over>(a, k);
      if (args.pivots && threadIdx.x == 0) args.pivots(index, k) = chosen + 1;
      BLOCK_STRIDE(Index, j, 0, x.columns) swap_if(true, x(k, j), x(chosen, j));
      if (code == 0 && a(k, k) == Scalar(0)) code = k + 1;
    }
    BLOCK_STRIDE(Index, j, 0, x.columns) {
      const auto column = [&](Index i) -> Scalar & { return x(i, j); };
      Triangle{false, true}.solve<true>(a.batch, a.index, a.rows, column);
      Triangle{false, false}.solve<false>(a.batch, a.index, a.rows, column);
    }
    sync_block();
    if (threadIdx.x == 0) args.info(index) = code;
  });
}
