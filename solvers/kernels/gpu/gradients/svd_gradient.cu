// The gradient of a thin SVD that is not wide, to 64 rows. backward.cuh says what a thread owns.

#include "gradients/backward.cuh"

using namespace gradients;
using Tile = ThreadTile<GRID_ROWS, GRID_COLUMNS, TILE_ROWS, TILE_COLUMNS>;

struct Arguments {
  Batch<const Scalar> u, du, vh, dvh;
  Batch<const Real> s, ds;
  Batch<Scalar> da;
  Sizes sizes;
  Index has_du, has_dvh, has_ds;
};

KERNEL(BLOCK_THREADS, LEAST_BLOCKS) svd_gradient(const Arguments args) {
  const auto by_columns = transposed(args.dvh);
  Backward<Tile>::run<BLOCK_THREADS>(args.sizes, GROUP_BYTES, [&](const Backward<Tile> &b) {
    const int n = b.square();
    const auto du = b.cotangent(args.du, args.has_du, b.m, n);
    const auto dvh = b.cotangent(args.dvh, args.has_dvh, n, n);
    const auto dv = b.cotangent(by_columns, args.has_dvh, n, n);
    const auto ds = b.cotangent(args.ds, args.has_ds, n, 1);
    // What divides the part of du that lies outside the span of U.
    const auto outward = [&](int j) {
      const Real factor = args.has_du && j < n && b.m > n ? 1 / args.s(b.matrix, j) : 0;
      return is_finite(factor) || du.uses_column(j) ? factor : 0;
    };

    Tile x, y;
    x.load(args.vh, b.matrix, n, n), dvh.load(y);
    b.put(b.p, x), b.put_adjoint(b.q, y), b.multiply(b.p, b.q, y);
    x.load(args.u, b.matrix, b.m, n), b.put_adjoint(b.p, x);
    du.load(x), b.put(b.q, x), b.multiply(b.p, b.q, x);
    b.put(b.p, x), b.put(b.q, y);
    b.update(x, [&](Scalar inner, int i, int j) {
      if (larger(i, j) >= n) return Scalar(0);
      const Scalar of_u = inner - conj(b.entry(b.p, j, i));
      const Scalar of_v = b.entry(b.q, i, j) - conj(b.entry(b.q, j, i));
      const Real first = args.s(b.matrix, i), second = args.s(b.matrix, j);
      Real gap = i == j ? 0 : Real(0.5) / (second - first);
      Real sum = i == j && !IS_COMPLEX ? 0 : Real(0.5) / (second + first);
      if (!is_finite(gap) || !is_finite(sum)) {
        const bool has_u = du.uses_column(i) || du.uses_column(j);
        const bool has_v = dv.uses_column(i) || dv.uses_column(j);
        const bool has_vectors = args.has_du || args.has_dvh;
        if (i == j ? !(has_u && has_v) : !has_u && !has_v && (ds(i) == ds(j) || !has_vectors))
          gap = sum = 0;
      }
      const Scalar turn = (of_u + of_v) * gap + (of_u - of_v) * sum;
      return turn - inner * outward(j) + Scalar(i == j ? ds(i) : 0);
    });
    y.load(args.u, b.matrix, b.m, n);
    b.put(b.p, y), b.put(b.q, x), b.multiply(b.p, b.q, x);
    if (b.m > n) {
      du.load(y);
      x.each([&](int i, int j) { x.at[i][j] += y.at[i][j] * outward(x.column(j)); });
    }
    y.load(args.vh, b.matrix, n, n);
    b.put(b.p, x), b.put(b.q, y), b.multiply(b.p, b.q, x);
    b.finish(x, args.da, du, dvh, ds);
  });
}
