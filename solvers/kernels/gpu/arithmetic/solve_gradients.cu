// Both gradients of a small system from y, the solution of its adjoint: -y x^H, and y itself.
// product.cuh says what a thread owns. There is no shared memory.

#include "arithmetic/product.cuh"
#include "include/range.cuh"

struct Arguments {
  Batch<const Scalar> y, x_transposed, dx;
  Batch<Scalar> da, db;
  SmallProduct<WAYS> product;
};

// A matrix whose cotangent is all zero adds zero, even if it failed.
DEVICE Scalar cleared(const Arguments &args, Index matrix, Scalar gradient) {
  if (LIKELY(is_finite(gradient))) return gradient;
  ROLLED(i, 0, args.product.rows)
    ROLLED(k, 0, args.product.inner) if (args.dx(matrix, i, k) != Scalar(0)) return gradient;
  return 0;
}

KERNEL(256) solve_gradients(const Arguments args) {
  const auto &product = args.product;
  product.each<true>(args.y, args.x_transposed, [&](Index matrix, auto i, auto j, Scalar x) {
    args.da(matrix, i, j) = cleared(args, matrix, -x);
  });
  const unsigned nrhs = product.inner, size = product.rows * nrhs;
  const Index turn = WAYS * product.group;
  for (Index start = blockIdx.x * turn; start < product.count; start += gridDim.x * turn)
    BLOCK_STRIDE(unsigned, e, 0, unsigned(smaller(turn, product.count - start)) * size) {
      const Index matrix = start + e / size, i = e % size / nrhs, k = e % nrhs;
      args.db(matrix, i, k) = cleared(args, matrix, args.y(matrix, i, k));
    }
}
