// The gradient of cholesky, for orders to 64. backward.cuh says what a thread owns.

#include "gradients/backward.cuh"

using namespace gradients;
using Tile = ThreadTile<GRID_ROWS, GRID_COLUMNS, TILE_ROWS, TILE_COLUMNS>;

struct Arguments {
  Batch<const Scalar> c, dc;
  Batch<Scalar> da;
  Sizes sizes;
};

KERNEL(BLOCK_THREADS, LEAST_BLOCKS) cholesky_gradient(const Arguments args) {
  Backward<Tile>::run<BLOCK_THREADS>(args.sizes, GROUP_BYTES, [&](const Backward<Tile> &b) {
    const auto dc = b.cotangent(args.dc, true, b.m, b.n);
    Tile c, x;
    c.load(args.c, b.matrix, b.m, b.n), dc.load(x);
    b.put_adjoint(b.p, c), b.put(b.q, x), b.multiply(b.p, b.q, x);
    b.update(x, [](Scalar t, int i, int j) { return t * Real(i > j ? 0.5 : i == j ? 0.25 : 0); });
    b.put(b.p, c), b.put(b.q, x);
    ROLLED(side, 0, 2) {
      b.divide_rows(b.q, b.m, b.p);
      b.get(b.q, x), b.put_adjoint(b.q, x);
    }
    b.update(x, [&](Scalar half, int i, int j) { return half + b.entry(b.q, i, j); });
    b.finish(x, args.da, dc);
  });
}
