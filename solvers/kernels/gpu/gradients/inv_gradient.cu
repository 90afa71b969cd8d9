// The gradient of inv, for orders to 64. backward.cuh says what a thread owns.

#include "gradients/backward.cuh"

using namespace gradients;
using Tile = ThreadTile<GRID_ROWS, GRID_COLUMNS, TILE_ROWS, TILE_COLUMNS>;

struct Arguments {
  Batch<const Scalar> x, dx;
  Batch<Scalar> da;
  Sizes sizes;
};

KERNEL(BLOCK_THREADS, LEAST_BLOCKS) inv_gradient(const Arguments args) {
  Backward<Tile>::run<BLOCK_THREADS>(args.sizes, GROUP_BYTES, [&](const Backward<Tile> &b) {
    const auto dx = b.cotangent(args.dx, true, b.m, b.n);
    Tile x, y;
    x.load(args.x, b.matrix, b.m, b.n), dx.load(y);
    b.put_adjoint(b.p, x), b.put(b.q, y), b.multiply(b.p, b.q, x);
    b.put(b.q, x), b.multiply(b.q, b.p, x);
    b.update(x, [](Scalar t, int, int) { return -t; });
    b.finish(x, args.da, dx);
  });
}
