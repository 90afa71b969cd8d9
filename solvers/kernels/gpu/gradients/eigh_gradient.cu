// The gradient of eigh, for orders to 64. backward.cuh says what a thread owns.

#include "gradients/backward.cuh"

using namespace gradients;
using Tile = ThreadTile<GRID_ROWS, GRID_COLUMNS, TILE_ROWS, TILE_COLUMNS>;

struct Arguments {
  Batch<const Scalar> v, dv;
  Batch<const Real> w, dw;
  Batch<Scalar> da;
  Sizes sizes;
  Index has_dv, has_dw;
};

KERNEL(BLOCK_THREADS, LEAST_BLOCKS) eigh_gradient(const Arguments args) {
  Backward<Tile>::run<BLOCK_THREADS>(args.sizes, GROUP_BYTES, [&](const Backward<Tile> &b) {
    const auto dv = b.cotangent(args.dv, args.has_dv, b.m, b.n);
    const auto dw = b.cotangent(args.dw, args.has_dw, b.m, 1);
    Tile v, x;
    v.load(args.v, b.matrix, b.m, b.n), dv.load(x);
    b.put_adjoint(b.p, v), b.put(b.q, x), b.multiply(b.p, b.q, x);
    b.put_adjoint(b.q, x);
    b.update(x, [&](Scalar t, int i, int j) {
      if (i == j || larger(i, j) >= b.m) return Scalar(i == j ? dw(i) : 0);
      Real factor = args.has_dv ? Real(0.5) / (args.w(b.matrix, j) - args.w(b.matrix, i)) : 0;
      if (!is_finite(factor) && dw(i) == dw(j) && !dv.uses_column(i) && !dv.uses_column(j))
        factor = 0;
      return (t - b.entry(b.q, i, j)) * factor;
    });
    b.put(b.q, x), b.multiply(b.q, b.p, x);
    b.put(b.p, v), b.put(b.q, x), b.multiply(b.p, b.q, x);
    b.finish(x, args.da, dv, dw);
  });
}
