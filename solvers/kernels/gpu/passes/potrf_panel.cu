// Cholesky's steps for a few columns, which have had the updates from all earlier ones. A block
// owns the panel, in global memory, and its threads share the rows. Any size; no shared memory.

#include "include/batch.cuh"
#include "include/range.cuh"

struct Arguments {
  Batch<Scalar> a;
  Index count, rows, columns;
};

KERNEL(512) potrf_panel(const Arguments args) {
  GRID_STRIDE(matrix, args.count) ROLLED(j, 0, args.columns) {
    const auto a = [&](Index row, Index column) -> Scalar & { return args.a(matrix, row, column); };
    BLOCK_STRIDE(Index, i, j, args.rows) {
      Scalar sum = a(i, j);
      ROLLED(k, 0, j) sum = mul_add(-a(i, k), conj(a(j, k)), sum);
      a(i, j) = sum;
    }
    sync_block();
    const Real pivot = real(a(j, j)), root = pivot > 0 ? sqrt(pivot) : not_a_number<Real>();
    sync_block();
    BLOCK_STRIDE(Index, i, j, args.rows) a(i, j) = i == j ? Scalar(root) : a(i, j) / root;
    sync_block();
  }
}
