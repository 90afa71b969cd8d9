// The generalised eigenproblem a v = w b v of any order n up to N, for N from 8 to 128. With
// b = L L^H, it is that of L^-1 a L^-H.
//
// A team owns a problem. Shared memory holds L and a square, whose columns are solved for by a
// thread each. In between the same memory is the workspace of eigh_per_team.cu, and L waits in `v`.
// So as many teams fit a multiprocessor as there.

#include "cholesky/substitution.cuh"
#include "eigen/solver.cuh"
#include "eigen/square.cuh"

using namespace eigen;
using Team = ColumnTeam<ThreadCoord<TEAM, PARTS>, N, STAGES, VECTORS, WORKSPACE_BYTES>;
using Tile = RegisterTile<Team, N, COLUMNS_PER_THREAD, STAGES>;
using Square = SharedSquare<Team>;
using Triangle = cholesky::Triangle<TEAM, PANEL>;

struct Arguments {
  Batch<const Scalar> a, b;
  Batch<Real> w;
  Batch<Scalar> v;
  Status status;
  Index conjugate, is_factored;  // If so, b is L already, and the status holds its code.
  cholesky::Sizes sizes;
};

DEVICE Batch<Scalar> along_rows(const Batch<Scalar> &v) {
  const bool flips = is_by_columns(v);
  return {v.data, v.matrix_stride, flips ? v.column_stride : v.row_stride,
          flips ? v.row_stride : v.column_stride};
}

// Made anew before and after the eigensolver, so that it takes no registers in between.
DEVICE Triangle triangle(const Arguments &args) {
  Triangle l({0, opaque(args.sizes.n), 0, opaque(args.sizes.bytes)});
  l.rank = opaque(l.rank);
  return l;
}

// Leaves L^-1 a L^-H as `load` does, and returns the code of b.
DEVICE int reduce(const Team &team, const Arguments &args, Index matrix, bool is_present, Tile &x,
                  Scalar &last) {
  const Triangle l = triangle(args);
  const Square square{team, l.end()};
  l.load(args.b, matrix);
  load({args.a, l.n, false}, matrix, l.n, x, last);
  square.take(x);
  l.finish_loads();
  args.is_factored ? l.invert_diagonal() : l.factor();
  const int code = args.is_factored ? args.status.info(matrix) : l.failure_code(args.b, matrix);
  if (VECTORS && is_present) l.store(along_rows(args.v), matrix, true, false);
  ROLLED(side, 0, 2) {  // The second side needs no rows below the wave's last diagonal entry.
    if (side == 1) square.take_own_adjoint(x);
    const int height = side == 0 ? l.order : smaller(l.order, (l.rank | (Team::WIDTH - 1)) + 1);
    if (l.rank < l.n) cholesky::substitute_alone<true>(l, square.column(l.rank), height);
    l.sync();
  }
  load({{square.data, 0, Square::PITCH, 1}, l.n, true}, 0, l.n, x, last);
  return code;
}

// Stores L^-H x.
DEVICE void finish(const Team &team, const Arguments &args, Index matrix, int order, Tile &x) {
  const Triangle l = triangle(args);
  const Square square{team, l.end()};
  square.take(x);
  const auto [data, matrix_stride, row_stride, column_stride] = along_rows(args.v);
  l.load({data, matrix_stride, row_stride, column_stride}, matrix);
  l.finish_loads();
  l.invert_diagonal();
  if (l.rank < l.n) {
    ROLLED(i, l.n, l.order) square.column(l.rank)[i] = 0;
    cholesky::substitute_alone<false>(l, square.column(l.rank), l.order);
  }
  square.give(x);
  if (IS_COMPLEX && args.conjugate) x.each([](Scalar &entry) { entry = conj(entry); });
  store(x, args.v, matrix, order);
}

DEVICE void solve(const Team &team, const Arguments &args, Index job) {
  const bool is_present = Team::has_job(job, args.sizes.count);
  const Index matrix = is_present ? job : args.sizes.count - 1;
  const int order = is_present ? team.n : 0;
  Tile a(team);
  Scalar last;
  const int of_b = reduce(team, args, matrix, is_present, a, last);
  Eigenvalue own = find_eigenvalues<CHUNK>(team, a, last);
  if (of_b) own.code = of_b;
  own.store(team, order, args.w, args.status, matrix);
  if constexpr (VECTORS) find_eigenvectors(team, own, a), finish(team, args, matrix, order, a);
  team.sync();
}

KERNEL(BLOCK_THREADS, LEAST_BLOCKS) gvd_per_team(const Arguments args) {
  Team team(args.sizes.n, Team::workspace<Team::Workspace>(args.sizes.bytes));
  Team::each_job(args.sizes.count, BLOCK_THREADS / TEAM, [&](Index job) {
    team.column = opaque(team.column), team.part = recomputed(team.part);
    solve(team, args, job);
  });
}
