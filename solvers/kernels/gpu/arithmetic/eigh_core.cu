// eigh's gradient in the basis of the eigenvectors: dw on the diagonal, and elsewhere the skew part
// of t = V^H dv over the gap between two eigenvalues. A thread owns one element. Any size; no
// shared memory.

#include "include/range.cuh"
#include "passes/elements.cuh"

struct Arguments {
  Batch<const Scalar> t, dv;
  Batch<const Real> w, dw;
  Batch<Scalar> core;
  Index count, n, has_dw;
};

// Whether the loss stays the same as vectors i and j turn into each other.
DEVICE bool is_unused(const Arguments &args, Index matrix, Index i, Index j) {
  if (args.has_dw && args.dw(matrix, i) != args.dw(matrix, j)) return false;
  for (Index row = 0; row < args.n; ++row)
    if (args.dv(matrix, row, i) != Scalar(0) || args.dv(matrix, row, j) != Scalar(0)) return false;
  return true;
}

KERNEL(256) eigh_core(const Arguments args) {
  passes::Extent{args.count, args.n, args.n, false}.each([&](Index matrix, Index i, Index j) {
    Real factor = i == j ? 0 : Real(0.5) / (args.w(matrix, j) - args.w(matrix, i));
    if (!is_finite(factor) && is_unused(args, matrix, i, j)) factor = 0;
    const Real diagonal = i == j && args.has_dw ? args.dw(matrix, i) : 0;
    const Scalar skew = args.t(matrix, i, j) - conj(args.t(matrix, j, i));
    args.core(matrix, i, j) = skew * factor + diagonal;
  });
}
