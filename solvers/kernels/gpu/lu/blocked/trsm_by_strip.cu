// Solves with a large triangle. A block takes a strip of right-hand sides, and works on a row-major
// copy of them. strip.cuh says what a thread owns and what sits in shared memory.

#include "lu/blocked/strip.cuh"

struct Arguments {
  Batch<const Scalar> a, b;
  Batch<Scalar> x, work;
  Index count, n, nrhs, strips, conjugate;
};

KERNEL(THREADS) trsm_by_strip(const Arguments args) {
  Workspace &workspace = *shared_memory<Workspace>();
  const int n = args.n;
  for (Index job = blockIdx.x; job < args.count * args.strips; job += gridDim.x) {
    const Index matrix = job / args.strips, column = job % args.strips * STRIP_COLUMNS;
    const Strip strip = strip_of(args.work, matrix, 0, column, args.nrhs);

    // conj(A) x = b is A conj(x) = conj(b), so the strip is conjugated in place of the matrix.
    strip.each(n, [&](int i, int j) {
      strip(i, j) = conj_if(args.conjugate, args.b(matrix, i, column + j));
    });
    sync_block();
    workspace.substitute<IS_LOWER, IS_UNIT>(matrix_of(args.a, matrix), n, strip);
    strip.each(n, [&](int i, int j) {
      args.x(matrix, i, column + j) = conj_if(args.conjugate, strip(i, j));
    });
  }
}
