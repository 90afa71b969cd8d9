// The gradient of a reduced QR that is not wide, to 64 rows. backward.cuh says what a thread owns.

#include "gradients/backward.cuh"

using namespace gradients;
using Tile = ThreadTile<GRID_ROWS, GRID_COLUMNS, TILE_ROWS, TILE_COLUMNS>;

struct Arguments {
  Batch<const Scalar> q, dq, r, dr;
  Batch<Scalar> da;
  Sizes sizes;
  Index has_dq, has_dr;
};

KERNEL(BLOCK_THREADS, LEAST_BLOCKS) qr_gradient(const Arguments args) {
  Backward<Tile>::run<BLOCK_THREADS>(args.sizes, GROUP_BYTES, [&](const Backward<Tile> &b) {
    const int n = b.square();
    const auto dq = b.cotangent(args.dq, args.has_dq, b.m, n);
    const auto dr = b.cotangent(args.dr, args.has_dr, n, n);
    Tile x, y;
    x.load(args.r, b.matrix, n, n), dr.load(y);
    b.put(b.p, y), b.put_adjoint(b.q, x), b.multiply(b.p, b.q, y);
    x.load(args.q, b.matrix, b.m, n), b.put_adjoint(b.p, x);
    dq.load(x), b.put(b.q, x), b.multiply(b.p, b.q, x);
    x.each([&](int i, int j) { x.at[i][j] = y.at[i][j] - x.at[i][j]; });
    b.put_adjoint(b.q, x);
    b.update(x, [&](Scalar t, int i, int j) {
      return i < j ? t : i == j ? Scalar(real(t)) : b.entry(b.q, i, j);
    });
    y.load(args.q, b.matrix, b.m, n);
    b.put(b.p, y), b.put(b.q, x), b.multiply(b.p, b.q, x);
    dq.load(y);
    x.each([&](int i, int j) { x.at[i][j] += y.at[i][j]; });
    y.load(args.r, b.matrix, n, n);
    b.put_adjoint(b.p, y), b.put(b.q, x);
    b.divide_rows(b.q, b.m, b.p);
    b.get(b.q, x);
    b.finish(x, args.da, dq, dr);
  });
}
