// The generalised eigenproblem a v = w b v of any order n up to N, for N from 8 to 64. With
// b = L L^H, it is that of L^-1 a L^-H.
//
// A team owns a problem. Shared memory holds L throughout. After it come the columns that are being
// solved for, and in between the same memory is the workspace of eigh_per_team.cu.

#include "cholesky/substitution.cuh"
#include "eigen/solver.cuh"

using namespace eigen;
using Team = ColumnTeam<ThreadCoord<TEAM, PARTS>, N, STAGES, VECTORS, WORKSPACE_BYTES>;
using Tile = RegisterTile<Team, N, COLUMNS_PER_THREAD, STAGES>;
using Triangle = cholesky::Triangle<TEAM, PANEL>;

struct Arguments {
  Batch<const Scalar> a, b;
  Batch<Real> w;
  Batch<Scalar> v;
  Status status;
  Index conjugate;
  cholesky::Sizes sizes;
};

DEVICE void solve(const Team &team, const Triangle &l, const Arguments &args, Index matrix,
                  bool is_present) {
  const cholesky::Sides<TEAM, PANEL> sides{l};
  const Batch<Scalar> square = {sides.column(0), 0, 1, l.order + PACKET};
  const int n = l.n, order = is_present ? n : 0;
  // Calls visit(entry, its mirror image, whether they are one) for the lower triangle.
  const auto each_pair = [&](auto visit) {
    walk<Team::Threads, 1>(n, n, [&](int j, int i) {
      if (i >= j) visit(square(0, i, j), square(0, j, i), i == j);
    });
    l.sync();
  };

  l.load(args.b, matrix);
  sides.load(args.a, matrix, 0, n);
  l.finish_loads();
  l.factor();
  const int of_b = l.failure_code(args.b, matrix);
  ROLLED(side, 0, 2) {
    INLINED each_pair([&](Scalar &below, Scalar &above, bool is_diagonal) {
      const Scalar x = side == 0 && is_diagonal ? Scalar(real(below)) : below;
      if (side == 1) below = conj(above);
      above = conj(x);
    });
    sides.substitute<true>(0, n, SPAN, l.order);
  }

  Tile a(team);
  Scalar last;
  load({{square.data, 0, 1, square.column_stride}, n, false}, 0, n, a, last);
  Eigenvalue own = find_eigenvalues<CHUNK>(team, a, last);
  if (of_b) own.code = of_b;
  own.store(team, order, args.w, args.status, matrix);
  if constexpr (VECTORS) {
    find_eigenvectors(team, own, a);
    l.sync();
    store(a, square, 0, n);
    ROLLED(i, n, l.order) l.each(n, [&](int j) { square(0, i, j) = 0; });
    l.sync();
    sides.substitute<false>(0, n, SPAN, l.order);
    if (IS_COMPLEX && args.conjugate) sides.conjugate(n);
    sides.store(args.v, matrix, 0, order, own.code != 0);
  }
}

KERNEL(BLOCK_THREADS, LEAST_BLOCKS) gvd_per_team(const Arguments args) {
  const Triangle l(args.sizes);
  Team team(l.n, *reinterpret_cast<Team::Workspace *>(l.end()));
  l.run(args.sizes.count, BLOCK_THREADS / TEAM, [&](Index matrix, bool is_present) {
    team.column = recomputed(team.column), team.part = recomputed(team.part);
    solve(team, l, args, matrix, is_present);
  });
}
