// Cholesky factors of matrices whose triangle fits in shared memory. A group of THREADS threads
// takes a matrix, and a thread one row of a panel at a time; see triangle.cuh.
//
// Unless `is_checked`, a matrix that fails keeps its factor, with NaN from the failed pivot on.

#include "cholesky/triangle.cuh"

using namespace cholesky;

struct Arguments {
  Batch<const Scalar> a;
  Batch<Scalar> c;
  Status status;
  Index clear, is_checked;
  Sizes sizes;
};

KERNEL(BLOCK_THREADS, LEAST_BLOCKS) potrf_by_group(const Arguments args) {
  const Triangle<THREADS, PANEL> l(args.sizes);
  l.run(args.sizes.count, args.sizes.groups, [&](Index matrix, bool is_present) {
    l.load(args.a, matrix);
    l.finish_loads();
    l.factor();
    const int code = args.is_checked ? l.failure_code(args.a, matrix) : 0;
    if (!is_present) return;
    l.store(args.c, matrix, args.clear, code != 0);
    if (l.rank == 0) args.status.report(matrix, code);
  });
}
