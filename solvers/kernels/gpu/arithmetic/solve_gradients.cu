// Both gradients of a small linear system from y, the solution of its adjoint: -y x^H, and y itself.
// A thread takes elements of a block's `group` matrices in turn. There is no shared memory.

#include "include/batch.cuh"
#include "include/range.cuh"

struct Arguments {
  Batch<const Scalar> y, x, dx;
  Batch<Scalar> da, db;
  Index count, n, nrhs, group;
};

// A matrix whose cotangent is all zero adds zero, even if it failed.
DEVICE Scalar cleared(const Arguments &args, Index matrix, Scalar gradient) {
  if (LIKELY(is_finite(gradient))) return gradient;
  ROLLED(i, 0, args.n) ROLLED(k, 0, args.nrhs) if (args.dx(matrix, i, k) != Scalar(0)) return gradient;
  return 0;
}

KERNEL(256) solve_gradients(const Arguments args) {
  const unsigned n = args.n, nrhs = args.nrhs;
  for (Index first = blockIdx.x * args.group; first < args.count; first += gridDim.x * args.group) {
    const unsigned rows = smaller(args.group, args.count - first) * n;
    BLOCK_STRIDE(unsigned, e, 0, rows * n) {
      const unsigned row = e / n, i = row % n, j = e - row * n;
      const Index matrix = first + row / n;
      Scalar sum = 0;
      ROLLED(k, 0, nrhs) sum = mul_add(-args.y(matrix, i, k), conj(args.x(matrix, j, k)), sum);
      args.da(matrix, i, j) = cleared(args, matrix, sum);
    }
    BLOCK_STRIDE(unsigned, e, 0, rows * nrhs) {
      const unsigned row = e / nrhs, i = row % n, k = e - row * nrhs;
      const Index matrix = first + row / n;
      args.db(matrix, i, k) = cleared(args, matrix, args.y(matrix, i, k));
    }
  }
}
